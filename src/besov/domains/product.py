"""Reserved."""


class Product: ...
