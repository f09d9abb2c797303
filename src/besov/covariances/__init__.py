"""A spectrum on a domain."""

# Importing these registers their domains with `bind`.
from besov.covariances import box, discrete, hypersphere, jacobi, product, torus  # noqa: F401
from besov.covariances.base import Covariance
from besov.covariances.binding import as_variance, bind

__all__ = ["Covariance", "as_variance", "bind"]
