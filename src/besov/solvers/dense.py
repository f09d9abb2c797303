"""The exact posterior by one Cholesky factorisation: O(n³) time and O(n²) memory."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from besov.arrays import Floats, Indices, slices
from besov.covariances import Covariance
from besov.errors import SolveError
from besov.limits import require_memory
from besov.progress import announce
from besov.solvers.base import Inverse, Posterior, Predictor, Problem, State, Trend
from besov.solvers.exactness import require_small_misfit
from besov.solvers.readings import Read, Reading
from besov.solvers.sums import variance_of_sum
from besov.threads import spread

# As fractions of the variance. Tables are right to about the first, so smaller pivots mean nothing.
_JITTERS = (1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6)
_ENTRIES_PER_PIECE = 2**21


def require_room(sites: int) -> None:
    require_memory(sites**2, f'solver="dense" on {sites:,} sites', 'Use solver="neighbors" or "auto".')


def cholesky(covariance: Covariance, positions: Floats, noise: Floats) -> Floats | None:
    """Return the lower factor of the measurements' covariance, or None if it is not positive definite."""
    matrix = covariance.between(positions, positions, upper=True).T
    matrix[np.diag_indices_from(matrix)] += noise
    factor, failure = lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
    return None if failure else factor


def whiten(factor: Floats, columns: Floats) -> Floats:
    return solve_triangular(factor, columns, lower=True, check_finite=False)


class DensePosterior(Posterior):
    name = "dense"

    def __init__(self, problem: Problem, jitter: float) -> None:
        self._problem = problem
        self.jitter = jitter

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        announce("Factorising")
        variance = float(problem.covariance.diagonal(problem.sites.positions).max())
        for jitter in (0.0, *_JITTERS):
            posterior = cls(problem, jitter * variance)
            factor = posterior._factorise()
            if factor is not None and (jitter or factor.diagonal().min() ** 2 > _JITTERS[0] * variance):
                posterior._factor = factor
                return posterior._solved()
        raise SolveError("The covariance of the sites is not positive definite. Set noise_std above zero.")

    def _solved(self) -> Self:
        problem = self._problem
        values = whiten(self._factor, problem.values)
        self.trend = Trend.from_whitened(self._white_design, values)
        residuals = values - self._white_design @ self.trend.coefficients
        self.weights = solve_triangular(self._factor, residuals, lower=True, trans="T", check_finite=False)
        misfit = (
            self.mean(problem.sites.positions, problem.design) + problem.noise * self.weights - problem.values
        )
        self.approximations.update(jitter=self.jitter, residual=require_small_misfit(misfit, problem))
        return self

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        # What a covariance prepares on first use must be done as `solve` does it, or it rounds differently.
        problem.covariance.diagonal(problem.sites.positions)
        posterior = cls(problem, float(state["jitter"]))
        posterior.weights = state["weights"].reshape(len(problem.sites))
        posterior.trend = Trend(state["coefficients"], state["root"])
        return posterior

    @property
    def state(self) -> State:
        return {"jitter": np.array(self.jitter), "weights": self.weights, **self.trend._asdict()}

    def _factorise(self) -> Floats | None:
        problem = self._problem
        return cholesky(problem.covariance, problem.sites.positions, problem.noise + self.jitter)

    @cached_property
    def _factor(self) -> Floats:
        # A restored or released posterior gets here. Other rounding can tip a marginal matrix over.
        factor = self._factorise()
        return factor if factor is not None else self.solve(self._problem)._factor

    @cached_property
    def _white_design(self) -> Floats:
        return whiten(self._factor, self._problem.design)

    def to_sites(self, x: Floats) -> Floats:
        return self._problem.covariance.between(x, self._problem.sites.positions)

    def pieces(self, x: Floats) -> list[slice]:
        return slices(len(x), max(_ENTRIES_PER_PIECE // len(self.weights), 256))

    def _explained(self, x: Floats, design: Floats) -> tuple[Floats, Floats]:
        """Return A and B such that the posterior covariance is the prior's − AᵀA + BᵀB."""
        return self._whitened(self.to_sites(x), design)

    def _whitened(self, to_sites: Floats, design: Floats) -> tuple[Floats, Floats]:
        by_sites = whiten(self._factor, to_sites.T)
        return by_sites, self.trend.root.T @ (design.T - self._white_design.T @ by_sites)

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self.expanded(x, self.weights) + design @ self.trend.coefficients

    def expanded(self, x: Floats, weights: Floats) -> Floats:
        return np.concatenate(spread(lambda rows: self.to_sites(x[rows]) @ weights, self.pieces(x)))

    def variance(self, x: Floats, design: Floats) -> Floats:
        variance = self._problem.covariance.diagonal(x)
        for rows in self.pieces(x):
            by_sites, by_trend = self._explained(x[rows], design[rows])
            variance[rows] += np.einsum("ij,ij->j", by_trend, by_trend) - np.einsum(
                "ij,ij->j", by_sites, by_sites
            )
        return variance

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        require_memory(len(self.weights) * max(len(x), len(y)), "This covariance", "Ask for it in blocks.")
        x_sites, x_trend = self._explained(x, x_design)
        y_sites, y_trend = (x_sites, x_trend) if y is x else self._explained(y, y_design)
        return self._problem.covariance.between(x, y) - x_sites.T @ y_sites + x_trend.T @ y_trend

    def read(self, reading: Reading, design: Floats) -> Read:
        part, sites = reading.select(self.prior), self._problem.sites.positions
        read = Read(design @ self.trend.coefficients, np.empty(len(reading)))
        for rows in self.pieces(design):
            shared = reading[rows].combine(part.between(reading[rows].positions, sites))
            by_sites, by_trend = self._whitened(shared, design[rows])
            read.mean[rows] += shared @ self.weights
            read.change[rows] = np.sum(by_trend**2, axis=0) - np.sum(by_sites**2, axis=0)
        return read

    def inverse(self, groups: list[Indices]) -> Inverse:
        count = len(self.weights)
        require_memory(3 * count**2, f"Validating a dense fit of {count:,} sites", 'Use solver="neighbors".')
        white = np.column_stack([self._white_design, whiten(self._factor, self._problem.values)])
        columns = solve_triangular(self._factor, white, lower=True, trans="T", check_finite=False)
        lower = lapack.dpotri(self._factor, lower=True)[0]
        blocks = [lower[members[:, :, None], members[:, None, :]] for members in groups]
        return Inverse(columns, [np.tril(block) + np.tril(block, -1).mT for block in blocks])

    def covariance_cost(self, targets: int) -> float:
        sites = len(self.weights)
        return sites * targets * (10 + (sites + targets) / 30)

    def _fitted(self, columns: Floats) -> tuple[Floats, Floats]:
        """Return the weights and the trend's coefficients for each column of other values."""
        white, root = whiten(self._factor, columns), self.trend.root
        coefficients = root @ (root.T @ (self._white_design.T @ white))
        residuals = white - self._white_design @ coefficients
        return solve_triangular(
            self._factor, residuals, lower=True, trans="T", check_finite=False
        ), coefficients

    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        weights, coefficients = self._fitted(columns)
        return lambda x, design: self.expanded(x, weights) + design @ coefficients

    def with_values(self, problems: Sequence[Problem]) -> list[Posterior]:
        """Solve problems that differ from this one in their values alone, with the same factor."""
        values, own = np.column_stack([problem.values for problem in problems]), self._problem
        weights, coefficients = self._fitted(values)
        misfits = self.expanded(own.sites.positions, weights) + own.design @ coefficients - values
        posteriors: list[Posterior] = []
        for problem, column, trend, misfit in zip(
            problems, weights.T, coefficients.T, misfits.T, strict=True
        ):
            other = DensePosterior(problem, self.jitter)
            other._factor, other.weights, other.trend = self._factor, column, Trend(trend, self.trend.root)
            residual = require_small_misfit(misfit + problem.noise * column, problem)
            other.approximations.update(jitter=self.jitter, residual=residual)
            posteriors.append(other)
        return posteriors

    def release(self) -> None:
        """Drop the factor. It is made again when it is needed."""
        vars(self).pop("_factor", None)

    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        """Return the squared error of the sum's estimate, in which a fast product's own errors cancel."""
        shared = np.sum(spread(lambda rows: weights[rows] @ self.to_sites(x[rows]), self.pieces(x)), axis=0)
        white, root = whiten(self._factor, shared), self.trend.root
        white += self._white_design @ (root @ ((weights @ design - white @ self._white_design) @ root))
        on_sites = solve_triangular(self._factor, white, lower=True, trans="T", check_finite=False)
        places = np.concatenate([x, self._problem.sites.positions])
        missed = variance_of_sum(self.prior, places, np.append(weights, -on_sites))
        return float(missed + (self._problem.noise + self.jitter) @ on_sites**2)
