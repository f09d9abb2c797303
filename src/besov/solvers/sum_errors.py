"""The squared error of estimating a weighted sum of the field by a weighted sum of many measurements."""

from itertools import islice

import numpy as np

from besov.arrays import Floats, slices
from besov.errors import SolveError
from besov.solvers.iterative.data_space import System
from besov.solvers.local.kriging import LocalKriging
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.summaries import share_out
from besov.solvers.sums import PRODUCT_ERROR, covariance_with_sum, variance_of_sum

_TARGETS_AT_ONCE = 2**14
_MOST_STEPS, _SETTLED = 2000, 3e-4


def local_estimate(kriging: LocalKriging, x: Floats, weights: Floats) -> Floats:
    """Return the weight that kriging the sum from neighbourhoods puts on each sorted site."""
    tree, order = kriging.tree, kriging.cells(x).targets
    on_nodes, on_sites = np.zeros(len(tree.size)), np.zeros(len(tree.order))
    for rows in slices(len(x), _TARGETS_AT_ONCE):
        on_nodes += weights[order[rows]] @ kriging.weights(x[order[rows]])
    share_out(tree.start, tree.size, kriging.summaries.left_share, on_nodes, on_sites)
    return on_sites


def squared_error(problem: SortedProblem, x: Floats, weights: Floats, on_sites: Floats) -> float:
    """Return the squared error of an estimate, leaving the trend aside."""
    places, missed = np.concatenate([x, problem.tree.positions]), np.append(weights, -on_sites)
    return variance_of_sum(problem.covariance, places, missed) + float(problem.noise @ on_sites**2)


def least_squared_error(system: System, x: Floats, design: Floats, weights: Floats, start: Floats) -> float:
    """Return the error of the best unbiased estimate. Conjugate gradients lower this very quantity."""
    problem = system.problem
    start = start + (weights @ design - start @ system.design) @ system.fitter
    missed = np.append(weights, -start)
    shared = covariance_with_sum(problem.covariance, np.concatenate([x, problem.tree.positions]), missed)
    first, values = missed @ shared + problem.noise @ start**2, shared[len(x) :] - problem.noise * start
    values -= system.design @ (system.fitter @ values)
    rounding = PRODUCT_ERROR * problem.variance * float(weights @ weights)
    for change, _, size in islice(system.iterates(values, np.zeros(design.shape[1])), _MOST_STEPS):
        if size**2 <= _SETTLED * max(float(first - change @ values), rounding):
            return squared_error(problem, x, weights, start + change)
    raise SolveError('Conjugate gradients did not converge. Raise noise_std, or use solver="neighbors".')
