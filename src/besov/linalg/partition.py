"""Cutting a graph into compact pieces."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from besov.arrays import Indices

# The least share of the load that a split may take in order to keep both sides connected.
_LEAST_SHARE = 0.15


def clusters(links: sparse.csr_array, loads: Indices, most: int) -> list[Indices]:
    """Split the nodes into clusters whose `loads` add up to `most` or less, unless one node's is more.

    Clusters that follow each other in the list tend to lie close together.
    """
    finished, waiting = [], [(np.arange(len(loads)), sparse.csr_array(links, dtype=float))]
    while waiting:
        nodes, graph = waiting.pop()
        if len(nodes) == 1 or loads[nodes].sum() <= most:
            finished.append(nodes)
            continue
        far = _far_half(graph, loads[nodes])
        waiting += [
            (nodes[half], graph[half][:, half]) for half in (far, np.delete(np.arange(len(nodes)), far))
        ]
    return finished


def _far_half(graph: sparse.csr_array, loads: Indices) -> Indices:
    """Return the nodes that a sweep reaches after half the load, less any scraps cut off from them."""
    order = _sweep(graph)
    totals = np.cumsum(loads[order])
    far = np.sort(order[np.clip(np.searchsorted(totals, totals[-1] / 2), 1, len(order) - 1) :])
    labels = csgraph.connected_components(graph[far][:, far], connection="strong")[1]
    shares = np.bincount(labels, loads[far]) / totals[-1]
    return far[labels == shares.argmax()] if shares.max() >= _LEAST_SHARE else far


def _sweep(graph: sparse.csr_array) -> Indices:
    """Order the nodes outward from one end of the largest component. Other components follow, each whole."""
    labels = csgraph.connected_components(graph, connection="strong")[1]
    largest = labels == np.bincount(labels).argmax()
    end = csgraph.breadth_first_order(graph, largest.argmax(), return_predecessors=False)[-1]
    rest = np.flatnonzero(~largest)
    return np.append(
        csgraph.breadth_first_order(graph, end, return_predecessors=False),
        rest[np.argsort(labels[rest], kind="stable")],
    )


def surroundings(links: sparse.csr_array, core: Indices, loads: Indices, wanted: int) -> Indices:
    """Return `core` and rings of neighbours: those that carry the `wanted` load, and one more."""
    inside, rings, gathered = np.zeros(len(loads), bool), [core], 0
    while len(rings[-1]):
        inside[rings[-1]] = True
        reached = links[rings[-1]].indices
        rings.append(np.unique(reached[~inside[reached]]))
        if gathered >= wanted:
            break
        gathered += loads[rings[-1]].sum()
    return np.sort(np.concatenate(rings))
