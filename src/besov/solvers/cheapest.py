"""The choice among the solvers for many sites."""

import math
from contextlib import suppress

from besov.covariances.fast import has_transform
from besov.errors import SolveError
from besov.progress import announce
from besov.solvers.base import Posterior, Problem
from besov.solvers.dense import DensePosterior
from besov.solvers.iterative import costs, data_space
from besov.solvers.iterative.posterior import IterativePosterior, try_spectral
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.trials import RUNGS, Trials
from besov.solvers.neighbors import NeighborsPosterior
from besov.solvers.pairwise import PairwisePosterior
from besov.threads import serial_blas

# The iterative mean has no seams, is far inside the error allowed, and costs little per further target.
# That is worth this factor on the time, and these nanoseconds besides.
_PREMIUM, _GRACE = 1.5, 4e9
_MOST_STEPS = 150
_LARGEST_DENSE_FALLBACK = 16_000
# In many dimensions. Up to the first, all pairs of sites cost less than the neighbourhoods of a few thousand
# targets. Up to the second, they are worth their minutes if neighbourhoods fall short.
_ALWAYS_IN_PAIRS, _MOST_IN_PAIRS = 30_000, 60_000


def solve_cheapest(problem: Problem) -> Posterior:
    affordable = len(problem.sites) <= _LARGEST_DENSE_FALLBACK
    if affordable and problem.sites.has_many_dimensions:
        return DensePosterior.solve(problem)
    announce("Choosing a solver")
    trials = Trials(SortedProblem(problem))
    if has_transform(problem.covariance):
        with serial_blas(), suppress(SolveError):
            if posterior := _iterative_if_cheaper(trials):
                return posterior
    if problem.sites.has_many_dimensions and _needs_all_pairs(trials):
        with suppress(SolveError):
            return PairwisePosterior.of(trials)
    level, excess = trials.level_for_mean()
    if excess > 1 and affordable:
        return DensePosterior.solve(problem)
    return NeighborsPosterior.at_level(trials, level, excess)


def _needs_all_pairs(trials: Trials) -> bool:
    count = len(trials.problem.noise)
    return count <= _ALWAYS_IN_PAIRS or (count <= _MOST_IN_PAIRS and trials.level_for_mean()[1] > 1)


def _iterative_if_cheaper(trials: Trials) -> Posterior | None:
    def budget(level: int) -> float:
        return _GRACE + _PREMIUM * costs.of_neighbors(trials, level)

    cost = costs.of_data_space(trials)
    # Finer levels are dear to try, so only those that could win are tried.
    rivals = [level for level in range(1, RUNGS - 1) if budget(level) < cost]
    level, excess = trials.level_for_mean(rivals[-1]) if rivals else (0, math.inf)
    rival = budget(level) if excess <= 1 else cost
    solved = try_spectral(trials, min(rival, 1e12))
    if solved is None and excess > 1:
        solved = data_space.solve(trials, None if trials.problem.problem.tolerance else _MOST_STEPS)
    return solved and IterativePosterior.of(trials, solved)
