"""The neighbour factor: a sparse inverse Cholesky factor of the measurements' covariance (Vecchia's method).

Sites are taken from coarse to fine. Level k holds the sorted sites whose index is an odd multiple of 2^k,
an even sample at every level. A *block* is a few nearby sites of one level, its *members*, which share one
set of earlier neighbours and hence one factorisation.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Formula
from besov.covariances.loops import noisy_gram, take
from besov.jit import compiled
from besov.linalg.small import factorise, whiten
from besov.solvers.local.tree import Tree, children, gap_to_box, gap_to_node
from besov.threads import spread

_BLOCKS_PER_PIECE = 256


@dataclass(frozen=True, eq=False)
class Blocks:
    """Row b of `sites` lists block b's `neighbors` sites and then its members, as indices of sorted sites."""

    sites: NDArray[np.int32]
    neighbors: Indices
    offsets: Indices  # block b's members are rows offsets[b]:offsets[b + 1] of whatever is whitened
    weights: Floats  # for each member, how many sites it stands for

    @classmethod
    def of(cls, tree: Tree, budget: float = np.inf, members: int = 16, neighbors: int = 32) -> Self:
        """Return blocks for about `budget` sites: the coarse levels whole, and a sample of the fine ones."""
        # Every channel has its own sites round a block, so blocks are smaller and their neighbours more.
        growth = len(tree.roots) ** 0.5
        members = max(round(members / growth), 1)
        if tree.has_twins:
            channels = len(tree.roots)
            one = cls.of(tree.first_channel(), budget / channels, members, round(neighbors / growth))
            return one._for_channels(tree.start[tree.roots])
        neighbors = round(neighbors * growth)
        count, width = len(tree.order), members + neighbors
        levels = (-(-count // width) - 1).bit_length()
        top = np.arange(0, count, 2**levels)
        sites = [np.pad(top, (0, width - len(top)))[None].astype(np.int32)]
        found, sizes, weights = [np.zeros(1, np.int64)], [np.array([len(top)])], [np.ones(len(top))]
        for level, share in reversed(list(enumerate(_shares(count, levels, budget)))):
            groups, group_sizes = _groups(tree, 2**level, members)
            chosen = (
                (np.arange(np.ceil(share * len(groups))) + 0.5) / np.ceil(share * len(groups)) * len(groups)
            ).astype(int)
            sampled = group_sizes[chosen]
            rows, counts = _neighbors_of(tree, groups[chosen], 2**level, neighbors, width)
            sites.append(rows)
            found.append(counts)
            sizes.append(sampled)
            weights.append(np.full(sampled.sum(), group_sizes.sum() / sampled.sum()))
        offsets = np.concatenate([[0], *sizes]).cumsum()
        return cls(np.concatenate(sites), np.concatenate(found), offsets, np.concatenate(weights))

    def _for_channels(self, starts: NDArray[np.int32]) -> Self:
        """Return the blocks with each site replaced by all the channels' at its place."""
        sites, count = (self.sites[:, :, None] + starts).reshape(len(self.sites), -1), len(starts)
        return type(self)(sites, count * self.neighbors, count * self.offsets, np.repeat(self.weights, count))

    def compacted(self) -> tuple[Indices, Self]:
        """Return the sorted sites that the blocks draw on, and the blocks as indices into those."""
        used = np.zeros(self.sites.max() + 1, bool)
        used[self.sites] = True
        return np.flatnonzero(used), replace(self, sites=(used.cumsum(dtype=np.int32) - 1)[self.sites])

    @property
    def pieces(self) -> list[slice]:
        return slices(len(self.sites), min(_BLOCKS_PER_PIECE, len(self.sites) // 4))

    def part(self, piece: slice) -> tuple[NDArray[np.int32], Indices, Indices]:
        """Return the sites, neighbours and offsets of a run of blocks."""
        return self.sites[piece], self.neighbors[piece], self.offsets[piece.start : piece.stop + 1]

    def whiten(
        self, formula: Formula, positions: Floats, noise: Floats, columns: Floats
    ) -> tuple[Floats, Floats] | None:
        """Return each member's innovation in each column, over its std, and that std; None if a block fails.

        The arguments are in the order of the sorted sites.
        """
        white, stds = np.empty((len(self.weights), columns.shape[1])), np.empty(len(self.weights))

        def work(piece: slice) -> bool:
            return _whiten_blocks(formula, positions, noise, columns, *self.part(piece), white, stds)

        return (white, stds) if all(spread(work, self.pieces)) else None


def _shares(count: int, levels: int, budget: float) -> Floats:
    """Return the share of each level to keep. Falling as 1/√size, it serves fine and coarse scales alike."""
    sizes = count / 2.0 ** np.arange(1, levels + 1)
    shares = np.ones(levels)
    while (kept := shares @ sizes) > 1.02 * budget:
        shares = np.minimum(shares[0] * budget / kept * np.sqrt(sizes[0] / sizes), 1)
    return shares


def _neighbors_of(
    tree: Tree, groups: Indices, stride: int, neighbors: int, width: int
) -> tuple[NDArray[np.int32], Indices]:
    sites, found = np.zeros((len(groups), width), np.int32), np.empty(len(groups), np.int64)
    spread(
        lambda piece: _search(tree, groups[piece], stride, neighbors, sites[piece], found[piece]),
        slices(len(groups), _BLOCKS_PER_PIECE),
    )
    return sites, found


@compiled
def _groups(tree: Tree, stride: int, most: int) -> tuple[Indices, Indices]:
    """Return the largest nodes that hold at most `most` sites of a level, and how many each holds."""
    start, size = tree.start, tree.size
    nodes, sizes = np.empty(size[0] // stride + 1, np.int64), np.empty(size[0] // stride + 1, np.int64)
    node = count = 0
    while node < len(size):
        members = (start[node] + size[node] + stride - 1) // (2 * stride) - (start[node] + stride - 1) // (
            2 * stride
        )
        if members > most:
            node += 1
            continue
        if members:
            nodes[count], sizes[count] = node, members
            count += 1
        node += 2 * size[node] - 1
    return nodes[:count], sizes[:count]


@compiled
def _search(
    tree: Tree, groups: Indices, stride: int, wanted: int, sites: NDArray[np.int32], found: Indices
) -> None:
    """List, for each group, the earlier sites nearest to its box and then its own members."""
    positions, _, wraps, start, size, split_axis, centres, sides, _, depth, _ = tree
    stack, gaps, half_sides = np.empty(depth + 2, np.int64), np.empty(wanted), np.empty(len(wraps))
    for block in range(len(groups)):
        group = groups[block]
        first, centre = start[group], centres[group]
        # A shrunken box ranks sites as its rounded outline would, yet reaches both ends of a long group.
        for axis in range(len(centre)):
            half_sides[axis] = 0.7 * sides[group, axis]
        count, worst, limit = 0, 0, np.inf
        stack[0], height = 0, 1
        while height:
            height -= 1
            node = stack[height]
            if gap_to_node(centres, sides, node, centre, half_sides, wraps) >= limit:
                continue
            if size[node] > 16 * stride:
                left, right = children(size, node)
                left_first = centre[split_axis[node]] < centres[node, split_axis[node]]
                stack[height], stack[height + 1] = (right, left) if left_first else (left, right)
                height += 2
                continue
            for site in range((start[node] + stride - 1) & -stride, start[node] + size[node], stride):
                if site & stride and site >= first:
                    continue
                gap = gap_to_box(positions, site, centre, half_sides, wraps)
                if gap < limit:
                    slot = count if count < wanted else worst
                    sites[block, slot], gaps[slot] = site, gap
                    count = min(count + 1, wanted)
                    if count == wanted:
                        limit = -1.0
                        for slot in range(wanted):
                            if gaps[slot] > limit:
                                worst, limit = slot, gaps[slot]
        found[block] = count
        for site in range((first + stride - 1) & -stride, first + size[group], stride):
            if site & stride:
                sites[block, count] = site
                count += 1


@compiled
def _whiten_blocks(
    formula: Formula, positions: Floats, noise: Floats, columns: Floats,
    sites: NDArray[np.int32], neighbors: Indices, offsets: Indices, white: Floats, stds: Floats,
) -> bool:  # fmt: skip
    for block in range(len(sites)):
        members = offsets[block + 1] - offsets[block]
        rows = sites[block, : neighbors[block] + members]
        factor = noisy_gram(formula, take(positions, rows), noise, rows)
        if not factorise(factor):
            return False
        innovations = take(columns, rows)
        whiten(factor, innovations)
        for member in range(members):
            row, out = neighbors[block] + member, offsets[block] + member
            stds[out] = factor[row, row]
            for column in range(columns.shape[1]):
                white[out, column] = innovations[row, column]
    return True
