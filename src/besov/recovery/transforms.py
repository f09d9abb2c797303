"""Which fast transform serves a basis."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from besov.arrays import Indices
from besov.recovery.families import Family
from besov.recovery.families.lines import Circle, Interval
from besov.recovery.families.spheres import Harmonics

if TYPE_CHECKING:
    from besov.covariances.series import Series

_FEWEST_FUNCTIONS, _MOST_AXES, _LARGEST_BOX = 200, 3, 2**24


def series_of(families: Sequence[Family], degrees: Indices, orders: Indices) -> "Series | None":
    """Return the transform for the functions with these degrees and orders, if there is one that pays."""
    if len(degrees) < _FEWEST_FUNCTIONS:
        return None
    from besov.covariances.series import SphereSeries, WaveSeries

    if len(families) == 1 and isinstance(families[0], Harmonics) and families[0].domain.dimension == 2:
        return SphereSeries(degrees[:, 0], orders[:, 0])
    lines = [family for family in families if isinstance(family, Circle | Interval)]
    # A hyperbolic cross fills ever less of the box that its transform must cover.
    box = math.prod((4 * degrees.max(axis=0) + 2).tolist())
    if not len(families) == len(lines) <= _MOST_AXES or box > min(_LARGEST_BOX, len(degrees) ** 2 / 4):
        return None
    mirrored = np.array([isinstance(line, Interval) for line in lines])
    sines = np.array([isinstance(line, Interval) and line.has_sines for line in lines])
    periods = np.array([2 * np.pi / np.diff(line.frequencies(2))[0] for line in lines])
    return WaveSeries(periods, degrees + sines, (orders > 0) | sines, mirrored)
