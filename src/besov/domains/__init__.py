"""Geometry, with no kernel."""

from besov.domains.base import Domain
from besov.domains.box import Box
from besov.domains.cyclic import Cyclic
from besov.domains.discrete import Discrete, Graph, Mesh, Operator, PointCloud
from besov.domains.euclidean import Euclidean
from besov.domains.hypersphere import Hypersphere
from besov.domains.jacobi import Jacobi
from besov.domains.product import Product
from besov.domains.rotations import Rotations
from besov.domains.sphere import Sphere
from besov.domains.torus import Torus

__all__ = [
    "Box",
    "Cyclic",
    "Discrete",
    "Domain",
    "Euclidean",
    "Graph",
    "Hypersphere",
    "Jacobi",
    "Mesh",
    "Operator",
    "PointCloud",
    "Product",
    "Rotations",
    "Sphere",
    "Torus",
]
