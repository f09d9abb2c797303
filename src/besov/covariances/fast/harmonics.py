"""Spherical harmonics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from ducc0 import sht
from scipy.fft import next_fast_len

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.breakup import SMALLEST_SPHERE, Split, split
from besov.covariances.fast.base import FINEST_ERROR, PlainModes, PlainTransform
from besov.covariances.matrix.table import Profile
from besov.covariances.table import Entry
from besov.threads import thread_count

# The cost of a transform at the sites over that of its modes alone.
_WORTH_A_GRID = 1.5


@dataclass(frozen=True, eq=False)
class HarmonicTransform(PlainTransform):
    covariance: Covariance
    error: float
    radius: float
    frame = None

    @property
    def least_wavenumber(self) -> float:
        return SMALLEST_SPHERE / self.radius

    def modes(self, wavenumber: float) -> "Harmonics":
        return Harmonics(self, math.ceil(wavenumber * self.radius) + 2)

    def split(self, wavenumber: float, error: float) -> Split:
        return split(self.profile, wavenumber, error, self.radius)


@dataclass(frozen=True, eq=False)
class Harmonics(PlainModes):
    transform: HarmonicTransform
    degree: int
    spin: ClassVar[int] = 0

    @property
    def bandwidth(self) -> int:
        return self.degree

    def cost(self, points: int) -> float:
        return 30 * points + self.degree**2 * (40 + self.degree / 50)

    @cached_property
    def _degrees(self) -> np.ndarray:
        """The degree of each complex coefficient; those of order 0 come first."""
        return np.triu_indices(self.degree + 1)[1]

    def _scaled(self, coefficients: Floats, power: float) -> Floats:
        """Rescale for orders above 0, whose coefficients also stand for the negative orders."""
        scaled = coefficients * (math.sqrt(4 * math.pi) * 2**power)
        scaled[..., : 2 * self.degree + 2] /= 2**power
        return scaled

    def _harmonics(self, coefficients: Floats) -> np.ndarray:
        return self._scaled(coefficients, -0.5).view(complex)[None]

    @property
    def _angles(self) -> Floats:
        return np.linspace(0, np.pi, 3 * self.degree)

    def _far_part(self, near: Profile, entry: Entry) -> Floats:
        """Return the covariance less `near`, at the chords of the `_angles` laid along the first axis."""
        lines: list[Floats] = [2 * self.transform.radius * np.sin(self._angles / 2), np.zeros(1)]
        return (self.transform.profile.on_grid(lines, entry) - near.on_grid(lines, entry))[:, 0]

    def spectrum(self, near: Profile, entry: Entry = (0, 0)) -> Floats:
        far = self._far_part(near, entry)
        zonal = sht.analysis_2d(map=far[None, :, None], spin=0, lmax=2 * self.degree, mmax=0, geometry="CC")
        by_degree = zonal[0].real / np.sqrt(4 * np.pi * (2 * np.arange(zonal.size) + 1))
        return np.repeat(by_degree[self._degrees], 2)

    def _places(self, positions: Floats) -> Floats:
        x, y, z = positions.T
        return np.column_stack([np.arctan2(np.sqrt(x * x + y * y), z), np.arctan2(-y, -x) + np.pi])

    def _options(self, places: Floats, threads: int) -> dict[str, Any]:
        error = max(self.transform.error, FINEST_ERROR)
        return {"spin": self.spin, "lmax": self.degree, "loc": places, "epsilon": error, "nthreads": threads}

    def _synthesiser(self, places: Floats) -> Callable[[Floats], Floats]:
        synthesise = partial(sht.synthesis_general, **self._options(places, thread_count()))
        return lambda coefficients: synthesise(alm=self._harmonics(coefficients))[0]

    def _analyser(self, places: Floats) -> Callable[[Floats], Floats]:
        analyse = partial(sht.adjoint_synthesis_general, **self._options(places, 1))
        return lambda weights: self._scaled(analyse(map=weights[None])[0].view(float), 0.5)

    def gram(self, positions: Floats, weights: Floats) -> Callable[[Floats], Floats] | None:
        """Two modes feel the weighted sites only up to twice their degree, so a Gauss grid can stand in."""
        if self.spin or self.cost(len(positions)) < _WORTH_A_GRID * self.cost(0):
            return None
        doubled, rings = replace(self, degree=2 * self.degree), 2 * self.degree + 1
        shape = {"geometry": "GL", "spin": 0, "nthreads": 1}
        size = {"ntheta": rings, "nphi": next_fast_len(2 * rings, real=True)}
        crowd = doubled._harmonics(doubled.at(positions).analyse(weights))
        shares = sht.get_gridweights("GL", rings)[:, None] / (4 * np.pi * size["nphi"])
        masses = shares * sht.synthesis_2d(alm=crowd, lmax=doubled.degree, **shape, **size)

        def multiply(coefficients: Floats) -> Floats:
            values = sht.synthesis_2d(alm=self._harmonics(coefficients), lmax=self.degree, **shape, **size)
            values *= masses
            return self._scaled(
                sht.adjoint_synthesis_2d(map=values, lmax=self.degree, **shape)[0].view(float), 0.5
            )

        return multiply

    def on_grid(self, coefficients: Floats, lines: list[Floats]) -> Floats | None:
        lon, colatitude = np.radians(lines[0]), np.radians(90 - lines[1])
        harmonics = self._harmonics(coefficients)
        rings = sht.alm2leg(alm=harmonics, lmax=self.degree, theta=colatitude, nthreads=thread_count())[0]
        rings[:, 1:] *= 2
        return (rings @ np.exp(1j * np.outer(np.arange(self.degree + 1), lon))).real.ravel()
