"""The spectrum of a radial table: how its variance is shared among plane waves."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import erfc

from besov.arrays import Floats
from besov.covariances import hankel
from besov.covariances.flat import log_sphere_area
from besov.covariances.table import RadialTable, look_up, tabulate

# In the table's unit of length. Variance that is finer or broader than these is moved to them.
_FINEST, _BROADEST = 2.0**-44, 2.0**44
_EMPTY = 2.0**60  # masses from this frequency on are nothing but error
_TABLE_ERROR = 1e-11
_OCTAVES = range(-110, 16)
BAND_REACH = 60.0
"""Over a wavenumber, the distance at which the covariance of what lies `above` it has died away."""


def above(wavenumbers: Floats, cut: float) -> Floats:
    """Return a smooth step that has risen from 0 to 1 by the wavenumber `cut`."""
    return erfc(6 - 10 * wavenumbers / cut) / 2 if cut else np.ones_like(wavenumbers)


@dataclass(frozen=True, eq=False)
class Density:
    """The variance at each of `hankel.frequencies`, in units of 1/`length`."""

    masses: Floats
    length: float
    dimension: int
    detail: int

    @classmethod
    def of(cls, table: RadialTable, dimension: int, within: float = math.inf) -> Self:
        """Invert the table, less its value at infinity. If it holds only `within` some distance, the masses
        are right only at wavelengths far below that. They are negative where it is no covariance.
        """
        detail, length = table.detail, table.scale**-0.5
        u = hankel.frequencies(detail)
        r, step = u / (u[0] * u[-1]), hankel.log_step(u)
        level = float(look_up(*table, math.inf)) if math.isinf(within) else 0.0
        total, profile = table.at_zero - level, look_up(*table, (length * r) ** 2) - level
        profile += (total - profile) * np.exp(-((r / _FINEST) ** 2))
        profile *= np.exp(-((r / _BROADEST) ** 2)) * erfc(12.5 * length * r / within - 6.25) / 2
        # This undoes `hankel.transform`. It magnifies ripples, so those as small as the table's error go.
        ripples = np.fft.rfft(profile - total * np.linspace(1 - 1 / len(u), 0, len(u)))
        real = np.flatnonzero(np.abs(ripples) > _TABLE_ERROR * detail * abs(total))
        kept = slice(1, real.max(initial=0) + 1)
        spectrum = np.zeros_like(ripples)
        spectrum[0], spectrum[kept] = total, step * ripples[kept] / hankel.mellin(dimension, len(u))[kept]
        masses = np.fft.irfft(spectrum, len(u))[::-1]
        error = np.abs(masses[u > _EMPTY]).max()
        masses[np.abs(masses) <= 4 * error] = 0
        # Blunting the cusp leaves masses of both signs, whose sum is what lay beyond.
        blunted = np.searchsorted(u, 1 / (8 * _FINEST))
        masses[blunted], masses[blunted + 1 :] = masses[blunted:].sum(), 0
        return cls(masses, length, dimension, detail)

    @cached_property
    def wavenumbers(self) -> Floats:
        return hankel.frequencies(self.detail) / self.length

    @property
    def step(self) -> float:
        """The spacing of the wavenumbers' logarithms."""
        return hankel.log_step(self.masses)

    @property
    def highest(self) -> float:
        """A cut that leaves nothing above it."""
        return 4 * float(self.wavenumbers[np.flatnonzero(self.masses > 0).max(initial=0)])

    def band(self, low: float, high: float = math.inf) -> Self:
        """Return the part between two cuts, without its negative masses."""
        share = above(self.wavenumbers, low) - above(self.wavenumbers, high)
        return replace(self, masses=np.maximum(self.masses, 0) * np.where(share > 1e-12, share, 0))

    def deficit(self, low: float) -> float:
        """Return the negative variance that `band` leaves out above a cut."""
        return float(np.maximum(-self.masses, 0) @ above(self.wavenumbers, low))

    def table(self, cut: float) -> RadialTable:
        """Return the covariance of masses that lie above a cut."""
        profile, unit = hankel.transform(self.masses, self.dimension), 1 / (cut * self.length)
        return tabulate(
            lambda s: profile(np.maximum(unit * np.sqrt(s), _FINEST**2)),
            _OCTAVES,
            4,
            float(self.masses.sum()),
            beyond=0.0,
        ).stretched(1 / cut, 1.0)

    def per_volume(self, squares: Floats) -> Floats:
        """Return the variance per unit volume of wave vectors, given their squares in units of 1/length²."""
        u = hankel.frequencies(self.detail)
        logs = np.log(np.clip(squares, u[0] ** 2, u[-2] ** 2))
        places = (logs / 2 - math.log(u[0])) / self.step
        before = places.astype(np.int64)
        return self._per_volume[before] + (places - before) * np.diff(self._per_volume)[before]

    @cached_property
    def _per_volume(self) -> Floats:
        shell = self.step * math.exp(log_sphere_area(self.dimension))
        return self.masses / (shell * hankel.frequencies(self.detail) ** self.dimension)
