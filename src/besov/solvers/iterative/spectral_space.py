"""Conjugate gradients on the field's spectral coefficients, for data so dense and noisy that few modes show.

With K ≈ Φ Λ Φᵀ and the field written as Φ √Λ u, the equations are (I + √Λ Φᵀ W Φ √Λ) u = √Λ Φᵀ W y, where W
is the noise's precision with the trend projected out. Over evenly spread sites the matrix is nearly diagonal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.breakup import Split
from besov.covariances.fast import Modes, Transform, whole_transform
from besov.errors import SolveError
from besov.linalg.cg import Operator, conjugate_gradients
from besov.solvers.base import State
from besov.solvers.iterative.convergence import DIFFERENTIABLE, Solution, Solved, iterate
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.trials import Trials
from besov.threads import spread

_WAVENUMBER_STEP = 2**0.25
_LARGEST_RESIDUAL = 30.0
_MOST_STEPS = 2000
_DEAREST_MODES = 5e8
# The share of the allowed error that may go to cutting the spectrum, and to the transform.
_CUT, _TRANSFORM = 0.3, 1e-3


@dataclass(frozen=True, eq=False)
class Coefficients(Solution):
    transform: Transform
    wavenumber: float
    coefficients: Floats

    def __call__(self, x: Floats, lines: list[Floats] | None = None) -> Floats:
        modes = self.transform.modes(self.wavenumber)
        direct = modes.on_grid(self.coefficients, lines) if lines else None
        return modes.at(x).synthesise(self.coefficients) if direct is None else direct

    def of_part(self, part: Covariance) -> Solution:
        transform, wavenumber = whole_transform(part, DIFFERENTIABLE), self.wavenumber
        assert transform is not None
        own, whole = (
            one.modes(wavenumber).spectrum(one.split(wavenumber, np.inf).near)
            for one in (transform, self.transform)
        )
        shares = np.divide(own, whole, where=whole > 0, out=np.zeros_like(own)).clip(0, 1)
        return Coefficients(transform, wavenumber, shares * self.coefficients)

    def solver(self, trials: Trials) -> Callable[[Floats], list[Solved]]:
        transform, wavenumber = self.transform, self.wavenumber
        plan = Plan(transform, wavenumber, transform.modes(wavenumber), transform.split(wavenumber, np.inf))
        # Many solves repay a quicker product. The trend is then subtracted from it, which takes more digits.
        exact = whole_transform(transform.covariance, DIFFERENTIABLE)
        assert exact is not None
        modes, problem = exact.modes(wavenumber), trials.problem
        gram = modes.gram(problem.tree.positions, _precision(problem, plan))
        attempt = _solver(trials, plan._replace(modes=modes) if gram else plan, _MOST_STEPS, gram)

        def solve_for(values: Floats) -> Solved:
            if (solved := attempt(values)) is None:
                raise SolveError('Conjugate gradients did not converge. Use solver="neighbors".')
            return solved

        return lambda rows: spread(solve_for, list(rows)) if gram else list(map(solve_for, rows))

    @property
    def state(self) -> State:
        numbers = {"wavenumber": self.wavenumber, "transform_error": self.transform.error}
        return {"modes": self.coefficients, **{name: np.array(number) for name, number in numbers.items()}}

    @classmethod
    def restore(cls, problem: SortedProblem, state: State) -> Self:
        transform = whole_transform(problem.covariance, float(state["transform_error"]))
        assert transform is not None
        return cls(transform, float(state["wavenumber"]), state["modes"])


class Plan(NamedTuple):
    transform: Transform
    wavenumber: float
    modes: Modes
    cut: Split  # with no near part: its error is the variance above the wavenumber


def plan(trials: Trials) -> Plan | None:
    """Return the fewest modes beyond which the data can show nothing that matters, if they are affordable."""
    problem, allowed = trials.problem, trials.least_allowed
    variance = problem.variance
    error = 10.0 ** np.floor(np.log10(_TRANSFORM * allowed / variance**0.5) + 1e-6)
    transform = whole_transform(problem.covariance, float(np.clip(error, 1e-12, 1e-6)))
    if transform is None or not transform.is_diagonal:
        return None
    wavenumber = transform.least_wavenumber
    while (modes := transform.modes(wavenumber)).cost(0) < _DEAREST_MODES:
        cut = transform.split(wavenumber, np.inf)
        tail = 2 * cut.error * variance
        # Data recover the share of the tail that stands above their noise, averaged over a wavelength.
        recovered = tail * float(np.quantile(problem.precision_within(1.5 / wavenumber), 0.9))
        if tail * recovered < (_CUT * allowed) ** 2 and recovered < 1:
            return Plan(transform, wavenumber, modes, cut)
        wavenumber *= _WAVENUMBER_STEP
    return None


def solve(trials: Trials, plan: Plan, most_steps: int) -> Solved | None:
    return _solver(trials, plan, most_steps)(trials.problem.columns[:, -1])


def _precision(problem: SortedProblem, plan: Plan) -> Floats:
    # What lies above the cut is all but independent from site to site, so it counts as noise.
    return 1 / (problem.noise + plan.cut.error * problem.variance)


def _solver(
    trials: Trials, plan: Plan, most_steps: int, gram: Operator | None = None
) -> Callable[[Floats], Solved | None]:
    problem = trials.problem
    design = problem.columns[:, :-1]
    root = np.sqrt(np.maximum(plan.modes.spectrum(plan.cut.near), 0))
    precision = _precision(problem, plan)
    information = (design.T * precision) @ design
    fitter = np.linalg.solve(information, design.T * precision)
    sites, targets = plan.modes.at(problem.tree.positions), plan.modes.at(trials.targets)
    diagonal = 1 + root**2 * precision.sum()
    trend_of_modes = np.reshape([root * sites.analyse(row) for row in fitter], (len(fitter), len(root)))

    def weigh(vector: Floats) -> Floats:
        return root * sites.analyse(precision * (vector - design @ (fitter @ vector)))

    def apply(u: Floats) -> Floats:
        if gram:
            return u + root * gram(root * u) - (information @ (trend_of_modes @ u)) @ trend_of_modes
        return u + weigh(sites.synthesise(root * u))

    def predict(u: Floats) -> Floats:
        return targets.synthesise(root * u) - trials.design @ (trend_of_modes @ u)

    # Gaps converge last and can hide from the trial targets. But as the matrix is at least I, the error is
    # everywhere under the residual's length times the posterior std.
    bound = _LARGEST_RESIDUAL * trials.relative_error(1.0)

    def solve_for(values: Floats) -> Solved | None:
        iterates = conjugate_gradients(apply, lambda residual: residual / diagonal, weigh(values))
        outcome = iterate(iterates, predict, trials, most_steps, bound)
        if outcome is None:
            return None
        u, steps, excess = outcome
        solution = Coefficients(plan.transform, plan.wavenumber, root * u)
        return Solved(
            solution,
            fitter @ values - trend_of_modes @ u,
            steps,
            excess,
            None,
            plan.modes.bandwidth,
            plan.cut.error,
        )

    return solve_for
