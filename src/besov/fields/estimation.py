"""Estimating what the user left out, by restricted maximum likelihood (REML)."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from besov.errors import SolveError
from besov.fields.likelihood import Likelihood, likelihoods
from besov.fields.model import Data
from besov.fields.parameters import Parameters, Trial, Unknowns
from besov.fields.scoring import minimise
from besov.fields.survey import take_survey
from besov.kernels import Kernel, Matern
from besov.progress import announce
from besov.threads import serial_blas

Guess = tuple[float, float, float]

# From short lengths to long ones, with little noise and with much; see `Unknowns.start`.
_STARTS = [(step / 3, *shares) for step in range(4) for shares in ((0.003, 0.1), (0.7, 0.03))]
# Of the values' magnitude: a spread below this is rounding.
_ROUNDING = 1e-15


def estimate(data: Data, kernel: Kernel, noise_std: float | None) -> tuple[Parameters, str | None]:
    """Return the completed parameters, and a caveat if the data could not decide them."""
    if not kernel.unknowns and noise_std is not None:
        return Parameters(kernel, noise_std), None
    announce("Estimating the kernel")
    values, design, errors = data.residuals, data.design, data.measurements.error_std**2
    magnitude = float(np.abs(data.measurements.values).max())
    survey = take_survey(data.sites, values)
    unknowns = Unknowns(survey, kernel, noise_std, bool(errors.any()))
    count, variance = survey.sites, survey.variance
    if count - design.shape[1] < 2 or count < 3:
        return _assume(unknowns, 4 * (magnitude or 1.0) ** 2, 0.01), (
            f"There are too few measurements ({count}) to estimate from, so the kernel is a guess and the "
            "error bars are wide. Add data, or give the kernel and noise_std."
        )
    if variance <= (16 * _ROUNDING * magnitude) ** 2:
        return _assume(unknowns, (_ROUNDING * (magnitude or 1.0)) ** 2, 0.5), (
            "The values are constant, or follow the trend exactly, so the map is just that. "
            "Its error bars assume that the same holds everywhere."
        )
    with serial_blas():
        stages = likelihoods(data.sites, values, errors, design)
        best = _maximise(unknowns, stages, _STARTS)
        if not kernel.variance_is_open:
            return best.parameters, None
        no_field = Matern(nu=0.5, length=survey.spans.spacing, variance=1e-14 * variance)
        without = _maximise(replace(unknowns, kernel=no_field, noise_std=None), stages[-1:], [(0, 1, 1)])
    parameters, gain = best.parameters, without.innovations.cost - best.innovations.cost
    if gain > math.log(count) * stages[-1].weights.mean():
        return parameters, None
    if noise_std is None:
        # A field too weak to detect may still be there, and the error bars must leave room for it.
        share = min(0.5, 4 / count)
        noise = without.parameters.noise_std**2
        parameters = _assume(unknowns, share * variance, (1 - share) * noise / (share * variance))
    return parameters, (
        "No spatial structure was found: the values look like independent noise, so the map is nearly flat. "
        "Check the coordinates, or measure at closer sites."
    )


def _maximise(unknowns: Unknowns, stages: list[Likelihood], guesses: list[Guess]) -> Trial:
    starts = list({(x := unknowns.start(*guess)).tobytes(): x for guess in guesses}.values())
    for likelihood in stages:
        evaluate = partial(unknowns.evaluate, likelihood)
        valid = [trial for trial in map(evaluate, starts) if trial is not None]
        if not valid:
            raise SolveError(
                "The covariance of the sites is not positive definite. Set noise_std above zero."
            )
        first = min(valid, key=lambda trial: trial.innovations.cost)
        best = minimise(evaluate, first, unknowns.region, likelihood.negligible)
        starts = [best.x]
    return best


def _assume(unknowns: Unknowns, variance: float, noise_ratio: float) -> Parameters:
    """Fill in the open parameters without the likelihood."""
    guesses = {name: search.origin + search.start for name, search in unknowns.searches.items()}
    noise_std = math.sqrt(noise_ratio * variance) if unknowns.noise_std is None else unknowns.noise_std
    return Parameters(unknowns.kernel.filled(guesses, variance), noise_std)
