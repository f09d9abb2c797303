"""Products of 1, √2 cos and √2 sin along up to three axes."""

import math
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import scipy.fft
from ducc0 import nufft
from numpy.typing import NDArray
from scipy.sparse import csc_array

from besov.arrays import Floats, Indices
from besov.covariances.fast.base import FINEST_ERROR
from besov.covariances.series.base import BLUR, Series
from besov.linalg.cg import Operator


class WaveSeries(Series):
    def __init__(
        self, periods: Floats, waves: Indices, sines: NDArray[np.bool_], mirrored: NDArray[np.bool_]
    ) -> None:
        """Take each function's waves per period along each axis, and whether they are sines.

        Along a `mirrored` axis the positions fill only half of the period, and the functions are even or odd.
        """
        self._periods, self._waves, self._sines, self._mirrored = periods, waves, sines, mirrored
        self._highest = waves.max(axis=0)
        self._box = tuple((2 * self._highest + 2).tolist())
        self._grid = tuple(2 * scipy.fft.next_fast_len(2 * int(count) + 1) for count in self._highest)
        self._into_box = self._exponentials(self._box)

    def _exponentials(self, shape: tuple[int, ...]) -> csc_array:
        """Return the matrix from real coefficients to those of the exponentials, in the order of an FFT."""
        halves, rows, entries = np.where(self._waves > 0, math.sqrt(0.5), 0.5), [], []
        for signs in map(np.array, product((1, -1), repeat=len(shape))):
            rows.append(np.ravel_multi_index(tuple((signs * self._waves).T), shape, mode="wrap"))
            entries.append((halves * np.where(self._sines, -1j * signs, 1)).prod(axis=1))
        columns = np.tile(np.arange(len(halves)), len(rows))
        return csc_array(
            (np.concatenate(entries), (np.concatenate(rows), columns)), (math.prod(shape), len(halves))
        )

    def _at(self, positions: Floats) -> dict[str, Any]:
        return {"coord": positions * (2 * np.pi / self._periods), "epsilon": FINEST_ERROR, "fft_order": True}

    def synthesise(self, coefficients: Floats, positions: Floats) -> Floats:
        box = (self._into_box @ coefficients).reshape(self._box)
        return nufft.u2nu(grid=box, forward=False, **self._at(positions)).real

    def _analysed(self, values: Floats, positions: Floats, shape: tuple[int, ...]) -> np.ndarray:
        sums = np.empty(shape, complex)
        return nufft.nu2u(points=values.astype(complex), forward=True, out=sums, **self._at(positions))

    def analyse(self, values: Floats, positions: Floats) -> Floats:
        return (self._analysed(values, positions, self._box).ravel() @ self._into_box.conj()).real

    def _densities(self, weights: Floats, positions: Floats) -> tuple[Floats, Floats]:
        sums = self._analysed(weights, positions, self._grid)
        # The sites need only be as dense as the functions are many, and a cross has far fewer than its box.
        sides = np.where(self._mirrored, 1, 2) * self._highest + 1
        widths = BLUR * (self._highest + 0.5) * (len(self._waves) / sides.prod()) ** (1 / len(sides))
        lines = [
            scipy.fft.fftfreq(count, width / count) for count, width in zip(self._grid, widths, strict=True)
        ]
        blurred = scipy.fft.ifftn(sums * reduce(np.multiply.outer, [np.exp(-(u**2) / 2) for u in lines])).real
        for axis in np.flatnonzero(self._mirrored).tolist():
            blurred = blurred + np.roll(np.flip(blurred, axis), 1, axis)
        return scipy.fft.ifftn(sums, norm="forward").real, blurred

    def _multiplication(self, factor: Floats) -> Operator:
        into_grid = self._exponentials(self._grid)
        back = into_grid.conj().T

        def multiply(coefficients: Floats) -> Floats:
            values = scipy.fft.ifftn((into_grid @ coefficients).reshape(self._grid), overwrite_x=True)
            return (back @ scipy.fft.fftn(factor * values.real).ravel()).real

        return multiply
