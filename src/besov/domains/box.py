"""Reserved."""


class Box: ...
