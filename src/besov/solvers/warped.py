"""Solving for an anisotropic covariance: by any solver, on positions in which it is isotropic."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances.warped import Viewed
from besov.solvers.base import Inverse, Posterior, Predictor, Problem, Sites, State
from besov.solvers.readings import Read, Reading


def unwarped(problem: Problem, covariance: Viewed) -> Problem:
    """Return the equivalent problem on the warped positions."""
    sites = Sites(covariance.inner.domain, covariance.warp(problem.sites.positions))
    return replace(problem, covariance=covariance.inner, sites=sites)


class WarpedPosterior(Posterior):
    """The posterior of the `unwarped` problem, asked about the original positions."""

    def __init__(self, inner: Posterior, covariance: Viewed) -> None:
        self._inner, self._warp, self.trend = inner, covariance.warp, inner.trend
        self._covariance = covariance
        vars(self)["name"] = inner.name

    @property
    def prior(self) -> Viewed:
        return self._covariance

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        raise TypeError("Solve the unwarped problem, and wrap its posterior.")

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        raise TypeError("Restore the unwarped problem, and wrap its posterior.")

    @property
    def state(self) -> State:
        return self._inner.state

    @property
    def approximations(self) -> dict[str, Any]:
        return self._inner.approximations

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self._inner.mean(self._warp(x), design)

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self._inner.variance(self._warp(x), design)

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        rows = self._warp(x)
        return self._inner.covariance(rows, x_design, rows if y is x else self._warp(y), y_design)

    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        predict = self._inner.predictor(columns, rng)
        return lambda x, design: predict(self._warp(x), design)

    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        return self._inner.variance_of_sum(self._warp(x), design, weights)

    def read(self, reading: Reading, design: Floats) -> Read:
        return self._inner.read(reading.warped(self._warp), design)

    def inverse(self, groups: list[Indices]) -> Inverse | None:
        return self._inner.inverse(groups)

    def covariance_cost(self, targets: int) -> float:
        return self._inner.covariance_cost(targets)

    @property
    def prediction_cost(self) -> float:
        return self._inner.prediction_cost
