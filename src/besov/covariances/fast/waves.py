"""Plane waves in a periodic box: a torus itself, or a region padded so that nothing wraps round."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import scipy.fft
from ducc0 import nufft
from scipy.special import i0e

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.fast.base import FINEST_ERROR, PlainModes, PlainTransform
from besov.covariances.matrix.table import MatrixTable, Profile
from besov.covariances.table import Entry
from besov.domains.components import moved_to, places_of
from besov.threads import thread_count

# By dimension, in nanoseconds: per point, and per mode.
_COSTS = {1: (25, 25), 2: (35, 15), 3: (200, 70)}
# The share of the wavenumber by which a taper may smear the spectrum.
_SMEAR = 0.5
_QUADRATURE = np.polynomial.legendre.leggauss(48)


class _WaveTransform(PlainTransform):
    """The covariance must be even along each axis of the box, or odd along the two of an entry."""

    origin: Floats

    @abstractmethod
    def far_part(self, near: Profile, entry: Entry, offsets: list[Floats], waves: "_Waves") -> Floats:
        """Return the periodic covariance less `near` on a grid of offsets, each up to half a period."""


@dataclass(frozen=True, eq=False)
class _Waves(PlainModes):
    transform: _WaveTransform
    wavenumber: float
    periods: Floats
    shape: tuple[int, ...]

    @property
    def bandwidth(self) -> int:
        return max(self.shape) // 2

    def cost(self, points: int) -> float:
        per_point, per_mode = _COSTS[len(self.shape)]
        return per_point * points + per_mode * math.prod(self.shape)

    def spectrum(self, near: Profile, entry: Entry = (0, 0)) -> Floats:
        offsets = [
            np.linspace(0, period / 2, count // 2 + 1)
            for period, count in zip(self.periods, self.shape, strict=True)
        ]
        far = self.transform.far_part(near, entry, offsets, self)
        if entry[0] == entry[1] or not (isinstance(near, MatrixTable) and near.is_directional):
            return self._transformed(far, ())
        # A matrix of constants adds an even part, which is the same with the first of the axes reversed.
        offsets[entry[0]] = -offsets[entry[0]]
        mirrored = (
            self.transform.far_part(near, entry, offsets, self) if near.matrices[:, *entry].any() else -far
        )
        return self._transformed((far + mirrored) / 2, ()) - self._transformed((far - mirrored) / 2, entry)

    def _transformed(self, values: Floats, odd: tuple[int, ...]) -> Floats:
        """Return the cosine series of samples over half a period, or along the `odd` axes the sine series."""
        inner = tuple(slice(1, -1) if axis in odd else slice(None) for axis in range(values.ndim))
        even, half = [axis for axis in range(values.ndim) if axis not in odd], np.zeros(values.shape)
        options = {"type": 1, "workers": thread_count()}
        half[inner] = scipy.fft.dstn(scipy.fft.dctn(values[inner], axes=even, **options), axes=odd, **options)
        numbers = np.ix_(*(np.arange(count) - count // 2 for count in self.shape))
        signs = math.prod(np.sign(numbers[axis]) for axis in odd)
        return np.repeat((half[tuple(map(np.abs, numbers))] * (signs / math.prod(self.shape))).ravel(), 2)

    def _places(self, positions: Floats) -> Floats:
        places = positions - self.transform.origin
        return places if self.transform.frame is None else places @ self.transform.frame

    def _plan(self, places: Floats, analysing: bool) -> Any:
        return nufft.plan(
            nu2u=analysing,
            coord=places,
            grid_shape=self.shape,
            epsilon=max(self.transform.error, FINEST_ERROR),
            periodicity=list(self.periods),
            nthreads=1 if analysing else thread_count(),
        )

    def _synthesiser(self, places: Floats) -> Callable[[Floats], Floats]:
        plan = self._plan(places, analysing=False)
        return lambda coefficients: plan.u2nu(grid=self._grid(coefficients), forward=False).real

    def _analyser(self, places: Floats) -> Callable[[Floats], Floats]:
        plan = self._plan(places, analysing=True)
        return lambda weights: plan.nu2u(points=weights.astype(complex), forward=True).ravel().view(float)

    def _grid(self, coefficients: Floats) -> np.ndarray:
        return coefficients.view(complex).reshape(self.shape)

    def on_grid(self, coefficients: Floats, lines: list[Floats]) -> Floats | None:
        if self.transform.frame is not None or len(lines) == 1:
            return None
        values = self._grid(coefficients)
        # Axes go last to first: the last is cut into strips, so it shrinks the array most.
        for axis in reversed(range(len(lines))):
            count, turns = self.shape[axis], (lines[axis] - self.transform.origin[axis]) / self.periods[axis]
            waves = np.exp(2j * np.pi * np.outer(np.arange(count) - count // 2, turns))
            values = np.tensordot(values, waves, (axis, 0))
        return values.real.ravel()


def _shape(periods: Floats, wavenumbers: Floats | float) -> tuple[int, ...]:
    return tuple(2 * math.ceil(count) + 4 for count in periods * wavenumbers / (2 * math.pi))


@dataclass(frozen=True, eq=False)
class PeriodicTransform(_WaveTransform):
    covariance: Covariance
    error: float
    origin: Floats
    frame = None

    @property
    def least_wavenumber(self) -> float:
        # The near part must end well short of half a period.
        return 4 * (4 - math.log(self.error)) / float(places_of(self.covariance.domain).wraps.min())

    def modes(self, wavenumber: float) -> PlainModes:
        periods = places_of(self.covariance.domain).wraps
        return _Waves(self, wavenumber, periods, _shape(periods, wavenumber))

    def far_part(self, near: Profile, entry: Entry, offsets: list[Floats], waves: _Waves) -> Floats:
        grid = np.stack(np.meshgrid(*offsets, indexing="ij"), axis=-1)
        domain, places = self.covariance.domain, grid.reshape(-1, len(offsets))
        outputs = domain.embed(np.zeros((1, len(offsets))))
        whole = self.covariance.between(moved_to(domain, outputs[[entry[0]]], places), outputs[[entry[1]]])
        return whole.reshape(grid.shape[:-1]) - near.on_grid(offsets, entry)


@dataclass(frozen=True, eq=False)
class PaddedTransform(_WaveTransform):
    """Right for offsets up to `spans` along each axis. The covariance is zero from `support` on."""

    covariance: Covariance
    error: float
    origin: Floats
    frame: Floats | None
    spans: Floats
    support: float

    @property
    def least_wavenumber(self) -> float:
        return 8 / float(self.spans.max())

    def _taper_length(self, wavenumber: float) -> float:
        return 2 * (2 - math.log(self.error)) / (_SMEAR * wavenumber)

    def modes(self, wavenumber: float) -> PlainModes:
        taper = self._taper_length(wavenumber)
        periods = self.spans + np.minimum(self.spans + taper, self.support)
        # Along a thin axis the taper cuts through the sharp core of the far part, not just its smooth tail.
        thin = (self.spans < taper / 2) & (self.spans + taper < self.support)
        return _Waves(self, wavenumber, periods, _shape(periods, wavenumber * (1 + _SMEAR * thin)))

    def far_part(self, near: Profile, entry: Entry, offsets: list[Floats], waves: _Waves) -> Floats:
        profile, length = self.profile, self._taper_length(waves.wavenumber)
        # Each axis has two images: the offset itself, and the way round by the other side.
        images = []
        for line, period, span in zip(offsets, waves.periods, self.spans, strict=True):
            tapered = span + length < self.support
            pair = [
                (slice(None), line),
                (
                    felt := slice(np.searchsorted(np.abs(line), span), None),
                    line[felt] - np.sign(line[-1]) * period,
                ),
            ]
            images.append([(rows, x, self._taper((np.abs(x) - span) / length * tapered)) for rows, x in pair])
        total = np.zeros([len(line) for line in offsets])
        for choice in product(*images):
            rows, lines, tapers = zip(*choice, strict=True)
            far = profile.on_grid(list(lines), entry) - near.on_grid(list(lines), entry)
            total[rows] += far * reduce(np.multiply.outer, tapers)
        return total

    def _taper(self, t: Floats) -> Floats:
        """Fall from 1 to 0 over [0, 1] as the integral of a Kaiser window, the steepest for its bandwidth."""
        nodes, weights = _QUADRATURE
        falling, taper = (t > 0) & (t < 1), (t <= 0).astype(float)
        lengths = 1 - np.append(t[falling], 0)
        beta = 2 - math.log(self.error)
        root = np.sqrt(1 - (1 - np.outer(lengths, nodes + 1)) ** 2)
        areas = lengths * (i0e(beta * root) * np.exp(beta * (root - 1)) @ weights)
        taper[falling] = areas[:-1] / areas[-1]
        return taper
