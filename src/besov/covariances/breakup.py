"""Splitting a radial function into a short-range part and a band-limited rest.

The rest equals the function beyond a radius and a polynomial within it, chosen by least squares to cancel
the spectrum above a wavenumber. A radial function is band-limited if its restriction to a line is, so this
is a problem in one dimension. The radius is about ln(1/error)/wavenumber, a quarter of a smooth filter's.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.fft import dct
from scipy.special import erfc

from besov.arrays import Floats
from besov.covariances.matrix.table import Profile
from besov.covariances.table import RadialTable, look_up, tabulate

# Distances in this module are phases: multiples of 1/wavenumber.
_WIDEST, _STEP = 40.0, 1.0
_SAMPLES_PER_HALF_WAVE = 12
_WILDEST = 100.0
# The taper that ends the line is flat over the widest split, and too gentle to add to the spectrum.
_TAPER_CENTRE, _TAPER_WIDTH, _LINE = 150.0, 16.0, 250.0
_OCTAVES = range(-120, 0)
SMALLEST_SPHERE = 48.0
"""The least product of wavenumber and sphere's radius at which the line stops short of a full turn."""


class Split(NamedTuple):
    near: Profile  # zero from `radius` on
    radius: float
    error: float  # the most that the rest holds above the wavenumber, as a fraction of the value at 0


def split(profile: Profile, wavenumber: float, error: float, sphere: float = math.inf) -> Split:
    """Return the shortest split within `error`, or failing that the best there is.

    With a `sphere`'s radius, the table's distances are chords and the rest is band-limited in arc length.
    """
    nears, radii, errors = zip(
        *(_split(*one, wavenumber, error, sphere) for one in profile.sized), strict=True
    )
    return Split(profile.with_tables(nears), max(radii), max(errors))


def _split(
    table: RadialTable, size: float, wavenumber: float, error: float, sphere: float
) -> tuple[RadialTable, float, float]:
    # A table that multiplies zzᵀ/|z|² is zero at 0, and its rest is smooth only if that is too.
    power = int(not table.at_zero)
    count = round(_LINE / math.pi * _SAMPLES_PER_HALF_WAVE)
    phases = (np.arange(count) + 0.5) * _LINE / count

    def chord(phase: Floats | float) -> Floats:
        arc = phase / wavenumber
        return np.abs(arc * np.sinc(arc / (2 * math.pi * sphere)))

    squares = chord(phases) ** 2
    line = look_up(*table, squares) * erfc((phases - _TAPER_CENTRE) / _TAPER_WIDTH) / 2

    def attempt(phase: float) -> tuple[float, float, Floats]:
        inside, radius = np.searchsorted(phases, phase), float(chord(phase))
        basis = np.zeros((count, round(0.55 * phase) + 3 if inside else 0))
        if inside:
            s = squares[:inside] / radius**2
            basis[:inside] = chebyshev.chebvander(2 * s - 1, basis.shape[1] - 1) * s[:, None] ** power
        spectra = _high_spectra(np.column_stack([basis, np.where(phases > phase, line, 0)]))
        coefficients = np.linalg.lstsq(spectra[:, :-1], -spectra[:, -1], rcond=1e-15)[0]
        left = np.abs(spectra[:, :-1] @ coefficients + spectra[:, -1]).sum()
        if not inside:
            # A peak narrower than the samples' spacing leaves no trace in their spectrum.
            left = max(left, abs(table.at_zero - _interpolate_to_zero(line)))
        else:
            # A wild polynomial can be band-limited too, but the transform's own error grows with it.
            left = max(left, error * np.abs(coefficients).sum() / _WILDEST)
        return float(left / size), radius, coefficients

    phase, best = 0.0, attempt(0.0)
    while best[0] > error and phase < _WIDEST:
        # The error falls by no more than e per unit of phase, so this never steps past the shortest split.
        phase = min(phase + max(0.8 * math.log(best[0] / error), _STEP), _WIDEST)
        best = min(best, attempt(phase), key=lambda outcome: outcome[0])
    left, radius, coefficients = best
    if radius and 0 < (felt := _support(table, error / 10 * size, 2 * radius)) < radius / 2:
        # A kernel that has died out well within the radius is all near.
        return _without(table, felt, np.zeros(1), power), felt, error / 10
    return _without(table, radius, coefficients, power), radius, left


def support(profile: Profile, error: float, longest: float) -> float:
    """Return a distance from which the profile stays within `error` of 0, relative to its value at 0.

    It is inf unless that holds well before `longest`.
    """
    return max(_support(table, error * size, longest) for table, size in profile.sized)


def _support(table: RadialTable, level: float, longest: float) -> float:
    distances = longest * 2.0 ** np.arange(-60, 1 / 32, 1 / 32)
    felt = np.flatnonzero(np.abs(look_up(*table, distances**2)) > level)
    if not len(felt):
        return math.inf if table.at_zero else 0.0
    return float(distances[felt[-1] + 1]) if felt[-1] < len(distances) - 16 else math.inf


def _high_spectra(columns: Floats) -> Floats:
    """Return the cosine coefficients above the wavenumber of even functions, given on the half line."""
    return dct(columns, axis=0)[math.ceil(_LINE / math.pi) :] / len(columns)


def _interpolate_to_zero(line: Floats) -> float:
    coefficients = dct(line) / len(line)
    return float(coefficients.sum() - coefficients[0] / 2)


def _without(table: RadialTable, radius: float, coefficients: Floats, power: int) -> RadialTable:
    """Return the table less s^power times a Chebyshev series in s, and zero from `radius` on."""
    if not radius:
        return table._replace(pieces=np.zeros_like(table.pieces))

    def near(s: Floats) -> Floats:
        return look_up(*table, s * radius**2) - s**power * chebyshev.chebval(2 * s - 1, coefficients)

    at_zero = float(near(np.zeros(1))[0])
    return tabulate(near, _OCTAVES, table.detail, at_zero, beyond=0.0).stretched(radius, 1.0)
