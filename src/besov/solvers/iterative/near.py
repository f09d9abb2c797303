"""Sums of a short-range kernel over all pairs of a target and a site within its radius."""

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances.breakup import Split
from besov.covariances.loops import fill
from besov.covariances.matrix.table import Profile
from besov.jit import compiled, inlined, internal
from besov.solvers.local.tree import Tree, gap_to_node
from besov.threads import spread

_TARGETS_PER_GROUP, _SITES_PER_RUN, _SITES_AT_ONCE = 16, 12, 512
_GROUPS_PER_PIECE = 512


def add_near_sums(
    split: Split, sites: Tree, root: int, skipped: Indices, weights: Floats,
    targets: Tree, groups: Indices, sums: Floats,
) -> None:  # fmt: skip
    """Add to `sums`, in the targets' `groups`, the sites under `root` but not under a `skipped` node."""
    skipped = np.append(np.sort(skipped), len(sites.size))
    spread(
        lambda piece: _add(
            split.near, split.radius, sites, root, skipped, weights, targets, groups[piece], sums
        ),
        slices(len(groups), min(_GROUPS_PER_PIECE, len(groups) // 8 + 8)),
    )


@compiled
def groups_near(tree: Tree, centre: Floats, half_sides: Floats, reach: float, widest: float) -> Indices:
    """Return small nodes, of radius up to `widest`, that hold every point within `reach` of a box."""
    size, centres, sides, radius, wraps = tree.size, tree.centre, tree.half_sides, tree.radius, tree.wraps
    groups = np.empty(size[0], np.int64)
    node = count = 0
    while node < len(size):
        if gap_to_node(centres, sides, node, centre, half_sides, wraps) <= reach:
            if size[node] > _TARGETS_PER_GROUP or radius[node] > widest:
                node += 1
                continue
            groups[count] = node
            count += 1
        node += 2 * size[node] - 1
    return groups[:count].copy()


@compiled
def _add(
    table: Profile, radius: float, sites: Tree, root: int, skipped: Indices, weights: Floats,
    targets: Tree, groups: Indices, sums: Floats,
) -> None:  # fmt: skip
    positions, _, wraps, start, size, _, centres, sides, _, _, _ = sites
    gathered, gathered_weights = np.empty((positions.shape[1], _SITES_AT_ONCE)), np.empty(_SITES_AT_ONCE)
    matrix = np.empty(_TARGETS_PER_GROUP * _SITES_AT_ONCE)
    for group in groups:
        centre, half_sides = targets.centre[group], targets.half_sides[group]
        first, stop = targets.start[group], targets.start[group] + targets.size[group]
        x, group_sums = targets.positions[first:stop], sums[first:stop]
        node, end, count, next_skipped = root, root + 2 * size[root] - 1, 0, 0
        while node < end:
            while skipped[next_skipped] < node:
                next_skipped += 1
            if (
                node != skipped[next_skipped]
                and gap_to_node(centres, sides, node, centre, half_sides, wraps) < radius
            ):
                if size[node] > _SITES_PER_RUN:
                    node += 1
                    continue
                if count + size[node] > _SITES_AT_ONCE:
                    _flush(table, x, gathered, gathered_weights[:count], matrix, group_sums)
                    count = 0
                for site in range(start[node], start[node] + size[node]):
                    gathered_weights[count] = weights[site]
                    count += _gather(positions, site, centre, half_sides, wraps, gathered, count) < radius**2
            node += 2 * size[node] - 1
        _flush(table, x, gathered, gathered_weights[:count], matrix, group_sums)


@inlined
def _gather(
    positions: Floats,
    site: int,
    centre: Floats,
    half_sides: Floats,
    wraps: Floats,
    gathered: Floats,
    slot: int,
) -> float:
    """Put the site's image nearest to a box into a slot, and return its squared distance from the box."""
    squared = 0.0
    for axis in range(len(wraps)):
        place = positions[site, axis]
        if wraps[axis]:
            place -= wraps[axis] * np.rint((place - centre[axis]) / wraps[axis])
        gathered[axis, slot] = place
        squared += max(abs(place - centre[axis]) - half_sides[axis], 0.0) ** 2
    for column in range(len(wraps), positions.shape[1]):
        gathered[column, slot] = positions[site, column]
    return squared


@internal
def _flush(table: Profile, x: Floats, gathered: Floats, weights: Floats, room: Floats, sums: Floats) -> None:
    matrix = room[: len(x) * len(weights)].reshape((len(x), len(weights)))
    fill(table, x, gathered, matrix, np.int64(-1))
    for site in range(len(weights)):
        for target in range(len(x)):
            sums[target] += matrix[target, site] * weights[site]
