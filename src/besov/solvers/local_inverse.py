"""The inverse of the measurements' covariance near its diagonal, from one neighbourhood per cell of sites."""

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Formula
from besov.covariances.loops import take
from besov.errors import SolveError
from besov.jit import compiled
from besov.linalg.small import whiten
from besov.solvers.base import Inverse
from besov.solvers.local.cells import Cells
from besov.solvers.local.kriging import NOT_DEFINITE
from besov.solvers.local.neighborhoods import Detail, neighborhood
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.summaries import Summaries
from besov.solvers.local.tree import Tree
from besov.threads import spread

_CELLS_PER_PIECE = 32
_FEWEST_PER_CELL = 16


def local_inverse(problem: SortedProblem, detail: Detail, groups: list[Indices]) -> Inverse | None:
    """Return what `Posterior.inverse` does, if no group reaches beyond a cell."""
    kriging, tree = problem.kriging(detail), problem.tree
    cells = _cells(
        tree, max(kriging.detail.per_cell, _FEWEST_PER_CELL, *(group.shape[1] for group in groups))
    )
    rank = np.empty_like(tree.order)
    rank[tree.order] = np.arange(len(rank))
    cell_of = np.repeat(np.arange(len(cells.node)), tree.size[cells.node])
    ranks = [rank[members] for members in groups]
    if any(np.ptp(cell_of[members], axis=1).any() for members in ranks):
        return None
    width = 1 + max(np.ptp(members, axis=1).max() for members in ranks)
    columns, band = np.empty(problem.columns.shape), np.zeros((len(rank), width))
    # A site can be left out only if it stands alone, so no summary is too plain to be split.
    summaries = kriging.summaries._replace(bend=(tree.size > 1).astype(float))
    detail = detail._replace(
        among_sites=detail.among_sites._replace(merge_below=0.0), nearest=kriging.detail.nearest
    )
    context = kriging.covariance.formula, tree, summaries, tree.size, detail, cells, kriging.averages

    def work(piece: slice) -> bool:
        return _invert(*context, piece.start, piece.stop, columns, band)

    if not all(spread(work, slices(len(cells.node), _CELLS_PER_PIECE), "Validating")):
        raise SolveError(NOT_DEFINITE)
    pairs = [(members[:, :, None], members[:, None, :]) for members in ranks]
    return Inverse(columns[rank], [band[np.minimum(i, j), np.abs(i - j)] for i, j in pairs])


def _cells(tree: Tree, most: int) -> Cells:
    """Return the largest nodes with at most `most` sites, in order."""
    parents = np.flatnonzero(tree.size > most)
    nodes = np.sort(np.concatenate([[0], parents + 1, parents + 2 * tree.size[parents + 1]]))
    nodes = nodes[tree.size[nodes] <= most]
    # A cell of one site, or of replicates, still has to look as far as the sites round it.
    above = parents[np.maximum(np.searchsorted(parents, nodes) - 1, 0)] if len(parents) else nodes
    least = np.where(tree.radius[nodes] > 0, 0.7 * tree.radius[nodes], 0.2 * tree.radius[above] + 1e-300)
    half_sides = np.maximum(tree.half_sides[nodes], least[:, None] / np.sqrt(len(tree.wraps)))
    return Cells(nodes, tree.centre[nodes], half_sides, nodes[:0], nodes[:0])


@compiled
def _invert(
    formula: Formula, tree: Tree, summaries: Summaries, leaves: NDArray[np.int32], detail: Detail,
    cells: Cells, averages: Floats, first_cell: int, stop_cell: int, columns: Floats, band: Floats,
) -> bool:  # fmt: skip
    """Fill in C⁻¹ · the sites' columns, and band[i, k] = C⁻¹[i, i + k] within each cell."""
    for cell in range(first_cell, stop_cell):
        nodes, factor, definite = neighborhood(formula, tree, summaries, leaves, detail, cells, cell)
        if not definite:
            return False
        own = cells.node[cell]
        first, count = tree.start[own], tree.size[own]
        units, white = np.zeros((len(nodes), count)), take(averages, nodes)
        for place, node in enumerate(nodes):
            if own <= node < own + 2 * count - 1:
                units[place, tree.start[node] - first] = 1.0
        whiten(factor, units)
        whiten(factor, white)
        for site in range(count):
            for column in range(white.shape[1]):
                columns[first + site, column] = 0.0
            for place in range(len(nodes)):
                for column in range(white.shape[1]):
                    columns[first + site, column] += units[place, site] * white[place, column]
                for step in range(min(band.shape[1], count - site)):
                    band[first + site, step] += units[place, site] * units[place, site + step]
    return True
