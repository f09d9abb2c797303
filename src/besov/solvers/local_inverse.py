"""The inverse of the measurements' covariance near its diagonal, from one neighbourhood per cell of sites."""

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Formula
from besov.covariances.loops import noisy_gram, take
from besov.errors import SolveError
from besov.jit import compiled, internal
from besov.linalg.small import factorise, whiten
from besov.solvers.base import Inverse
from besov.solvers.local.cells import Cells
from besov.solvers.local.kriging import NOT_DEFINITE
from besov.solvers.local.neighborhoods import Detail, nodes_of
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.summaries import Summaries
from besov.solvers.local.tree import Tree, children
from besov.threads import spread

_CELLS_PER_PIECE = 32
_FEWEST_PER_CELL, _LARGEST_GROUP = 16, 64


def local_inverse(problem: SortedProblem, detail: Detail, groups: list[Indices]) -> Inverse | None:
    """Return what `Posterior.inverse` does, if each group lies within the cell of its first site."""
    kriging, tree = problem.kriging(detail), problem.tree
    width = max(members.shape[1] for members in groups)
    if width > _LARGEST_GROUP:
        return None
    cells = _cells(tree, max(kriging.detail.per_cell, _FEWEST_PER_CELL))
    rank = np.argsort(tree.order)
    cell_of = np.repeat(np.arange(len(cells.node)), tree.size[cells.node])[rank]
    sites = rank[np.concatenate([members.ravel() for members in groups])]
    owners = np.concatenate([np.repeat(cell_of[members[:, 0]], members.shape[1]) for members in groups])
    offsets = tree.positions[sites, : len(tree.wraps)] - cells.centre[owners]
    if np.any(np.abs(offsets) > 1.001 * cells.half_sides[owners]):
        return None
    # The sort is stable, so a group's sites stay side by side.
    order = np.argsort(owners, kind="stable")
    cells = cells._replace(
        offsets=np.searchsorted(owners[order], np.arange(len(cells.node) + 1)), targets=sites[order]
    )
    columns, band = np.zeros(problem.columns.shape), np.zeros((len(rank), width))
    # A cell's sites must all stand alone, so no summary is too plain to be split.
    bend = kriging.summaries.bend
    summaries = kriging.summaries._replace(bend=np.where(np.isinf(bend), bend, tree.size > 1))
    detail = kriging.detail._replace(among_sites=kriging.detail.among_sites._replace(merge_below=0.0))
    context = kriging.covariance.formula, tree, summaries, detail, cells, kriging.averages

    def work(piece: slice) -> bool:
        return _invert(*context, piece.start, piece.stop, columns, band)

    if not all(spread(work, slices(len(cells.node), _CELLS_PER_PIECE), "Validating")):
        raise SolveError(NOT_DEFINITE)
    places = [np.indices((members.shape[1],) * 2) for members in groups]
    blocks = [
        band[rank[members][:, np.minimum(i, j)], np.abs(i - j)]
        for members, (i, j) in zip(groups, places, strict=True)
    ]
    return Inverse(columns[rank], blocks)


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
    formula: Formula, tree: Tree, summaries: Summaries, detail: Detail, cells: Cells, averages: Floats,
    first_cell: int, stop_cell: int, columns: Floats, band: Floats,
) -> bool:  # fmt: skip
    """Add C⁻¹ · the columns at each cell's `targets`, and to the `band` C⁻¹ between each and the next few."""
    for cell in range(first_cell, stop_cell):
        sites = cells.targets[cells.offsets[cell] : cells.offsets[cell + 1]]
        if not len(sites):
            continue
        nodes, places = _isolate(tree, nodes_of(tree, summaries, tree.size, detail, cells, cell), sites)
        factor = noisy_gram(formula, take(summaries.centroid, nodes), summaries.error, nodes)
        if not factorise(factor):
            return False
        units, white = np.zeros((len(nodes), len(sites))), take(averages, nodes)
        for index in range(len(sites)):
            units[places[index], index] = 1.0
        whiten(factor, units)
        whiten(factor, white)
        for index in range(len(sites)):
            for place in range(len(nodes)):
                for column in range(white.shape[1]):
                    columns[sites[index], column] += units[place, index] * white[place, column]
                for step in range(min(band.shape[1], len(sites) - index)):
                    band[sites[index], step] += units[place, index] * units[place, index + step]
    return True


@internal
def _isolate(tree: Tree, nodes: Indices, sites: Indices) -> tuple[Indices, Indices]:
    """Return the nodes, split until each of these sites is one of them, and the place of each site."""
    start, size, count = tree.start, tree.size, len(nodes)
    split, places = np.empty(count + len(sites) * (tree.depth + 1), np.int64), np.empty(len(sites), np.int64)
    for place in range(count):
        split[place] = nodes[place]
    for index in range(len(sites)):
        site, place = sites[index], 0
        while place < count and not 0 <= site - start[split[place]] < size[split[place]]:
            place += 1
        # The nearest leaves need not cover all the sites.
        is_covered = place < count
        if not is_covered:
            split[place], count = 0, count + 1
        while size[split[place]] > 1:
            left, right = children(size, split[place])
            split[place], split[count] = (left, right) if site < start[right] else (right, left)
            count += is_covered
        places[index] = place
    return split[:count], places
