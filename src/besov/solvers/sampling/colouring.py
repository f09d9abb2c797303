"""Turning white noise into draws, by running a neighbour factor backwards.

The solvers' factor shares neighbours among a block of sites. A draw would show every close pair that this
parts, so here each position has its own.
"""

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Compiled
from besov.domains.components import channels_of, places_of
from besov.domains.nearest import search_tree
from besov.errors import SolveError
from besov.jit import compiled
from besov.solvers.local.factor import invert_blocks
from besov.solvers.sampling.sequential import Joint
from besov.threads import spread, thread_count

_NEIGHBORS = 63
_GROWTH, _ROWS_AT_ONCE = 1.2, 2**15
_JITTERS = (1e-10, 1e-8, 1e-6)


def by_neighbors(covariance: Compiled, positions: Floats) -> Joint:
    count, wraps, unit = len(positions), places_of(covariance.domain).wraps, covariance.variance**-0.5
    channels = channels_of(covariance.domain, positions)
    order = _coarse_to_fine(positions[:, : len(wraps)], channels, wraps)
    places = positions[order]
    sites, found, _ = _earlier(
        places[:, : len(wraps)], wraps, round(_NEIGHBORS * (channels.max() + 1) ** 0.5)
    )
    variances = covariance.diagonal(places) if channels.any() else np.full(count, covariance.variance)
    rows, offsets = np.empty(sites.shape, np.float32), np.arange(count + 1)

    def factorised(jitter: float) -> bool:
        given = covariance.formula, places, jitter * np.maximum(variances, 1e-30 * covariance.variance)
        return all(
            spread(
                lambda part: invert_blocks(
                    *given, sites[part], found[part], offsets[part.start :], unit, rows
                ),
                slices(count, 1024),
                "Factorising",
            )
        )

    if not any(map(factorised, _JITTERS)):
        raise SolveError("The covariance of some nearby targets is not positive definite. Lower nu.")

    def joint(rng: np.random.Generator, size: int) -> Floats:
        values = np.ascontiguousarray(rng.standard_normal((size, count)).T) / unit
        _colour(sites, found, rows, values)
        return values[np.argsort(order)]

    return joint


def _coarse_to_fine(places: Floats, channels: Indices, wraps: Floats) -> Indices:
    """Return an order in which each place is about the farthest from those of its channel before it."""
    shuffled, gaps = np.random.default_rng(0).permutation(len(places)), np.empty(len(places))
    for channel in np.unique(channels):
        own = channels[shuffled] == channel
        gaps[own] = _earlier(places[shuffled[own]], wraps, 4)[2]
    return shuffled[np.argsort(-gaps, kind="stable")]


def _earlier(positions: Floats, wraps: Floats, most: int) -> tuple[NDArray[np.int32], Indices, Floats]:
    """Return for each position its nearest earlier ones and then itself, their number, and the least gap."""
    count, start = len(positions), 0
    sites, found, gaps = np.empty((count, most + 1), np.int32), np.empty(count, np.int64), np.empty(count)
    places = np.where(wraps > 0, positions % np.where(wraps > 0, wraps, 1), positions)
    while start < count:
        stop = min(int(start * _GROWTH) + 1, count)
        tree = search_tree(places[:stop], wraps)
        for part in slices(stop - start, _ROWS_AT_ONCE):
            own = np.arange(start + part.start, start + part.stop)
            distances, nearest = tree.query(
                places[own], most + 1, workers=thread_count() if len(own) > 999 else 1
            )
            earlier = nearest < own[:, None]
            sites[own] = np.take_along_axis(nearest, np.argsort(~earlier, axis=1, kind="stable"), axis=1)
            found[own] = np.minimum(earlier.sum(axis=1), most)
            sites[own, found[own]] = own
            gaps[own] = np.where(earlier, distances, distances[:, -1:]).min(axis=1)
        start = stop
    return sites, found, gaps


@compiled
def _colour(sites: NDArray[np.int32], found: Indices, rows: NDArray[np.float32], values: Floats) -> None:
    """Replace each position's innovations by the values that the factor would whiten to them."""
    for row in range(len(sites)):
        own = values[row]
        for earlier in range(found[row]):
            weight, other = rows[row, earlier], values[sites[row, earlier]]
            for column in range(len(own)):
                own[column] -= weight * other[column]
        for column in range(len(own)):
            own[column] /= rows[row, found[row]]
