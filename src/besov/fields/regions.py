"""The cells and weights behind the average of a region."""

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats, require
from besov.covariances import Covariance
from besov.domains import Box, Discrete, Domain, Jacobi, Product, Sphere, Torus
from besov.domains.directions import factors
from besov.domains.hypersphere import Directions
from besov.domains.region import read_bounds
from besov.errors import InputError
from besov.fields import grids
from besov.solvers.sums import sums_quickly

# With a fast product, with all pairs to visit, on a line, and at most.
_USUAL_CELLS, _FEWER_CELLS, _CELLS_ON_A_LINE, _MOST_CELLS = 2**16, 2**13, 2**12, 20_000_000


class Average(NamedTuple):
    """The best estimate of a field's average, and its standard deviation: arrays, for several outputs."""

    mean: Any
    std: Any


def read_weights(weights: ArrayLike | None, count: int) -> Floats:
    """Return weights that add up to 1."""
    if not count:
        raise InputError("There are no targets to average. Give at least one.")
    given = np.ones(count) if weights is None else as_floats(weights, "weights")
    if given.shape != (count,):
        raise InputError(f"weights has shape {given.shape} for {count:,} targets. Give one per target.")
    require(np.isfinite(given), "A weight is missing or infinite in {rows}. Give 0 to leave a target out.")
    if abs(given.sum()) <= 1e-12 * np.abs(given).sum():
        raise InputError(
            "The weights add up to zero, so they make no average. For a contrast, use covariance."
        )
    return given / given.sum()


def corners(domain: Domain, times: ArrayLike | None = None) -> Floats:
    """Return points whose extent is all of a bounded domain, or with `times` all of its space."""
    space = domain if times is None else grids.without_time(domain)
    extents = [_whole(part.domain) for part in factors(space)]
    bounded = [extent for extent in extents if extent is not None]
    if len(bounded) < len(extents):
        raise InputError(f"{domain!r} has no edges and this field no sites, so give the bounds.")
    low, high = np.pad(np.vstack(bounded), ((0, int(space is not domain)), (0, 0))).T
    # Points along the diagonal show that the longitudes go all the way round.
    return np.linspace(low, high, 9)


def cells(
    domain: Domain, covariance: Covariance, sites: Floats, bounds: ArrayLike | None, spacing: ArrayLike | None
) -> tuple[Floats, Floats]:
    """Return the midpoints and the sizes of cells that tile a region."""
    if isinstance(domain, Discrete):
        (nodes,) = grids.grid_lines(domain, sites, spacing, bounds)
        return nodes, masses(domain)
    parts = [part.domain for part in factors(domain)]
    if any(isinstance(part, Directions | Discrete) for part in parts):
        raise InputError(f"{domain!r} has no regular cells. Give the targets to average over.")
    extent = _default_extent(domain, sites) if bounds is None else read_bounds(domain, bounds)
    owners = [(part, axis) for part in parts for axis in part.axes]
    counts = _counts(np.ptp(extent, axis=1), spacing, covariance)
    edges = [np.linspace(low, high, count + 1) for (low, high), count in zip(extent, counts, strict=True)]
    sizes = [_sizes(*owner, line) for owner, line in zip(owners, edges, strict=True)]
    midpoints = grids.grid_points([(line[1:] + line[:-1]) / 2 for line in edges])
    return midpoints, reduce(np.multiply.outer, sizes).ravel(order="F")


def masses(domain: Discrete) -> Floats:
    """Return the lumped mass at each index."""
    lumped = np.asarray(domain.pencil.mass.sum(axis=1)).ravel()
    lumped[domain.loose] = 0
    if (lumped < 0).any():
        raise InputError(f"The mass matrix of {domain!r} has negative row sums. Give a lumped one.")
    # Vertices that coincide share a node, and so its mass.
    reading = domain.reading(domain.embed(domain.check(np.arange(domain.size))))
    return reading @ (lumped / np.maximum(reading.sum(axis=0), 1))


def _whole(domain: Domain) -> Floats | None:
    if isinstance(domain, Sphere):
        return np.array([[-180.0, 180.0], [-90.0, 90.0]])
    return domain.extent(np.empty(0)) if isinstance(domain, Box | Torus | Jacobi | Discrete) else None


def _default_extent(domain: Domain, sites: Floats) -> Floats:
    """Return all of each bounded factor, and what the sites cover of any other."""
    if isinstance(domain, Product):
        first, second = np.split(sites, [len(domain.first.axes)], axis=1)
        return np.vstack([_default_extent(domain.first, first), _default_extent(domain.second, second)])
    whole = _whole(domain)
    return domain.extent(sites if len(sites) else corners(domain)) if whole is None else whole


def _counts(spans: Floats, spacing: ArrayLike | None, covariance: Covariance) -> list[int]:
    """Return the number of cells along each axis."""
    if spacing is None:
        wide = spans[spans > 0]
        total = (
            _CELLS_ON_A_LINE if len(wide) < 2 else _USUAL_CELLS if sums_quickly(covariance) else _FEWER_CELLS
        )
        # The axes may differ in unit, so no span counts as far longer than another.
        sides = np.where(spans > 0, np.maximum(spans / (spans.max() or 1), 0.25), 0)
        scale = (total / sides[spans > 0].prod()) ** (1 / max(len(wide), 1))
        return np.maximum(np.rint(sides * scale), 1).astype(int).tolist()
    steps = as_floats(spacing, "spacing")
    if steps.shape not in ((), spans.shape) or not np.all((steps > 0) & np.isfinite(steps)):
        raise InputError(f"spacing must be a positive number, or one for each coordinate, not {spacing!r}.")
    counts = np.maximum(np.ceil(spans / steps - 1e-9), 1)
    if (total := math.prod(counts.tolist())) > _MOST_CELLS:
        raise InputError(f"This spacing makes {total:.2g} cells, and the limit is {_MOST_CELLS:,}. Widen it.")
    return counts.astype(int).tolist()


def _sizes(domain: Domain, axis: str, edges: Floats) -> Floats:
    """Return the measure of each interval along one coordinate, up to a factor."""
    if edges[0] < edges[-1] and isinstance(domain, Sphere) and axis == "lat":
        return np.cos(np.radians(edges[1:] + edges[:-1]) / 2)
    if edges[0] < edges[-1] and isinstance(domain, Jacobi):
        from scipy.special import betainc

        return np.diff(betainc(domain.beta + 1, domain.alpha + 1, np.clip((1 + edges) / 2, 0, 1)))
    return np.ones(len(edges) - 1)
