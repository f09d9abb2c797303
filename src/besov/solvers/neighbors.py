"""The posterior from neighbourhoods: O(n) time and memory, and little work until a target is asked for."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.errors import SolveError
from besov.progress import announce
from besov.solvers.base import Predictor, Problem, State, Trend
from besov.solvers.exactness import require_small_misfit
from besov.solvers.local.error_bars import LargePosterior
from besov.solvers.local.kriging import LocalKriging
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.summaries import average
from besov.solvers.local.trials import LEVELS, Trials
from besov.solvers.readings import Read, Reading
from besov.solvers.sum_errors import local_estimate, squared_error

_CHECKED_SITES = 24


class NeighborsPosterior(LargePosterior):
    name = "neighbors"

    def __init__(self, trials: Trials, trend: Trend, level: int) -> None:
        super().__init__(trials, trend)
        self._problem, self._level = trials.problem.problem, level

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        trials = Trials(SortedProblem(problem))
        announce("Choosing neighbours")
        return cls.at_level(trials, *trials.level_for_mean())

    @classmethod
    def at_level(cls, trials: Trials, level: int, excess: float) -> Self:
        """Return the posterior at a level whose trial missed the allowed error by the factor `excess`."""
        problem, neighbors = trials.problem, round(trials.at(level).neighbors)
        if problem.problem.tolerance and excess > 1:
            raise SolveError(
                f"With {neighbors:,} neighbours the error is still about {excess:.2g} times the tolerance. "
                'Loosen the tolerance, or use solver="iterative" or "dense".'
            )
        posterior = cls(trials, problem.trend, level)
        posterior.approximations.update(
            jitter=problem.jitter, neighbors=neighbors, error=trials.relative_error(excess)
        )
        exact = np.flatnonzero(problem.problem.noise == 0)
        if len(exact):
            rows, given = exact[:: -(-len(exact) // _CHECKED_SITES)], problem.problem
            misfit = posterior.mean(given.sites.positions[rows], given.design[rows]) - given.values[rows]
            posterior.approximations.update(residual=require_small_misfit(misfit, given))
        return posterior

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        trend = Trend(state["coefficients"], state["root"])
        return cls(Trials(SortedProblem(problem)), trend, int(state["level"]))

    @property
    def state(self) -> State:
        return {"level": np.array(self._level), **self.trend._asdict()}

    @cached_property
    def _kriging(self) -> LocalKriging:
        return self._trials.problem.kriging(LEVELS[self._level])

    def mean(self, x: Floats, design: Floats) -> Floats:
        kriged = self._kriging(x, step="Mean").columns
        return kriged[:, -1] + (design - kriged[:, :-1]) @ self.trend.coefficients

    def read(self, reading: Reading, design: Floats) -> Read:
        return self._read_from(self._kriging, reading, design)

    @property
    def prediction_cost(self) -> float:
        return 200.0 * len(self._problem.sites)

    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        tree, root, own = self._kriging.tree, self.trend.root, self._kriging.averages
        others = average(tree.start, tree.size, self._kriging.summaries.left_share, columns[tree.order])
        kriging = replace(self._kriging, averages=np.hstack([own[:, :-1], others]))
        coefficients = root @ rng.standard_normal((len(root), columns.shape[1]))

        def predict(x: Floats, design: Floats) -> Floats:
            kriged = kriging(x).columns
            return kriged[:, len(root) :] + (design - kriged[:, : len(root)]) @ coefficients

        return predict

    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        """Return the squared error to be expected of this solver's own estimate of the sum."""
        problem, on_sites = self._trials.problem, local_estimate(self._kriging, x, weights)
        by_trend = (weights @ design - on_sites @ problem.columns[:, :-1]) @ self.trend.root
        return squared_error(problem, x, weights, on_sites) + float(by_trend @ by_trend)
