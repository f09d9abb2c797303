"""The covariance within fixed groups of sites, for one spectrum after another.

Whatever depends only on the geometry is computed once. A spectrum then costs no sparse factorisation.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from besov.arrays import Floats, slices
from besov.covariances.discrete.filters import RESOLUTION
from besov.covariances.discrete.multiplier import Multiplier
from besov.linalg.pencil import Pencil
from besov.linalg.rational import Complexes, fit_weights, ray_of_poles
from besov.threads import spread

# In log λ: the step between poles that serves rough spectra, and between the samples that they are fitted at.
_COARSE_STEP, _SAMPLE_STEP = 1.2, 0.06
# Finer poles, as (low, high, step) in units of 1/length², for steep spectra and then for sharp ones.
_REFINEMENTS = ((0.5, 300.0, 0.6), (0.5, 6.0, 0.15))
# Of the mean multiplier: errors count relative to f down to this.
_FLOOR, _TRACE_FLOOR = 1e-7, 1e-2
_COLUMNS_AT_ONCE = 128


class Mixture(NamedTuple):
    """How a bank makes up the filter of one multiplier."""

    weights: Floats
    errors: Floats  # in f, at the bank's samples


class Bank(ABC):
    samples: Floats
    sizes: list[int]  # of the groups
    resolution = 0.0
    """Of the variance: the noise that a solver on such a domain needs."""

    @abstractmethod
    def mixture(self, multiplier: Multiplier) -> Mixture: ...

    @abstractmethod
    def trace(self, multiplier: Multiplier) -> float: ...

    @abstractmethod
    def block(self, group: int, mixture: Mixture) -> Floats:
        """Return the filter between the sites of a group."""

    def refine(self, length: float) -> bool:
        """Serve spectra of about this length better from now on, or return False if that cannot be done."""
        return False


class EigenBank(Bank):
    """The eigenvectors at the sites."""

    def __init__(self, pencil: Pencil, groups: list[sparse.csr_array]) -> None:
        self.samples, vectors = pencil.eigenpairs
        self.sizes = [group.shape[0] for group in groups]
        self._vectors = [group @ vectors for group in groups]

    def mixture(self, multiplier: Multiplier) -> Mixture:
        return Mixture(multiplier(self.samples), np.zeros(len(self.samples)))

    def trace(self, multiplier: Multiplier) -> float:
        return float(multiplier(self.samples).sum())

    def block(self, group: int, mixture: Mixture) -> Floats:
        root = self._vectors[group] * np.sqrt(mixture.weights)
        return root @ root.T


class ResolventBank(Bank):
    """(stiffness − pole · mass)⁻¹ at the sites for fixed poles, from which least squares builds any filter.

    The factors' determinants give Σ log(λ − pole) for nothing, and in the same way those build any trace.
    """

    resolution = RESOLUTION

    def __init__(self, pencil: Pencil, groups: list[sparse.csr_array], longest: float) -> None:
        self._pencil, self.sizes = pencil, [group.shape[0] for group in groups]
        lowest, highest = pencil.bounds
        first = min(max(lowest, longest**-2), highest / 10)
        steps = np.exp(np.arange(np.log(first) - 4, np.log(highest) + _SAMPLE_STEP, _SAMPLE_STEP))
        self.samples = np.append(lowest, steps[steps > lowest])
        between = pencil.factoriser.between
        self._passages = [
            [between(group[rows.start :], group[rows].T) for rows in slices(group.shape[0], _COLUMNS_AT_ONCE)]
            for group in groups
        ]
        self._poles, self._log_determinants = np.empty((2, 0), complex)
        self._parts: list[list[Floats]] = []
        self._add(ray_of_poles(first, highest, _COARSE_STEP))

    def _add(self, poles: Complexes) -> None:
        # Each group keeps the real and imaginary parts of an upper triangle, in the order of `weights`.
        parts: list[Floats] = [np.empty((2 * len(poles), size * (size + 1) // 2)) for size in self.sizes]

        def measure(index: int) -> complex:
            factor = self._pencil.factor(poles[index])
            for part, passages in zip(parts, self._passages, strict=True):
                strips = (passage.through(factor).T for passage in passages)
                triangle = np.concatenate(
                    [strip[~np.tri(len(strip), strip.shape[1], -1, bool)] for strip in strips]
                )
                part[2 * index], part[2 * index + 1] = triangle.real, -triangle.imag
            return factor.log_determinant

        logs = spread(measure, range(len(poles)), "Measuring the geometry")
        self._poles, self._log_determinants = (
            np.append(self._poles, poles),
            np.append(self._log_determinants, logs),
        )
        self._parts.append(parts)

    def refine(self, length: float) -> bool:
        if (done := len(self._parts) - 1) > len(_REFINEMENTS):
            return False
        low, high, step = _REFINEMENTS[min(done, len(_REFINEMENTS) - 1)]
        top = self.samples[-1]
        self._add(ray_of_poles(min(low / length**2, top), min(high / length**2, top), step))
        return True

    def mixture(self, multiplier: Multiplier) -> Mixture:
        values, terms = multiplier(self.samples), 1 / (self.samples[:, None] - self._poles)
        weights = fit_weights(terms, values, values + _FLOOR * multiplier.likely_mean() + 1e-100)
        return Mixture(weights.view(float), np.abs((terms @ weights).real - values))

    def trace(self, multiplier: Multiplier) -> float:
        # Differences between neighbouring poles fade as λ grows, and leave out the mass's determinant.
        order = np.argsort(np.abs(self._poles))
        terms = np.diff(np.log(self.samples[:, None] - self._poles[order]), axis=1)
        values = multiplier(self.samples)
        scales = values + _TRACE_FLOOR * multiplier.likely_mean() + 1e-100
        weights = fit_weights(np.column_stack([terms, np.ones(len(terms))]), values, scales)
        return float((weights @ np.append(np.diff(self._log_determinants[order]), len(self._pencil))).real)

    def block(self, group: int, mixture: Mixture) -> Floats:
        ends = np.cumsum([len(parts[group]) for parts in self._parts])
        shares = zip(np.split(mixture.weights, ends[:-1]), self._parts, strict=True)
        triangle = sum(weights @ parts[group] for weights, parts in shares)
        upper = np.tri(self.sizes[group], dtype=bool).T
        block = np.empty(upper.shape)
        block[upper] = block.T[upper] = triangle
        return block
