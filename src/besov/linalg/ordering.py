"""Orders of elimination that keep a Cholesky factor sparse. Each returns the rank of every unknown."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from besov.arrays import Indices

_SMALLEST_PIECE, _MOST_ROUNDS = 60, 24


def minimum_degree(pattern: sparse.csr_array) -> Indices:
    """SuiteSparse's approximate minimum degree, as in CHOLMOD."""
    from cvxopt import amd, matrix, spmatrix

    lower = sparse.tril(pattern, format="csc").tocoo()
    rows, columns = (matrix(indices.astype(np.int64)) for indices in lower.coords)
    return np.argsort(np.array(amd.order(spmatrix(1.0, rows, columns, pattern.shape))).ravel())


def nested_dissection(pattern: sparse.csr_array, ranks: Indices) -> Indices:
    """Cut every piece in two, again and again, and eliminate the cuts last. `ranks` orders what is left.

    On large regular meshes this takes a third of the work of minimum degree, and on others more.
    """
    graph, nodes = sparse.csr_array(pattern, dtype=float), np.arange(len(ranks))
    rounds = np.full(len(ranks), _MOST_ROUNDS)
    for number in range(_MOST_ROUNDS):
        pieces = csgraph.connected_components(graph, connection="strong")[1]
        large = np.bincount(pieces)[pieces] > _SMALLEST_PIECE
        cut = large & _cuts(graph, pieces)
        rounds[nodes[cut]] = number
        kept = np.flatnonzero(large & ~cut)
        if not (len(kept) and cut.any()):
            break
        nodes, graph = nodes[kept], graph[kept][:, kept]
    return np.argsort(np.lexsort((ranks, -rounds)))


def _cuts(graph: sparse.csr_array, pieces: Indices) -> NDArray[np.bool_]:
    """Send a wave through each piece, and mark the front that is shortest for what it separates."""
    totals, levels = np.bincount(pieces), np.zeros(len(pieces), np.int64)
    for _ in range(2):
        farthest = np.lexsort((levels, pieces))[np.cumsum(totals) - 1]
        levels = csgraph.dijkstra(graph, indices=farthest, min_only=True).astype(np.int64)
    counts = np.zeros_like(totals)
    np.maximum.at(counts, pieces, levels + 1)
    firsts, owners = np.cumsum(counts) - counts, np.repeat(np.arange(len(totals)), counts)
    fronts = firsts[pieces] + levels
    leads_on = np.maximum.reduceat(levels[graph.indices], graph.indptr[:-1]) > levels
    widths = np.bincount(fronts, leads_on)
    ahead = np.cumsum(totals)[owners] - np.cumsum(np.bincount(fronts))
    behind = totals[owners] - ahead - widths
    costs = np.where(widths > 0, widths / (ahead * behind + 1e-9), np.inf)
    return leads_on & (fronts == np.lexsort((costs, owners))[firsts][pieces])
