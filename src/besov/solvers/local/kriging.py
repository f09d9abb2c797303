"""Kriging from neighbourhoods, a cell of targets at a time."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.linalg import cho_solve, solve_triangular

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Compiled, Formula
from besov.covariances.loops import cross, take
from besov.errors import SolveError
from besov.jit import compiled
from besov.linalg.small import back_substitute, whiten
from besov.solvers.local.cells import Cells, group_into_cells
from besov.solvers.local.neighborhoods import Detail, count_leaves, neighborhood
from besov.solvers.local.summaries import Summaries
from besov.solvers.local.tree import Tree
from besov.solvers.readings import Reading
from besov.threads import spread

_CELLS_PER_PIECE = 32
_TARGETS_AT_ONCE = 96
NOT_DEFINITE = "The covariance of some nearby sites is not positive definite. Raise noise_std."


class Kriged(NamedTuple):
    columns: Floats  # a row per target
    variance: Floats  # per target, if it was asked for
    neighbors: Indices  # per cell


@dataclass(frozen=True, eq=False)
class LocalKriging:
    """Predicts columns of measurements, given their `averages` over each node."""

    covariance: Compiled
    tree: Tree
    summaries: Summaries
    detail: Detail
    averages: Floats

    @cached_property
    def leaves(self) -> NDArray[np.int32]:
        return count_leaves(self.tree.size, self.summaries, self.detail.among_sites.merge_below)

    @property
    def _context(self) -> tuple[Formula, Tree, Summaries, NDArray[np.int32], Detail]:
        return self.covariance.formula, self.tree, self.summaries, self.leaves, self.detail

    def cells(self, x: Floats) -> Cells:
        return group_into_cells(self.tree, self.leaves, self.detail.per_cell, x)

    def __call__(self, x: Floats, variance: bool = False, step: str | None = None) -> Kriged:
        cells = self.cells(x)
        count, width = len(cells.node), self.averages.shape[1]
        prior = self.covariance.diagonal(x) if variance else np.empty(0)
        kriged = Kriged(np.empty((len(x), width)), prior, np.empty(count, np.int64))
        context = self._context

        def work(piece: slice) -> bool:
            return _krige(*context, cells, piece.start, piece.stop, self.averages, x, kriged)

        if not all(spread(work, slices(count, min(_CELLS_PER_PIECE, count // 16)), step)):
            raise SolveError(NOT_DEFINITE)
        return kriged

    def read(self, reading: Reading) -> tuple[Floats, Floats]:
        """Return the columns' readings, and how much of their variance the neighbours explain."""
        cells, part = self.cells(np.ascontiguousarray(reading.stencil[0])), reading.select(self.covariance)
        between = partial(Compiled.between, part) if isinstance(part, Compiled) else part.between
        columns, explained = np.empty((len(reading), self.averages.shape[1])), np.empty(len(reading))

        def of_cell(cell: int) -> None:
            nodes, factor = self._neighborhood(cells, cell)
            whitened = partial(solve_triangular, factor, trans="T", check_finite=False)
            averages, targets = (
                whitened(self.averages[nodes]),
                cells.targets[slice(*cells.offsets[cell : cell + 2])],
            )
            for rows in slices(len(targets), _TARGETS_AT_ONCE):
                own = reading[targets[rows]]
                white = whitened(own.combine(between(own.positions, self.summaries.centroid[nodes])).T)
                columns[targets[rows]], explained[targets[rows]] = (
                    white.T @ averages,
                    np.sum(white**2, axis=0),
                )

        spread(of_cell, range(len(cells.node)))
        return columns, explained

    def overview(self) -> tuple[Indices, Floats]:
        """Return nodes that cover all the sites evenly, and the factor of their covariance."""
        none = np.empty(0, np.int64)
        return self._neighborhood(
            Cells(np.array([-1]), self.tree.centre[:1], self.tree.half_sides[:1], none, none), 0
        )

    def _neighborhood(self, cells: Cells, cell: int) -> tuple[Indices, Floats]:
        nodes, factor, definite = neighborhood(*self._context, cells, cell)
        if not definite:
            raise SolveError(NOT_DEFINITE)
        return nodes, factor

    def weights(self, x: Floats) -> scipy.sparse.csr_array:
        """Return the kriging weights, with a row per target and a column per node."""
        cells = self.cells(x)

        def of_cell(cell: int) -> scipy.sparse.csr_array:
            nodes, factor = self._neighborhood(cells, cell)
            targets = x[cells.targets[cells.offsets[cell] : cells.offsets[cell + 1]]]
            right = self.covariance.between(self.summaries.centroid[nodes], targets)
            solved = cho_solve((factor, False), right, check_finite=False).T
            layout = solved.ravel(), np.tile(nodes, len(targets)), len(nodes) * np.arange(len(targets) + 1)
            return scipy.sparse.csr_array(layout, shape=(len(targets), len(self.tree.size)))

        return scipy.sparse.vstack(spread(of_cell, range(len(cells.node))))[np.argsort(cells.targets)]


@compiled
def _krige(
    formula: Formula, tree: Tree, summaries: Summaries, leaves: NDArray[np.int32], detail: Detail,
    cells: Cells, first_cell: int, stop_cell: int, averages: Floats, x: Floats, kriged: Kriged,
) -> bool:  # fmt: skip
    predictions, variance, neighbors = kriged
    for cell in range(first_cell, stop_cell):
        nodes, factor, definite = neighborhood(formula, tree, summaries, leaves, detail, cells, cell)
        if not definite:
            return False
        neighbors[cell] = len(nodes)
        centroids, coefficients = take(summaries.centroid, nodes), take(averages, nodes)
        whiten(factor, coefficients)
        back_substitute(factor, coefficients)
        for first in range(cells.offsets[cell], cells.offsets[cell + 1], _TARGETS_AT_ONCE):
            targets = cells.targets[first : min(first + _TARGETS_AT_ONCE, cells.offsets[cell + 1])]
            covariances = cross(formula, centroids, take(x, targets))
            sums = np.empty(len(targets))
            for column in range(averages.shape[1]):
                sums[:] = 0.0
                for node in range(len(nodes)):
                    coefficient = coefficients[node, column]
                    for j in range(len(targets)):
                        sums[j] += coefficient * covariances[node, j]
                for j in range(len(targets)):
                    predictions[targets[j], column] = sums[j]
            if len(variance):
                whiten(factor, covariances)
                sums[:] = 0.0
                for node in range(len(nodes)):
                    for j in range(len(targets)):
                        sums[j] += covariances[node, j] ** 2
                for j in range(len(targets)):
                    variance[targets[j]] -= sums[j]
    return True
