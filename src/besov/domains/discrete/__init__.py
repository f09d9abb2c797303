"""Domains made of finitely many nodes, whose Laplacian is a sparse matrix."""

from besov.domains.discrete.base import Discrete
from besov.domains.discrete.graph import Graph
from besov.domains.discrete.operator import Operator
from besov.domains.discrete.surfaces import Mesh, PointCloud, Surface

__all__ = ["Discrete", "Graph", "Mesh", "Operator", "PointCloud", "Surface"]
