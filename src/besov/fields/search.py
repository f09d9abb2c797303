"""Maximising the likelihood where it comes as innovations: from the best of a few starts, by scoring."""

from dataclasses import replace
from functools import partial

from besov.errors import SolveError
from besov.fields.likelihood import Likelihood, likelihoods
from besov.fields.model import Data
from besov.fields.parameters import Maximum, Trial, Unknowns
from besov.fields.scoring import minimise
from besov.kernels import Matern
from besov.threads import serial_blas

Guess = tuple[float, float, float]

# From short lengths to long ones, with little noise and with much; see `Unknowns.start`.
_STARTS = [(step / 3, *shares) for step in range(4) for shares in ((0.003, 0.1), (0.7, 0.03))]


def maximise(data: Data, unknowns: Unknowns) -> Maximum:
    survey = unknowns.survey
    with serial_blas():
        stages = likelihoods(data.sites, data.residuals, data.measurements.error_std**2, data.design)
        best = _descend(unknowns, stages, _STARTS)
        no_field = Matern(nu=0.5, length=survey.spans.spacing, variance=1e-14 * survey.variance)
        without = _descend(replace(unknowns, kernel=no_field, noise_std=None), stages[-1:], [(0, 1, 1)])
    evidence = (without.innovations.cost - best.innovations.cost) / stages[-1].weights.mean()
    return Maximum(best.parameters, float(evidence), without.parameters.noise_std)


def _descend(unknowns: Unknowns, stages: list[Likelihood], guesses: list[Guess]) -> Trial:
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
