"""REML for any kernel of several outputs: the scalar search, on one row per measured component."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.domains import Discrete
from besov.domains.components import Components
from besov.fields import search
from besov.fields.likelihood import Likelihood, likelihoods
from besov.fields.measurements import Measurements, Noise
from besov.fields.model import Data
from besov.fields.outputs.components import ComponentData, balancing_scales
from besov.fields.outputs.shapes import survey_places
from besov.fields.parameters import Region, Trial, Unknowns
from besov.kernels import Kernel
from besov.kernels.survey import Search
from besov.threads import serial_blas


@dataclass(frozen=True, eq=False)
class _Unknowns(Unknowns):
    """The unknowns of a kernel with several outputs, each of which may have a noise of its own."""

    data: ComponentData
    own_noise: dict[str, float]  # the variance of each such output, by the name of its search

    @cached_property
    def searches(self) -> dict[str, Search]:
        own = {name: Search(each / 30, each * 1e-14, each * 1e4) for name, each in self.own_noise.items()}
        return super().searches | own

    @property
    def region(self) -> Region:
        region = super().region
        return region._replace(additive=region.additive | [name in self.own_noise for name in self.searches])

    def start(self, stretch: float, noise: float, amplitude: float) -> Floats:
        if not self.own_noise:
            return super().start(stretch, noise, amplitude)
        shared = replace(self, own_noise={}).start(stretch, noise, amplitude)
        return np.r_[shared, np.log(noise * np.array(list(self.own_noise.values())))]

    @property
    def _probes(self) -> Floats:
        return self.data.sites.positions[:16]

    def _variation(self, covariance: Covariance) -> float:
        if self.kernel.reads_points:
            return float(covariance.diagonal(self._probes).mean())
        discrete = isinstance(self.data.domain, Discrete)
        return covariance.variation(2 * (self.survey.spans.spacing if discrete else self._ray_spacing))

    def evaluate(self, likelihood: Likelihood, x: Floats) -> Trial | None:
        noise = np.exp(x[len(x) - len(self.own_noise) :])
        return super().evaluate(
            _Noisier(likelihood, noise, self.data.scales) if len(noise) else likelihood, x
        )


class _Noisier(Likelihood):
    """A likelihood with more noise in each output."""

    def __init__(self, inner: Likelihood, variances: Floats, scales: Floats) -> None:
        self._inner, self._variances, self._scales = inner, variances, scales
        self.weights, self.negligible = inner.weights, inner.negligible

    def _whiten(self, covariance: Covariance, noise_variance: Noise) -> tuple[Floats, Floats] | None:
        return self._inner._whiten(covariance, self._variances + noise_variance * self._scales**2)


def maximise(
    shared: Data,
    space: Components,
    measurements: Measurements,
    seen: Floats,
    kernel: Kernel,
    noise_std: Noise | None,
) -> tuple[Kernel, Noise]:
    """Return the most likely kernel and noise. `seen` is about the covariance of the outputs."""
    data = ComponentData.lift(
        space, measurements, balancing_scales(space, seen.diagonal()), shared.basis.kind
    )
    survey, domain = survey_places(shared, data.residuals), shared.domain
    errors = data.noise_variances(0.0 if noise_std is None else noise_std)
    one_noise = noise_std is None and space.shares_noise
    variances = seen.diagonal() if noise_std is None and not one_noise else ()
    own_noise = {f"noise {index}": variance for index, variance in enumerate(variances)}
    unknowns = _Unknowns(
        survey,
        kernel,
        None if one_noise else 0.0,
        bool(errors.any() or len(own_noise)),
        data=data,
        own_noise=own_noise,
    )
    starts = search.starting_points(unknowns, search.STARTS)
    guess = kernel.filled(unknowns.values(unknowns.start(0.5, 1, 1)))
    # The search steps round parameters that are refused, but the user must see a refusal of the first.
    guess.on(domain)
    stages = likelihoods(data.sites, data.residuals, errors, data.design, lambda: guess.on(domain))
    with serial_blas():
        for likelihood in stages:
            best = search.descend(unknowns, likelihood, starts)
            guess, starts = best.parameters.kernel, [best.x]
    if noise_std is None:
        noise_std = best.parameters.noise_std if one_noise else np.exp(best.x[-space.outputs :] / 2)
    return guess, noise_std
