"""Conjugate gradients on (K + noise) c + F β = y with Fᵀ c = 0: one weight per site. Fit for any sites."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.fast.base import FINEST_ERROR
from besov.errors import SolveError
from besov.linalg.cg import Iterate, Operator, conjugate_gradients
from besov.solvers.base import State
from besov.solvers.iterative.convergence import DIFFERENTIABLE, Solution, Solved, iterate
from besov.solvers.iterative.preconditioner import Preconditioner
from besov.solvers.iterative.product import Expansion, FastProduct
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.trials import Trials

_MOST_STEPS = 2000
_CHECKED_SITES = 32
_COARSEST_PRODUCT = 1e-5
_EXACT_MISFIT = 2e-4


@dataclass(frozen=True, eq=False)
class Weights(Solution):
    expansion: Expansion

    def __call__(self, x: Floats, lines: list[Floats] | None = None) -> Floats:
        return self.expansion(x, lines)

    def of_part(self, part: Covariance) -> Solution:
        whole = self.expansion.product
        product = FastProduct(part, whole.tree, min(whole.error, DIFFERENTIABLE))
        return Weights(Expansion(product, self.expansion.weights))

    def solver(self, trials: Trials) -> Callable[[Floats], list[Solved]]:
        product = self.expansion.product
        system = System(trials.problem, Preconditioner(trials.problem), product.at_sites)
        return lambda rows: [_solve_for(trials, system, product, _MOST_STEPS, values) for values in rows]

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
    variance = problem.variance
    error = trials.least_allowed / (variance * weights_norm + 1e-300)
    # Its errors must not outweigh the matrix's smallest eigenvalue, which is about n over the norm squared.
    error = min(error, 0.01 * len(problem.noise) / (variance * weights_norm**2 + 1e-300))
    # A round figure, so that rescaled data get the same plan.
    error = 10.0 ** np.floor(np.log10(np.clip(error, FINEST_ERROR, _COARSEST_PRODUCT)) + 1e-6)
    return FastProduct(problem.covariance, problem.tree, max(float(error), FINEST_ERROR))


class System:
    """The equations, ready for any values at the sorted sites."""

    def __init__(self, problem: SortedProblem, inverse: Operator, multiply: Operator) -> None:
        self.problem, self.inverse, self._multiply = problem, inverse, multiply
        self.design = problem.columns[:, :-1]
        solved_design = np.reshape([inverse(column.copy()) for column in self.design.T], self.design.T.shape)
        self.fitter = np.linalg.solve(solved_design @ self.design, solved_design)

    def iterates(self, values: Floats, coefficients: Floats) -> Iterator[Iterate]:
        """Yield ever better weights, and keep the trend that goes with them in `coefficients`."""

        def precondition(residual: Floats) -> Floats:
            # Moving the residual's trend into β keeps every step within the constraint.
            trend = self.fitter @ residual
            coefficients[:] += trend
            residual -= self.design @ trend
            return self.inverse(residual)

        return conjugate_gradients(
            lambda weights: self._multiply(weights) + self.problem.noise * weights, precondition, values
        )


def largest_residual(problem: SortedProblem, values: Floats) -> float:
    """Exact data must be met, however uncertain the field is between them."""
    return math.inf if problem.problem.noise.any() else _EXACT_MISFIT * float(np.linalg.norm(values)) + 1e-300


def solve(trials: Trials, most_steps: int | None = None) -> Solved:
    values, inverse = np.ascontiguousarray(trials.problem.columns[:, -1]), Preconditioner(trials.problem)
    product = product_for(trials, float(np.linalg.norm(inverse(values))))
    system = System(trials.problem, inverse, product.at_sites)
    return _solve_for(trials, system, product, most_steps or _MOST_STEPS, values)


def _solve_for(
    trials: Trials, system: System, product: FastProduct, most_steps: int, values: Floats
) -> Solved:
    problem, design = trials.problem, system.design
    coefficients = np.zeros(design.shape[1])

    def predict(weights: Floats) -> Floats:
        return Expansion(product, weights)(trials.targets) + trials.design @ coefficients

    outcome = iterate(
        system.iterates(values, coefficients), predict, trials, most_steps, largest_residual(problem, values)
    )
    if outcome is None:
        raise SolveError(
            "Conjugate gradients did not converge: the kernel is too smooth for so little noise. "
            'Raise noise_std, loosen the tolerance, or use solver="neighbors".'
        )
    weights, steps, excess = outcome
    # The equations are checked at a few sites without the fast product, whose own error then shows too.
    rows = slice(0, None, -(-len(values) // _CHECKED_SITES))
    expansion, checked = Expansion(product, weights), problem.tree.positions[rows]
    exact = expansion.directly(checked)
    drift = float(np.sqrt(np.mean((expansion(checked) - exact) ** 2)))
    if drift > trials.typical_allowed:
        raise SolveError(
            f"Rounding in the fast product is {drift / trials.typical_allowed:.2g} times the error allowed. "
            'Raise noise_std, loosen the tolerance, or use solver="neighbors".'
        )
    misfit = (
        exact
        + problem.problem.noise[problem.tree.order[rows]] * weights[rows]
        + design[rows] @ coefficients
        - values[rows]
    )
    solution = Weights(expansion)
    return Solved(solution, coefficients, steps, excess, misfit, product.root.modes.bandwidth, product.error)
