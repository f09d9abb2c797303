"""Choosing the measurements that a cell of targets is conditioned on.

A neighbourhood is a cut through the tree: single sites nearby and ever larger summaries farther off, so that
every site counts once, on the far side of a gap too. In many dimensions a summary says little, and it takes
several of them to reach each near site, so there a neighbourhood is just the nearest leaves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.covariances.compiled import Formula
from besov.covariances.loops import noisy_gram, take
from besov.jit import compiled, inlined, internal
from besov.linalg.small import factorise
from besov.solvers.local.cells import Cells
from besov.solvers.local.summaries import Summaries
from besov.solvers.local.tree import Tree, children, gap_to_node

# A node's claim to be split falls with its distance from the cell, in the cell's half sides, this steeply.
_FALL, _POWER = 4.0, 3
# A cell beside a crowd of sites gets more nodes, for as long as claims above this many half sides are left.
_SPARE, _URGENT = 200, 0.035
_FAVOUR = 1e6


class Grain(NamedTuple):
    nodes: int  # beyond those of the cell itself
    merge_below: float  # the share of bend in a summary's error below which it is never split


class Detail(NamedTuple):
    """How finely neighbourhoods resolve the sites."""

    among_sites: Grain
    in_gaps: Grain  # where the whole rim matters
    per_cell: int = 64  # the most leaves in a cell
    nearest: bool = False  # whether to take the nearest leaves, and leave the other sites out


@compiled
def count_leaves(size: NDArray[np.int32], summaries: Summaries, merge_below: float) -> NDArray[np.int32]:
    """Count below each node the summaries that are worth telling apart."""
    leaves = np.ones(len(size), np.int32)
    error, bend = summaries.error, summaries.bend
    for node in range(len(size) - 1, -1, -1):
        if bend[node] > merge_below * error[node]:
            left, right = children(size, node)
            leaves[node] = leaves[left] + leaves[right]
    return leaves


@compiled
def neighborhood(
    formula: Formula, tree: Tree, summaries: Summaries, leaves: NDArray[np.int32],
    detail: Detail, cells: Cells, cell: int,
) -> tuple[Indices, Floats, bool]:  # fmt: skip
    """Return a cell's nodes, the factor of their covariance, and whether that was positive definite."""
    nodes = nodes_of(tree, summaries, leaves, detail, cells, cell)
    factor = noisy_gram(formula, take(summaries.centroid, nodes), summaries.error, nodes)
    return nodes, factor, factorise(factor)


@internal
def nodes_of(
    tree: Tree, summaries: Summaries, leaves: NDArray[np.int32], detail: Detail, cells: Cells, cell: int
) -> Indices:
    own = cells.node[cell]
    grain = detail.among_sites if own >= 0 else detail.in_gaps
    most = grain.nodes + (len(tree.roots) * leaves[own] if own >= 0 else 0)
    favours = 2 * (len(tree.roots) - 1) * leaves[own] if own >= 0 else 0
    box = cells.centre[cell], cells.half_sides[cell]
    if detail.nearest:
        nodes = _nearest(tree, summaries, grain.merge_below, own, cells.centre[cell], most)
    else:
        nodes = _cut(tree, summaries, grain.merge_below, own, *box, most, favours)
    if len(tree.roots) > 1:
        _sort_by_place(nodes, summaries.centroid, len(tree.wraps))
    return nodes


@internal
def _cut(
    tree: Tree,
    summaries: Summaries,
    merge_below: float,
    own: int,
    centre: Floats,
    half_sides: Floats,
    most: int,
    favours: int,
) -> Indices:
    """Split the cell's own node to its leaves, and others by their size and nearness.

    Up to `favours` nodes of other channels come next after its own, if they lie among its sites.
    """
    size, centres, sides, radius, wraps = tree.size, tree.centre, tree.half_sides, tree.radius, tree.wraps
    positions, start, reach = tree.positions, tree.start, 0.0
    for axis in range(len(centre)):
        reach = max(reach, half_sides[axis])
    room = most + (_SPARE if own >= 0 and len(centre) <= 3 else 0)
    urgent = _URGENT * reach * np.sqrt(len(tree.roots))
    nodes, claims = np.zeros(room, np.int64), np.empty(room)
    bend, error = summaries.bend, summaries.error
    claims[0], count = np.inf if bend[0] == np.inf else bend[0] > merge_below * error[0], 1
    while count < room:
        slot = _largest(claims, count)
        if claims[slot] <= (urgent if count >= most else 0):
            break
        nodes[slot], nodes[count] = children(size, nodes[slot])
        for place in (slot, count):
            node = nodes[place]
            if bend[node] <= merge_below * error[node]:
                claims[place] = 0
            elif bend[node] == np.inf or (
                0 <= own < node + 2 * size[node] - 1 and node < own + 2 * size[own] - 1
            ):
                claims[place] = np.inf
            elif favours and not gap_to_node(centres, sides, node, centres[own], sides[own], wraps):
                claims[place], favours = _FAVOUR * (radius[node] + reach), favours - 1
            else:
                gap = gap_to_node(centres, sides, node, centre, half_sides, wraps)
                # However small, a node that averages its weights away loses as much as a large one.
                lost = _shrinkage(summaries.centroid, node, positions, start[node], len(wraps))
                width = radius[node] + lost * (reach + 1e-12 * radius[0])
                claims[place] = width / (_FALL * gap / (reach + 1e-9 * width) + 1) ** _POWER
        count += 1
    return nodes[:count]


@inlined
def _shrinkage(centroid: Floats, node: int, positions: Floats, site: int, axes: int) -> float:
    """Return the share of the square of a site's weights that those of its node lack."""
    own = whole = 1e-300
    for column in range(axes, positions.shape[1]):
        own, whole = own + centroid[node, column] ** 2, whole + positions[site, column] ** 2
    return max(1 - own / whole, 0.0)


@internal
def _sort_by_place(nodes: Indices, centroid: Floats, axes: int) -> None:
    """Bring the channels at a place together, for their covariances to share look-ups."""
    keys = np.empty(len(nodes))
    for count in range(len(nodes)):
        node, key, slot = nodes[count], 0.0, count
        for axis in range(axes):
            key = np.e * key + centroid[node, axis]
        while slot and keys[slot - 1] > key:
            nodes[slot], keys[slot] = nodes[slot - 1], keys[slot - 1]
            slot -= 1
        nodes[slot], keys[slot] = node, key


@internal
def _nearest(
    tree: Tree, summaries: Summaries, merge_below: float, own: int, centre: Floats, most: int
) -> Indices:
    """Return the cell's own leaves and those nearest to its centre."""
    size, centres, sides, wraps = tree.size, tree.centre, tree.half_sides, tree.wraps
    bend, error, no_sides = summaries.bend, summaries.error, np.zeros(len(centre))
    nodes, gaps, stack = np.empty(most, np.int64), np.empty(most), np.empty(tree.depth + 2, np.int64)
    stack[0], height, count = 0, 1, 0
    for slot in range(most):
        gaps[slot] = np.inf
    while height:
        height -= 1
        node = stack[height]
        is_own = own >= 0 and own < node + 2 * size[node] - 1 and node < own + 2 * size[own] - 1
        gap = -1.0 if is_own else gap_to_node(centres, sides, node, centre, no_sides, wraps)
        if gap >= gaps[0]:
            continue
        if bend[node] > merge_below * error[node]:
            left, right = children(size, node)
            left_first = centre[tree.axis[node]] < centres[node, tree.axis[node]]
            stack[height], stack[height + 1] = (right, left) if left_first else (left, right)
            height += 2
        else:
            _replace_farthest(nodes, gaps, node, gap)
    for slot in range(most):
        nodes[count] = nodes[slot]
        count += gaps[slot] < np.inf
    return nodes[:count]


@inlined
def _replace_farthest(nodes: Indices, gaps: Floats, node: int, gap: float) -> None:
    """Put a node in place of the top of a heap."""
    slot = 0
    while 2 * slot + 1 < len(gaps):
        child = 2 * slot + 1
        if child + 1 < len(gaps) and gaps[child + 1] > gaps[child]:
            child += 1
        if gaps[child] <= gap:
            break
        nodes[slot], gaps[slot], slot = nodes[child], gaps[child], child
    nodes[slot], gaps[slot] = node, gap


@inlined
def _largest(values: Floats, count: int) -> int:
    """Return the place of the largest of the first `count` values. The lists are too short for a heap."""
    best, largest = 0, values[0]
    for place in range(1, count):
        if values[place] > largest:
            best, largest = place, values[place]
    return best
