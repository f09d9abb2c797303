"""Covariances seen through maps of the inputs or of the outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.covariances.matrix.base import BlockCovariance, MatrixCovariance, distinct_runs
from besov.covariances.matrix.tabulated import Tabulated
from besov.covariances.stationary import Stationary
from besov.covariances.warped import Viewed
from besov.domains import Domain
from besov.domains.components import Components

Move = Callable[[Floats], Floats]
"""Takes positions on one domain to positions on another."""


@dataclass(frozen=True, eq=False, repr=False)
class Composed(Covariance):
    """K(x, y) = inner(move(x), move(y))."""

    domain: Domain
    inner: Covariance
    move: Move

    def __repr__(self) -> str:
        return f"<covariance on {self.domain!r}>"

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        rows = self.move(x)
        return self.inner.between(rows, rows if y is x else self.move(y), upper)

    def diagonal(self, x: Floats) -> Floats:
        return self.inner.diagonal(self.move(x))


class Pulled(Composed, Viewed):
    """A scalar one, for which the solvers of `inner` serve."""

    def warp(self, positions: Floats) -> Floats:
        return self.move(positions)


class Reweighted(MatrixCovariance, Composed):
    """One with several outputs, whose `move` takes their weights to those of `inner`."""


@dataclass(frozen=True, eq=False, repr=False)
class Stacked(BlockCovariance, Viewed):
    """K(x, y)ᵢⱼ = inner(moveᵢ(x), moveⱼ(y)): one scalar field, read at several places."""

    domain: Components
    inner: Covariance
    moves: tuple[Move, ...]

    def _moved(self, places: Floats) -> Floats:
        return np.stack([move(places) for move in self.moves], axis=1)

    def blocks(self, x: Floats, y: Floats) -> Floats:
        count, width = len(self.moves), len(self.inner.domain.wraps)
        matrix = self.inner.between(self._moved(x).reshape(-1, width), self._moved(y).reshape(-1, width))
        return matrix.reshape(len(x), count, len(y), count)

    def warp(self, positions: Floats) -> Floats:
        """Return where each position reads the scalar field. Solvers ask only about single outputs."""
        places, weights = self.domain.split(positions)
        outputs = weights.argmax(axis=1)
        assert np.array_equal(weights, np.eye(len(self.moves))[outputs])
        places, rows = distinct_runs(places)
        return self._moved(places)[rows, outputs]


def sole_output(covariance: MatrixCovariance) -> Covariance:
    """Return a covariance with one real output as a scalar one."""
    base = covariance.domain.base
    if isinstance(covariance, Tabulated) and len(covariance.table.scales) == 1:
        return Stationary(base, covariance.table.tables[0].stretched(1, covariance.table.matrices.item()))
    return Composed(base, covariance, lambda x: np.column_stack([x, np.ones(len(x))]))
