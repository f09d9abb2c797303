"""Reserved."""


class Rotations: ...
