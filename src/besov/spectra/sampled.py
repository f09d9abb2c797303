"""Any function of the frequency, held as Chebyshev pieces: plain numbers that can be cached and saved."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from besov.arrays import Floats
from besov.errors import InputError
from besov.spectra.base import Spectrum

OCTAVE_EDGES = np.append(0, 2.0 ** np.arange(-130, 181))
_NODES = chebyshev.chebpts2(16)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1)).T
# Of the largest value in a piece, and of the largest of all.
_TOLERANCE, _FLOOR = 1e-11, 1e-100
_MOST_PIECES = 20_000
_BROKEN = 2.0**-10
_FARTHEST_UNIT = 2.0**50
# A table of detail 1 follows waves of this many radians per unit of log u, and none above may be stronger.
_FASTEST_WAVE, _WEAKEST_WAVE = 30, 1e-8
_DETAILS = (1, 2, 4, 8, 16, 32)


def natural_unit(edges: Floats, values: Floats) -> float:
    """Return the power of two near which a spectrum finally falls to half of its peak."""
    last = np.flatnonzero(values >= values.max() / 2)[-1]
    unit = float(edges[last])
    return 2.0 ** round(math.log2(unit)) if 1 / _FARTHEST_UNIT < unit < _FARTHEST_UNIT else 1.0


def decays_enough(far: float, farther: float, dimension: int) -> bool:
    """Whether a spectrum has a finite variance, given its values ten octaves apart in its tail."""
    return dimension == 0 or farther <= far * 2.0 ** (-10 * (dimension + 0.01))


def chebyshev_pieces(function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """Return the pieces' lower edges and coefficients. Jumps are located to the last bit."""
    low, high, done, peak = OCTAVE_EDGES[:-1], OCTAVE_EDGES[1:], [], 0.0
    while len(low):
        if len(low) > _MOST_PIECES:
            raise InputError(
                f"Spectral's function oscillates or is noisy near u = {low[0]:.3g}, too finely to follow. "
                "Give one that is smooth, and computed in double precision."
            )
        nodes = low[:, None] + np.outer(high - low, (_NODES + 1) / 2)
        atomic = high <= np.nextafter(low, np.inf)
        nodes[atomic | (low == 0)] = low[atomic | (low == 0), None]
        values = function(nodes.ravel()).reshape(nodes.shape)
        series, peak = (values - values[:, :1]) @ _TO_SERIES, max(peak, values.max())
        series[:, 0] += values[:, 0]
        good = np.abs(series[:, -2:]).max(axis=1) <= _TOLERANCE * values.max(axis=1) + _FLOOR * peak
        done.append((low[good], series[good]))
        low, high = low[~good], high[~good]
        low, high = np.append(low, (low + high) / 2), np.append((low + high) / 2, high)
    edges, series = map(np.concatenate, zip(*done, strict=True))
    return np.sort(edges), series[np.argsort(edges)]


@dataclass(frozen=True)
class SampledSpectrum(Spectrum):
    """The function of `chebyshev_pieces`, with frequencies counted in its own `unit`."""

    pieces: bytes  # the edges and then the coefficients, in a form that can be compared and hashed
    dimension: int

    @classmethod
    def of(cls, edges: Floats, coefficients: Floats, dimension: int) -> Self:
        return cls(np.vstack([edges, coefficients.T]).tobytes(), dimension)

    @cached_property
    def _rows(self) -> Floats:
        return np.frombuffer(self.pieces).reshape(len(_NODES) + 1, -1)

    @cached_property
    def _peak(self) -> float:
        return float(self._rows[1].max())

    @cached_property
    def unit(self) -> float:
        return natural_unit(self._rows[0], self._rows[1])

    def _shape(self, u: Floats) -> Floats:
        edges, u = np.append(self._rows[0], OCTAVE_EDGES[-1]), np.minimum(u * self.unit, OCTAVE_EDGES[-1])
        piece = np.searchsorted(edges[1:-1], u, side="right")
        within = 2 * (u - edges[piece]) / np.diff(edges)[piece] - 1
        return np.maximum(chebyshev.chebval(within, self._rows[1:, piece], tensor=False) / self._peak, 0)

    def log_shape(self, u: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._shape(u))

    def log_scale(self, length: float) -> float:
        return math.log(self._peak)

    @property
    def has_finite_variance(self) -> bool:
        far, farther = self._shape(2.0 ** np.array([70, 80]))
        return decays_enough(far, farther, self.dimension)

    @property
    def highest_break(self) -> float:
        """The highest frequency at which the pieces close in on a jump or a kink; 0 if there is none."""
        edges = self._rows[0]
        return float(edges[:-1][np.diff(edges) < _BROKEN * edges[:-1]].max(initial=0)) / self.unit

    @cached_property
    def needed_detail(self) -> int | None:
        """The least detail that resolves the spectrum; None if it has a jump, a kink or too thin a peak."""
        for detail in _DETAILS:
            step = 1 / (2 * _FASTEST_WAVE * detail)
            log_u = np.arange(-(2**11) * detail, 2**11 * detail) * step
            u = np.exp(log_u)
            log_masses = self.log_shape(u) + max(self.dimension, 1) * log_u - (u / 1e12) ** 2
            masses = np.exp(log_masses - log_masses.max())
            waves = np.abs(np.fft.rfft(masses))[int(len(u) / (4 * math.pi)) :]
            if waves.max() <= _WEAKEST_WAVE * masses.sum():
                return detail
        return None

    @property
    def detail(self) -> int:
        return self.needed_detail or _DETAILS[-2]
