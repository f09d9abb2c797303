"""Reserved."""


class Hypersphere: ...
