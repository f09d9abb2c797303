"""Vector covariances on a torus: a near part summed over a point's images, plus a few low modes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Compiled
from besov.covariances.matrix.base import MatrixCovariance, distinct_runs
from besov.covariances.matrix.table import MatrixTable
from besov.covariances.matrix.tabulated import evaluate, worth_compiling
from besov.domains.components import Components

_WAVES_PER_PIECE = 2**20


class VectorLattice(NamedTuple):
    """Σ near(offset to an image) + Σ amplitude · amplitudeᵀ · cos(the mode's phase over the offset)."""

    periods: Floats
    near: MatrixTable
    radius: float  # from which `near` is zero
    modes: Indices  # for each mode and axis, the signed number of waves in a period
    amplitudes: Floats  # a vector per mode
    highest: int  # the largest of those numbers

    @staticmethod
    def loop() -> Callable[..., None]:
        from besov.covariances.matrix.loops import fill_lattice

        return fill_lattice


@dataclass(frozen=True, eq=False, repr=False)
class PeriodicVectors(MatrixCovariance, Compiled):
    domain: Components
    terms: VectorLattice
    in_flat_space: MatrixTable  # what it is the sum of, over all repeats

    @property
    def formula(self) -> VectorLattice:
        return self.terms

    @property
    def profile(self) -> MatrixTable:
        return self.in_flat_space

    @cached_property
    def _at_zero(self) -> Floats:
        origin = self.domain.embed(np.zeros((1, self.domain.dimension)))
        return self.between(origin, origin)

    @property
    def variance(self) -> float:
        return float(self._at_zero.max())

    def diagonal(self, x: Floats) -> Floats:
        weights = self.domain.split(x)[1]
        return np.einsum("ij,ij->i", weights @ self._at_zero, weights)

    @cached_property
    def _shifts(self) -> Floats:
        """Those that can bring the shortest offset within the near part's radius."""
        periods, radius = self.terms.periods, self.terms.radius
        most = np.ceil(radius / periods).astype(int)
        shifts = np.array(list(product(*(range(-count, count + 1) for count in most)))) * periods
        return shifts[np.linalg.norm(np.maximum(np.abs(shifts) - periods / 2, 0), axis=1) < radius]

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        if worth_compiling(x, y):
            return super().between(x, y, upper)
        matrix = np.zeros((len(x), len(y)))
        for shift in self._shifts:
            matrix += evaluate(self.terms.near, self.domain, x, y, upper, shift)
        for some in slices(len(self.terms.modes), _WAVES_PER_PIECE // max(len(x), len(y), 1)):
            left = self._features(x, some)
            matrix += left @ (left if y is x else self._features(y, some)).T
        return matrix

    def _features(self, x: Floats, some: slice) -> Floats:
        places, weights = self.domain.split(x)
        places, rows = distinct_runs(places)
        waves = np.exp(2j * np.pi * (places / self.terms.periods @ self.terms.modes[some].T))
        return (waves[rows] * (weights @ self.terms.amplitudes[some].T)).view(float)
