"""A smooth step that hands the high frequencies of a series over to an integral.

What is handed over is local: the wider the step, the shorter the distance at which it dies out.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev

from besov.arrays import Floats

# Of the variance: what may be left out of a sum.
NEGLIGIBLE = 1e-12
# A step's width in frequency, times the distance at which its ringing is negligible.
WIDTH_TIMES_RADIUS = 54.0
_SHARPNESS = 26.5


def high_share(u: Floats, start: float, width: float) -> Floats:
    """Return the share of each frequency that is handed over: none up to `start`, all from `width` later."""
    places = 2 * (u - start) / width - 1
    share, rising = (places >= 1).astype(float), np.abs(places) < 1
    share[rising] = np.clip(_step()(places[rising]), 0, 1)
    return share


def fading_radius(profile: Callable[[Floats], Floats], level: float, distances: Floats) -> float:
    """Return the first of the increasing distances from which a profile stays within ±`level`."""
    loud = np.flatnonzero(np.abs(profile(distances)) > level)
    return float(distances[min(loud[-1] + 1, len(distances) - 1)]) if len(loud) else 0.0


@cache
def _step() -> Chebyshev:
    """Return the integral of a Kaiser–Bessel window, which rings about as briefly as any step can."""
    window = Chebyshev.interpolate(lambda t: np.i0(_SHARPNESS * np.sqrt(1 - t**2)), 52)
    integral = window.integ(lbnd=-1)
    return integral / integral(1.0)
