"""Any spectrum on the sphere × flat space. Matérn has a faster way, in `cylinder`.

As in `spherical`, a smooth step splits the spectrum, here at a total frequency ω² = (l + ½)² + ξ². Above it
Hilb's expansion gives two flat radial transforms. Below it each degree has a flat transform of its own, and
their sum is smooth enough for a spline in the angle and the logarithm of the flat distance.

Distances are in radii of the sphere throughout.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances import hankel
from besov.covariances.base import Covariance
from besov.covariances.flat import log_sphere_area
from besov.covariances.spherical import DEGREES, STEP_CENTRE, gegenbauer_polynomials, smooth_step
from besov.covariances.table import RadialTable, look_up, tabulate
from besov.covariances.warped import Warped
from besov.domains import Domain, Sphere
from besov.domains.base import squared_distances
from besov.domains.directions import Stretched, directions
from besov.errors import InputError
from besov.spectra import Spectrum

_ANGLE_STEPS, _STEPS_PER_OCTAVE, _ORDER = 2048, 96, 5
# In octaves: of the squared distance for the high part, and of the flat distance for the low part.
_OCTAVES, _LEVEL_BELOW, _FADED_AFTER = range(-120, 4), -26, 15
_SHORTEST, _LONGEST = 1e-12, 1e6
_ENTRIES_PER_PIECE = 2**16


class Series(NamedTuple):
    leading: RadialTable
    correction: RadialTable
    spline: Floats  # of the low part, by angle and then by flat distance


@dataclass(frozen=True, eq=False, repr=False)
class CylinderSeries(Covariance):
    domain: Domain
    series: Series
    on_sphere: slice  # of a position's columns
    variance: float  # with nothing truncated

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix, unwrapped = np.zeros((len(x), len(y))), self.domain.wraps
        flat_x, flat_y = (np.delete(positions, self.on_sphere, axis=1) for positions in (x, y))
        for rows in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            first = rows.start if upper else 0
            here, there = x[rows, self.on_sphere], y[first:, self.on_sphere].T
            apart, together = (
                np.sqrt(squared_distances(here, side * there, unwrapped[:3])) for side in (1, -1)
            )
            squares = squared_distances(flat_x[rows], flat_y[first:].T, unwrapped[3:])
            matrix[rows, first:] = self._at(2 * np.arctan2(apart, together), squares)
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        return np.full(len(x), self._at(np.zeros(1), np.zeros(1))[0])

    def _at(self, angles: Floats, flat_squares: Floats) -> Floats:
        from scipy.ndimage import map_coordinates

        leading, correction, spline = self.series
        octaves = np.log2(flat_squares + 1e-300) / 2 - _LEVEL_BELOW
        places = angles * (_ANGLE_STEPS / np.pi), np.clip(octaves * _STEPS_PER_OCTAVE, 0, spline.shape[1] - 1)
        low = map_coordinates(spline, places, order=_ORDER, mode="mirror", prefilter=False)
        # High frequencies have died out well before the expansion fails at the antipode.
        near, squares = np.clip(angles, 1e-150, 2.5), angles**2 + flat_squares
        bend = np.where(near > 1e-3, (1 - near / np.tan(near)) / (4 * near**2), 1 / 12)
        high = look_up(*leading, squares) + bend * look_up(*correction, squares)
        return self.variance * (low + np.sqrt(near / np.sin(near)) * high)


def bind_cylinder_series(domain: Domain, spectrum: Spectrum, lengths: Floats, variance: float) -> Covariance:
    """Return the covariance on a product of one `Sphere` and Euclidean factors."""
    index, sphere, columns = next(
        (i, on, columns) for i, (on, columns) in enumerate(directions(domain)) if isinstance(on, Sphere)
    )
    length = float(lengths[index]) / sphere.radius
    if not _SHORTEST <= length <= _LONGEST:
        raise InputError(
            f"length={lengths[index]:g} is outside {_SHORTEST:g} to {_LONGEST:g} radii of {sphere!r}. "
            "Give it in the unit of the radius."
        )
    stretched = Stretched(domain, length / lengths)
    series = _series(spectrum, length, domain.dimension - 2)
    return Warped(domain, np.diag(stretched.columns), CylinderSeries(stretched, series, columns, variance))


@lru_cache(maxsize=2)
def _series(spectrum: Spectrum, length: float, flat: int) -> Series:
    """Return the correlation on the sphere × that many flat dimensions."""
    from scipy.ndimage import spline_filter1d

    frequencies = hankel.frequencies(spectrum.detail)

    def masses(eigenvalues: Floats, along: Floats, dimension: int, share: Floats) -> tuple[Floats, float]:
        """Return the kept masses for a flat transform over the frequencies `along`, and the total of all."""
        u, seen = length * np.sqrt(np.maximum(eigenvalues, 0)), share > 1e-20
        log_measure = log_sphere_area(dimension) + dimension * np.log(along[seen] / (2 * np.pi))
        whole, kept = np.zeros((2, len(u)))
        whole[seen] = np.exp(spectrum.log_shape(u[seen]) + log_measure) * share[seen]
        kept[seen] = whole[seen] * spectrum.kept(u[seen])
        return kept, hankel.total(whole)

    omega = STEP_CENTRE * frequencies
    high_share = smooth_step(frequencies)
    leading, leading_total = masses(omega**2 - 0.25, omega, flat + 2, 4 * np.pi * high_share)
    correction, correction_total = masses(omega**2 - 0.25, omega, flat, high_share)
    variance = leading_total + correction_total / 12

    last_octave = max(math.ceil(math.log2(length)) + _FADED_AFTER, 6)
    distances = 2.0 ** np.arange(_LEVEL_BELOW, last_octave, 1 / _STEPS_PER_OCTAVE)
    by_degree, xi = np.zeros((DEGREES, len(distances))), frequencies[frequencies < 2 * DEGREES]
    for degree in range(DEGREES):
        eigenvalues = degree * (degree + 1) + xi**2
        low, total = masses(
            eigenvalues, xi, flat, (2 * degree + 1) * smooth_step(STEP_CENTRE / np.sqrt(eigenvalues + 0.25))
        )
        variance += total
        if total > 1e-16 * variance:
            by_degree[degree] = hankel.transform(np.pad(low, (0, len(frequencies) - len(xi))), flat)(
                distances
            )

    def table(kept: Floats, dimension: int) -> RadialTable:
        profile = hankel.transform(kept / variance, dimension)
        at_zero = hankel.total(kept / variance)
        return tabulate(lambda s: profile(STEP_CENTRE * np.sqrt(s)), _OCTAVES, spectrum.detail, at_zero, 0.0)

    spline = _legendre_splines() @ spline_filter1d(by_degree / variance, _ORDER, mode="mirror")
    return Series(table(leading, flat + 2), table(correction, flat), spline)


@cache
def _legendre_splines() -> Floats:
    from scipy.ndimage import spline_filter1d

    squared_chords = 4 * np.sin(np.linspace(0, np.pi / 2, _ANGLE_STEPS + 1)) ** 2
    legendre = np.array(list(islice(gegenbauer_polynomials(squared_chords, 2), DEGREES)))
    return spline_filter1d(legendre, _ORDER, mode="mirror").T
