"""Choosing the measurements that a cell of targets is conditioned on.

A neighbourhood is a cut through the tree: single sites nearby and ever larger summaries farther off, so that
every site counts once. It starts from geometry. Then the kriging weights of the cell's probes say which
summaries cost the most accuracy, and those are split until the estimated error is within the goal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.covariances.loops import cross, noisy_gram, take
from besov.covariances.table import RadialTable
from besov.jit import compiled, inlined, internal
from besov.linalg.small import back_substitute, factorise, whiten
from besov.solvers.cells import Cells
from besov.solvers.summaries import Summaries
from besov.solvers.tree import Tree, children, gap_to_box

MOST_NEIGHBORS = 1200
_FIRST_OUTSIDERS = 56
_GROWTH = 3
# Splitting aims below the goal, because the weights move when it is done and another round is dear.
_AIM = 0.6


class Goal(NamedTuple):
    """The squared error allowed at a target: relative · its posterior variance + absolute."""

    relative: float
    absolute: float
    blur: float  # how much it matters that a summary gives all its sites one weight


@inlined
def _loss(error: float, bend: float, blur: float) -> float:
    """Return the squared error that a summary of unit weight brings, beyond what its sites would."""
    return bend + blur * np.sqrt(bend * max(error - bend, 0.0))


@compiled
def count_leaves(size: NDArray[np.int32], summaries: Summaries, goal: Goal) -> NDArray[np.int32]:
    """Count below each node the summaries that no target could need split."""
    leaves = np.ones(len(size), np.int32)
    error, bend = summaries.error, summaries.bend
    for node in range(len(size) - 1, -1, -1):
        if _loss(error[node], bend[node], goal.blur) > _AIM * goal.relative * error[node]:
            left, right = children(size, node)
            leaves[node] = leaves[left] + leaves[right]
    return leaves


@compiled
def neighborhood(
    table: RadialTable,
    tree: Tree,
    summaries: Summaries,
    leaves: NDArray[np.int32],
    goal: Goal,
    cells: Cells,
    cell: int,
) -> tuple[Indices, Floats, float]:
    """Return a cell's nodes, the factor of their covariance, and the squared error as a multiple of the goal.

    The error is NaN if the covariance is not positive definite.
    """
    nodes = np.empty(MOST_NEIGHBORS, np.int64)
    count = _first_cut(tree, leaves, cells, cell, nodes)
    while True:
        centroids = take(summaries.centroid, nodes[:count])
        factor = noisy_gram(table, centroids, summaries.error, nodes)
        if not factorise(factor):
            return nodes[:count], factor, np.nan
        stakes = _stakes(table, factor, centroids, cells.probes[cell], goal)
        grown, excess = _refine(tree.size, summaries, goal, nodes, stakes, count)
        if grown == count:
            return nodes[:count], factor, excess
        count = grown


@internal
def _first_cut(tree: Tree, leaves: NDArray[np.int32], cells: Cells, cell: int, nodes: Indices) -> int:
    """Split the cell's own node to its leaves, and others by their size and nearness. Return the count."""
    size, centres, radius, wraps = tree.size, tree.centre, tree.radius, tree.wraps
    own, centre, half_sides = cells.node[cell], cells.centre[cell], cells.half_sides[cell]
    reach = 0.0
    for axis in range(len(centre)):
        reach = max(reach, half_sides[axis])
    urgency = np.empty(MOST_NEIGHBORS)
    nodes[0], urgency[0], count, outsiders = 0, leaves[0] > 1, 1, 0
    while count < MOST_NEIGHBORS:
        slot = _largest(urgency, count)
        outsiders += urgency[slot] < np.inf
        if urgency[slot] == 0 or outsiders > _FIRST_OUTSIDERS:
            break
        nodes[slot], nodes[count] = children(size, nodes[slot])
        for place in (slot, count):
            node = nodes[place]
            if leaves[node] == 1:
                urgency[place] = 0
            elif own >= 0 and node < own + 2 * size[own] - 1 and own < node + 2 * size[node] - 1:
                urgency[place] = np.inf
            else:
                gap = max(gap_to_box(centres, node, centre, half_sides, wraps) - radius[node], 0.0)
                urgency[place] = radius[node] / (4 * gap / (reach + 1e-9 * radius[node]) + 1) ** 2
        count += 1
    return count


@internal
def _stakes(table: RadialTable, factor: Floats, centroids: Floats, probes: Floats, goal: Goal) -> Floats:
    """Return each node's squared kriging weight over the error allowed, averaged over the probes."""
    weights = cross(table, centroids, probes)
    whiten(factor, weights)
    prior, scales = table.pieces[0], np.empty(len(probes))
    for probe in range(len(probes)):
        variance = prior
        for node in range(len(weights)):
            variance -= weights[node, probe] ** 2
        scales[probe] = 1 / (len(probes) * (goal.relative * max(variance, 1e-13 * prior) + goal.absolute))
    back_substitute(factor, weights)
    stakes = np.zeros(MOST_NEIGHBORS)
    for node in range(len(weights)):
        for probe in range(len(probes)):
            stakes[node] += weights[node, probe] ** 2 * scales[probe]
    return stakes


@internal
def _refine(
    size: NDArray[np.int32], summaries: Summaries, goal: Goal,
    nodes: Indices, stakes: Floats, count: int,
) -> tuple[int, float]:  # fmt: skip
    """Split the costliest nodes if the goal is missed. Return the new count and the error before splitting."""
    _, error, bend, left_share = summaries
    costs, excess = np.empty(MOST_NEIGHBORS), 0.0
    for slot in range(count):
        costs[slot] = stakes[slot] * _loss(error[nodes[slot]], bend[nodes[slot]], goal.blur)
        excess += costs[slot]
    expected, most = excess, min(_GROWTH * count, MOST_NEIGHBORS)
    while excess > 1 and expected > _AIM and count < most:
        slot = _largest(costs, count)
        if costs[slot] == 0:
            break
        parent, stake = nodes[slot], stakes[slot]
        expected -= costs[slot]
        nodes[slot], nodes[count] = children(size, parent)
        for place, share in ((slot, left_share[parent]), (count, 1 - left_share[parent])):
            stakes[place] = stake * share**2
            costs[place] = stakes[place] * _loss(error[nodes[place]], bend[nodes[place]], goal.blur)
            expected += costs[place]
        count += 1
    return count, excess


@inlined
def _largest(values: Floats, count: int) -> int:
    """Return the place of the largest of the first `count` values. The lists are too short to repay a heap."""
    best, largest = 0, values[0]
    for place in range(1, count):
        if values[place] > largest:
            best, largest = place, values[place]
    return best
