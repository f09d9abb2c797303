"""A combination of outputs in which the kernel has no variance, so that only its trend is unknown."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats, Indices
from besov.fields.model import Data
from besov.fields.solution import Answer, Quantity, Solution
from besov.solvers import Trend
from besov.solvers.base import State
from besov.solvers.held_out import HeldOut

# Of the usual noise variance: what stands for an exact measurement among noisy ones.
_EXACT = 1e-16


@dataclass(frozen=True, eq=False)
class TrendAlone(Answer):
    data: Data
    stds: Floats  # of each site's noise, as a share of the usual
    noise: float

    @classmethod
    def of(cls, data: Data, shares: Floats, noise: float) -> Self:
        return cls(data, np.sqrt(shares + _EXACT), noise)

    @cached_property
    def trend(self) -> Trend:
        data, stds = self.data, self.stds
        coefficients, root = Trend.from_whitened(data.design / stds[:, None], data.residuals / stds)
        return Trend(data.baseline + coefficients, root * np.sqrt(self.noise))

    @property
    def latents(self) -> tuple[Solution, ...]:
        return ()

    @property
    def state(self) -> State:
        return {}

    def mean(self, x: Floats, design: Floats) -> Floats:
        return design @ self.trend.coefficients

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        return self.mean(x, design)

    def variance(self, x: Floats, design: Floats) -> Floats:
        return np.sum((design @ self.trend.root) ** 2, axis=1)

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        return (x_design @ self.trend.root) @ (y_design @ self.trend.root).T

    def variance_of_sums(self, x: Floats, design: Floats, weights: Floats) -> Floats:
        return self.variance(x, (weights @ design)[None])

    def held_out(self, folds: Indices) -> HeldOut:
        """Take each fold's part out of the normal equations."""
        group = np.unique(folds[self.data.measurements.rows], return_inverse=True)[1]
        white = np.column_stack([self.data.design, self.data.residuals]) / self.stds[:, None]
        design, own = white[:, :-1], np.zeros((group.max() + 1, white.shape[1] - 1, white.shape[1]))
        np.add.at(own, group, design[:, :, None] * white[:, None])
        others = own.sum(axis=0) - own
        gains = np.einsum("ip,ipq->iq", design, np.linalg.pinv(others[..., :-1], hermitian=True)[group])
        errors = white[:, -1] - np.einsum("ip,ip->i", gains, others[group, :, -1])
        return HeldOut(
            errors * self.stds, self.noise * self.stds**2 * (1 + np.einsum("ip,ip->i", gains, design))
        )

    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((size, design.shape[1])) @ (design @ self.trend.root).T

    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        coefficients = self.trend.root @ rng.standard_normal(len(self.trend.root))
        return lambda x, design: design @ coefficients
