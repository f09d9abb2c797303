"""The error of a linear method, when the field is Gaussian with a given kernel and the noise is white.

With cardinal weights a(x) its variance is K(x, x) − 2 a·K(X, x) + aᵀ(K + noise)a. Without noise that is also
the square of the worst error over the kernel's unit ball.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances import Covariance
from besov.errors import InputError, SolveError
from besov.limits import require_memory
from besov.recovery.families.base import NUMBERS_AT_ONCE
from besov.recovery.method import Method
from besov.solvers.base import Posterior, Predictor, Problem, State, Trend
from besov.solvers.sums import variance_of_sum
from besov.threads import serial_blas

# A group cannot be left out if the other sites leave less than this of its contrasts.
_INDISPENSABLE = 1e-12


@dataclass(eq=False)
class LinearPosterior(Posterior):
    """Exact, from the covariance of all pairs of sites. The method takes the place of a trend."""

    name = "linear"
    _problem: Problem
    method: Method
    coefficients: Floats
    """One column."""
    unfitted: Covariance
    """The prior, with or without the functions that the method reproduces."""

    def __post_init__(self) -> None:
        self.trend = Trend(np.empty(0), np.empty((0, 0)))

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        raise SolveError("A problem alone does not say which basis or centres to use. Fit the field again.")

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        return cls.solve(problem)

    @property
    def state(self) -> State:
        return {"coefficients": self.coefficients}

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self.method.evaluate(self.coefficients, x)[:, 0]

    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        coefficients = self.method.solve(columns)
        return lambda x, design: self.method.evaluate(coefficients, x)

    def _among_sites(self) -> Floats:
        matrix = self.unfitted.between(self.method.positions, self.method.positions)
        matrix[np.diag_indices_from(matrix)] += self._problem.noise
        return matrix

    @cached_property
    def _lifted(self) -> Floats:
        return self.method.lift.T @ self._among_sites() @ self.method.lift

    def _parts(self, x: Floats) -> tuple[Floats, Floats]:
        """Return A and B such that the errors' covariance is the prior's − A Bᵀ − B Aᵀ."""
        reduced = self.method.reduced(x)
        shared = self.unfitted.between(x, self.method.positions) @ self.method.lift
        return reduced, shared - reduced @ self._lifted / 2

    def variance(self, x: Floats, design: Floats) -> Floats:
        variance = self.unfitted.diagonal(x)
        with serial_blas():
            for rows in slices(len(x), NUMBERS_AT_ONCE // len(self.method.positions)):
                variance[rows] -= 2 * np.einsum("ij,ij->i", *self._parts(x[rows]))
        return variance

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        require_memory(
            3 * len(self.method.positions) * (len(x) + len(y)), "This covariance", "Ask for it in blocks."
        )
        with serial_blas():
            x_reduced, x_shared = self._parts(x)
            y_reduced, y_shared = (x_reduced, x_shared) if y is x else self._parts(y)
            return self.unfitted.between(x, y) - x_reduced @ y_shared.T - x_shared @ y_reduced.T

    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        on_sites = self.method.weights_of_sum(x, weights)
        places = np.concatenate([x, self.method.positions])
        missed = variance_of_sum(self.unfitted, places, np.append(weights, -on_sites))
        return float(missed + self._problem.noise @ on_sites**2)

    def held_out(self, groups: Indices) -> tuple[Floats, Floats]:
        errors, variances = np.full((2, len(groups)), np.nan)
        with serial_blas():
            contrasts = self.method.contrasts()
            least = _INDISPENSABLE * max(contrasts.diagonal().max(), 1)
            misfits, spreads = contrasts @ self._problem.values, contrasts @ self._among_sites() @ contrasts.T
            for group in np.unique(groups):
                rows = np.flatnonzero(groups == group)
                block = np.ix_(rows, rows)
                if np.linalg.svdvals(contrasts[block])[-1] > least:
                    inverse = np.linalg.inv(contrasts[block])
                    errors[rows] = inverse @ misfits[rows]
                    variances[rows] = np.einsum("ij,ij->i", inverse @ spreads[block], inverse)
        if np.isnan(errors).all():
            raise InputError(
                "Without any one of these folds the sites are too few for the method. Use more folds."
            )
        return errors, np.where(variances > 0, variances, np.nan)
