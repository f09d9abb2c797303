"""The regular grid of a map."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats
from besov.domains import Discrete, Domain, Euclidean, Graph, Product
from besov.domains.discrete import Surface
from besov.domains.region import read_bounds
from besov.errors import InputError
from besov.fields.model import Labels
from besov.fields.report import Report

if TYPE_CHECKING:
    import xarray

MOST_CELLS = 100_000_000
# What a picture needs, on a line and in more dimensions.
_PICTURE_CELLS = {1: 1000, 2: 100_000}
_TITLES = {"std": "standard deviation"}
_ROUND_STEPS = np.array([1, 2, 2.5, 5, 10])


def space_of(domain: Domain) -> Domain | None:
    """Return the first factor if the domain is some space through time."""
    return domain.first if isinstance(domain, Product) and domain.second == Euclidean(1) else None


def without_time(domain: Domain) -> Domain:
    """Return the space of a domain through time, or else the domain."""
    return space_of(domain) or domain


def grid_lines(
    domain: Domain,
    points: Floats,
    spacing: ArrayLike | None,
    bounds: ArrayLike | None,
    times: ArrayLike | None = None,
    most_cells: int = MOST_CELLS,
) -> list[Floats]:
    """Return the grid's values along each coordinate."""
    if times is not None:
        if (space := space_of(domain)) is None:
            raise InputError(f"{domain!r} has no time, so leave out times. Product(space, Euclidean(1)) has.")
        lines = [
            *grid_lines(space, points[:, :-1], spacing, bounds, None, most_cells),
            Euclidean(1).check(times, "times")[:, 0],
        ]
        if not 0 < (count := math.prod(map(len, lines))) <= most_cells:
            raise InputError(
                f"These times make {count:,} cells. Give at least one, for at most {most_cells:,}."
            )
        return lines
    if isinstance(domain, Discrete):
        if spacing is not None or bounds is not None:
            raise InputError(
                f"{domain!r} has one result per {domain.noun}, so leave out the spacing and bounds."
            )
        indices: Any = np.arange(domain.size)
        return [indices]
    extent = domain.extent(points) if bounds is None else read_bounds(domain, bounds)
    spans = extent[:, 1] - extent[:, 0]
    steps = _picture_spacing(spans) if spacing is None else as_floats(spacing, "spacing")
    if steps.shape not in ((), spans.shape) or not np.all((steps > 0) & np.isfinite(steps)):
        raise InputError(
            f"spacing must be a positive number, or one for each of {domain.axes}, not {spacing!r}."
        )
    steps = np.broadcast_to(steps, spans.shape)
    cells = math.prod(float(span) / float(step) + 1 for span, step in zip(spans, steps, strict=True))
    if cells > most_cells:
        raise InputError(
            f"A spacing of {steps.min():g} makes {cells:.2g} cells, and the limit is {most_cells:,}. "
            "Use a wider spacing or narrower bounds."
        )
    return domain.grid_lines(extent, steps)


def grid_points(lines: list[Floats]) -> Floats:
    """Return the grid's points. The first coordinate varies fastest, as it does in a raster."""
    return np.column_stack([axis.ravel(order="F") for axis in np.meshgrid(*lines, indexing="ij")])


def dataset(report: Report, labels: Labels, lines: list[Floats], maps: dict[str, Any]) -> "xarray.Dataset":
    """Return the maps with their coordinates. The axes run backwards, after that of the outputs."""
    import xarray

    domain, name = report.domain, labels.value or "the field"
    coordinates = {
        axis: (axis, line, domain.axis_attributes(axis))
        for axis, line in zip(domain.axes, lines, strict=True)
    } | node_labels(domain)
    dimensions = domain.axes[::-1]
    if (first := next(iter(maps.values()))).ndim > len(lines):
        dimensions = ("output", *dimensions)
        coordinates["output"] = ("output", list(labels.outputs or range(len(first))), {})
    return xarray.Dataset(
        {
            kind: (dimensions, array, {"long_name": f"{_TITLES.get(kind, kind)} of {name}"})
            for kind, array in maps.items()
        },
        coordinates,
        {"domain": repr(domain), "kernel": repr(report.kernel), "noise_std": report.noise_std},
    )


def node_labels(domain: Domain) -> dict[str, Any]:
    """Return what tells the nodes of a discrete domain apart, as coordinates of an xarray Dataset."""
    labels: dict[str, Any] = {}
    if isinstance(domain, Graph) and domain.names is not None:
        labels[domain.noun] = domain.names.astype(object)
    places = (
        domain.xyz
        if isinstance(domain, Surface)
        else domain.coordinates
        if isinstance(domain, Graph)
        else None
    )
    if places is not None:
        labels.update(zip("xyz", places.T, strict=False))
    return {name: (domain.axes[0], values) for name, values in labels.items()}


def _picture_spacing(spans: Floats) -> Floats:
    """Return a round spacing that gives about as many cells as a picture shows."""
    if not spans.any():
        return np.ones(())
    spans = np.maximum(spans, spans.max() / 30)
    step = np.exp(np.mean(np.log(spans))) / _PICTURE_CELLS[min(len(spans), 2)] ** (1 / len(spans))
    candidates = _ROUND_STEPS * 10.0 ** math.floor(math.log10(step))
    return np.asarray(candidates[np.searchsorted(candidates, step * (1 - 1e-9))])
