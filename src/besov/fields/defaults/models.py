"""The models that a default fit chooses among. Each proposal adds one thing to the best model so far."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.compiled import Compiled
from besov.covariances.warped import Warped
from besov.domains import Euclidean
from besov.domains.directions import directions, factors
from besov.errors import InputError
from besov.fields.likelihood import Innovations
from besov.fields.model import Data
from besov.fields.parameters import Parameters, Unknowns
from besov.fields.trends import TrendBasis
from besov.kernels import Matern, lengths
from besov.kernels.matern import SMOOTHNESS
from besov.kernels.multiscale import Multiscale

# Of the values' variance: a plane that explains less is not worth a search.
_LEAST_EXPLAINED = 0.2
_MOST_AXES_TO_ROTATE = 3
_FEWEST_SITES_FOR_BANDS = 200
# Axes that differ this much in extent may be in different units.
_UNLIKE_SIDES = 4


class Model(NamedTuple):
    data: Data
    unknowns: Unknowns
    parameters: Parameters
    innovations: Innovations | None = None  # the best that its unknowns reach on the bench

    @property
    def covariance(self) -> Covariance:
        return self.parameters.kernel.on(self.data.domain)

    @property
    def is_compiled(self) -> bool:
        covariance = self.covariance
        return isinstance(covariance.inner if isinstance(covariance, Warped) else covariance, Compiled)

    @property
    def size(self) -> int:
        """The number of parameters and terms of the trend that are estimated."""
        return self.unknowns.count + self.data.design.shape[1]


class Proposal(NamedTuple):
    data: Data
    unknowns: Unknowns
    starts: list[dict[str, float]]  # values for the kernel; the first imitate the best model so far


Proposer = Callable[[Model], Proposal | None]
"""Gives None where what it adds does not apply. The model's kernel is a `Matern`."""


def itself(model: Model) -> Proposal:
    return Proposal(model.data, model.unknowns, [_values(model, model.unknowns)])


def linear_trend(model: Model) -> Proposal | None:
    data, unknowns = model.data, model.unknowns
    if data.basis.kind != "constant":
        return None
    try:
        basis = TrendBasis.over(data.domain, "linear", data.sites.positions, data.measurements.covariates, ())
    except InputError:
        return None
    data = replace(data, basis=basis)
    variance = float(np.mean(data.residuals**2))
    if not 1e-20 < variance / unknowns.survey.variance < 1 - _LEAST_EXPLAINED:
        return None
    survey = unknowns.survey._replace(variance=variance)
    # The kernel may have stood in for the trend. A shorter length keeps its roughness without that.
    excess = float(model.covariance.diagonal(survey.sample).mean()) / variance
    starts = [_values(model, unknowns), _values(model, unknowns, excess ** (-0.5 / min(_shape(model)[0], 1)))]
    return Proposal(data, replace(unknowns, survey=survey), starts)


def anisotropy(model: Model) -> Proposal | None:
    domain = model.data.domain
    axes, sides = len(directions(domain)), np.ptp(model.unknowns.survey.sample, axis=0)
    if axes == 1 or len(factors(domain)) > 1 or not sides.all():
        return None
    rotates = isinstance(domain, Euclidean) and axes <= _MOST_AXES_TO_ROTATE
    kernel = Matern(length=((None,) * axes,) * axes if rotates else (None,) * axes)
    unknowns = replace(model.unknowns, kernel=kernel)
    starts = [_values(model, unknowns)]
    if sides.max() > _UNLIKE_SIDES * sides.min():
        starts.append(_values(model, unknowns, np.diag(sides / sides.max())))
    return Proposal(model.data, unknowns, starts)


def multiscale(model: Model) -> Proposal | None:
    survey, (nu, length) = model.unknowns.survey, _shape(model)
    if len(factors(survey.domain)) > 1 or survey.sites < _FEWEST_SITES_FOR_BANDS:
        return None
    # Bands cost many times more where there is no table, and add nothing to the smoothest of fields.
    if not model.is_compiled or math.isclose(nu, SMOOTHNESS.high + survey.domain.least_smoothness):
        return None
    ratio = lengths.spans_in_lengths(survey, length).lengths(1).start
    kernel = Multiscale(length=(ratio * length).tolist() if length.ndim else ratio * float(length))
    searches = kernel.searches(survey)
    start = {"bands": searches["bands"].start} | kernel.like_matern(searches, nu, 1 / ratio, survey.domain)
    return Proposal(model.data, replace(model.unknowns, kernel=kernel), [start])


def _shape(model: Model) -> tuple[float, Floats]:
    kernel = model.parameters.kernel
    assert isinstance(kernel, Matern)
    assert kernel.nu is not None
    return kernel.nu, np.array(kernel.length)


def _values(model: Model, unknowns: Unknowns, factor: Floats | float = 1.0) -> dict[str, float]:
    """Return the model's Matérn kernel, with its length times a factor, as values of these unknowns."""
    nu, length = _shape(model)
    return {"nu": nu} | lengths.as_values(np.asarray(length * factor), unknowns.searches)
