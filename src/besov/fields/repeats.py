"""Exact measurements that share a site, through which no field can pass twice."""

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.errors import InputError
from besov.fields.measurements import Measurements

# As a fraction of the sites' extent.
_SAME_SITE = 1e-8
# As fractions of the values' spread: what is equal, and what no field changes by within `_SAME_SITE`.
_SAME_VALUE, _STEEPEST_CHANGE = 1e-9, 1e-3


def find_repeats(measurements: Measurements, positions: Floats) -> NDArray[np.bool_]:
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
        _, first, group = np.unique(positions[exact] + 0.0, axis=0, return_index=True, return_inverse=True)
        merge(exact[first[group.ravel()]], exact, _SAME_VALUE)
        distinct = exact[np.sort(first)]
        radius = _SAME_SITE * np.linalg.norm(np.ptp(positions, axis=0))
        tree = KDTree(positions[distinct], balanced_tree=False)
        nearest = tree.query(positions[distinct], k=2, distance_upper_bound=radius)[1][:, 1]
        close = np.flatnonzero(nearest < len(distinct))
        pairs = np.sort(distinct[np.column_stack([close, nearest[close]])], axis=1)
        merge(pairs[:, 0], pairs[:, 1], _STEEPEST_CHANGE)
    return repeats


def _in_order(rows: Indices) -> Indices:
    """Return each row once, with the rows of a site still side by side."""
    return rows[np.sort(np.unique(rows, return_index=True)[1])]
