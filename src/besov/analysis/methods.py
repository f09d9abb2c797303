"""A field as a linear method: the weight that it gives each measurement at each target."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve_triangular

from besov.arrays import Floats
from besov.domains import Domain
from besov.errors import InputError
from besov.fields import Field
from besov.fields.skewed import SkewedField
from besov.fields.solution import Solution
from besov.kernels import Kernel
from besov.solvers.dense import DensePosterior

MOST_SITES = 10_000
Weights = NDArray[np.inexact[Any]]


class LinearMethod(Protocol):
    """Any estimate that is linear in the measurements, as `least_squares` and `network` give."""

    @property
    def domain(self) -> Domain: ...

    @property
    def points(self) -> Floats: ...

    @property
    def kernel(self) -> Kernel | None: ...

    def cardinal_weights(self, targets: ArrayLike) -> Weights:
        """Return the (m, n) matrix that takes the measurements to the estimates at the targets."""


class Rule(NamedTuple):
    """Both functions take checked points and their covariates."""

    weights: Callable[[Floats, Floats], Weights]
    slack: Callable[[Floats, Floats], Floats | float]
    """How far the field's mean lies from what the weights give, where its solver approximates."""


class Kriging(DensePosterior):
    """The exact posterior, whichever solver the field itself used."""

    def cardinal_weights(self, x: Floats, design: Floats) -> Floats:
        by_sites, by_trend = self._explained(x, design)
        white = by_sites + self._white_design @ (self.trend.root @ by_trend)
        return solve_triangular(self._factor, white, lower=True, trans="T", check_finite=False).T

    @property
    def squared_norm(self) -> float:
        """That of the mean less its trend, in the space of the kernel."""
        sites = self._problem.sites.positions
        return float(self.weights @ self.expanded(sites, self.weights))


def has_weights(field: object) -> TypeGuard[LinearMethod]:
    # Asking for the other members could start the estimation of a kernel that is never used.
    return hasattr(field, "cardinal_weights")


def rule_of(field: Field | LinearMethod) -> Rule:
    if has_weights(field):
        return Rule(lambda points, covariates: field.cardinal_weights(points), lambda points, covariates: 0.0)
    assert isinstance(field, Field)
    solution = solution_of(field)
    if not len(field.points):
        return Rule(lambda points, covariates: np.empty((len(points), 0)), lambda points, covariates: 0.0)
    exact = Kriging.solve(solution.problem)

    def slack(points: Floats, covariates: Floats) -> Floats | float:
        if solution.posterior.name == exact.name:
            return 0.0
        targets = solution.place(points, covariates)
        return np.abs(solution.posterior.mean(*targets) - exact.mean(*targets))

    return Rule(lambda points, covariates: exact.cardinal_weights(*solution.place(points, covariates)), slack)


def solution_of(field: Field) -> Solution:
    """Return the one problem that `fit` solved for a field of one output."""
    if isinstance(field, SkewedField):
        raise InputError("After a transform the mean is not linear in the values. Pass field.transformed.")
    if field.shape or not isinstance(field.solution, Solution):
        raise InputError(
            "This needs a field of one output, solved as a whole. Fit one column by itself, as (n,) values."
        )
    return field.solution


def require_few(sites: int, what: str, remedy: str) -> None:
    if sites > MOST_SITES:
        raise InputError(f"{what} takes up to {MOST_SITES:,} sites, and there are {sites:,}. {remedy}")
