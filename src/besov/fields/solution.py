"""What a field asks of the equations that were solved for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.fields.model import Data
from besov.solvers import Posterior, Problem
from besov.solvers.base import State
from besov.solvers.held_out import HeldOut, held_out

Quantity = Callable[[Floats, Floats], Floats]
"""Takes what `place` gives."""


class Answer(ABC):
    """A posterior in the unit of the values. Results hold each target's outputs in turn, in any shape."""

    @property
    @abstractmethod
    def latents(self) -> tuple["Solution", ...]:
        """The scalar problems that were solved."""

    @property
    @abstractmethod
    def state(self) -> State:
        """The arrays that spare loading the work of solving again."""

    @property
    def prior(self) -> Covariance:
        return self.latents[0].posterior.prior

    @property
    def approximations(self) -> dict[str, Any]:
        """The worst of what the solvers approximated, under the names of the fields of `Report`."""
        made = [latent.posterior.approximations for latent in self.latents]
        names = {name for each in made for name, value in each.items() if value is not None}
        return {name: max(each.get(name) or 0 for each in made) for name in names}

    def place(self, points: Floats, covariates: Floats) -> tuple[Floats, Floats]:
        """Return the positions of targets and their rows of the design."""
        data = self.latents[0].data
        positions = data.sites.domain.embed(points)
        if len(positions) > len(points):
            covariates = np.repeat(covariates, len(positions) // len(points), axis=0)
        return positions, data.basis.design(positions, covariates)

    def noise_scale(self, x: Floats) -> Floats:
        """Return the factor on the common noise's std."""
        return np.ones(len(x))

    @abstractmethod
    def mean(self, x: Floats, design: Floats) -> Floats: ...

    @abstractmethod
    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats: ...

    @abstractmethod
    def variance(self, x: Floats, design: Floats) -> Floats: ...

    @abstractmethod
    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats: ...

    @abstractmethod
    def variance_of_sums(self, x: Floats, design: Floats, weights: Floats) -> Floats:
        """Return, for each output, the variance of its sum with one weight per target."""

    @abstractmethod
    def held_out(self, folds: Indices) -> HeldOut:
        """Return how each measured value compares with the other folds, given the fold of each input row."""

    @abstractmethod
    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        """Return `size` joint draws of the field less its mean."""

    @abstractmethod
    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        """Return one draw of the field less its mean, as a function."""


@dataclass(frozen=True, eq=False)
class Solution(Answer):
    """One solved problem. With a matrix kernel, its rows are the components that were measured."""

    data: Data
    problem: Problem
    posterior: Posterior

    @property
    def latents(self) -> tuple["Solution", ...]:
        return (self,)

    @property
    def state(self) -> State:
        return {**self.data.state, **self.posterior.state}

    @property
    def _as_solved(self) -> Problem:
        return replace(self.problem, covariance=self.prior)

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self.posterior.mean(x, design) + design @ self.data.baseline

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        return self.posterior.grid_mean(lines, x, design) + design @ self.data.baseline

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self.posterior.variance(x, design)

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        return self.posterior.covariance(x, x_design, y, y_design)

    def variance_of_sums(self, x: Floats, design: Floats, weights: Floats) -> Floats:
        step = len(x) // len(weights)
        own = [(np.ascontiguousarray(x[first::step]), design[first::step]) for first in range(step)]
        return np.array([self.posterior.variance_of_sum(*rows, weights) for rows in own])

    def held_out(self, folds: Indices) -> HeldOut:
        return self.held_out_rows(folds[self.data.measurements.rows])

    def held_out_rows(self, groups: Indices) -> HeldOut:
        """Return the same, given the group of each of this problem's own rows."""
        errors, variances = held_out(self.problem, self.posterior, groups)
        return HeldOut(errors * self.data.units, variances * self.data.units**2)

    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        from besov.solvers.sampling.departures import sample_departures

        return sample_departures(self._as_solved, self.posterior, x, design, size, rng)

    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        from besov.solvers.sampling.departures import draw_departure

        return draw_departure(self._as_solved, self.posterior, rng)
