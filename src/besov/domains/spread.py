"""How evenly sites are spread, and sites that are spread evenly."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count
from besov.arrays import Floats, Indices
from besov.domains import Domain, Hypersphere, Sphere
from besov.domains.base import require_domain
from besov.domains.charts import lattice
from besov.domains.cyclic import Cyclic
from besov.domains.metric import finder
from besov.domains.region import FEWEST_PROBES, MOST_PROBES, Charted, Mask, as_returned, read_region
from besov.errors import InputError
from besov.limits import require_memory

PROBES_PER_SITE = 32
GAP_MARGIN = 0.2
"""The share by which the distance at the middle of a gap may exceed that at its best probe."""
# Taking any point that is nearly the farthest spares a search of them all for each one.
_NEARLY = 0.95


class Geometry(NamedTuple):
    """How a set of sites covers its region, in the domain's unit of length."""

    fill_distance: float
    """h: the farthest that any point lies from its nearest site."""
    separation: float
    """q: the whole distance between the closest two sites."""
    mesh_ratio: float
    """2h/q, which is 1 for equal steps round a circle and grows with gaps and clusters."""
    farthest: Floats
    """The point that attains the fill distance."""


def geometry(
    domain: Domain, points: ArrayLike, *, bounds: ArrayLike | None = None, mask: Mask = None
) -> Geometry:
    """Return the fill distance, separation and mesh ratio of some sites, in O(n log n) time.

    The region is the whole domain, or in Euclidean space the box round the sites; `bounds` and `mask` narrow
    it. On a continuum the fill distance comes from a search, and can only be too small.
    """
    sites = require_domain(domain).check(points)
    if not len(sites):
        raise InputError("There are no points to measure. Give at least one.")
    search = finder(domain, sites)
    farthest, fill = read_region(domain, sites, bounds, mask).maximum(
        lambda targets: search.nearest(targets)[0],
        min(max(PROBES_PER_SITE * len(sites), FEWEST_PROBES), MOST_PROBES // 4),
        GAP_MARGIN,
    )
    least = search.separation()
    ratio = 2 * fill / least if least and math.isfinite(fill) else math.inf
    return Geometry(fill, least, ratio, as_returned(domain, farthest[None])[0])


def quasi_uniform(
    domain: Domain, count: int, *, bounds: ArrayLike | None = None, mask: Mask = None
) -> Floats:
    """Return `count` points whose mesh ratio stays near 2 or below, the same ones each time.

    They are equally spaced on a line or a circle, and Fibonacci's on the whole sphere. Elsewhere each is
    about the farthest from those before it. `bounds` is a (low, high) per coordinate, and `mask` is true
    where points may go: a function of points, or one boolean per node.
    """
    count, region = as_count(count, "count", 1), read_region(require_domain(domain), None, bounds, mask)
    whole_sphere = (isinstance(domain, Sphere) or domain == Hypersphere(2)) and bounds is None
    line = domain.dimension == 1 and not isinstance(domain, Cyclic)
    if isinstance(region, Charted) and mask is None and (whole_sphere or line):
        require_memory(4 * count * len(domain.axes), f"A set of {count:,} points", "Ask for fewer.")
        return as_returned(domain, region.chart.place(lattice(count, domain.dimension)))
    if isinstance(region, Charted) and count > MOST_PROBES // 8:
        raise InputError(
            f"At most {MOST_PROBES // 8:,} points can be spread over this region. Ask for fewer."
        )
    pool = region.probes(max(PROBES_PER_SITE * count, FEWEST_PROBES))
    rows = farthest_first(domain, pool, np.full(len(pool), np.inf), most=count)
    if len(rows) < count:
        raise InputError(f"The region has only {len(rows):,} distinct points, not {count:,}. Ask for fewer.")
    return as_returned(domain, pool[rows])


def farthest_first(
    domain: Domain, pool: Floats, distances: Floats, most: float = math.inf, least: float = math.ulp(0)
) -> Indices:
    """Return rows of the pool, each nearly the farthest from those before it and at least `least` away.

    `distances` are those to the sites that there are already, and are updated in place.
    """
    search, rows = finder(domain, pool), list[int]()
    while len(rows) < most and (farthest := distances.max()) >= least:
        level = max(_NEARLY * farthest, least)
        remote = np.flatnonzero(distances >= level)
        for row in remote[np.argsort(-distances[remote], kind="stable")].tolist():
            if distances[row] >= level and len(rows) < most:
                apart, near = search.around(row, farthest)
                distances[near] = np.minimum(distances[near], apart)
                rows.append(row)
    return np.array(rows, np.int64)
