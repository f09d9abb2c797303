"""From a Matérn kernel, add what the data call for: a trend, anisotropy, bands, and a local scale."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from besov.covariances.warped import Warped
from besov.domains import Discrete
from besov.domains.directions import factors
from besov.fields.defaults import models
from besov.fields.defaults.bench import Bench, ExactBench
from besov.fields.defaults.contest import challenge, on_bench, refined
from besov.fields.defaults.models import Model, Proposer
from besov.fields.defaults.roughness import learn_roughness
from besov.fields.estimation import estimate_from_all, student_factor, widened, without_copies
from besov.fields.likelihood import MOST_EXACT_SITES, SAME_SHAPE
from besov.fields.model import Data
from besov.fields.parameters import Parameters
from besov.kernels import Kernel, Matern
from besov.kernels.adapted import Adapted
from besov.progress import announce
from besov.solvers import Sites
from besov.threads import serial_blas

_FEWEST_SITES, _MANY_SITES = 30, 16_000
_LEAST_WIDENING = 1.01


class Choice(NamedTuple):
    parameters: Parameters
    unknowns: tuple[str, ...]  # the kernel's parameters that were estimated
    caveats: list[str]
    reasons: tuple[str, ...]  # what was chosen or passed over, and why


def choose(data: Data, noise_std: float | None, trend_is_open: bool) -> Choice:
    """Return the simplest model that no other clearly beats. Its kernel says what trend it is meant for."""
    data, caveats = without_copies(data, noise_std)
    # Among many sites, Matérn's estimates are finished only once no other model has won.
    rough = len(data.sites) > _MANY_SITES and not _is_discrete(data)
    parameters, doubts, unknowns = estimate_from_all(data, Matern(), noise_std, rough)
    if rough and unknowns is None:
        (parameters, doubts, unknowns), rough = estimate_from_all(data, Matern(), noise_std), False
    if unknowns is None:
        return Choice(parameters, Matern().unknowns, caveats + doubts, ())
    model, bench, reasons = Model(data, unknowns, parameters), None, list[str]()
    if _can_compare(model):
        announce("Choosing a model")
        with serial_blas():
            model, bench, reasons = _enriched(model, trend_is_open)
    if rough and model.parameters is parameters:
        parameters, doubts, _ = estimate_from_all(data, Matern(), noise_std)
        model = model._replace(parameters=parameters)
    kernel, adapted = model.parameters.kernel, None
    if bench:
        with serial_blas():
            adapted, reason = learn_roughness(bench, model)
        reasons.append(verdict("local error bars", adapted, reason))
    if model.data is not data:
        adapted = replace(adapted or Adapted(kernel), trend=model.data.basis.kind)
    parameters, widening = _allowing_for_estimation(model, adapted or kernel)
    estimated = tuple(dict.fromkeys(("length", *model.unknowns.kernel.unknowns)))
    return Choice(parameters, estimated, caveats + doubts, (*reasons, *widening))


def _is_discrete(data: Data) -> bool:
    return any(isinstance(part.domain, Discrete) for part in factors(data.domain))


def _can_compare(model: Model) -> bool:
    if model.unknowns.survey.places < _FEWEST_SITES or _is_discrete(model.data):
        return False
    return len(model.data.sites) <= MOST_EXACT_SITES or model.is_compiled


def _enriched(model: Model, trend_is_open: bool) -> tuple[Model, Bench, list[str]]:
    proposers: dict[str, Proposer] = {"linear trend": models.linear_trend} if trend_is_open else {}
    proposers |= {"anisotropy": models.anisotropy, "Multiscale": models.multiscale}
    bench, reasons = _bench_for(model, len(factors(model.data.domain)) > 1), []
    for name, propose in proposers.items():
        if (proposal := propose(model)) is None:
            continue
        model = model if model.innovations else on_bench(bench, model)
        winner, reason = challenge(bench, model, proposal)
        reasons.append(verdict(name, winner, reason))
        model = winner or model
        if winner and propose is models.anisotropy and _distortion(model) > SAME_SHAPE:
            bench = _bench_for(model, True)
            model = refined(bench, model, models.itself(model)) or model._replace(innovations=None)
    return model, bench, reasons


def verdict(name: str, winner: object, reason: str) -> str:
    return f"{'with' if winner else 'without'} {name}: {reason}"


def _distortion(model: Model) -> float:
    covariance = model.covariance
    return float(np.linalg.cond(covariance.matrix)) if isinstance(covariance, Warped) else 1.0


def _bench_for(model: Model, warp: bool) -> Bench:
    """Return the bench whose neighbours are nearest on the domain, or with `warp` in the model's lengths."""
    sites, covariance = model.data.sites, model.covariance
    if warp and isinstance(covariance, Warped):
        sites = Sites(covariance.inner.domain, covariance.warp(sites.positions))
    if len(sites) <= MOST_EXACT_SITES:
        return ExactBench(sites)
    from besov.fields.defaults.sampled_bench import SampledBench

    return SampledBench(sites)


def _allowing_for_estimation(model: Model, kernel: Kernel) -> tuple[Parameters, list[str]]:
    """Widen the error bars, which otherwise take the estimates for the truth."""
    parameters = model.parameters._replace(kernel=kernel)
    survey, count = model.unknowns.survey, model.unknowns.count
    factor = student_factor((survey.places - model.data.design.shape[1]) / count)
    if factor < _LEAST_WIDENING:
        return parameters, []
    # A few replicates say little of the noise, but many fix it.
    noise_is_open = model.unknowns.noise_std is None and survey.sites < 2 * survey.places
    reason = f"error bars {factor - 1:.0%} wider: {count} parameters come from {survey.places:,} sites"
    return widened(parameters, factor, noise_is_open), [reason]
