"""The narrow waist between kernels and solvers."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats
from besov.covariances.table import RadialTable
from besov.domains import Domain
from besov.domains.outputs import as_kernel_matrix
from besov.limits import require_memory

_FADED = 0.05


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
        return as_kernel_matrix(self.domain, self.between(rows, columns))

    @abstractmethod
    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        """Return the matrix for two sets of positions. With `upper`, its lower triangle is arbitrary."""

    @abstractmethod
    def diagonal(self, x: Floats) -> Floats:
        """Return the variance at each position."""

    @property
    def radial(self) -> RadialTable | None:
        """A function of the distance between positions that differs from this one by something smooth."""
        return None

    def along_ray(self, distances: Floats) -> Floats:
        """Return the covariance between points that lie the given distances apart."""
        return self.between(self.domain.ray(np.zeros(1)), self.domain.ray(distances))[0]

    def correlation_distance(self) -> float:
        """Return the distance at which the correlation first falls to 5%, or inf if it never does."""
        longest = min(self.domain.reach, 1e100)
        distances = np.append(0, np.geomspace(1e-100, longest, 2000))
        threshold = _FADED * self.along_ray(distances[:1])[0]
        for _ in range(4):
            faded = np.flatnonzero(self.along_ray(distances) <= threshold)
            if not len(faded):
                return math.inf
            distances = np.linspace(distances[faded[0] - 1], distances[faded[0]], 100)
        return float(distances[-1])

    def variation(self, lag: float) -> float:
        """Return about half the variance of the difference between points `lag` apart; never zero."""
        pair = self.domain.ray(np.array([0, min(lag, self.domain.reach / 2)]))
        (here, shared), (_, there) = self.between(pair, pair)
        return float(max((here + there) / 2 - shared, 1e-12 * here))
