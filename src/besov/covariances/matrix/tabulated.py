"""Covariances of several outputs that depend only on the offset between two places."""

from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.compiled import WORTH_COMPILING, Compiled
from besov.covariances.matrix.base import MatrixCovariance, distinct_runs
from besov.covariances.matrix.table import TINY, MatrixTable
from besov.covariances.table import look_up
from besov.domains.components import Components

_ENTRIES_PER_PIECE = 2**16
# More than a small dense fit has, which must do without the compiler.
_MANY_ROWS = 10_000


def worth_compiling(x: Floats, y: Floats) -> bool:
    return max(len(x), len(y)) > _MANY_ROWS and len(x) * len(y) > WORTH_COMPILING


@dataclass(frozen=True, eq=False, repr=False)
class Tabulated(MatrixCovariance, Compiled):
    domain: Components
    table: MatrixTable

    @property
    def formula(self) -> MatrixTable:
        return self.table

    @property
    def profile(self) -> MatrixTable:
        return self.table

    @property
    def variance(self) -> float:
        return self.table.at_zero

    def diagonal(self, x: Floats) -> Floats:
        heights = [table.at_zero for table in self.table.tables[: len(self.table.matrices)]]
        weights = self.domain.split(x)[1]
        return np.einsum("ij,ij->i", weights @ np.tensordot(heights, self.table.matrices, 1), weights)

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        if worth_compiling(x, y):
            return super().between(x, y, upper)
        return evaluate(self.table, self.domain, x, y, upper)


def evaluate(
    table: MatrixTable,
    space: Components,
    x: Floats,
    y: Floats,
    upper: bool = False,
    shift: Floats | None = None,
) -> Floats:
    """Return the table between positions. On a torus it is taken at the shortest offset plus `shift`."""
    matrix, tables, periods = np.zeros((len(x), len(y))), table.tables, space.base.wraps
    for piece in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
        first = piece.start if upper else 0
        (here, a), (there, b) = space.split(x[piece]), space.split(y[first:])
        (here, rows), (there, columns) = distinct_runs(here), distinct_runs(there)
        offsets = here.T[:, :, None] - np.ascontiguousarray(there.T)[:, None]
        if shift is not None:
            offsets += shift[:, None, None] - periods[:, None, None] * np.rint(
                offsets / periods[:, None, None]
            )
        squares, block = np.einsum("kij,kij->ij", offsets, offsets), matrix[piece, first:]
        for radial, mixing in zip(tables, table.matrices, strict=False):
            block += look_up(*radial, squares).take(columns, axis=1)[rows] * (a @ mixing @ b.T)
        if table.is_directional:
            along = sum(look_up(*radial, squares) for radial in tables[len(table.matrices) :]) / (
                squares + TINY
            )
            left = np.einsum("kij,ik->ij", offsets[:, rows], a) * along[rows]
            right = np.einsum("kij,kj->ij", offsets.take(columns, axis=2), np.ascontiguousarray(b.T))
            block += left.take(columns, axis=1) * right[rows]
    return matrix
