"""A spectrum on a domain."""

from besov.covariances.base import Covariance
from besov.covariances.binding import bind

__all__ = ["Covariance", "bind"]
