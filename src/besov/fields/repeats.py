"""Measurements that share a site: replicates, copies, and exact ones, which must agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.domains import Domain
from besov.domains.directions import factors
from besov.errors import InputError
from besov.fields.measurements import Measurements

# As a fraction of the sites' extent, which each factor of a product has in its own unit.
_SAME_SITE = 1e-8
# As fractions of the values' spread: what is equal, and what no field changes by within `_SAME_SITE`.
_SAME_VALUE, _STEEPEST_CHANGE = 1e-9, 1e-3
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_repeats(domain: Domain, measurements: Measurements, positions: Floats) -> NDArray[np.bool_]:
    """Mark the exact measurements that repeat an earlier one, and refuse those that contradict it."""
    from scipy.spatial import KDTree

    repeats = np.zeros(len(measurements), bool)
    exact = np.flatnonzero(measurements.error_std == 0)
    values, spread = measurements.values, measurements.values.std()

    def merge(earlier: Indices, later: Indices, largest_change: float) -> None:
        change = np.abs(values[earlier] - values[later])
        clash = change > largest_change * spread
        if clash.any():
            raise InputError(
                "With noise_std=0 a site can have only one value, but {rows} share a site and disagree. "
                "Leave noise_std out to treat them as replicates, or average them.",
                measurements.rows[_in_order(np.column_stack([earlier, later])[clash].ravel())],
            )
        repeats[later[(change <= _SAME_VALUE * spread) & (earlier != later)]] = True

    if len(exact) > 1:
        # Identical positions go first, since a search tree is slow on them.
        first = exact[_first_at_site(positions[exact])]
        merge(first, exact, _SAME_VALUE)
        distinct = exact[first == exact]
        scaled = positions[distinct].astype(np.float64, copy=False)
        for _, columns in factors(domain):
            scaled[:, columns] /= np.linalg.norm(np.ptp(scaled[:, columns], axis=0)) or 1
        tree = KDTree(scaled, balanced_tree=False)
        nearest = tree.query(scaled, k=2, distance_upper_bound=_SAME_SITE)[1][:, 1]
        close = np.flatnonzero(nearest < len(distinct))
        pairs = np.sort(distinct[np.column_stack([close, nearest[close]])], axis=1)
        merge(pairs[:, 0], pairs[:, 1], _STEEPEST_CHANGE)
    return repeats


def find_copies(measurements: Measurements, positions: Floats) -> NDArray[np.bool_]:
    """Mark the rows that repeat an earlier one's site and value, unless that looks like chance.

    Rounded replicates agree now and then. They are told from copies by disagreeing at other sites.
    """
    values, nothing = measurements.values, np.zeros(len(measurements), bool)
    if not _has_ties(values) or not _has_ties(_fingerprints(positions)):
        return nothing
    first = _first_at_site(np.column_stack([positions, measurements.covariates]))
    later = first != np.arange(len(values))
    repeated, disputed = np.unique(first[later]), np.unique(first[values != values[first]])
    return later & ~np.isin(first, disputed) if 2 * len(disputed) < len(repeated) else nothing


def scatter_of_replicates(positions: Floats, values: Floats, error_std: Floats) -> float | None:
    """Return the variance within a site, beyond the known errors, or None if no site has replicates."""
    _, site, counts = np.unique(_first_at_site(positions), return_inverse=True, return_counts=True)
    if len(counts) == len(values):
        return None
    deviations = values - (np.bincount(site, values) / counts)[site]
    return max(float(deviations @ deviations / (len(values) - len(counts)) - np.mean(error_std**2)), 0.0)


def _first_at_site(positions: Floats) -> Indices:
    """Return, for each row, the first row with the very same position."""
    prints = _fingerprints(positions)
    _, first, group = np.unique(prints, return_index=True, return_inverse=True)
    first = first[group]
    # Two sites may share a fingerprint. The rows that this misled are grouped again among themselves.
    misled = np.flatnonzero((positions != positions[first]).any(axis=1))
    if len(misled):
        first[misled] = misled[_first_at_site(positions[misled])]
    return first


def _fingerprints(positions: Floats) -> NDArray[np.uint64]:
    """Return one number per position, which sorts many times faster than rows do."""
    prints = np.zeros(len(positions), np.uint64)
    for coordinate in positions.T:
        prints = (prints ^ (coordinate + 0.0).view(np.uint64)) * _MIXER
        prints ^= prints >> np.uint64(32)
    return prints


def _has_ties(numbers: NDArray[Any]) -> bool:
    ordered = np.sort(numbers)
    return bool((ordered[1:] == ordered[:-1]).any())


def _in_order(rows: Indices) -> Indices:
    """Return each row once, with the rows of a site still side by side."""
    return rows[np.sort(np.unique(rows, return_index=True)[1])]
