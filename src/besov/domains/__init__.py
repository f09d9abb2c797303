"""Geometry, with no kernel."""

from besov.domains.base import Domain
from besov.domains.euclidean import Euclidean
from besov.domains.sphere import Sphere

__all__ = ["Domain", "Euclidean", "Sphere"]
