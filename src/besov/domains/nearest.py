"""Finding the nearest positions without the compiler."""

from typing import TYPE_CHECKING

import numpy as np

from besov.arrays import Floats

if TYPE_CHECKING:
    from scipy.spatial import KDTree


def search_tree(positions: Floats, wraps: Floats) -> "KDTree":
    """Return a tree that measures the short way round any axis with a period."""
    from scipy.spatial import KDTree

    if not wraps.any():
        return KDTree(positions, balanced_tree=False)
    # Shifted into the box twice, since a tiny negative number wraps round to the period itself.
    for _ in range(2):
        positions = np.mod(positions, wraps, out=positions.copy(), where=wraps > 0)
    return KDTree(positions, boxsize=wraps, balanced_tree=False)
