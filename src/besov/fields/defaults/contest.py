"""Whether a richer model replaces a simpler one: it needs evidence, and better held-out predictions."""

import math
from functools import partial

import numpy as np

from besov.arrays import Floats
from besov.errors import InputError
from besov.fields.defaults.bench import Bench
from besov.fields.defaults.models import Model, Proposal, itself
from besov.fields.estimation import is_shrunk
from besov.fields.scores import gaussian_crps
from besov.fields.scoring import hasten

TIE = 0.005
"""The share of the CRPS that a model must gain."""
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
    return Model(data, unknowns, best.parameters, best.innovations.cost)


def least_cost(bench: Bench, model: Model) -> float:
    """Return the cost that a rival must beat: the least that the model can reach on this bench."""
    if bench.is_exact:
        innovations = bench.likelihood(model.data).innovations(model.covariance, noise_of(model))
        return innovations.cost if innovations else -math.inf
    again = refined(bench, model, itself(model))
    return again.cost if again else -math.inf


def challenge(bench: Bench, model: Model, proposal: Proposal) -> tuple[Model | None, str]:
    """Return the proposed model if it wins, and the reason for the verdict."""
    added = Model(proposal.data, proposal.unknowns, model.parameters).size - model.size
    price = max(added, 1) * math.log(len(bench.sites)) / 2  # the Bayesian information criterion
    adds_trend = proposal.data is not model.data
    rival = refined(bench, model, proposal, math.inf if adds_trend else model.cost - price)
    # A trend that was fitted leaves shorter correlations behind, which flatter it. So it pays double.
    if rival is None or (adds_trend and _gain_of_trend(bench, model, rival) < 2 * price):
        return None, NO_EVIDENCE
    change = float(np.mean(_scores(bench, rival) / _scores(bench, model))) - 1
    if not math.isfinite(change):
        return None, NO_EVIDENCE
    return rival if change < -TIE else None, f"held-out CRPS {change:+.1%}"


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


def _scores(bench: Bench, model: Model) -> Floats:
    """Return the mean CRPS for each size of hole."""
    held = bench.held_out(model.data, model.covariance, noise_of(model))
    return np.full(1, np.nan) if held is None else gaussian_crps(*held).mean(axis=1)
