"""Which measurements to hold out together."""

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count
from besov.arrays import Floats, Indices
from besov.domains import Discrete, Domain
from besov.domains.directions import factors
from besov.errors import InputError
from besov.fields.measurements import Measurements

_USUAL_FOLDS, _BLOCKS_PER_FOLD = 10, 4
_LANDMARKS = 6
# Moves of each block's centre to the middle of its sites, which even out the blocks, and the sites they see.
_MOVES, _SITES_PER_CENTRE = 3, 30


def read_folds(
    domain: Domain,
    measurements: Measurements,
    given: int,
    folds: ArrayLike | None,
    blocks: int,
    rng: np.random.Generator,
) -> tuple[Indices, str]:
    """Return each measurement's fold and the scheme's name, for a fit that was `given` so many rows."""
    count = len(measurements)
    blocks = bool(blocks) if isinstance(blocks, bool | np.bool_) else as_count(blocks, "blocks", 2)
    if folds is None and not blocks:
        return np.arange(count), "leave-one-out"
    if folds is not None and np.ndim(folds):
        if blocks:
            raise InputError("Labels already say which rows go together. Give blocks a number of folds.")
        numbers, kind = _from_labels(np.asarray(folds), measurements.rows, given), "folds as given"
    elif blocks:
        wanted = _USUAL_FOLDS if folds is None else as_count(folds, "folds", 2)
        blocks = _BLOCKS_PER_FOLD * wanted if blocks is True else blocks
        if folds is not None and blocks < wanted:
            raise InputError(f"{blocks} blocks cannot fill {wanted} folds. Use more blocks, or fewer folds.")
        numbers = blocked_folds(domain, domain.embed(measurements.points), wanted, min(blocks, count), rng)
        kind = "folds of spatial blocks"
    else:
        if (wanted := as_count(folds, "folds", 2)) > count:
            raise InputError(f"{count:,} measurements cannot fill {wanted:,} folds. Use fewer folds.")
        numbers, kind = random_folds(count, wanted, rng), "random folds"
    if not numbers.any():
        raise InputError(
            "All the measurements fall in one fold, so none is left to predict from. Split them."
        )
    return numbers, f"{numbers.max() + 1:,} {kind}"


def _from_labels(labels: np.ndarray, rows: Indices, given: int) -> Indices:
    from pandas import factorize

    if labels.shape not in ((given,), rows.shape):
        raise InputError(f"folds has shape {labels.shape} for {given:,} rows. Give one label per row.")
    numbers = factorize(labels[rows] if len(labels) == given else labels, sort=True)[0]
    if (numbers < 0).any():
        raise InputError("The fold is missing in {rows}. Give every row a label.", rows[numbers < 0])
    return numbers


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
