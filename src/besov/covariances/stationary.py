"""Covariances that look the same from every point, held as a radial table."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.table import RadialTable, look_up
from besov.domains import Domain
from besov.domains.base import squared_distances
from besov.threads import spread

_ENTRIES_PER_PIECE = 2**15
# NumPy evaluates this many entries in about the time that Numba needs to start and compile.
_WORTH_COMPILING = 2e8


@dataclass(frozen=True, eq=False, repr=False)
class Stationary(Covariance):
    """A function of the distance between positions. Compiled loops can evaluate it, through `loops.fill`."""

    domain: Domain
    table: RadialTable

    _entries_so_far: ClassVar[float] = 0

    def __repr__(self) -> str:
        return f"<covariance of variance {self.variance:.4g} on {self.domain!r}>"

    @property
    def variance(self) -> float:
        return self.table.at_zero

    def diagonal(self, x: Floats) -> Floats:
        return np.full(len(x), self.variance)

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix = np.zeros((len(x), len(y)))
        columns = np.ascontiguousarray(y.T)
        Stationary._entries_so_far += matrix.size
        if Stationary._entries_so_far > _WORTH_COMPILING:
            from besov.covariances.loops import fill

            def fill_rows(rows: slice) -> None:
                fill(self.table, x[rows], columns, matrix[rows], rows.start if upper else -1)

            spread(fill_rows, slices(len(x), 8 * _ENTRIES_PER_PIECE // max(len(y), 1)))
            return matrix

        for rows in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            first = rows.start if upper else 0
            matrix[rows, first:] = look_up(
                *self.table, squared_distances(x[rows], columns[:, first:], self.domain.wraps)
            )
        return matrix
