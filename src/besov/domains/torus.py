"""Reserved."""


class Torus: ...
