"""Draws of a field's departure from its posterior mean.

That departure is distributed as the error of predicting a prior draw from simulated measurements of it.
"""

from collections.abc import Callable

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances import Covariance
from besov.covariances.draws import synthesis_of
from besov.progress import announce
from besov.solvers.base import Posterior, Problem
from besov.solvers.sampling.sequential import MOST_EXACT, Joint, Remembering, by_factor, distinct, in_sequence
from besov.threads import serial_blas, spread

# Rough nanoseconds: for any factorisation to be taken, and for a draw that is made as a function.
_INSTANT, _PER_DRAW, _PER_POSITION = 5e8, 5e6, 500
_NUMBERS_AT_ONCE = 2**24


def sample_departures(
    problem: Problem, posterior: Posterior, x: Floats, design: Floats, size: int, rng: np.random.Generator
) -> Floats:
    """Return (size, len(x)) joint draws."""
    sites, draws = problem.sites.positions, np.empty((size, len(x)))
    by_function = _INSTANT + size * (_PER_DRAW + _PER_POSITION * (len(x) + len(sites)))
    by_matrix = len(x) ** 3 / 100 + 20 * len(x) ** 2 + posterior.covariance_cost(len(x))
    with serial_blas():
        if len(x) <= MOST_EXACT and by_matrix < by_function + size * posterior.prediction_cost:
            first, which = distinct(np.hstack([x, design]))
            x, design = x[first], design[first]
            matrix = posterior.covariance(x, design, x, design)
            scales = np.maximum(problem.covariance.diagonal(x), matrix.diagonal())
            return np.ascontiguousarray(by_factor(matrix, scales)(rng, size)[which].T)
        joint = _joint(problem.covariance, np.concatenate([sites, x]))
        for batch in slices(size, _NUMBERS_AT_ONCE // (len(x) + 3 * len(sites))):
            announce("Drawing", batch.start / size)
            at_sites, at_targets = np.split(joint(rng, batch.stop - batch.start), [len(sites)])
            draws[batch] = (
                at_targets - posterior.predictor(_measured(problem, at_sites, rng), rng)(x, design)
            ).T
    return draws


def draw_departure(
    problem: Problem, posterior: Posterior, rng: np.random.Generator
) -> Callable[[Floats, Floats], Floats]:
    """Return one draw, as a function of positions and their rows of the design."""
    covariance, sites = problem.covariance, problem.sites.positions
    with serial_blas():
        synthesis = synthesis_of(covariance)
        prior = synthesis(rng) if synthesis else Remembering(covariance, _offspring(rng, 1)[0])
        at_sites = prior(sites) if len(sites) else np.empty(0)
        predict = posterior.predictor(_measured(problem, at_sites[:, None], rng), rng)

    def departure(x: Floats, design: Floats) -> Floats:
        with serial_blas():
            return prior(x) - predict(x, design)[:, 0]

    return departure


def _joint(covariance: Covariance, positions: Floats) -> Joint:
    synthesis = synthesis_of(covariance, positions)
    if synthesis is None:
        return in_sequence(covariance, positions)
    return lambda rng, count: np.column_stack(
        spread(lambda own: synthesis(own)(positions), _offspring(rng, count))
    )


def _measured(problem: Problem, at_sites: Floats, rng: np.random.Generator) -> Floats:
    return at_sites + np.sqrt(problem.noise)[:, None] * rng.standard_normal(at_sites.shape)


def _offspring(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """Return independent generators that, unlike those of `spawn`, follow from the state of `rng`."""
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=(count, 2))]
