"""The narrow waist between kernels and solvers."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats
from besov.domains import Domain
from besov.limits import require_memory


class Covariance(ABC):
    """A kernel bound to a domain. Call it on points to get a covariance matrix."""

    domain: Domain

    def __call__(self, x: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """Return the (len(x), len(y)) matrix of covariances; `y` defaults to `x`."""
        rows = self.domain.embed(self.domain.check(x, "x"))
        columns = rows if y is None else self.domain.embed(self.domain.check(y, "y"))
        require_memory(
            len(rows) * len(columns), f"A {len(rows):,} × {len(columns):,} matrix", "Ask for it in blocks."
        )
        return self.between(rows, columns)

    @abstractmethod
    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        """Return the matrix for two sets of positions. With `upper`, entries below the diagonal are arbitrary."""

    @abstractmethod
    def diagonal(self, x: Floats) -> Floats:
        """Return the variance at each position."""

    def along_ray(self, distances: Floats) -> Floats:
        """Return the covariance between points that lie the given distances apart."""
        return self.between(self.domain.ray(np.zeros(1)), self.domain.ray(distances))[0]
