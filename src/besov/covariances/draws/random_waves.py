"""Sums of plane waves with random wave vectors, whose covariance is right in expectation at every lag.

Every octave gets waves of its own, however little variance it holds, so the shortest lags are right too.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from besov.arrays import Floats
from besov.covariances.draws.density import Density, above
from besov.jit import summing

# Waves are given out in proportion to the variance, and then to each octave, fewer far from the first.
_FOR_ALL_VARIANCE, _PER_OCTAVE = 2048, 64
_OCTAVES_UP, _OCTAVES_DOWN = 6.0, 1.0
# sin(2πt)/t in powers of t², highest first. It is right to 1e-12 for |t| ≤ ¼.
_SINE = tuple(
    np.polynomial.Chebyshev.interpolate(lambda s: 2 * np.pi * np.sinc(2 * np.sqrt(s)), 6, [0, 1 / 16])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .tolist()
)
_POINTS_AT_ONCE = 256
# Powers of the golden ratio, and of its like for two dimensions.
_STRIDES = {2: [0.6180339887498949], 3: [0.7548776662466927, 0.5698402909980532]}


@dataclass(frozen=True, eq=False)
class Waves:
    frequencies: Floats  # a row per wave, in turns per unit of length
    phases: Floats  # in turns
    amplitudes: Floats

    def __call__(self, positions: Floats) -> Floats:
        return _add_up(self.frequencies, self.phases, self.amplitudes, np.array(positions.T, order="C"))


@dataclass(frozen=True, eq=False)
class RandomWaves:
    """Draws waves for the part of a density above `cut`. Along an axis that wraps, they fit the period."""

    density: Density
    cut: float
    variance: float  # of the whole field
    wraps: Floats

    @cached_property
    def _masses(self) -> Floats:
        return self.density.band(self.cut).masses

    @cached_property
    def _counts(self) -> Floats:
        """How many waves each wavenumber gets on average."""
        wavenumbers, masses = self.density.wavenumbers, self._masses
        octaves = np.log2(wavenumbers / wavenumbers[np.searchsorted(np.cumsum(masses), masses.sum() / 4)])
        favour = 1 / (1 + (octaves / np.where(octaves > 0, _OCTAVES_UP, _OCTAVES_DOWN)) ** 2)
        least = _PER_OCTAVE * self.density.step / math.log(2) * favour * above(wavenumbers, self.cut)
        return _FOR_ALL_VARIANCE * masses / self.variance + least * (masses > 0)

    def __call__(self, rng: np.random.Generator) -> Waves:
        running = np.cumsum(self._counts)
        count = math.ceil(running[-1])
        stratum = running[-1] / max(count, 1)
        chosen = np.searchsorted(
            running, (np.arange(1, count + 1) - rng.random(count)) * stratum * (1 - 1e-15)
        )
        directions = _directions(count, self.density.dimension, rng)
        turns = self.density.wavenumbers[chosen] * np.exp(self.density.step * (rng.random(count) - 0.5))
        frequencies = directions * (turns / (2 * np.pi * np.linalg.norm(directions, axis=1)))[:, None]
        for axis in np.flatnonzero(self.wraps):
            frequencies[:, axis] = np.rint(frequencies[:, axis] * self.wraps[axis]) / self.wraps[axis]
        # Random amplitudes would make one realisation's spectrum stray far more than a Gaussian field's.
        variances = self._masses[chosen] / self._counts[chosen] * stratum
        # The signs keep the mean at zero where a position is so large that rounding swallows the phase.
        return Waves(frequencies, rng.random(count), rng.choice([-1, 1], count) * np.sqrt(2 * variances))


def _directions(count: int, dimension: int, rng: np.random.Generator) -> Floats:
    """Return vectors that each point anywhere, but of which any run is spread evenly, up to sign."""
    if dimension not in _STRIDES:
        return rng.standard_normal((count, dimension))
    angles, *heights = (np.outer(_STRIDES[dimension], np.arange(count)) + rng.random((dimension - 1, 1))) % 1
    ring = (
        np.exp(1j * np.pi * angles)
        if dimension == 2
        else np.exp(2j * np.pi * angles) * np.sqrt(1 - heights[0] ** 2)
    )
    return np.column_stack([ring.real, ring.imag, *heights])


@summing
def _add_up(frequencies: Floats, phases: Floats, amplitudes: Floats, by_axis: Floats) -> Floats:
    sums, turns = np.zeros(by_axis.shape[1]), np.empty(_POINTS_AT_ONCE)
    for first in range(0, len(sums), _POINTS_AT_ONCE):
        part = sums[first : first + _POINTS_AT_ONCE]
        for wave in range(len(phases)):
            for point in range(len(part)):
                turns[point] = phases[wave]
            for axis in range(len(by_axis)):
                frequency, line = frequencies[wave, axis], by_axis[axis, first:]
                for point in range(len(part)):
                    turns[point] += frequency * line[point]
            amplitude = amplitudes[wave]
            for point in range(len(part)):
                # The cosine as the sine of a triangle wave, which unlike the library's runs in vector lanes.
                t = 0.25 - abs(turns[point] - np.rint(turns[point]))
                s = t * t
                high = ((_SINE[0] * s + _SINE[1]) * s + _SINE[2]) * s + _SINE[3]
                part[point] += amplitude * t * (((high * s + _SINE[4]) * s + _SINE[5]) * s + _SINE[6])
    return sums
