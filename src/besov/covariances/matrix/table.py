"""A matrix function of the offset between two places, held as radial tables."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances.table import Entry, RadialTable, look_up, merged, squares_on_grid

TINY = 1e-300


class MatrixTable(NamedTuple):
    """K(z) = Σ table(|z|) · matrix + Σ table(|z|) · zzᵀ/|z|². The second kind is zero at z = 0.

    The tables lie end to end, so that any number of them is one type to the compiler.
    """

    pieces: Floats
    layout: Indices  # for each table: its start and stop among the pieces, its first cell and its shift
    scales: Floats
    matrices: Floats  # for each table of the first kind, which come first

    @staticmethod
    def loop() -> Callable[..., None]:
        from besov.covariances.matrix.loops import fill_tables

        return fill_tables

    @classmethod
    def of(cls, tables: Sequence[RadialTable], matrices: Sequence[Floats] | Floats) -> "MatrixTable":
        stops = np.cumsum([len(table.pieces) for table in tables])
        layout = [
            (stop - len(table.pieces), stop, table.first_cell, table.shift)
            for stop, table in zip(stops, tables, strict=True)
        ]
        pieces, scales = np.concatenate([table.pieces for table in tables]), [table.scale for table in tables]
        return cls(pieces, np.array(layout, np.int64), np.array(scales), np.array(matrices, float))

    @property
    def tables(self) -> list[RadialTable]:
        return [
            RadialTable(self.pieces[start:stop], first_cell, shift, scale)
            for (start, stop, first_cell, shift), scale in zip(self.layout.tolist(), self.scales, strict=True)
        ]

    @property
    def is_directional(self) -> bool:
        """Whether the weights are directions in space, because there is a table of the second kind."""
        return len(self.scales) > len(self.matrices)

    @property
    def _variances(self) -> Floats:
        return np.abs(np.einsum("t,tii->i", self.pieces[self.layout[: len(self.matrices), 0]], self.matrices))

    @property
    def at_zero(self) -> float:
        """The largest variance of an output."""
        return float(self._variances.max())

    @property
    def sized(self) -> list[tuple[RadialTable, float]]:
        """Each table, and the value at which it would make up the whole variance of some output."""
        variances = np.where(self._variances > 0, self._variances, self.at_zero)
        shares = np.abs(self.matrices) / np.outer(*[np.sqrt(variances)] * 2)
        sizes = [*1 / shares.max(axis=(1, 2)), *[variances.min()] * (len(self.scales) - len(shares))]
        return list(zip(self.tables, sizes, strict=True))

    def with_tables(self, tables: Sequence[RadialTable]) -> "MatrixTable":
        return self.of(tables, self.matrices)

    def on_grid(self, lines: list[Floats], entry: Entry = (0, 0)) -> Floats:
        """Return one entry at a grid of offsets."""
        squares, (row, column) = squares_on_grid(lines), entry
        factors = [*self.matrices[:, row, column]]
        if self.is_directional:
            offsets = np.ix_(*lines)
            factors += [offsets[row] * offsets[column] / (squares + TINY)] * (len(self.scales) - len(factors))
        terms = zip(factors, self.tables, strict=True)
        return sum(
            (factor * look_up(*table, squares) for factor, table in terms if np.any(factor)), 0 * squares
        )

    def trace(self, axes: int) -> RadialTable:
        """Return the sum of the diagonal over that many axes, where the matrices are multiples of I."""
        factors = [*axes * self.matrices[:, 0, 0], *[1] * (len(self.scales) - len(self.matrices))]
        terms = [table.stretched(1, factor) for table, factor in zip(self.tables, factors, strict=True)]
        return reduce(partial(merged, operation=np.add), terms)

    def times(self, scalar: RadialTable) -> "MatrixTable":
        return self.with_tables([merged(table, scalar, np.multiply) for table in self.tables])

    def plus(self, other: "MatrixTable") -> "MatrixTable":
        """Return the sum, in as few tables as there can be."""
        plain: dict[bytes, RadialTable] = {}
        along: dict[bytes, RadialTable] = {}
        for term in (self, other):
            for index, table in enumerate(term.tables):
                kind, key = (
                    (plain, term.matrices[index].tobytes()) if index < len(term.matrices) else (along, b"")
                )
                kind[key] = merged(kind[key], table, np.add) if key in kind else table
        matrices = [np.frombuffer(key).reshape(self.matrices.shape[1:]) for key in plain]
        return self.of([*plain.values(), *along.values()], matrices)


Profile = RadialTable | MatrixTable
"""A covariance as a function of the offset between two places."""
