"""The exact mean in five dimensions or more, where no transform is fast and no neighbourhood is enough.

Conjugate gradients visit all pairs of sites at each step, but store none, and need only a few dozen steps.
"""

import math
import operator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from besov.arrays import Floats, slices
from besov.covariances import Covariance
from besov.covariances.loops import fill_matrix
from besov.errors import InputError, SolveError
from besov.progress import announce
from besov.solvers.base import Problem, State, Trend
from besov.solvers.dense import whiten
from besov.solvers.exactness import require_small_misfit
from besov.solvers.iterative.convergence import iterate
from besov.solvers.iterative.data_space import System, largest_residual
from besov.solvers.local.factor import summed
from besov.solvers.local.kriging import NOT_DEFINITE, LocalKriging
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.trials import Trials
from besov.solvers.neighbors import NeighborsPosterior
from besov.solvers.readings import Read, Reading
from besov.threads import serial_blas, spread

MOST_SITES = 100_000
_SITES_PER_LANDMARK, _FEWEST_LANDMARKS, _MOST_STORED = 16, 1000, 1e8
_SITES_PER_BLOCK, _PAIRS_AT_ONCE = 256, 2**20
_SITES_PER_TILE, _TILES_PER_PIECE = 320, 256
# Of the variance. What the landmarks leave of a very smooth kernel is lost in rounding below this.
_LEAST_PIVOT = 1e-9
# The steps are given up after this many pairs, but within these bounds.
_MOST_PAIRS, _STEPS = 1e11, (60, 300)


class PairwisePosterior(NeighborsPosterior):
    """Its error bars, draws and averages are those of neighbourhoods, so they err on the wide side."""

    name = "iterative"

    def __init__(self, trials: Trials, trend: Trend, weights: Floats) -> None:
        super().__init__(trials, trend, level=0)
        self._weights = weights

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        if len(problem.sites) > MOST_SITES:
            raise InputError(
                f'In many dimensions solver="iterative" visits all pairs of {len(problem.sites):,} sites, '
                f'and the limit is {MOST_SITES:,}. Use solver="neighbors".'
            )
        return cls.of(Trials(SortedProblem(problem)))

    @classmethod
    def of(cls, trials: Trials) -> Self:
        problem = trials.problem
        values, coefficients = problem.columns[:, -1].copy(), np.zeros(problem.columns.shape[1] - 1)

        def predict(weights: Floats) -> Floats:
            sums = _sums(problem.covariance, trials.targets, problem.tree.positions, weights)
            return sums + trials.design @ coefficients

        is_exact = not problem.problem.noise.any()
        bound = largest_residual(problem, values)
        most = int(np.clip(2 * _MOST_PAIRS / len(values) ** 2, *_STEPS))
        with serial_blas():
            system = System(problem, _LowRankAndBlocks(problem), _Product(problem).at_sites)
            outcome = iterate(system.iterates(values, coefficients), predict, trials, most, bound)
        if outcome is None:
            raise SolveError(
                'Conjugate gradients did not converge. Raise noise_std, or use solver="neighbors".'
            )
        weights, steps, excess = outcome
        posterior = cls(trials, Trend(coefficients, problem.trend.root), weights)
        rows = slice(0, None, len(values) // 32 + 1)
        fitted = posterior.mean(problem.tree.positions[rows], problem.columns[rows, :-1])
        misfit = fitted + problem.problem.noise[problem.tree.order[rows]] * weights[rows] - values[rows]
        if is_exact:
            require_small_misfit(misfit, problem.problem)
        posterior.approximations.update(
            iterations=steps,
            error=trials.relative_error(excess),
            jitter=problem.jitter,
            residual=float(np.sqrt(np.mean(misfit**2)) / (values.std() or 1)),
        )
        return posterior

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        trend = Trend(state["coefficients"], state["root"])
        return cls(Trials(SortedProblem(problem)), trend, state["weights"][problem.sites.tree.order])

    @property
    def state(self) -> State:
        return {"weights": self._weights[np.argsort(self._problem.sites.tree.order)], **self.trend._asdict()}

    @cached_property
    def _kriging(self) -> LocalKriging:
        return self._errors

    def mean(self, x: Floats, design: Floats) -> Floats:
        sums = _sums(self.prior, x, self._problem.sites.tree.positions, self._weights)
        return sums + design @ self.trend.coefficients

    def read(self, reading: Reading, design: Floats) -> Read:
        sites = self._problem.sites.tree.positions
        sums = reading.combine(_sums(reading.select(self.prior), reading.positions, sites, self._weights))
        return Read(sums + design @ self.trend.coefficients, super().read(reading, design).change)


def _sums(covariance: Covariance, x: Floats, sites: Floats, weights: Floats) -> Floats:
    def work(rows: slice) -> Floats:
        return covariance.between(x[rows], sites) @ weights

    return np.concatenate(spread(work, slices(len(x), _PAIRS_AT_ONCE // len(sites)), "Mean"))


@dataclass(frozen=True)
class _Product:
    problem: SortedProblem

    def at_sites(self, weights: Floats) -> Floats:
        """Return K · weights, from tiles that fit in the cache. Each serves its mirror image too."""
        formula, positions = self.problem.covariance.formula, self.problem.tree.positions
        runs = slices(len(positions), _SITES_PER_TILE)
        by_axis, (firsts, seconds) = [positions[run].T.copy() for run in runs], np.triu_indices(len(runs))

        def work(piece: slice) -> Floats:
            sums, room = np.zeros(len(weights)), np.empty(_SITES_PER_TILE**2)
            for first, second in zip(firsts[piece], seconds[piece], strict=True):
                rows, columns = runs[first], runs[second]
                shape = rows.stop - rows.start, columns.stop - columns.start
                tile = room[: math.prod(shape)].reshape(shape)
                fill_matrix(formula, positions[rows], by_axis[second], tile, -1)
                sums[rows] += tile @ weights[columns]
                if first != second:
                    sums[columns] += weights[rows] @ tile
            return sums

        return reduce(operator.iadd, spread(work, slices(len(firsts), _TILES_PER_PIECE)))


class _LowRankAndBlocks:
    """The inverse of what some landmarks explain of the covariance, plus the diagonal blocks of the rest."""

    def __init__(self, problem: SortedProblem) -> None:
        announce("Preconditioning")
        between, positions = problem.covariance.between, problem.tree.positions
        wanted = max(
            min(len(positions) / _SITES_PER_LANDMARK, _MOST_STORED / len(positions)), _FEWEST_LANDMARKS
        )
        landmarks, least = positions[:: math.ceil(len(positions) / wanted)], _LEAST_PIVOT * problem.variance
        factor, order, rank, _ = lapack.dpstrf(between(landmarks, landmarks), tol=least, lower=True)
        landmarks, factor = landmarks[order[:rank] - 1], np.asfortranarray(factor[:rank, :rank])
        self._runs, self._white = slices(len(positions), _SITES_PER_BLOCK), np.empty((len(positions), rank))

        def block(rows: slice) -> Floats:
            explained = whiten(factor, between(positions[rows], landmarks).T)
            rest = between(positions[rows], positions[rows]) - explained.T @ explained
            own, failure = lapack.dpotrf(rest + np.diag(problem.noise[rows] + least), lower=True)
            if failure:
                raise SolveError(NOT_DEFINITE)
            self._white[rows] = whiten(own, explained.T)
            return own

        self._factors = spread(block, self._runs)
        information = summed(lambda rows: self._white[rows].T @ self._white[rows], len(positions))
        self._among_landmarks = np.linalg.cholesky(information + np.eye(rank))

    def __call__(self, vector: Floats) -> Floats:
        blocks = list(zip(self._factors, self._runs, strict=True))
        white = np.concatenate([whiten(factor, vector[rows]) for factor, rows in blocks])
        white -= self._white @ cho_solve((self._among_landmarks, True), white @ self._white)
        return np.concatenate([solve_triangular(factor, white[rows], "T", True) for factor, rows in blocks])
