"""Fitting a scalar field: choose or estimate its model, and solve."""

from dataclasses import replace

from besov.fields.coupling import couple
from besov.fields.defaults.choice import choose
from besov.fields.defaults.solution import with_local_scale
from besov.fields.estimation import estimate
from besov.fields.model import Data
from besov.fields.requests import Fitted, Request


def fit_one(request: Request) -> Fitted:
    domain, measurements, kernel, trend = request.domain, request.measurements, request.kernel, request.trend
    noise_std = None if request.noise_std is None else float(request.noise_std)
    names = request.labels.covariates
    data = Data.of(domain, measurements, kernel.meaning_of(trend) if kernel else trend, names)
    if kernel is None:
        (found, noise_std), unknowns, caveats, choices = choose(data, noise_std, trend == "auto")
        if found.meaning_of(trend) != trend:
            data = replace(Data.of(domain, measurements, found.meaning_of(trend), names), sites=data.sites)
    else:
        (found, noise_std), caveats = estimate(data, kernel, noise_std)
        found, unknowns, choices = kernel.coupled(found, domain, data.sites.positions), kernel.unknowns, ()
    if request.couples_noise:
        found, noise_std = couple(found, domain, measurements.points)
    solution = with_local_scale(request.solved(data, found.on(domain), noise_std), found)
    return Fitted(solution, found, noise_std, unknowns, caveats, choices)
