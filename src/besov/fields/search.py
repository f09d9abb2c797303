"""Maximising the likelihood where it comes as innovations: from the best of a few starts, by scoring."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from besov.arrays import Floats
from besov.errors import SolveError
from besov.fields.likelihood import Likelihood, likelihoods
from besov.fields.model import Data
from besov.fields.parameters import Maximum, Parameters, Trial, Unknowns
from besov.fields.scoring import minimise
from besov.kernels import Constant
from besov.threads import serial_blas

Guess = tuple[float, float, float]

# From short lengths to long ones, with little noise and with much; see `Unknowns.start`.
STARTS = [(step / 3, *shares) for step in range(4) for shares in ((0.003, 0.1), (0.7, 0.03))]


def maximise(data: Data, unknowns: Unknowns, rough: bool = False) -> Maximum:
    """With `rough`, stop at the first of the likelihoods."""

    def stages(guess: Callable[[], Parameters]) -> Iterator[Likelihood]:
        errors = data.measurements.error_std**2
        in_turn = likelihoods(
            data.sites, data.residuals, errors, data.design, lambda: guess().kernel.on(data.domain)
        )
        return islice(in_turn, 1 if rough else None)

    return maximise_in_stages(unknowns, stages)


def maximise_in_stages(
    unknowns: Unknowns, stages: Callable[[Callable[[], Parameters]], Iterator[Likelihood]]
) -> Maximum:
    """Descend on each likelihood in turn. `stages` can ask for the best parameters so far."""
    survey, starts = unknowns.survey, starting_points(unknowns, STARTS)
    guess = Parameters(unknowns.kernel.filled(unknowns.values(unknowns.start(0.5, 1, 1))), 0.0)
    # The search steps round parameters that are refused, but the user must see a refusal of the first.
    guess.kernel.on(survey.domain)
    likelihoods_in_turn = stages(lambda: guess)
    with serial_blas():
        for likelihood in likelihoods_in_turn:
            best = descend(unknowns, likelihood, starts)
            guess, starts = best.parameters, [best.x]
        no_field = replace(unknowns, kernel=Constant(variance=1e-14 * survey.variance), noise_std=None)
        without = descend(no_field, likelihood, starting_points(no_field, [(0, 1, 1)]))
    evidence = (without.innovations.cost - best.innovations.cost) / likelihood.weights.mean()
    return Maximum(best.parameters, float(evidence), without.parameters.noise_std)


def starting_points(unknowns: Unknowns, guesses: list[Guess]) -> list[Floats]:
    return list({(x := unknowns.start(*guess)).tobytes(): x for guess in guesses}.values())


def descend(unknowns: Unknowns, likelihood: Likelihood, starts: list[Floats]) -> Trial:
    evaluate = partial(unknowns.evaluate, likelihood)
    valid = [trial for trial in map(evaluate, starts) if trial is not None]
    if not valid:
        raise SolveError("The covariance of the sites is not positive definite. Set noise_std above zero.")
    first = min(valid, key=lambda trial: trial.innovations.cost)
    return minimise(evaluate, first, unknowns.region, likelihood.negligible)
