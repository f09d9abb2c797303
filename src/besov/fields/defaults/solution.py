"""Error bars that follow a local scale."""

from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances.local_scale import LocalScale
from besov.fields.solution import Quantity, Solution
from besov.kernels import Kernel
from besov.solvers.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class ScaledSolution(Solution):
    """The same mean, with every departure from it, and the common noise, multiplied by the local scale.

    That is the posterior of a field whose variance changes little across the sites that decide a target.
    """

    scale: LocalScale

    def noise_scale(self, x: Floats) -> Floats:
        return self.scale(x)

    def held_out(self, folds: Indices) -> HeldOut:
        errors, variances = super().held_out(folds)
        measurements = self.data.measurements
        known = measurements.error_std**2
        scale = self.scale.held_out(self.data.sites.positions, folds[measurements.rows])
        return HeldOut(errors, known + (variances - known) * scale**2)

    def variance(self, x: Floats, design: Floats) -> Floats:
        return super().variance(x, design) * self.scale(x) ** 2

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        return super().covariance(x, x_design, y, y_design) * np.outer(self.scale(x), self.scale(y))

    def variance_of_sums(self, x: Floats, design: Floats, weights: Floats) -> Floats:
        return super().variance_of_sums(x, design, weights * self.scale(x))

    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        return super().sample_departures(x, design, size, rng) * self.scale(x)

    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        departure = super().draw_departure(rng)
        return lambda x, design: departure(x, design) * self.scale(x)


def with_local_scale(solution: Solution, kernel: Kernel) -> Solution:
    """Return the solution with the kernel's local scale, if it has one."""
    scale = kernel.local_scale(solution.data.domain)
    return (
        solution
        if scale is None
        else ScaledSolution(solution.data, solution.problem, solution.posterior, scale)
    )
