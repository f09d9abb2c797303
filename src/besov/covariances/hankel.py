"""The radial Fourier transform of any smooth spectrum, at all distances at once.

In the logarithms of frequency and distance the transform is a convolution, so one FFT does it (the FFTLog
idea). The grid is wide enough for the slowest tails that are allowed, which makes it exact to rounding.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb, loggamma

from besov.arrays import Floats

# In octaves around the unit frequency. Distances run over the reciprocals.
_LOWEST, _HIGHEST = -56, 104
# Frequencies past this octave add to the variance but cannot be seen at any tabulated distance.
_TAPER = 72
_SAMPLES_PER_OCTAVE = 64
_STENCIL = 12


@lru_cache(maxsize=8)
def frequencies(detail: int) -> Floats:
    """Return the frequencies at which a spectrum must be sampled."""
    per_octave = _SAMPLES_PER_OCTAVE * detail
    return 2.0 ** (np.arange(_LOWEST * per_octave, _HIGHEST * per_octave) / per_octave)


def log_step(samples: Floats) -> float:
    """Return the spacing of `frequencies` in natural logarithms."""
    return math.log(2) * (_HIGHEST - _LOWEST) / len(samples)


def total(masses: Floats) -> float:
    """Return the sum of the masses at `frequencies`, continued for ever as the power law that they end in."""
    stride = len(masses) // 8
    if masses[-1] <= 1e-20 * masses.max():
        return float(masses.sum())
    decay = math.log(masses[-1 - stride] / masses[-1]) / stride
    return float(masses.sum() + masses[-1] / math.expm1(decay))


def transform(masses: Floats, dimension: int) -> Callable[[Floats], Floats]:
    """Return the function r ↦ Σ mass · Λ(u r), where Λ is the mean of a plane wave over directions."""
    count = len(masses)
    u = frequencies(count // ((_HIGHEST - _LOWEST) * _SAMPLES_PER_OCTAVE))
    tapered = masses * np.exp(-((u / 2.0**_TAPER) ** 2))
    periodic = np.fft.irfft(np.fft.rfft(tapered[::-1]) * mellin(dimension, count), count) / log_step(masses)
    # The result falls from the total mass to 0; the FFT gave what is left of it once that ramp is removed.
    profile = periodic - periodic[-1] + tapered.sum() * np.arange(count - 1, -1, -1) / count
    return lambda r: _interpolate(profile, np.log(r * u[-1]) / log_step(masses))


@lru_cache(maxsize=32)
def mellin(dimension: int, count: int) -> NDArray[np.complex128]:
    """Return ∫ z^(s−1) Λ(z) dz at the FFT's frequencies, with 0 in place of the pole at s = 0."""
    s = -2j * np.pi * np.arange(1, count // 2 + 1) / (math.log(2) * (_HIGHEST - _LOWEST))
    gammas = loggamma(dimension / 2 + 0j) + loggamma(s / 2) - loggamma((dimension - s) / 2)
    logarithm = (s - 1) * math.log(2) + gammas
    return np.concatenate([[0], np.exp(logarithm)])


def _interpolate(samples: Floats, places: Floats) -> Floats:
    """Return the local Lagrange interpolant of `samples` at fractional indices."""
    offsets = np.arange(_STENCIL)
    stencils = np.floor(places).astype(np.int64)[:, None] + (offsets - _STENCIL // 2 + 1)
    gaps = places[:, None] - stencils
    weights = (-1.0) ** offsets * comb(_STENCIL - 1, offsets) / np.where(gaps == 0, 1e-200, gaps)
    return np.einsum("ij,ij->i", weights, samples[stencils]) / weights.sum(axis=1)
