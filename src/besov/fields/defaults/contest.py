"""Whether a richer model replaces a simpler one: it needs evidence, and better held-out predictions."""

import math
from functools import partial

import numpy as np

from besov.arrays import Floats
from besov.errors import InputError
from besov.fields.defaults.bench import Bench
from besov.fields.defaults.models import Model, Proposal, itself
from besov.fields.estimation import is_shrunk
from besov.fields.likelihood import Innovations
from besov.fields.scores import gaussian_crps
from besov.fields.scoring import hasten

# The share of the CRPS that a model must gain.
_TIE = 0.005
_NEGLIGIBLE = 0.3
NO_EVIDENCE = "too little evidence"


def refined(bench: Bench, model: Model, proposal: Proposal, goal: float = math.inf) -> Model | None:
    """Return the proposal fitted on the bench, starting from the model; None if its cost misses `goal`."""
    data, unknowns, starts = proposal
    evaluate = partial(unknowns.evaluate, bench.likelihood(data))
    try:
        points = [unknowns.near(start, model.parameters) for start in starts]
    except InputError:  # the domain refuses this kernel
        return None
    first = min(filter(None, map(evaluate, points)), key=lambda trial: trial.innovations.cost, default=None)
    best = first and hasten(evaluate, first, unknowns.region, _NEGLIGIBLE, goal)
    if not best or best.innovations.cost > goal or is_shrunk(data, best.parameters, unknowns.survey.variance):
        return None
    return Model(data, unknowns, best.parameters, best.innovations)


def on_bench(bench: Bench, model: Model) -> Model:
    """Return the model with the best innovations that it can have on this bench, which a rival must beat."""
    if bench.is_exact:
        innovations = bench.likelihood(model.data).innovations(model.covariance, noise_of(model))
        return model._replace(innovations=innovations)
    again = refined(bench, model, itself(model))
    return model._replace(innovations=again and again.innovations)


def challenge(bench: Bench, model: Model, proposal: Proposal) -> tuple[Model | None, str]:
    """Return the proposed model if it wins, and the reason for the verdict."""
    if (standing := model.innovations) is None:
        return None, NO_EVIDENCE
    added = Model(proposal.data, proposal.unknowns, model.parameters).size - model.size
    price = max(added, 1) * math.log(len(bench.sites)) / 2  # the Bayesian information criterion
    if proposal.data is model.data:
        rival = refined(bench, model, proposal, standing.cost - price * _tails(standing))
    else:
        rival = refined(bench, model, proposal)
        # A trend that was fitted leaves shorter correlations behind, which flatter it. So it pays double.
        rival = rival if rival and _gain_of_trend(bench, model, rival) > 2 * price else None
    if rival is None or (before := _scores(bench, model)) is None or (after := _scores(bench, rival)) is None:
        return None, NO_EVIDENCE
    changes = np.mean((after - before) / before.mean(axis=1, keepdims=True), axis=0)
    wins, reason = judge(changes, standard_errors=1)
    return rival if wins else None, reason


def judge(changes: Floats, standard_errors: float) -> tuple[bool, str]:
    """Return whether these relative changes in CRPS, one for each target, are a clear gain, and a summary."""
    change, error = changes.mean(), changes.std() / math.sqrt(len(changes))
    return change < -max(_TIE, standard_errors * error), f"held-out CRPS {change:+.1%} ± {error:.1%}"


def _tails(innovations: Innovations) -> float:
    """Return how many times larger heavy tails make the gains in likelihood that come by chance."""
    squares = (innovations.errors / innovations.stds) ** 2
    return max(float(squares.var() / squares.mean() ** 2) / 2, 1.0)


def noise_of(model: Model) -> float:
    """Return the common noise's variance, with the floor that estimation had under it."""
    return max(model.parameters.noise_std**2, model.unknowns.least_noise(model.covariance))


def _gain_of_trend(bench: Bench, model: Model, rival: Model) -> float:
    """Return the nats that the rival's further terms explain. Restricted likelihoods cannot be compared."""
    before, after = (
        bench.likelihood(data).innovations(rival.covariance, noise_of(rival))
        for data in (model.data, rival.data)
    )
    return (before.misfit - after.misfit) / 2 if before and after else 0.0


def _scores(bench: Bench, model: Model) -> Floats | None:
    """Return the CRPS for each size of hole and each target."""
    held = bench.held_out(model.data, model.covariance, noise_of(model))
    return None if held is None else gaussian_crps(*held)
