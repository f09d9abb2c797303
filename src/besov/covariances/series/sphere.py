"""Real spherical harmonics of mean square 1, with no Condon–Shortley phase, as geodesy has them."""

import math
from typing import Any

import numpy as np
from ducc0 import fft, sht

from besov.arrays import Floats, Indices
from besov.covariances.fast.base import FINEST_ERROR
from besov.covariances.series.base import BLUR, Series
from besov.linalg.cg import Operator


class SphereSeries(Series):
    def __init__(self, degrees: Indices, orders: Indices) -> None:
        """Take each function's degree and order, which is negative for a sine."""
        self._degree, m = int(degrees.max()), np.abs(orders)
        # Where each coefficient lies among the real and imaginary parts of the transform's own.
        self._slots = 2 * (m * (2 * self._degree + 1 - m) // 2 + degrees) + (orders < 0)
        signs = np.where(orders < 0, -1, 1) * (-1.0) ** m
        self._inward = signs * np.sqrt(np.where(m > 0, 2, 4) * math.pi)
        self._outward = self._inward * np.where(m > 0, 2, 1)
        self._shape = 2 * self._degree + 1, fft.good_size(4 * self._degree + 1, True)

    def _packed(self, coefficients: Floats) -> np.ndarray:
        parts = np.zeros((self._degree + 1) * (self._degree + 2))
        parts[self._slots] = self._inward * coefficients
        return parts.view(complex)[None]

    def _unpacked(self, harmonics: np.ndarray) -> Floats:
        return self._outward * harmonics[0].view(float)[self._slots]

    def synthesise(self, coefficients: Floats, positions: Floats) -> Floats:
        return sht.synthesis_general(alm=self._packed(coefficients), lmax=self._degree, **_at(positions))[0]

    def analyse(self, values: Floats, positions: Floats) -> Floats:
        return self._unpacked(_analysed(values, positions, self._degree))

    def _on_grid(self, harmonics: np.ndarray, degree: int) -> Floats:
        rings, columns = self._shape
        return sht.synthesis_2d(alm=harmonics, spin=0, lmax=degree, geometry="GL", ntheta=rings, nphi=columns)

    def _densities(self, weights: Floats, positions: Floats) -> tuple[Floats, Floats]:
        twice = 2 * self._degree
        harmonics, degrees = _analysed(weights, positions, twice), np.triu_indices(twice + 1)[1]
        blur = np.exp(-((degrees / (BLUR * self._degree)) ** 2) / 2)
        return self._on_grid(harmonics, twice), self._on_grid(harmonics * blur, twice)

    def _multiplication(self, factor: Floats) -> Operator:
        weighted = factor * sht.get_gridweights("GL", self._shape[0])[:, None] / self._shape[1]

        def multiply(coefficients: Floats) -> Floats:
            product = weighted * self._on_grid(self._packed(coefficients), self._degree)
            return self._unpacked(
                sht.adjoint_synthesis_2d(map=product, spin=0, lmax=self._degree, geometry="GL")
            )

        return multiply


def _at(positions: Floats) -> dict[str, Any]:
    return {"spin": 0, "loc": _polar_angles(positions), "epsilon": FINEST_ERROR}


def _polar_angles(positions: Floats) -> Floats:
    x, y, z = positions.T
    return np.column_stack([np.arctan2(np.hypot(x, y), z), np.arctan2(-y, -x) + np.pi])


def _analysed(values: Floats, positions: Floats, degree: int) -> np.ndarray:
    return sht.adjoint_synthesis_general(
        map=np.ascontiguousarray(values)[None], lmax=degree, **_at(positions)
    )
