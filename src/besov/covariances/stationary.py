"""Covariances that are a function of distance, held as a radial table."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.compiled import Compiled
from besov.covariances.table import RadialTable, look_up
from besov.domains import Domain
from besov.domains.base import squared_distances

_ENTRIES_PER_PIECE = 2**15
# NumPy gives the same bits, and this many in about the time that Numba needs to start and compile.
_ENTRIES_BEFORE_COMPILING = 2e8


@dataclass(frozen=True, eq=False, repr=False)
class Stationary(Compiled):
    """A function of the straight-line distance between positions."""

    domain: Domain
    table: RadialTable

    _entries_so_far: ClassVar[float] = 0

    @property
    def formula(self) -> RadialTable:
        return self.table

    @property
    def radial(self) -> RadialTable:
        return self.table

    @property
    def variance(self) -> float:
        return self.table.at_zero

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        Stationary._entries_so_far += len(x) * len(y)
        if Stationary._entries_so_far > _ENTRIES_BEFORE_COMPILING:
            return super().between(x, y, upper)
        matrix, columns = np.zeros((len(x), len(y))), np.ascontiguousarray(y.T)
        for rows in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            first = rows.start if upper else 0
            squares = squared_distances(x[rows], columns[:, first:], self.domain.wraps)
            matrix[rows, first:] = look_up(*self.table, squares)
        return matrix
