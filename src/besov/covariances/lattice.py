"""Covariances on a torus or in a box: a near part summed over a point's images, plus a few low modes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import WORTH_COMPILING, Compiled
from besov.covariances.ewald import Cell, Split, lattice_points, split
from besov.covariances.flat import log_sphere_area
from besov.covariances.table import RadialTable, look_up
from besov.domains import Domain
from besov.spectra import Spectrum

_ENTRIES_PER_PIECE = 2**15
_WAVES_PER_PIECE = 2**21
# A matrix product handles this many eigenfunctions in the time of one look-up.
_WAVES_PER_LOOK_UP = 300


class LatticeSum(NamedTuple):
    """Σ sign · near(distance to an image) + Σ weight · Π wave, with one wave for each axis.

    Along an axis two points have a direct gap and, between walls, a reflected one. A wave is the cosine of
    the direct gap on a torus; between walls it is half of that plus `mirror` times half the other's cosine.
    """

    periods: Floats
    mirror: int
    near: RadialTable
    radius: float
    shifts: Floats  # for each image and axis, what is added to the gap
    reflected: Indices  # and whether that is the reflected gap
    signs: Floats
    modes: Indices  # for each mode and axis, the number of waves in a period
    weights: Floats
    runs: Indices  # the bounds of the runs of modes that differ only on the last axis
    highest: Indices  # the largest number on each axis

    @staticmethod
    def loop() -> Callable[..., None]:
        from besov.covariances.lattice_loops import fill_lattice

        return fill_lattice

    def times(self, factor: float) -> "LatticeSum":
        return self._replace(near=self.near.stretched(1, factor), weights=self.weights * factor)


@dataclass(frozen=True, eq=False, repr=False)
class LatticeCovariance(Compiled):
    """A `LatticeSum`. Small matrices are made by NumPy, with the modes as a product of eigenfunctions."""

    domain: Domain
    terms: LatticeSum
    mean_variance: float

    @property
    def formula(self) -> LatticeSum:
        return self.terms

    @property
    def variance(self) -> float:
        return self.mean_variance

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        terms = self.terms
        functions = len(terms.weights) * (1 if terms.mirror else 2 ** x.shape[1])
        if len(x) * len(y) * (len(terms.signs) + functions / _WAVES_PER_LOOK_UP) > WORTH_COMPILING:
            return super().between(x, y, upper)
        matrix = np.zeros((len(x), len(y)))
        for rows in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            first = rows.start if upper else 0
            matrix[rows, first:] = self._near(x[rows].T[:, :, None], y[first:].T[:, None, :])
        modes, weights = self._real_modes()
        for some in slices(len(modes), _WAVES_PER_PIECE // max(len(x), len(y), 1)):
            left = self._waves(x, modes[some])
            matrix += (left.T * weights[some]) @ (left if y is x else self._waves(y, modes[some]))
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        if not self.terms.mirror:
            return super().diagonal(x)
        variances, (modes, weights) = np.empty(len(x)), self._real_modes()
        for rows in slices(len(x), _WAVES_PER_PIECE // (len(modes) + 64)):
            variances[rows] = self._near(x[rows].T, x[rows].T) + weights @ self._waves(x[rows], modes) ** 2
        return np.maximum(variances, 0)

    def _near(self, x: Floats, y: Floats) -> Floats:
        """Return the sum over images, for coordinates that broadcast and have the axes first."""
        terms = self.terms

        # Images share most of their gaps along each axis.
        @cache
        def gap(axis: int, reflected: int) -> Floats:
            here, there, period = x[axis], y[axis], terms.periods[axis]
            if reflected:
                return np.minimum(here + there, (period / 2 - here) + (period / 2 - there)).ravel()
            direct = np.abs(here - there).ravel()
            return np.minimum(direct, period - direct)

        @cache
        def square(axis: int, reflected: int, shift: float) -> Floats:
            return (gap(axis, reflected) + shift) ** 2

        shape = np.broadcast_shapes(x.shape[1:], y.shape[1:])
        total = np.zeros(math.prod(shape))
        for shifts, kinds, sign in zip(terms.shifts, terms.reflected, terms.signs, strict=True):
            squares = reduce(np.add, map(square, range(len(x)), kinds, shifts))
            if len(close := np.flatnonzero(squares < terms.radius**2)):
                total[close] += sign * look_up(*terms.near, squares[close])
        return total.reshape(shape)

    def _real_modes(self) -> tuple[Indices, Floats]:
        """Return the eigenfunctions, with a negative number standing for a sine, and their weights."""
        modes, weights = self.terms.modes, self.terms.weights
        if self.terms.mirror:
            return self.terms.mirror * modes, weights
        for flip in 1 - 2 * np.eye(modes.shape[1], dtype=np.int64):
            waving = modes[:, flip.argmin()] > 0
            modes, weights = np.vstack([modes, modes[waving] * flip]), np.append(weights, weights[waving])
        return modes, weights

    def _waves(self, x: Floats, modes: Indices) -> Floats:
        """Return the (len(modes), len(x)) values of eigenfunctions."""
        values = np.ones((len(modes), len(x)))
        for line, numbers, period in zip(x.T, modes.T, self.terms.periods, strict=True):
            distinct, which = np.unique(numbers, return_inverse=True)
            phases = np.outer(distinct, line * (2 * np.pi / period))
            values *= np.vstack([np.sin(phases[distinct < 0]), np.cos(phases[distinct >= 0])])[which]
        return values


@lru_cache(maxsize=8)
def lattice_sum(cell: Cell, spectrum: Spectrum, length: float) -> tuple[LatticeSum, float, float]:
    """Return a spectrum's series, its mean variance, and the log of the untruncated one that divides both."""
    parts = split(cell, spectrum, length)
    kept = _mean_variance(cell, parts, spectrum.detail)
    truncated = np.ndim(spectrum.kept(np.ones(1))) > 0
    whole = _mean_variance(cell, split(cell, spectrum, length, True), spectrum.detail) if truncated else kept
    return _terms(cell, parts).times(1 / whole), kept / whole, math.log(whole) + parts.log_unit


def _terms(cell: Cell, parts: Split) -> LatticeSum:
    periods, modes, images = np.array(cell.periods), parts.modes, cell.images(parts.radius)
    assert images is not None
    kinds = np.array(list(product((0, 1) if cell.mirror and len(images) else (0,), repeat=len(periods))))
    # In order of distance, images lie at gap, period − gap, period + gap, 2 · period − gap, …
    shifts = (images + 1) // 2 * (1 - 2 * (images % 2)) * periods
    reflected = np.tile(kinds, (len(images), 1))
    starts = np.flatnonzero(modes[:, -1] == int(cell.mirror < 0))
    return LatticeSum(
        periods=periods,
        mirror=cell.mirror,
        near=parts.near,
        radius=parts.radius,
        shifts=np.repeat(shifts, len(kinds), axis=0),
        reflected=reflected,
        signs=float(cell.mirror) ** reflected.sum(axis=1),
        modes=modes,
        weights=parts.multipliers * 2.0 ** np.count_nonzero(modes, axis=1),
        runs=np.append(starts, len(modes)),
        highest=modes.max(axis=0, initial=0),
    )


def _mean_variance(cell: Cell, parts: Split, detail: int) -> float:
    """Return the mean of K(x, x). As x moves through a box, its reflections sweep out lines or planes."""
    copies = 1 if cell.mirror else 2.0 ** np.count_nonzero(parts.modes, axis=1)
    total, periods = float(np.sum(copies * parts.multipliers)), np.array(cell.periods)
    if not parts.radius:
        return total
    log_step = math.log(2) / (24 * detail)
    sweep = parts.radius * np.exp(-np.arange(0, 34, log_step))
    for kinds in product((False, True) if cell.mirror else (False,), repeat=len(periods)):
        swept, count = np.array(kinds), sum(kinds)
        images = lattice_points(periods[~swept], parts.radius, 0, math.inf)
        assert images is not None
        squares, which = np.unique(np.sum((images * periods[~swept]) ** 2, axis=1), return_inverse=True)
        if count:
            density = math.exp(log_sphere_area(count)) * np.prod(
                cell.mirror * sweep / periods[swept, None], 0
            )
            values = np.array([look_up(*parts.near, s + sweep**2) @ density * log_step for s in squares])
        else:
            values = look_up(*parts.near, squares)
        total += float(values[which] @ 2.0 ** np.count_nonzero(images, axis=1))
    return total
