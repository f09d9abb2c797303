"""Reserved."""

__all__ = ["Discrete", "Graph", "Mesh", "Operator", "PointCloud"]


class Discrete: ...


class Graph: ...


class Mesh: ...


class Operator: ...


class PointCloud: ...
