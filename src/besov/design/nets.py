"""Maximal δ-nets, on which the sampling inequalities of Griebel, Rieger and Zwicknagl are stated."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_number
from besov.domains import Discrete, Domain
from besov.domains.metric import Finder, finder
from besov.domains.region import FEWEST_PROBES, MOST_PROBES, Charted, Mask, Region, as_returned, read_region
from besov.domains.spread import GAP_MARGIN, PROBES_PER_SITE, farthest_first
from besov.errors import InputError
from besov.fields.regions import masses
from besov.kernels.base import require_domain

_MOST_POINTS = MOST_PROBES // PROBES_PER_SITE
_PROBES_PER_CELL = 256


class Net(NamedTuple):
    """Points at least δ apart, with no room for another."""

    points: Floats
    measures: Floats
    """Of the cell that is nearest to each point. They add up to the region's length, area or mass."""


def net(domain: Domain, delta: float, *, bounds: ArrayLike | None = None, mask: Mask = None) -> Net:
    """Return a maximal δ-net, and the measures of its cells, which are the weights of a quadrature rule.

    On a graph or a mesh both are exact. On a continuum gaps are found by a search, and the measures by
    counting, to a few per cent. `bounds` and `mask` are as in `quasi_uniform`.
    """
    delta, region = as_number(delta, "delta"), read_region(require_domain(domain), None, bounds, mask)
    points = _closed(region, _among_probes(region, delta), delta)
    if isinstance(region, Charted):
        probes, weights = region.quadrature(max(_PROBES_PER_CELL * len(points), 16 * FEWEST_PROBES))
    else:
        assert isinstance(domain, Discrete)
        probes = region.probes(domain.size)
        weights = masses(domain)[probes[:, 0].astype(np.int64)]
    cells = finder(domain, points).nearest(probes)[1]
    return Net(as_returned(domain, points), np.bincount(cells, weights, len(points)).astype(float))


def _among_probes(region: Region, delta: float) -> Floats:
    """Return a net that is maximal among probes which far outnumber it."""
    count = FEWEST_PROBES
    while True:
        pool, most = region.probes(count), count // PROBES_PER_SITE if isinstance(region, Charted) else np.inf
        rows = farthest_first(region.domain, pool, np.full(len(pool), np.inf), most, delta)
        if len(rows) < most:
            return pool[rows]
        # The spacing that these points have reached tells how many there will be.
        spacing = finder(region.domain, pool[rows]).separation()
        expected = most * (spacing / delta) ** region.domain.dimension
        if max(expected, most + 1) > _MOST_POINTS:
            raise InputError(
                f"delta={delta:g} needs about {expected:.2g} points, and the limit is {_MOST_POINTS:,}. "
                "Use a larger delta."
            )
        count = min(round(1.5 * PROBES_PER_SITE * max(expected, most)), MOST_PROBES)


def _closed(region: Region, points: Floats, delta: float) -> Floats:
    """Return the net with a point added in each gap that lay between the probes."""
    while True:
        peaks, distances = region.peaks(
            partial(_distances, finder(region.domain, points)),
            max(PROBES_PER_SITE * len(points), FEWEST_PROBES),
            GAP_MARGIN,
            delta,
        )
        if distances.max() < delta:
            return points
        points = np.vstack([points, peaks[farthest_first(region.domain, peaks, distances, least=delta)]])


def _distances(search: Finder, targets: Floats) -> Floats:
    return search.nearest(targets)[0]
