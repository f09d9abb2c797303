"""The symbolic half of a sparse Cholesky factorisation, which matrices of one pattern share.

Columns with nearly the same rows are grouped into *supernodes*, each stored as one dense panel, so that the
numerical work is matrix products.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from besov.arrays import Indices
from besov.jit import compiled
from besov.linalg.ordering import minimum_degree, nested_dissection

# Wider panels gain little in the products and cost more in their scalar diagonal blocks.
_WIDEST = 96
# A panel may store this many zeros, and this share on top, to spare a separate one.
_FREE_ZEROS, _ZERO_SHARE = 24, 0.08
# The size of a factor from which a second order is tried.
_WORTH_DISSECTING, _WORTH_DISSECTING_PER_NODE = 300_000, 45


class Panels(NamedTuple):
    """Where each supernode's columns, rows and values lie. Its rows begin with its own columns."""

    columns: Indices  # the first column of each, and the end of the last
    row_starts: Indices
    rows: Indices
    offsets: Indices  # into the values, which hold each panel row by row
    owners: Indices  # the supernode of each column


@dataclass(frozen=True, eq=False)
class Elimination:
    """An order of elimination and the pattern of the factor that it gives."""

    ranks: Indices  # when each unknown is eliminated
    panels: Panels
    parents: Indices  # of the supernodes; −1 at a root

    @classmethod
    def of(cls, pattern: sparse.csr_array) -> Self:
        """Analyse a symmetric pattern with a full diagonal."""
        first = cls._in_order(pattern, minimum_degree(pattern))
        if first.size < max(_WORTH_DISSECTING, _WORTH_DISSECTING_PER_NODE * len(first.ranks)):
            return first
        second = cls._in_order(pattern, nested_dissection(pattern, first.ranks))
        return second if second.size < first.size else first

    @classmethod
    def _in_order(cls, pattern: sparse.csr_array, ranks: Indices) -> Self:
        ranks = _postorder(_tree(*_earlier_neighbors(pattern, ranks)))[ranks]
        neighbors = _earlier_neighbors(pattern, ranks)
        parents = _tree(*neighbors)
        heights = _heights(*neighbors, parents)
        owners = _supernodes(parents, heights)
        columns = np.searchsorted(owners, np.arange(owners[-1] + 2))
        widths, last = np.diff(columns), columns[1:] - 1
        row_counts = widths + heights[last] - 1
        row_starts, offsets = (np.append(0, np.cumsum(sizes)) for sizes in (row_counts, row_counts * widths))
        parents = np.where(parents[last] < 0, -1, owners[parents[last]])
        rows = _rows(*neighbors, owners, parents, row_starts)
        return cls(ranks, Panels(columns, row_starts, rows, offsets, owners), parents)

    @property
    def size(self) -> int:
        """How many numbers a factor holds."""
        return int(self.panels.offsets[-1])

    def places(self, first: Indices, second: Indices) -> Indices:
        """Return where a factor keeps the entries between pairs of unknowns that the pattern links."""
        columns, row_starts, rows, offsets, owners = self.panels
        first, second = self.ranks[first], self.ranks[second]
        row, column = np.maximum(first, second), np.minimum(first, second)
        owner, count = owners[column], len(owners)
        keys = np.repeat(np.arange(len(self.parents)) * count, np.diff(row_starts)) + rows
        depth = np.searchsorted(keys, owner * count + row) - row_starts[owner]
        return offsets[owner] + depth * np.diff(columns)[owner] + column - columns[owner]

    @cached_property
    def pivots(self) -> Indices:
        """The places of the diagonal."""
        unknowns = np.arange(len(self.ranks))
        return self.places(unknowns, unknowns)

    def ancestry(self, unknowns: Indices) -> Indices:
        """Return, in order, the supernodes that hold these unknowns or lie between them and a root."""
        marked = np.zeros(len(self.parents), bool)
        marked[self.panels.owners[self.ranks[unknowns]]] = True
        _mark_ancestors(marked, self.parents)
        return np.flatnonzero(marked)


def _earlier_neighbors(pattern: sparse.csr_array, ranks: Indices) -> tuple[Indices, Indices]:
    rows, columns = (ranks[indices] for indices in pattern.tocoo().coords)
    lower = columns < rows
    matrix = sparse.csr_array((np.ones(lower.sum(), bool), (rows[lower], columns[lower])), pattern.shape)
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)


@compiled
def _tree(starts: Indices, neighbors: Indices) -> Indices:
    """Return each column's parent: the first later column that it updates."""
    parents, shortcuts = np.full(len(starts) - 1, -1), np.full(len(starts) - 1, -1)
    for row in range(len(parents)):
        for column in neighbors[starts[row] : starts[row + 1]]:
            while column != -1 and column != row:
                following, shortcuts[column] = shortcuts[column], row
                if following == -1:
                    parents[column] = row
                column = following
    return parents


@compiled
def _postorder(parents: Indices) -> Indices:
    """Return new numbers under which every subtree is a consecutive range that ends in its root."""
    count = len(parents)
    # The extra last entries are those of a common root, −1.
    sizes, free, numbers = np.full(count + 1, 1), np.full(count + 1, count), np.full(count, 0)
    for column in range(count):
        sizes[parents[column]] += sizes[column]
    for column in range(count - 1, -1, -1):
        numbers[column] = free[column] = free[parents[column]] - 1
        free[parents[column]] -= sizes[column]
    return numbers


@compiled
def _heights(starts: Indices, neighbors: Indices, parents: Indices) -> Indices:
    """Count each column's entries. A row has one in every column on the way up from its neighbours."""
    heights, seen = np.full(len(parents), 1), np.full(len(parents), -1)
    for row in range(len(parents)):
        seen[row] = row
        for column in neighbors[starts[row] : starts[row + 1]]:
            while seen[column] != row:
                seen[column] = row
                heights[column] += 1
                column = parents[column]
    return heights


@compiled
def _supernodes(parents: Indices, heights: Indices) -> Indices:
    """Return the supernode of each column."""
    owners = np.full(len(parents), 0)
    width, entries = 1, heights[0]
    for column in range(1, len(parents)):
        width, entries = width + 1, entries + heights[column]
        zeros = width * heights[column] + width * (width - 1) // 2 - entries
        owners[column] = owners[column - 1]
        if parents[column - 1] != column or width > _WIDEST or zeros > _FREE_ZEROS + _ZERO_SHARE * entries:
            owners[column] += 1
            width, entries = 1, heights[column]
    return owners


@compiled
def _rows(
    starts: Indices, neighbors: Indices, owners: Indices, parents: Indices, row_starts: Indices
) -> Indices:
    """List each supernode's rows in order, by the walk of `_heights` on the tree of supernodes."""
    rows, filled, seen = np.full(row_starts[-1], 0), np.full(len(parents), 0), np.full(len(parents), -1)
    for row in range(len(owners)):
        for entry in range(starts[row] - 1, starts[row + 1]):
            supernode = owners[row if entry < starts[row] else neighbors[entry]]
            while seen[supernode] != row:
                seen[supernode] = row
                rows[row_starts[supernode] + filled[supernode]] = row
                filled[supernode] += 1
                if supernode != owners[row]:
                    supernode = parents[supernode]
    return rows


@compiled
def _mark_ancestors(marked: Indices, parents: Indices) -> None:
    for supernode in range(len(parents)):
        if marked[supernode] and parents[supernode] >= 0:
            marked[parents[supernode]] = True
