"""The exact mean by conjugate gradients and fast transforms, in whichever space is cheaper."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.covariances.fast import has_transform
from besov.errors import InputError
from besov.solvers.base import Predictor, Problem, State, Trend
from besov.solvers.exactness import require_small_misfit
from besov.solvers.iterative import costs, data_space, spectral_space
from besov.solvers.iterative.convergence import Solution, Solved
from besov.solvers.iterative.preconditioner import Preconditioner
from besov.solvers.iterative.product import FastProduct
from besov.solvers.local.error_bars import LargePosterior
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.trials import LEVELS, Trials
from besov.solvers.readings import Read, Reading
from besov.solvers.sum_errors import least_squared_error, local_estimate
from besov.solvers.sums import PRODUCT_ERROR
from besov.threads import serial_blas, spread


class IterativePosterior(LargePosterior):
    name = "iterative"

    def __init__(self, trials: Trials, trend: Trend, solution: Solution) -> None:
        super().__init__(trials, trend)
        self._problem, self._solution = trials.problem.problem, solution
        self._solving = threading.Lock()

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        if not has_transform(problem.covariance):
            raise InputError(
                'solver="iterative" needs kernels of distance on a sphere, or on a torus or flat space '
                'of up to three dimensions. Use solver="auto".'
            )
        trials = Trials(SortedProblem(problem))
        with serial_blas():
            solved = try_spectral(trials, min(costs.of_data_space(trials), 1e12)) or data_space.solve(trials)
        return cls.of(trials, solved)

    @classmethod
    def of(cls, trials: Trials, solved: Solved) -> Self:
        problem = trials.problem
        posterior = cls(trials, Trend(solved.coefficients, problem.trend.root), solved.solution)
        posterior.approximations.update(
            iterations=solved.steps,
            error=trials.relative_error(solved.excess),
            bandwidth=solved.bandwidth,
            truncation=solved.truncation,
            jitter=problem.jitter,
        )
        if solved.misfit is not None:
            posterior.approximations.update(
                residual=float(np.sqrt(np.mean(solved.misfit**2)) / (problem.columns[:, -1].std() or 1))
            )
            if not problem.problem.noise.any():
                require_small_misfit(solved.misfit, problem.problem)
        return posterior

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        ordered = SortedProblem(problem)
        kind = spectral_space.Coefficients if "modes" in state else data_space.Weights
        return cls(Trials(ordered), Trend(state["coefficients"], state["root"]), kind.restore(ordered, state))

    @property
    def state(self) -> State:
        return {**self._solution.state, **self.trend._asdict()}

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self.grid_mean([], x, design)

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        with serial_blas():
            return self._solution(x, lines) + design @ self.trend.coefficients

    def read(self, reading: Reading, design: Floats) -> Read:
        with serial_blas():
            values = self._solution.of_part(reading.select(self.prior))(reading.positions)
        mean = reading.combine(values) + design @ self.trend.coefficients
        return Read(mean, self._read_from(self._errors, reading, design).change)

    @property
    def prediction_cost(self) -> float:
        return 5e7 + 1e4 * len(self._problem.sites)

    @cached_property
    def _solver(self) -> Callable[[Floats], list[Solved]]:
        return self._solution.solver(self._trials)

    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        # The solves share their transforms' plans, which must not run on two threads at once.
        with self._solving:
            solved = self._solver(columns[self._trials.problem.tree.order].T.copy())
        return lambda x, design: np.column_stack(
            spread(lambda one: one.solution(x) + design @ one.coefficients, solved)
        )

    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        problem, error = self._trials.problem, float(self._solution.state.get("product_error", 1.0))
        with serial_blas():
            product = FastProduct(problem.covariance, problem.tree, min(error, PRODUCT_ERROR))
            system = data_space.System(problem, Preconditioner(problem), product.at_sites)
            start = local_estimate(problem.kriging(LEVELS[0]), x, weights)
            return least_squared_error(system, x, design, weights, start)


def try_spectral(trials: Trials, rival: float) -> Solved | None:
    """Iterate in spectral space if that looks cheaper than `rival` nanoseconds, and for no longer."""
    plan = spectral_space.plan(trials)
    if plan is None:
        return None
    per_step, steps = costs.of_spectral_space(trials, plan)
    return spectral_space.solve(trials, plan, round(rival / per_step)) if per_step * steps < rival else None
