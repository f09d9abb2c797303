"""An approximate inverse of the measurements' covariance.

The neighbour factor alone fails where noise swamps the difference between neighbours. So such sites are
merged into *leaves*, which stand clear of their noise. The factor whitens the leaves' averages, and what a
local fit to those averages leaves of each site is whitened by its noise.
"""

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.covariances.compiled import Formula
from besov.covariances.loops import cross, take
from besov.jit import compiled
from besov.linalg.small import back_substitute, whiten
from besov.solvers.local.cells import Cells
from besov.solvers.local.factor import NeighborFactor, summed
from besov.solvers.local.neighborhoods import Detail, Grain, neighborhood
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.summaries import Summaries, average, share_out
from besov.solvers.local.tree import Tree, build_tree

_GRAIN = Grain(nodes=110, merge_below=0.1)
DETAIL = Detail(_GRAIN, _GRAIN)
# With more leaves than this per site, merging does not repay its cost.
WORTH_MERGING = 0.6
_SITES_AT_ONCE = 256


class Preconditioner:
    def __init__(self, problem: SortedProblem) -> None:
        self._problem, tree, covariance = problem, problem.tree, problem.covariance
        kriging = problem.kriging(DETAIL)
        self._counts, self._detail = kriging.leaves, kriging.detail._replace(per_cell=DETAIL.per_cell)
        self._merging = self._counts[0] < WORTH_MERGING * len(problem.noise)
        if not self._merging:
            self._factor = NeighborFactor.of(covariance, tree, problem.noise)
            return
        leaves = _largest_nodes(tree.size, self._counts, 1)
        channels = np.searchsorted(tree.roots, leaves, side="right")
        leaf_tree = build_tree(problem.summaries.centroid[leaves], tree.wraps, channels)
        self._leaves = leaves[leaf_tree.order]
        self._factor = NeighborFactor.of(covariance, leaf_tree, problem.summaries.error[self._leaves])
        nodes = _largest_nodes(tree.size, self._counts, self._detail.per_cell)
        nodes = nodes[tree.size[nodes] > self._counts[nodes]]
        self._cells = Cells(nodes, tree.centre[nodes], tree.half_sides[nodes], nodes[:0], nodes[:0])

    def __call__(self, vector: Floats) -> Floats:
        if not self._merging:
            return self._factor(vector)
        problem, result = self._problem, np.zeros(len(vector))
        layout = problem.tree.start, problem.tree.size, problem.summaries.left_share
        averages = average(*layout, vector[:, None])
        context = (
            problem.covariance.formula,
            problem.tree,
            problem.summaries,
            self._counts,
            self._detail,
            self._cells,
        )
        on_nodes = summed(
            lambda cells: _within_leaves(
                *context, cells.start, cells.stop, problem.noise, vector, averages, result
            ),
            len(self._cells.node),
        )
        on_nodes[self._leaves] += self._factor(averages[self._leaves, 0])
        share_out(*layout, on_nodes, result)
        return result


@compiled
def _largest_nodes(size: NDArray[np.int32], leaves: NDArray[np.int32], most: int) -> Indices:
    """Return the largest nodes that hold at most `most` leaves."""
    nodes = np.empty(leaves[0], np.int64)
    node = count = 0
    while node < len(size):
        if leaves[node] <= most:
            nodes[count] = node
            count += 1
            node += 2 * size[node] - 2
        node += 1
    return nodes[:count]


@compiled
def _within_leaves(
    formula: Formula, tree: Tree, summaries: Summaries, leaves: NDArray[np.int32], detail: Detail,
    cells: Cells, first_cell: int, stop_cell: int,
    noise: Floats, vector: Floats, averages: Floats, on_sites: Floats,
) -> Floats:  # fmt: skip
    """Weigh each site's departure from the local fit by its noise, and pass that back to the nodes."""
    on_nodes = np.zeros(len(averages))
    for cell in range(first_cell, stop_cell):
        nodes, factor, _ = neighborhood(formula, tree, summaries, leaves, detail, cells, cell)
        centroids, fit, back = (
            take(summaries.centroid, nodes),
            take(averages, nodes),
            np.zeros((len(nodes), 1)),
        )
        whiten(factor, fit)
        back_substitute(factor, fit)
        start = tree.start[cells.node[cell]]
        stop = start + tree.size[cells.node[cell]]
        for first in range(start, stop, _SITES_AT_ONCE):
            last = min(first + _SITES_AT_ONCE, stop)
            covariances, departures = (
                cross(formula, centroids, tree.positions[first:last]),
                on_sites[first:last],
            )
            for node in range(len(nodes)):
                for site in range(last - first):
                    departures[site] -= fit[node, 0] * covariances[node, site]
            for site in range(last - first):
                departures[site] = (departures[site] + vector[first + site]) / noise[first + site]
            for site in range(last - first):
                for node in range(len(nodes)):
                    back[node, 0] += covariances[node, site] * departures[site]
        whiten(factor, back)
        back_substitute(factor, back)
        for node in range(len(nodes)):
            on_nodes[nodes[node]] -= back[node, 0]
    return on_nodes
