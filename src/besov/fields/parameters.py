"""The unknown parameters as a vector, in coordinates in which the likelihood is nearly round.

Dense data fix the field's variation between neighbours far better than its variance or its length. So the
search moves that *amplitude* in place of the variance, and changing the length leaves it as it is.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.warped import Warped
from besov.domains import Product
from besov.domains.directions import directions
from besov.errors import InputError
from besov.fields.likelihood import Innovations, Likelihood
from besov.kernels import Kernel
from besov.kernels.base import Search, Survey

# Of the kernel's variance. Below this, rounding decides the likelihood.
_LEAST_NOISE = 1e-11


class Parameters(NamedTuple):
    kernel: Kernel
    noise_std: float


class Maximum(NamedTuple):
    parameters: Parameters
    evidence: float  # how many nats more likely than independent noise, in the sites that were looked at
    noise_alone: float  # the noise_std if there were no field


class Trial(NamedTuple):
    x: Floats
    parameters: Parameters
    innovations: Innovations


class Region(NamedTuple):
    """The bounds of the vector."""

    low: Floats
    high: Floats
    additive: NDArray[np.bool_]  # a variance: the model is linear in it, so it takes its steps unlogged
    firmness: Floats | float = 0.0  # the precision of the prior belief


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Maps a vector of logarithms to the parameters that `kernel` and `noise_std` leave open."""

    survey: Survey
    kernel: Kernel
    noise_std: float | None
    known_errors: bool

    @property
    def _scale_is_free(self) -> bool:
        """Whether all variances may grow together, in which case their common factor has a closed form."""
        return self.kernel.variance_is_open and not self.noise_std and not self.known_errors

    @cached_property
    def searches(self) -> dict[str, Search]:
        searches, variance = self.kernel.searches(self.survey), self.survey.variance
        if self.kernel.variance_is_open and not self._scale_is_free:
            searches["amplitude"] = Search(variance / 10, variance * 1e-14, variance * 1e4)
        if self.noise_std is None:
            searches["noise"] = Search(variance / 30, variance * 1e-14, variance * 1e8)
        return searches

    @property
    def count(self) -> int:
        """The number of parameters that the data decide."""
        return sum(search.low < search.high for search in self.searches.values()) + self._scale_is_free

    @property
    def region(self) -> Region:
        low, high = np.log([(search.low, search.high) for search in self.searches.values()]).reshape(-1, 2).T
        additive = np.array([name in ("amplitude", "noise") for name in self.searches], bool)
        return Region(low, high, additive, self._beliefs[1] ** -2)

    @cached_property
    def _beliefs(self) -> Floats:
        """The prior's medians and spreads."""
        return np.array([search.belief for search in self.searches.values()]).reshape(-1, 2).T

    def start(self, stretch: float, noise: float, amplitude: float) -> Floats:
        """Return a starting point. `noise` and `amplitude` are shares of the values' variance."""
        values = {name: search.start for name, search in self.kernel.searches(self.survey, stretch).items()}
        values.update(noise=noise * self.survey.variance, amplitude=amplitude * self.survey.variance)
        return np.log([values[name] for name in self.searches])

    def near(self, values: Mapping[str, float], other: Parameters) -> Floats:
        """Return the point with these values, and with the noise and the amplitude of `other`."""
        domain, lag = self.survey.domain, 2 * self.survey.spans.spacing
        own = self.kernel.filled(self.values(self._at(values))).on(domain)
        amplitude = self._variation(own) * other.kernel.on(domain).variation(lag) / own.variation(lag)
        unit = 10 * amplitude / self.survey.variance if self._scale_is_free else 1.0
        return self._at({**values, "amplitude": amplitude, "noise": other.noise_std**2 / unit})

    def _at(self, values: Mapping[str, float]) -> Floats:
        """Return the point within the bounds that is nearest to these values."""
        searches = self.searches.items()
        return np.log([search.starting(values.get(name, search.start)).start for name, search in searches])

    def values(self, x: Floats) -> dict[str, float]:
        """Return what `x` holds for each of the `searches`."""
        logs = zip(self.searches.items(), x, strict=True)
        return {name: search.origin + min(math.exp(log), search.high) for (name, search), log in logs}

    @property
    def _probes(self) -> Floats:
        return self.survey.sample[:: max(len(self.survey.sample) // 8, 1)]

    def least_noise(self, covariance: Covariance) -> float:
        return _LEAST_NOISE * float(covariance.diagonal(self._probes).max())

    @cached_property
    def _ray_spacing(self) -> float:
        """The spacing of the sites along the domain's `ray`, where each direction has its own unit."""
        domain = self.survey.domain
        parts, ends = directions(domain), domain.ray(np.array([0, min(domain.reach, 1.0)]))
        followed = np.argmax([np.any(ends[0, part.columns] != ends[1, part.columns]) for part in parts])
        return self.survey.split(parts)[followed].spans.spacing

    def _variation(self, covariance: Covariance) -> float:
        if self.kernel.reads_points:
            return float(covariance.diagonal(self.survey.sample).mean())
        own_units = isinstance(covariance, Warped) or isinstance(covariance.domain, Product)
        return covariance.variation(2 * (self._ray_spacing if own_units else self.survey.spans.spacing))

    def evaluate(self, likelihood: Likelihood, x: Floats) -> Trial | None:
        """Return the parameters that `x` stands for and their innovations, or None if they are not valid."""
        domain, values = self.survey.domain, self.values(x)
        variance = values.pop("amplitude", self.survey.variance / 10)
        noise = values.pop("noise") if self.noise_std is None else self.noise_std**2
        try:
            if self.kernel.variance_is_open:
                variance /= self._variation(self.kernel.filled(values).on(domain))
            covariance = self.kernel.filled(values, variance).on(domain)
        except InputError:
            return None
        noise += self.least_noise(covariance)
        innovations = likelihood.innovations(covariance, noise)
        if innovations is None:
            return None
        factor = innovations.best_scale if self._scale_is_free else 1.0
        noise_std = math.sqrt(noise * factor) if self.noise_std is None else self.noise_std
        kernel = self.kernel.filled(values, variance * factor)
        medians, spreads = self._beliefs
        surprise = float(np.sum(((x - np.log(medians)) / spreads) ** 2)) / 2
        innovations = innovations._replace(trend_cost=innovations.trend_cost + surprise)
        return Trial(x, Parameters(kernel, noise_std), innovations.scaled(factor))
