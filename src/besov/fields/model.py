"""All that defines a field, short of solving for it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.domains import Domain
from besov.fields.measurements import Measurements, Noise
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
    outputs: tuple[str, ...] = ()  # in place of `value`, where there are several
    units: tuple[str, ...] = ()  # of the value, or of each output; "" where unknown
    crs: str | None = None  # of the coordinates, as WKT


@dataclass(frozen=True, eq=False)
class Data:
    """Measurements and their trend. Solvers see what least squares leaves, so offsets cost no precision."""

    domain: Domain
    measurements: Measurements
    sites: Sites
    basis: TrendBasis

    @classmethod
    def of(
        cls, domain: Domain, measurements: Measurements, trend: str | None, names: tuple[str, ...] = ()
    ) -> "Data":
        """Return the data with the trend made orthonormal over them. `names` are the covariates'."""
        positions = domain.embed(measurements.points)
        basis = TrendBasis.over(domain, trend, positions, measurements.covariates, names)
        return Data(domain, measurements, Sites(domain, positions), basis)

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
        space = self.sites.domain
        basis = self.basis.over(space, self.basis.kind, positions, measurements.covariates, ())
        return replace(self, measurements=measurements, sites=Sites(space, positions), basis=basis)

    @property
    def state(self) -> dict[str, Floats]:
        """What a model file needs besides the measurements and the basis."""
        return {}

    @property
    def units(self) -> float | Floats:
        """What each row was divided by."""
        return 1.0

    @property
    def spread(self) -> float:
        """What a tolerance is a fraction of."""
        values = self.measurements.values
        return float(values.std()) or float(abs(values[0]))

    def noise_variances(self, noise_std: Noise) -> Floats:
        return noise_std**2 + self.measurements.error_std**2

    def problem(self, kernel: Kernel, noise_std: Noise, tolerance: float | None) -> Problem:
        return self.posed(kernel.on(self.domain), noise_std, tolerance)

    def posed(self, covariance: Covariance, noise_std: Noise, tolerance: float | None) -> Problem:
        allowed = (tolerance and tolerance * self.spread) or None
        noise = self.noise_variances(noise_std)
        return Problem(covariance, self.sites, self.residuals, noise, self.design, allowed)
