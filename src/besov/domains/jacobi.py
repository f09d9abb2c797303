"""Reserved."""


class Jacobi: ...
