"""The posterior from neighbourhoods: O(n) time and memory, and no work until a target is asked for."""

from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.errors import SolveError
from besov.progress import announce
from besov.solvers.base import Posterior, Problem, State, Trend
from besov.solvers.error_bars import SortedProblem
from besov.solvers.exactness import require_small_misfit
from besov.solvers.local import Kriged, LocalKriging
from besov.solvers.neighborhoods import MOST_NEIGHBORS, Goal

# The error allowed by default, as a fraction of the posterior std.
DEFAULT_ERROR = 0.1
# The estimate of the squared error can be this far under the truth.
_SAFETY = 3.0
_BLUR = 0.3
_TRIAL_TARGETS = 24


class NeighborsPosterior(Posterior):
    name = "neighbors"

    def __init__(self, problem: SortedProblem, trend: Trend) -> None:
        self._sorted = problem
        self.trend = trend

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        return cls.attempt(SortedProblem(problem)).checked()

    @classmethod
    def attempt(cls, problem: SortedProblem) -> Self:
        """Return a posterior that may miss its goal; `excess` tells."""
        announce("Choosing neighbours")
        return cls(problem, problem.trend())

    @cached_property
    def _trial_sites(self) -> slice:
        return slice(0, None, max(len(self._sorted.values) // _TRIAL_TARGETS, 1))

    @cached_property
    def trial(self) -> Kriged:
        """The work and the error in a few cells, which stand for all."""
        return self._kriging(self._sorted.tree.positions[self._trial_sites])

    @property
    def excess(self) -> float:
        """The estimated RMS error of the mean, as a multiple of what is allowed."""
        return float(np.sqrt(self.trial.excess.mean()))

    def checked(self) -> Self:
        problem = self._sorted.problem
        if problem.tolerance and self.excess > 1:
            raise SolveError(
                f"With {MOST_NEIGHBORS:,} neighbours the error is still about {self.excess:.2g} times the "
                "tolerance. Loosen the tolerance, or use another solver."
            )
        self.approximations.update(jitter=self._sorted.jitter, neighbors=round(self.trial.neighbors.mean()))
        exact = problem.noise[self._sorted.tree.order[self._trial_sites]] == 0
        if exact.any():
            misfit = self.trial.columns[:, 0] - self._kriging.columns[self._trial_sites, 0]
            self.approximations.update(residual=require_small_misfit(misfit[exact], problem))
        return self

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        return cls(SortedProblem(problem), Trend(state["coefficients"], state["root"]))

    @property
    def state(self) -> State:
        return self.trend._asdict()

    @cached_property
    def _kriging(self) -> LocalKriging:
        problem = self._sorted
        tolerance = problem.problem.tolerance
        relative, absolute = (0.0, tolerance**2) if tolerance else (DEFAULT_ERROR**2, 0.0)
        residuals = problem.values - problem.design @ self.trend.coefficients
        return problem.kriging(Goal(relative / _SAFETY, absolute / _SAFETY, _BLUR), residuals[:, None])

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self._kriging(x, step="Mean").columns[:, 0] + design @ self.trend.coefficients

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self._sorted.error_bars.variance(self.trend, x, design)

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        return self._sorted.error_bars.covariance(self.trend, x, x_design, y, y_design)
