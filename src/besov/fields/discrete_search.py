"""Maximising the likelihood on a graph, a mesh or an operator.

The search is that of any other domain, run on a `Rehearsal` of this one.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.domains import Discrete
from besov.errors import SolveError
from besov.fields.likelihood import Likelihood
from besov.fields.model import Data
from besov.fields.parameters import Maximum, Trial, Unknowns
from besov.fields.scoring import minimise
from besov.kernels import Matern
from besov.kernels.base import Spans
from besov.solvers import dense
from besov.threads import serial_blas

_STARTS = [(step / 3, *shares) for step in range(4) for shares in ((0.003, 0.1), (0.7, 0.03))]
_MOST_EXACT_SITES = 1100
# With more sites: a thin sample for the long scales, and clusters for the short ones.
_THIN_SITES, _CLUSTER_SITES, _MOST_CLUSTERS = 500, 160, 48
# An error of this share of the spectrum moves the estimates by much less than their own uncertainty.
_BANK_TOLERANCE = 0.03


def maximise(data: Data, unknowns: Unknowns) -> Maximum:
    from besov.covariances.discrete.banks import EigenBank, ResolventBank
    from besov.covariances.discrete.nodal import FEW_NODES
    from besov.covariances.discrete.rehearsal import Rehearsal

    domain, positions = data.domain, data.sites.positions
    assert isinstance(domain, Discrete)
    spans, groups = _spans(domain, len(positions)), _groups(domain, positions)
    readings = [domain.reading(positions[rows]) for rows in groups]
    given = getattr(unknowns.kernel, "length", None)
    longest = 3 * (given if isinstance(given, float) else 3 * spans.extent)
    small = domain.node_count <= FEW_NODES
    bank = EigenBank(domain.pencil, readings) if small else ResolventBank(domain.pencil, readings, longest)
    rehearsal = Rehearsal(domain, bank)
    survey = unknowns.survey._replace(domain=rehearsal, sample=rehearsal.ray(np.zeros(1)), spans=spans)
    unknowns = replace(unknowns, survey=survey)
    errors, columns = data.measurements.error_std**2, np.column_stack([data.design, data.residuals])
    likelihood = _Groups(
        [(rehearsal.sites(n, len(rows)), errors[rows], columns[rows]) for n, rows in enumerate(groups)]
    )
    with serial_blas():
        starts = list({(x := unknowns.start(*guess)).tobytes(): x for guess in _STARTS}.values())
        best = _descend(unknowns, likelihood, starts)
        while True:
            rehearsal.bound.clear()
            best.parameters.kernel.on(rehearsal)
            density = (best.parameters.noise_std**2 + errors.min()) * domain.volume / len(positions)
            error, length = max(
                ((part.error(density), part.multiplier.length) for part in rehearsal.bound), default=(0, 0)
            )
            if error <= _BANK_TOLERANCE or not bank.refine(length):
                break
            best = _descend(unknowns, likelihood, [best.x, *starts])
        no_field = replace(
            unknowns,
            kernel=Matern(nu=0.5, length=spans.spacing, variance=1e-14 * survey.variance),
            noise_std=None,
        )
        without = _descend(no_field, likelihood, [no_field.start(0, 1, 1)])
    return Maximum(
        best.parameters, without.innovations.cost - best.innovations.cost, without.parameters.noise_std
    )


def _spans(domain: Discrete, sites: int) -> Spans:
    edge = 2 / np.sqrt(domain.pencil.typical)
    extent = max(2 * domain.reach, 2 * edge)
    return Spans(float(min(edge * np.sqrt(max(domain.node_count / sites, 1)), extent / 4)), float(extent))


def _groups(domain: Discrete, positions: Floats) -> list[Indices]:
    """Return the groups of sites whose likelihoods, multiplied, stand for that of all."""
    from besov.linalg.partition import clusters

    homes = positions[:, 0].astype(np.int64)
    rows = np.flatnonzero(~np.isin(homes, domain.loose))
    if len(rows) < 3:
        raise SolveError("The sites are on vertices that no face uses, so they say nothing of the surface.")
    if len(rows) <= _MOST_EXACT_SITES:
        return [rows]
    # The thin sample follows the nodes, so that the order of the input does not matter.
    rows = rows[np.lexsort(positions[rows].T[::-1])]
    thin = np.isin(np.arange(len(rows)), np.random.default_rng(0).permutation(len(rows))[:_THIN_SITES])
    pieces = clusters(
        domain.pencil.pattern, np.bincount(homes[rows], minlength=domain.node_count), _CLUSTER_SITES
    )
    chosen = np.unique(np.linspace(0, len(pieces) - 1, _MOST_CLUSTERS).round().astype(int))
    local = [rows[np.isin(homes[rows], pieces[piece])][:_CLUSTER_SITES] for piece in chosen]
    return [rows[thin], *(group for group in local if len(group))]


class _Groups(Likelihood):
    def __init__(self, groups: list[tuple[Floats, Floats, Floats]]) -> None:
        self._groups = groups
        self.weights = np.ones(sum(len(group[0]) for group in groups))
        self.negligible = 1e-5 if len(self.weights) < 400 else 1e-2

    def _whiten(self, covariance: Covariance, noise_variance: float) -> tuple[Floats, Floats] | None:
        white, stds = [], []
        for positions, errors, columns in self._groups:
            factor = dense.cholesky(covariance, positions, errors + noise_variance)
            if factor is None:
                return None
            white.append(dense.whiten(factor, columns))
            stds.append(factor.diagonal())
        return np.concatenate(white), np.concatenate(stds)


def _descend(unknowns: Unknowns, likelihood: Likelihood, starts: list[Floats]) -> Trial:
    evaluate = partial(unknowns.evaluate, likelihood)
    valid = [trial for trial in map(evaluate, starts) if trial is not None]
    if not valid:
        raise SolveError("The covariance of the sites is not positive definite. Set noise_std above zero.")
    return minimise(
        evaluate, min(valid, key=lambda trial: trial.innovations.cost), unknowns.region, likelihood.negligible
    )
