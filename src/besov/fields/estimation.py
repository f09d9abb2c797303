"""Estimating what the user left out, by restricted maximum likelihood (REML)."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from besov.arrays import Floats
from besov.errors import SolveError
from besov.fields.likelihood import Likelihood, likelihoods
from besov.fields.model import Data
from besov.fields.parameters import Parameters, Trial, Unknowns, measure_scales
from besov.fields.scoring import minimise
from besov.kernels import Kernel, Matern
from besov.progress import announce
from besov.threads import serial_blas

_STARTING_LENGTHS = 4
# Of the values' magnitude: a spread below this is rounding.
_ROUNDING = 1e-15


def estimate(data: Data, kernel: Kernel, noise_std: float | None) -> tuple[Parameters, str | None]:
    """Return the completed parameters, and a caveat if the data could not decide them."""
    if not kernel.unknowns and noise_std is not None:
        return Parameters(kernel, noise_std), None
    announce("Estimating the kernel")
    sites, values, design, errors = data.sites, data.residuals, data.design, data.measurements.error_std**2
    magnitude = float(np.abs(data.measurements.values).max())
    unknowns = Unknowns(sites, measure_scales(sites, values), kernel, noise_std, bool(errors.any()))
    count, variance = len(sites), unknowns.scales.variance
    if count - design.shape[1] < 2 or count < 3:
        return _assume(unknowns, 4 * (magnitude or 1.0) ** 2, 0.01), (
            f"{count} measurement{'s are' if count > 1 else ' is'} too few to estimate from, so the kernel is a "
            "guess and the error bars are wide. Add data, or give the kernel and noise_std."
        )
    if variance <= (16 * _ROUNDING * magnitude) ** 2:
        return _assume(unknowns, (_ROUNDING * (magnitude or 1.0)) ** 2, 0.5), (
            "The values are constant, or follow the trend exactly, so the map is just that. "
            "Its error bars assume that the same holds everywhere."
        )
    with serial_blas():
        stages = likelihoods(sites, values, errors, design)
        best = _maximise(unknowns, stages)
        if kernel.variance is not None:
            return best.parameters, None
        no_field = Matern(nu=0.5, length=unknowns.scales.spacing, variance=1e-14 * variance)
        without = _maximise(replace(unknowns, kernel=no_field, noise_std=None), stages[-1:], noise=variance)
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


def _maximise(unknowns: Unknowns, stages: list[Likelihood], **start: float) -> Trial:
    starts = [unknowns.vector(**start)] if start else _starts(unknowns)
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


def _starts(unknowns: Unknowns) -> list[Floats]:
    """Return starting points from short lengths to long ones, with little noise and with much."""
    spacing, extent, variance = unknowns.scales
    lengths = np.geomspace(2 * spacing, max(extent / 2, 2 * spacing), _STARTING_LENGTHS)
    starts = [
        unknowns.vector(length=length, noise=noise * variance, amplitude=amplitude * variance)
        for length in lengths
        for noise, amplitude in ((0.003, 0.1), (0.7, 0.03))
    ]
    return list({x.tobytes(): x for x in starts}.values())


def _assume(unknowns: Unknowns, variance: float, noise_ratio: float) -> Parameters:
    """Fill in the open parameters without the likelihood."""
    scales = unknowns.scales
    guesses: dict[str, Any] = {
        name: search.origin + search.start for name, search in unknowns.searches.items()
    }
    guesses.update(length=math.sqrt(scales.spacing * scales.extent), variance=variance)
    kernel = replace(unknowns.kernel, **{name: guesses[name] for name in unknowns.kernel.unknowns})
    return Parameters(
        kernel, math.sqrt(noise_ratio * variance) if unknowns.noise_std is None else unknowns.noise_std
    )
