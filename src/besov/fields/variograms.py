"""The variogram of the data, beside the one that the fitted model expects of the same pairs of sites."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.linalg import orth

from besov.arrays import Floats, Indices
from besov.domains import Discrete, Domain
from besov.domains.directions import factors
from besov.fields.folds import layout

if TYPE_CHECKING:
    from besov.fields.field import Field

_MOST_SITES, _SITES_PER_CLUMP = 1600, 8
# Each site costs a solve on a mesh or a graph, so this bounds sites × nodes.
_MOST_SOLVED, _FEWEST_SITES = 1e8, 160
_BINS, _FEWEST_PAIRS = 18, 20
# Along one factor of a product, the pairs are those closest along the others: a share, and at most so many.
_ALIGNED, _MOST_ALIGNED = 0.05, 2000


class Variogram(NamedTuple):
    """Half the mean squared difference between measurements about their trend, by distance."""

    axes: tuple[str, ...]
    """The coordinates that the distance is taken along, in a straight line."""
    distance: Floats
    empirical: Floats
    fitted: Floats
    """What the model expects of `empirical`, with the noise and the removal of the trend."""
    pairs: Indices


def variograms(field: "Field", output: int) -> list[Variogram]:
    """Return a variogram for each factor of the domain, from a sample of the sites if they are many."""
    domain, measurements = field.domain, field.measurements.output(output)
    if len(measurements) < 3:
        return []
    positions = domain.embed(measurements.points)
    rows = _sample(domain, positions)
    positions, outputs = positions[rows], field.measurements.observed.shape[1]

    prior = field.kernel.on(domain)
    own = np.ascontiguousarray(prior.domain.embed(measurements.points[rows])[output::outputs])
    noise = np.broadcast_to(field.noise_std, outputs)[output] ** 2 + measurements.error_std[rows] ** 2
    covariance = prior.between(own, own) + np.diag(noise)

    linear = domain.linear_terms(positions).values() if field.report.trend == "linear" else ()
    terms = np.column_stack([*linear, measurements.covariates[rows]])
    terms -= terms.mean(axis=0)
    trend = orth(np.column_stack([np.ones(len(rows)), terms / (np.ptp(terms, axis=0) + 1e-300)]), 1e-9)
    residuals = measurements.values[rows] - measurements.values[rows].mean()
    residuals -= trend @ (trend.T @ residuals)
    covariance -= trend @ (trend.T @ covariance)
    covariance -= covariance @ trend @ trend.T

    i, j = np.triu_indices(len(rows), 1)
    empirical = (residuals[i] - residuals[j]) ** 2 / 2
    fitted = (covariance[i, i] + covariance[j, j]) / 2 - covariance[i, j]
    parts = factors(domain)
    distances = [part.chords(positions[:, columns], positions[:, columns])[i, j] for part, columns in parts]
    shares = [distance / (distance.max() or 1) for distance in distances]
    names, found = iter(domain.axes), []
    for (part, _), distance, share in zip(parts, distances, shares, strict=True):
        across = sum(shares) - share
        used = (distance > 0) & (across <= np.quantile(across, min(_ALIGNED, _MOST_ALIGNED / len(i))) + 1e-12)
        axes = tuple(next(names) for _ in part.axes)
        found.append(_binned(axes, distance[used], empirical[used], fitted[used]))
    return found


def _sample(domain: Domain, positions: Floats) -> Indices:
    """Return sites all over the data, half of them in clumps so that the shortest distances occur too."""
    from scipy.spatial import KDTree

    nodes = max(part.node_count if isinstance(part, Discrete) else 1 for part, _ in factors(domain))
    most = int(np.clip(_MOST_SOLVED / nodes, _FEWEST_SITES, _MOST_SITES))
    if len(positions) <= most:
        return np.arange(len(positions))
    places = layout(domain, positions)
    spread = np.random.default_rng(0).choice(len(places), most // 2, replace=False)
    tree = KDTree(places, leafsize=64, balanced_tree=False, compact_nodes=False)
    return np.union1d(spread, tree.query(places[spread[::_SITES_PER_CLUMP]], _SITES_PER_CLUMP + 1)[1])


def _binned(axes: tuple[str, ...], distance: Floats, empirical: Floats, fitted: Floats) -> Variogram:
    """Return the means in bins of equal ratio, but for the first, which takes in the few closest pairs."""
    bins = np.zeros(len(distance), np.int64)
    if len(distance) > _FEWEST_PAIRS:
        # The farthest pairs join the same few corners of the data.
        edges = np.geomspace(
            np.partition(distance, _FEWEST_PAIRS)[_FEWEST_PAIRS], np.quantile(distance, 0.8), _BINS
        )
        bins = np.searchsorted(np.sort(edges), distance * (1 - 1e-9))
    pairs = np.bincount(bins, minlength=_BINS)[:_BINS]
    kept = np.flatnonzero(pairs >= np.clip(len(distance) // _BINS, 1, _FEWEST_PAIRS // 2))
    means = [np.bincount(bins, each)[kept] / pairs[kept] for each in (distance, empirical, fitted)]
    return Variogram(axes, means[0], means[1], means[2], pairs[kept])
