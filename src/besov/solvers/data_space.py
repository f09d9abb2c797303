"""Conjugate gradients on (K + noise) c + F β = y with Fᵀ c = 0: one weight per site. Fit for any sites."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.errors import SolveError
from besov.linalg.cg import conjugate_gradients
from besov.solvers.base import State
from besov.solvers.convergence import Solution, Solved, iterate
from besov.solvers.preconditioner import Preconditioner
from besov.solvers.product import Expansion, FastProduct
from besov.solvers.sorted_problem import SortedProblem
from besov.solvers.trials import Trials

_MOST_STEPS = 2000
_CHECKED_SITES = 32
_FINEST_PRODUCT, _COARSEST_PRODUCT = 3e-13, 1e-5


@dataclass(frozen=True, eq=False)
class Weights(Solution):
    expansion: Expansion

    def __call__(self, x: Floats, lines: list[Floats] | None = None) -> Floats:
        return self.expansion(x, lines)

    @property
    def state(self) -> State:
        product = self.expansion.product
        weights = np.empty(len(product.tree.order))
        weights[product.tree.order] = self.expansion.weights
        return {"weights": weights, "product_error": np.array(product.error)}

    @classmethod
    def restore(cls, problem: SortedProblem, state: State) -> Self:
        product = FastProduct(problem.covariance, problem.tree, float(state["product_error"]))
        return cls(Expansion(product, state["weights"][problem.tree.order]))


def product_for(trials: Trials, weights_norm: float) -> FastProduct:
    """Return a product whose errors, summed over weights of that norm, stay within what is allowed."""
    problem = trials.problem
    variance = problem.covariance.variance
    error = trials.least_allowed / (variance * weights_norm + 1e-300)
    # Its errors must not outweigh the matrix's smallest eigenvalue, which is about n over the norm squared.
    error = min(error, 0.01 * len(problem.noise) / (variance * weights_norm**2 + 1e-300))
    # A round figure, so that rescaled data get the same plan.
    error = 10.0 ** np.floor(np.log10(np.clip(error, _FINEST_PRODUCT, _COARSEST_PRODUCT)) + 1e-6)
    return FastProduct(problem.covariance, problem.tree, max(float(error), _FINEST_PRODUCT))


def solve(trials: Trials, most_steps: int | None = None) -> Solved:
    problem = trials.problem
    design, values = problem.columns[:, :-1], np.ascontiguousarray(problem.columns[:, -1])
    inverse = Preconditioner(problem)
    product = product_for(trials, float(np.linalg.norm(inverse(values))))
    solved_design = np.reshape([inverse(column.copy()) for column in design.T], design.T.shape)
    fitter = np.linalg.solve(solved_design @ design, solved_design)
    coefficients = np.zeros(design.shape[1])

    def precondition(residual: Floats) -> Floats:
        # Moving the residual's trend into β keeps every step within the constraint.
        trend = fitter @ residual
        coefficients[:] += trend
        residual -= design @ trend
        return inverse(residual)

    def apply(weights: Floats) -> Floats:
        return product.at_sites(weights) + problem.noise * weights

    def predict(weights: Floats) -> Floats:
        return Expansion(product, weights)(trials.targets) + trials.design @ coefficients

    outcome = iterate(
        conjugate_gradients(apply, precondition, values), predict, trials, most_steps or _MOST_STEPS
    )
    if outcome is None:
        raise SolveError(
            "Conjugate gradients did not converge: the kernel is too smooth for so little noise. "
            'Raise noise_std, loosen the tolerance, or use solver="neighbors".'
        )
    weights, steps, excess = outcome
    # The equations are checked at a few sites without the fast product, whose own error then shows too.
    rows = slice(0, None, -(-len(values) // _CHECKED_SITES))
    sites = problem.tree.positions
    exact = np.array([problem.covariance.between(site[None], sites)[0] @ weights for site in sites[rows]])
    drift = float(np.sqrt(np.mean((Expansion(product, weights)(sites[rows]) - exact) ** 2)))
    if drift > trials.typical_allowed:
        raise SolveError(
            f"Rounding in the fast product is {drift / trials.typical_allowed:.2g} times the error allowed. "
            'Raise noise_std, loosen the tolerance, or use solver="neighbors".'
        )
    misfit = (
        exact
        + (problem.noise[rows] - problem.jitter) * weights[rows]
        + design[rows] @ coefficients
        - values[rows]
    )
    solution = Weights(Expansion(product, weights))
    return Solved(solution, coefficients, steps, excess, misfit, product.root.modes.bandwidth, product.error)
