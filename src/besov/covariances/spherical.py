"""The radial table of a spectrum on the unit sphere: Σ (2l + 1) k(l) P_l(cos θ) against the squared chord.

Rough or short kernels need far too many terms, so a smooth step splits the series. Low degrees are summed.
For high ones, with ω = l + ½, Hilb's expansion

    P_l(cos θ) ≈ √(θ / sin θ) · (J₀(ωθ) + (θ cot θ − 1) / (8ωθ) · J₁(ωθ))

turns the sum into two flat radial transforms.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import numpy as np
from scipy.special import erfc

from besov.arrays import Floats
from besov.covariances import hankel
from besov.covariances.table import RadialTable, table_nodes, tabulate
from besov.spectra import Spectrum

_OCTAVES = range(-120, 2)
_DEGREES = 512
_STEP_CENTRE, _STEP_WIDTH = 230.0, 0.14
# Below this octave the summed degrees are linear in the squared chord, to rounding.
_LINEAR_BELOW = -42


@lru_cache(maxsize=8)
def spherical_table(spectrum: Spectrum, length: float) -> tuple[RadialTable, float]:
    """Return the correlation, and the log of the variance Σ (2l + 1) k(l) that it was divided by."""

    def masses(omega: Floats, measure: Floats) -> tuple[Floats, Floats]:
        u = length * np.sqrt(np.maximum(omega**2 - 0.25, 0))
        whole = measure * np.exp(spectrum.log_shape(u))
        return whole, whole * spectrum.kept(u)

    degrees = np.arange(_DEGREES)
    low_whole, low = masses(degrees + 0.5, (2 * degrees + 1) * _step(_STEP_CENTRE / (degrees + 0.5)))
    omega = _STEP_CENTRE * hankel.frequencies(spectrum.detail)
    high_whole, high = masses(omega, 2 * omega**2 * hankel.log_step(omega) * _step(omega / _STEP_CENTRE))
    leading, correction = hankel.transform(high, 2), hankel.transform(high, 4)
    variance = low_whole.sum() + hankel.total(high_whole)

    def correlation(squared_chord: Floats) -> Floats:
        series = low.sum() - squared_chord * (low @ (degrees * (degrees + 1))) / 4
        legendre = _legendre_at_nodes(spectrum.detail)
        series[-legendre.shape[1] :] = low @ legendre
        # High degrees have died out by a right angle, well before the expansion fails at the antipode.
        angle = 2 * np.arcsin(np.sqrt(squared_chord[squared_chord < 2]) / 2)
        r = _STEP_CENTRE * angle
        curved = leading(r) + (angle / np.tan(angle) - 1) / 16 * correction(r)
        series[: len(angle)] += np.sqrt(angle / np.sin(angle)) * curved
        return series / variance

    at_zero = (low.sum() + hankel.total(high)) / variance
    return tabulate(correlation, _OCTAVES, spectrum.detail, at_zero), math.log(variance)


def legendre_polynomials(squared_chord: Floats) -> Iterator[Floats]:
    """Yield P₀, P₁, … by a recurrence on their differences, which keeps its precision at short chords."""
    value, difference, degree = np.ones_like(squared_chord), np.zeros_like(squared_chord), 0
    while True:
        yield value
        difference = (degree * difference - (degree + 0.5) * squared_chord * value) / (degree + 1)
        value, degree = value + difference, degree + 1


@lru_cache(maxsize=2)
def _legendre_at_nodes(detail: int) -> Floats:
    nodes = table_nodes(range(_LINEAR_BELOW, _OCTAVES.stop), detail)
    return np.array(list(islice(legendre_polynomials(nodes), _DEGREES)))


def _step(ratio: Floats) -> Floats:
    """Rise from 0 to 1 around ratio 1, such that step(x) + step(1/x) = 1."""
    return erfc(-np.log(ratio) / _STEP_WIDTH) / 2
