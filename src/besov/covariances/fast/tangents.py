"""Vector spherical harmonics, by transforms of spin 1: the gradients of the scalar ones, and those turned."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from ducc0 import sht

from besov.arrays import Floats
from besov.covariances.breakup import Split, split
from besov.covariances.fast.base import Sampler
from besov.covariances.fast.harmonics import Harmonics, HarmonicTransform
from besov.covariances.matrix.base import distinct_runs
from besov.covariances.matrix.table import MatrixTable, Profile
from besov.covariances.table import Entry
from besov.threads import thread_count


class TangentTransform(HarmonicTransform):
    def modes(self, wavenumber: float) -> Harmonics:
        return _SpinHarmonics(self, super().modes(wavenumber).degree)

    def split(self, wavenumber: float, error: float) -> Split:
        made, profile = super().split(wavenumber, error), self.profile
        if math.isfinite(error):
            return made
        # Where the spectrum is just cut, the error is a lost variance: the mean of those along and across.
        assert isinstance(profile, MatrixTable)
        return made._replace(error=split(profile.trace(2), wavenumber, error, self.radius).error)


class _SpinHarmonics(Harmonics):
    """The coefficients of the curl-free modes, and then those of the divergence-free ones."""

    spin = 1

    def cost(self, points: int) -> float:
        return 2.5 * super().cost(points // 2)

    def spectrum(self, near: Profile, entry: Entry = (0, 0)) -> Floats:
        """Analyse the covariance with one direction at the north pole, which has order 1 alone."""
        across, cosines = self._far_part(near, (1, 1)), np.cos(self._angles)
        along = across * cosines + (self._far_part(near, (0, 0)) - across) * (1 + cosines) / 2
        field = np.array([np.outer(along, [1, 0, -1, 0]), np.outer(across, [0, -1, 0, 1])])
        top = 2 * self.degree
        order_one = sht.analysis_2d(map=field, spin=1, lmax=top, mmax=1, geometry="CC")[:, top + 1 :]
        by_degree = -np.array([order_one[0].real, order_one[1].imag]) / np.sqrt(
            4 * np.pi * (2 * np.arange(top) + 3)
        )
        return np.repeat(np.pad(by_degree, [(0, 0), (1, 0)])[:, self._degrees], 2)

    def at(self, positions: Floats) -> Sampler:
        # The components at a place share one evaluation, wherever they stand among the positions.
        order = np.argsort(positions[:, :3] @ [1, math.pi, math.e], kind="stable")
        places, runs = distinct_runs(positions[order, :3])
        which = np.empty_like(runs)
        which[order] = runs
        angles, (x, y, z) = self._places(places).T, positions[:, 3:].T
        (cos_down, cos_round), (sin_down, sin_round) = np.cos(angles)[:, which], np.sin(angles)[:, which]
        south, east = cos_down * (x * cos_round + y * sin_round) - z * sin_down, y * cos_round - x * sin_round
        # A row sees half of a mode's square.
        factors, vectors = math.sqrt(2) * np.array([south, east]), super().at(places)

        def synthesise(coefficients: Floats) -> Floats:
            return np.einsum("ij,ij->j", factors, vectors.synthesise(coefficients).take(which, axis=1))

        def analyse(weights: Floats) -> Floats:
            return vectors.analyse(np.column_stack([np.bincount(which, one * weights) for one in factors]))

        return Sampler(synthesise, analyse)

    def _synthesiser(self, places: Floats) -> Callable[[Floats], Floats]:
        synthesise = partial(sht.synthesis_general, **self._options(places, thread_count()))
        return lambda coefficients: synthesise(alm=self._harmonics(coefficients.reshape(2, -1))[0])

    def _analyser(self, places: Floats) -> Callable[[Floats], Floats]:
        analyse = partial(sht.adjoint_synthesis_general, **self._options(places, 1))
        return lambda weights: self._scaled(analyse(map=weights.T).view(float), 0.5).ravel()

    def on_grid(self, coefficients: Floats, lines: list[Floats]) -> None:
        return None
