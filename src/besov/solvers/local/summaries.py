"""Every node of the tree as one measurement: the average of its sites, placed at their centroid.

An average is not quite the field at the centroid. The variance of the difference is the node's *bend*, which
counts as extra noise. It also says how much is lost by using the node in place of its children.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.domains.components import rays_like
from besov.jit import compiled
from besov.solvers.local.tree import Tree, children

_STEPS_PER_OCTAVE = 4
_OCTAVES = 60
# Near a pole one channel's weights point different ways, and averaging them loses what they tell apart.
_LOST_TO_TWIST = 0.5


class Summaries(NamedTuple):
    centroid: Floats
    error: Floats  # the variance of a node's noise and bend together
    bend: Floats
    left_share: Floats  # the left child's weight in the average


def summarise(tree: Tree, covariance: Covariance, noise: Floats) -> Summaries:
    """Return the summaries, given the noise variance of each sorted site."""
    shortest = max(2 * tree.radius[0], 1e-200) * 2.0**-_OCTAVES
    spans = shortest * 2.0 ** (np.arange(_OCTAVES * _STEPS_PER_OCTAVE + 2) / _STEPS_PER_OCTAVE)
    spans = np.minimum(spans, covariance.domain.reach)
    nodes, width = len(tree.size), tree.positions.shape[1]
    summaries = Summaries(np.zeros((nodes, width)), np.ones(nodes), np.zeros(nodes), np.ones(nodes))
    # Channels that can share their weights also share their centroids, and with them their look-ups.
    alike = tree.has_twins and not np.ptp(noise.reshape(len(tree.roots), -1), axis=0).any()
    for root in tree.roots.tolist():
        roughness = _roughness(covariance, tree.positions[tree.start[root]], spans)
        _merge(tree, root, int(tree.roots[0]) if alike else root, noise, shortest, *roughness, summaries)
    # An average over several outputs means nothing, so these nodes are always split.
    summaries.bend[tree.joints] = np.inf
    merged = tree.radius > 0
    summaries.centroid[merged] = covariance.domain.settle(summaries.centroid[merged])
    return summaries


def _roughness(covariance: Covariance, position: Floats, spans: Floats) -> tuple[Floats, Floats]:
    """Return the variances of f(middle) − (f(one end) + f(other end)) / 2, and of f(one end) − f(other)."""
    rays = rays_like(covariance.domain, position, np.concatenate([0 * spans, spans / 2, spans]))
    along = np.array([covariance.between(ray[:1], ray).reshape(3, -1) for ray in rays])
    variances = (np.array([[1.5, -2, 0.5], [2, 0, -2]]) @ along).max(axis=0)
    # They are kept rising where the kernel rings.
    bends, steps = np.maximum.accumulate(np.maximum(variances, 0), axis=1)
    return bends, steps


@compiled
def _merge(
    tree: Tree, root: int, model: int, noise: Floats,
    shortest: float, bends: Floats, steps: Floats, summaries: Summaries,
) -> None:  # fmt: skip
    """Summarise the channel under `root`, with the shares of that under `model` if it is another."""
    positions, start, size, axes = tree.positions, tree.start, tree.size, len(tree.wraps)
    centroid, error, bend, left_share = summaries
    for node in range(root + 2 * size[root] - 2, root - 1, -1):
        if size[node] == 1:
            error[node] = noise[start[node]]
            for axis in range(positions.shape[1]):
                centroid[node, axis] = positions[start[node], axis]
            continue
        left, right = children(size, node)
        squared_span = twist = 0.0
        for axis in range(axes):
            squared_span += (centroid[left, axis] - centroid[right, axis]) ** 2
        for axis in range(axes, positions.shape[1]):
            twist += (centroid[left, axis] - centroid[right, axis]) ** 2
        octaves = np.log2(max(np.sqrt(squared_span) / shortest, 1.0))
        span = min(int(_STEPS_PER_OCTAVE * octaves + 0.5), len(bends) - 1)
        own_bend = bends[span] + twist * steps[span] / 16 if squared_span else 0.0
        # Precision decides the weights only while the field is the same in both children.
        p = (error[right] + own_bend) / (error[left] + error[right] + 2 * own_bend)
        p = p if model == root else left_share[node - root + model]
        q = 1 - p
        for axis in range(positions.shape[1]):
            centroid[node, axis] = centroid[left, axis] + q * (centroid[right, axis] - centroid[left, axis])
        left_share[node] = p
        bend[node] = 4 * p * q * own_bend + p**2 * bend[left] + q**2 * bend[right]
        error[node] = 4 * p * q * own_bend + p**2 * error[left] + q**2 * error[right]
        bend[node] += _LOST_TO_TWIST * twist**2 * error[node]


@compiled
def average(start: NDArray[np.int32], size: NDArray[np.int32], left_share: Floats, columns: Floats) -> Floats:
    """Return each node's average of columns that have a row per sorted site."""
    averages = np.empty((len(size), columns.shape[1]))
    for node in range(len(size) - 1, -1, -1):
        for column in range(columns.shape[1]):
            if size[node] == 1:
                averages[node, column] = columns[start[node], column]
            else:
                left, right = children(size, node)
                difference = averages[left, column] - averages[right, column]
                averages[node, column] = averages[right, column] + left_share[node] * difference
    return averages


@compiled
def share_out(
    start: NDArray[np.int32], size: NDArray[np.int32], left_share: Floats, on_nodes: Floats, on_sites: Floats
) -> None:
    """Add the transpose of `average` to `on_sites`. This overwrites `on_nodes`."""
    for node in range(len(size)):
        if size[node] == 1:
            on_sites[start[node]] += on_nodes[node]
        else:
            left, right = children(size, node)
            on_nodes[left] += left_share[node] * on_nodes[node]
            on_nodes[right] += (1 - left_share[node]) * on_nodes[node]
