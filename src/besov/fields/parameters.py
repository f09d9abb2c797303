"""The unknown parameters as a vector, in coordinates in which the likelihood is nearly round.

Dense data fix the field's variation between neighbours far better than its variance or its length. So the
search moves that *amplitude* in place of the variance, and changing the length leaves it as it is.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.fields.likelihood import Innovations, Likelihood
from besov.kernels import Kernel
from besov.kernels.base import Search
from besov.solvers import Sites

# Of the kernel's variance. Below this, rounding decides the likelihood.
_LEAST_NOISE = 1e-11
_PROBES, _CANDIDATES = 200, 1000


class Scales(NamedTuple):
    spacing: float  # between neighbouring sites
    extent: float  # across all the sites
    variance: float  # of the values about their trend


class Parameters(NamedTuple):
    kernel: Kernel
    noise_std: float


class Trial(NamedTuple):
    x: Floats
    parameters: Parameters
    innovations: Innovations


class Region(NamedTuple):
    """The bounds of the vector."""

    low: Floats
    high: Floats
    additive: NDArray[
        np.bool_
    ]  # a variance, in which the model is linear, so that it takes its steps unlogged


def measure_scales(sites: Sites, values: Floats) -> Scales:
    """Return rough scales of the data, from a sample of fixed size."""
    golden = (np.arange(_CANDIDATES) * (math.sqrt(5) - 1) / 2 % 1 * len(sites)).astype(int)
    sample = sites.positions[golden] if len(sites) > _CANDIDATES else sites.positions
    distances = sites.domain.chords(sample[:: -(-len(sample) // _PROBES)], sample)
    extent = float(distances.max()) or min(sites.domain.reach, 1.0)
    nearest = np.where(distances > 1e-7 * extent, distances, extent).min(axis=1)
    thinning = (len(sample) / len(sites)) ** (1 / sites.domain.dimension)
    return Scales(float(np.median(nearest)) * thinning, extent, float(np.mean(values**2)))


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Maps a vector of logarithms to the parameters that `kernel` and `noise_std` leave open."""

    sites: Sites
    scales: Scales
    kernel: Kernel
    noise_std: float | None
    known_errors: bool

    @property
    def _scale_is_free(self) -> bool:
        """Whether all variances may grow together, in which case their common factor has a closed form."""
        return self.kernel.variance is None and not self.noise_std and not self.known_errors

    @cached_property
    def searches(self) -> dict[str, Search]:
        spacing, extent, variance = self.scales
        searches = self.kernel.shape_searches(self.sites.domain.dimension)
        searches["length"] = Search(math.sqrt(spacing * extent), spacing / 10, 10 * extent)
        searches = {name: search for name, search in searches.items() if name in self.kernel.unknowns}
        if self.kernel.variance is None and not self._scale_is_free:
            searches["amplitude"] = Search(variance / 10, variance * 1e-14, variance * 1e4)
        if self.noise_std is None:
            searches["noise"] = Search(variance / 30, variance * 1e-14, variance * 1e8)
        return searches

    @property
    def region(self) -> Region:
        low, high = (
            np.log([getattr(search, end) for search in self.searches.values()]) for end in ("low", "high")
        )
        return Region(low, high, np.array([name in ("amplitude", "noise") for name in self.searches], bool))

    def vector(self, **values: float) -> Floats:
        """Return the usual starting point, with the given values in place of the usual ones."""
        return np.log([values.get(name, search.start) for name, search in self.searches.items()])

    def evaluate(self, likelihood: Likelihood, x: Floats) -> Trial | None:
        """Return the parameters that `x` stands for and their innovations, or None if they are not valid."""
        domain = self.sites.domain
        values: dict[str, Any] = {
            name: search.origin + math.exp(log)
            for (name, search), log in zip(self.searches.items(), x, strict=True)
        }
        amplitude = values.pop("amplitude", self.scales.variance / 10)
        noise = values.pop("noise") if self.noise_std is None else self.noise_std**2
        kernel = replace(self.kernel, **values)
        if kernel.variance is None:
            lags = np.array([0, min(2 * self.scales.spacing, domain.reach / 2)])
            at_zero, at_lag = replace(kernel, variance=1.0).on(domain).along_ray(lags)
            kernel = replace(kernel, variance=amplitude / max(at_zero - at_lag, 1e-12))
        covariance = kernel.on(domain)
        floor = _LEAST_NOISE * float(covariance.diagonal(self.sites.positions[:1])[0])
        innovations = likelihood.innovations(covariance, noise + floor)
        if innovations is None:
            return None
        factor = innovations.best_scale if self._scale_is_free else 1.0
        if self._scale_is_free:
            assert isinstance(kernel.variance, float)
            kernel = replace(kernel, variance=kernel.variance * factor)
        noise_std = math.sqrt((noise + floor) * factor) if self.noise_std is None else self.noise_std
        return Trial(x, Parameters(kernel, noise_std), innovations.scaled(factor))
