"""Which measurements to hold out together."""

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains import Discrete, Domain
from besov.domains.directions import factors

_LANDMARKS = 6
# Moves of each block's centre to the middle of its sites, which even out the blocks, and the sites they see.
_MOVES, _SITES_PER_CENTRE = 3, 30


def random_folds(count: int, folds: int, rng: np.random.Generator) -> Indices:
    """Return a fold for each of `count` rows. The folds' sizes differ by at most one."""
    return rng.permutation(count) % folds


def blocked_folds(
    domain: Domain, positions: Floats, folds: int, blocks: int, rng: np.random.Generator
) -> Indices:
    """Return a fold for each site, such that each fold is some whole `spatial_blocks`."""
    block = spatial_blocks(domain, positions, blocks, rng)
    # Dealt out by size, there and back, so that the folds get about as many sites each.
    turn = np.argsort(np.argsort(-np.bincount(block), kind="stable")) % (2 * folds)
    return np.minimum(turn, 2 * folds - 1 - turn)[block]


def spatial_blocks(domain: Domain, positions: Floats, blocks: int, rng: np.random.Generator) -> Indices:
    """Number each site by its block: one of at most `blocks` compact patches with similar numbers of sites.

    Measurements at one place share a block. The cost is O(n log blocks).
    """
    from scipy.spatial import KDTree

    places = layout(domain, positions)
    sample = places[rng.choice(len(places), min(len(places), _SITES_PER_CENTRE * blocks), replace=False)]
    distinct = np.sort(np.unique(sample, axis=0, return_index=True)[1])
    centres = sample[distinct[:blocks]]
    for _ in range(_MOVES):
        nearest = KDTree(centres).query(sample)[1]
        sizes = np.bincount(nearest)
        sums = np.column_stack([np.bincount(nearest, axis) for axis in sample.T])
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    nearest = KDTree(centres).query(places)[1]
    return (np.cumsum(np.bincount(nearest) > 0) - 1)[nearest]


def layout(domain: Domain, positions: Floats) -> Floats:
    """Return Cartesian coordinates in which near sites are near, and each factor of a product is as wide."""
    parts = []
    for factor, columns in factors(domain):
        part = positions[:, columns]
        part = _from_landmarks(factor, part) if isinstance(factor, Discrete) else part - part[0]
        parts.append(part / (np.linalg.norm(np.ptp(part, axis=0)) or 1))
    return np.hstack(parts)


def _from_landmarks(domain: Domain, positions: Floats) -> Floats:
    """Return each site's distance from a few sites that are far from each other."""
    distances = [domain.chords(positions, positions[:1])[:, 0]]
    while len(distances) < _LANDMARKS:
        farthest = np.min(distances, axis=0).argmax()
        distances.append(domain.chords(positions, positions[[farthest]])[:, 0])
    return np.column_stack(distances)
