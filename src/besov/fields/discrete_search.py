"""Maximising the likelihood on a graph, a mesh or an operator.

The search is that of any other domain, run on a `Rehearsal` of this one.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains import Discrete
from besov.errors import InputError
from besov.fields.likelihood import Groups, Likelihood
from besov.fields.model import Data
from besov.fields.parameters import Maximum, Parameters, Unknowns
from besov.fields.search import maximise_in_stages
from besov.kernels.base import Spans

_MOST_EXACT_SITES = 1100
# With more sites: a thin sample for the long scales, and clusters for the short ones.
_THIN_SITES, _CLUSTER_SITES, _MOST_CLUSTERS = 500, 160, 48


def maximise(data: Data, unknowns: Unknowns) -> Maximum:
    from besov.covariances.discrete.rehearsal import Rehearsal

    domain, positions = data.domain, data.sites.positions
    assert isinstance(domain, Discrete)
    spans, groups = spans_of(domain, len(positions)), _groups(domain, positions)
    given = getattr(unknowns.kernel, "length", None)
    longest = given if isinstance(given, float) else 3 * spans.extent
    rehearsal = Rehearsal.of(domain, [positions[rows] for rows in groups], longest)
    rows, errors = np.concatenate(groups), data.measurements.error_std**2
    likelihood = Groups(
        np.vstack([rehearsal.sites(number, len(group)) for number, group in enumerate(groups)]),
        errors[rows],
        np.column_stack([data.design, data.residuals])[rows],
        np.split(np.arange(len(rows)), np.cumsum([len(group) for group in groups[:-1]], dtype=np.int64)),
    )

    def stages(best: Callable[[], Parameters]) -> Iterator[Likelihood]:
        yield likelihood
        while True:
            kernel, noise_std = best()
            noise_density = (noise_std**2 + errors.min()) * domain.volume / len(positions)
            if not rehearsal.improve(kernel.on, noise_density):
                return
            yield likelihood

    survey = unknowns.survey._replace(domain=rehearsal, sample=rehearsal.ray(np.zeros(1)), spans=spans)
    maximum = maximise_in_stages(replace(unknowns, survey=survey), stages)
    kernel, noise_std = maximum.parameters
    if unknowns.noise_std is None:
        noise_std = (noise_std**2 + rehearsal.hidden_noise(kernel.on(rehearsal))) ** 0.5
    return maximum._replace(parameters=Parameters(kernel, noise_std))


def spans_of(domain: Discrete, sites: int) -> Spans:
    edge = 2 / np.sqrt(domain.pencil.typical)
    extent = max(2 * domain.reach, 2 * edge)
    return Spans(float(min(edge * np.sqrt(max(domain.node_count / sites, 1)), extent / 4)), float(extent))


def _groups(domain: Discrete, positions: Floats) -> list[Indices]:
    """Return the groups of sites whose likelihoods, multiplied, stand for that of all."""
    from besov.linalg.partition import clusters

    homes = positions[:, 0].astype(np.int64)
    rows = np.flatnonzero(~np.isin(homes, domain.loose))
    if len(rows) < 3:
        raise InputError("The sites are stray vertices far from every face. Check their indices.")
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
