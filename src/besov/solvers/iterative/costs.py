"""Rough costs of the large solvers, in nanoseconds on two cores, for as many targets as there are sites.

The constants are fixed, not measured at run time, so that the same data get the same solver everywhere.
"""

import math

import numpy as np

from besov.errors import SolveError
from besov.solvers.iterative import data_space, preconditioner, spectral_space
from besov.solvers.local.trials import LEVELS, Trials

_GAP_CELLS = 100


def of_neighbors(trials: Trials, level: int) -> float:
    kriging, sites = trials.problem.kriging(LEVELS[level]), len(trials.problem.noise)
    detail, leaves = kriging.detail, int(kriging.leaves[0])
    per_cell = 0.7 * detail.per_cell * len(kriging.tree.roots)

    def cell(count: float) -> float:
        count = min(count, leaves)
        return count**3 / 100 + 2 * count**2

    among_sites = leaves / per_cell * cell(detail.among_sites.nodes + per_cell)
    return among_sites + _GAP_CELLS * cell(detail.in_gaps.nodes) + 2 * sites * detail.among_sites.nodes


def of_data_space(trials: Trials) -> float:
    problem = trials.problem
    sites, unexplained = (
        len(problem.noise),
        np.median(problem.noise) + np.quantile(trials.at(0).std, 0.1) ** 2,
    )
    try:
        product = data_space.product_for(trials, math.sqrt(sites / unexplained)).root.cost
    except SolveError:
        return math.inf
    merging = problem.kriging(preconditioner.DETAIL).leaves[0] < preconditioner.WORTH_MERGING * sites
    steps = len(problem.tree.roots) * _decades(trials) * (3 + math.log(_unevenness(trials)))
    return steps * (1.5 * product + (600 if merging else 80) * sites) + 3000 * sites


def of_spectral_space(trials: Trials, plan: spectral_space.Plan) -> tuple[float, float]:
    """Return the cost of a step, and how many it should take."""
    per_step = 2.5 * plan.modes.cost(len(trials.problem.noise))
    return per_step, (3 + _decades(trials)) * 1.5 * _unevenness(trials) ** 1.5


def _decades(trials: Trials) -> float:
    """How far the error has to fall."""
    return max(math.log10(trials.problem.variance**0.5 / trials.least_allowed), 1)


def _unevenness(trials: Trials) -> float:
    """How much better the field is known in the best places than in the worst."""
    best, worst = np.quantile(trials.at(0).std, [0.05, 0.95])
    return float(worst / best)
