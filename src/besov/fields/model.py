"""All that defines a field, short of solving for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.domains import Domain
from besov.fields.measurements import Measurements
from besov.fields.trends import TrendBasis
from besov.kernels import Kernel
from besov.solvers import Problem, Sites


@dataclass(frozen=True)
class Labels:
    """The names of the columns that a field was fitted to. They are saved with it."""

    value: str | None = None
    coordinates: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    error: str | None = None
    dates: bool = False  # whether the last coordinate was read from dates, as days since 1970


@dataclass(frozen=True, eq=False)
class Data:
    """Measurements and their trend. Solvers see what least squares leaves, so offsets cost no precision."""

    domain: Domain
    measurements: Measurements
    sites: Sites
    basis: TrendBasis

    @cached_property
    def design(self) -> Floats:
        return self.basis.design(self.sites.positions, self.measurements.covariates)

    @cached_property
    def baseline(self) -> Floats:
        """The least-squares coefficients of the trend."""
        values, design = self.measurements.values, self.design
        first = values @ design / len(values)
        return first + (values - design @ first) @ design / len(values)

    @cached_property
    def residuals(self) -> Floats:
        return self.measurements.values - self.design @ self.baseline

    def where(self, kept: NDArray[np.bool_]) -> "Data":
        """Return some of the rows, with the trend made orthonormal over them."""
        measurements, positions = self.measurements.where(kept), self.sites.positions[kept]
        basis = TrendBasis.over(self.domain, self.basis.kind, positions, measurements.covariates, ())
        return Data(self.domain, measurements, Sites(self.domain, positions), basis)

    def problem(self, kernel: Kernel, noise_std: float, tolerance: float | None) -> Problem:
        values, errors = self.measurements.values, self.measurements.error_std
        allowed = (tolerance and tolerance * (float(values.std()) or float(abs(values[0])))) or None
        noise = noise_std**2 + errors**2
        return Problem(kernel.on(self.domain), self.sites, self.residuals, noise, self.design, allowed)
