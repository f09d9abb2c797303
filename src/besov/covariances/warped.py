"""A covariance seen through a map of the positions."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.domains import Domain


class Viewed(Covariance):
    """One that solvers replace by `inner`, on the positions that `warp` gives."""

    inner: Covariance

    @abstractmethod
    def warp(self, positions: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Warped(Viewed):
    """K(x, y) = inner(x · matrix, y · matrix).

    Trees and neighbourhoods take straight-line distance for a measure of correlation. That holds of `inner`,
    so solvers work on it and on the warped positions.
    """

    domain: Domain
    matrix: Floats
    inner: Covariance

    @classmethod
    def of(cls, covariance: Covariance, domain: Domain, matrix: Floats) -> "Warped":
        """Return the covariance seen through the matrix, as a single warp even if it has one already."""
        if isinstance(covariance, Warped):
            return cls(domain, matrix @ covariance.matrix, covariance.inner)
        return cls(domain, matrix, covariance)

    def __repr__(self) -> str:
        return f"<covariance on {self.domain!r}>"

    def warp(self, positions: Floats) -> Floats:
        # Rough kernels notice distances of 1e-16, and BLAS can round two equal rows differently.
        warped = np.zeros((len(positions), self.matrix.shape[1]))
        for source, target in zip(*np.nonzero(self.matrix), strict=True):
            warped[:, target] += positions[:, source] * self.matrix[source, target]
        return warped

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        return self.inner.between(self.warp(x), self.warp(y), upper)

    def diagonal(self, x: Floats) -> Floats:
        return self.inner.diagonal(self.warp(x))
