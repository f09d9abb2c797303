"""The nodes of a grid, as places at which to ask a field for results."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from besov.arrays import Floats
from besov.domains import Domain
from besov.domains.nearest import search_tree
from besov.errors import InputError
from besov.fields import Field, grids
from besov.io.results import OUTPUT, REALIZATION, realization_coordinate
from besov.io.table import Mask
from besov.threads import thread_count

if TYPE_CHECKING:
    import xarray as xr

# From points and their covariates to results by name: (points, *outputs), after any realisations.
Quantities = Callable[[Floats, Floats | None], dict[str, Floats]]


@dataclass(frozen=True)
class Nodes:
    """`points` and `covariates` have a row per node, in the order of an array of `sizes`, and may be NaN."""

    sizes: Mapping[str, int]
    coordinates: Mapping[str, Any]  # as xarray takes them
    points: Floats
    covariates: Floats | None = None
    is_aligned: bool = True  # whether the dimensions are the field's own axes, under any names

    @classmethod
    def along(cls, domain: Domain, lines: list[Floats]) -> Self:
        ticks = {
            axis: (axis, line, domain.axis_attributes(axis))
            for axis, line in zip(domain.axes, lines, strict=True)
        }
        sizes = dict(zip(domain.axes[::-1], map(len, lines[::-1]), strict=True))
        return cls(sizes, ticks | grids.node_labels(domain), grids.grid_points(lines))

    def through(self, axis: str, times: Floats) -> Self:
        """Return the same nodes at each of some times."""
        require_cells(len(times) * len(self.points), "This grid through time")
        return replace(
            self,
            sizes={axis: len(times), **self.sizes},
            coordinates={axis: times, **self.coordinates},
            points=np.column_stack([np.tile(self.points, (len(times), 1)), times.repeat(len(self.points))]),
            covariates=None if self.covariates is None else np.tile(self.covariates, (len(times), 1)),
        )

    def dataset(self, field: Field, results: Mapping[str, Floats]) -> "xr.Dataset":
        """Return results at the nodes, laid out as by `Field.grid`, with realisations after outputs."""
        import xarray as xr

        grid = xr.Dataset(coords=self.coordinates)
        for name, result in results.items():
            draws = result.shape[: result.ndim - 1 - len(field.shape)]
            dims = (*[REALIZATION] * len(draws), *self.sizes, *[OUTPUT] * len(field.shape))
            grid[name] = dims, result.reshape(*draws, *self.sizes.values(), *field.shape)
            grid = grid.assign_coords(realization_coordinate(draws[0]) if draws else {})
        if field.shape:
            grid = grid.assign_coords({OUTPUT: list(field.labels.outputs or range(field.shape[0]))})
        return grid.transpose(OUTPUT, REALIZATION, *self.sizes, missing_dims="ignore")


def require_cells(count: int, what: str) -> None:
    if count > grids.MOST_CELLS:
        raise InputError(
            f"{what} has {count:,} cells, and the limit is {grids.MOST_CELLS:,}. Use a coarser one."
        )


def evaluate(
    field: Field, quantities: Quantities, points: Floats, covariates: Floats | None, reach: float | None
) -> dict[str, Floats]:
    """Return results that are NaN where a coordinate or a covariate is, or no site is within `reach`."""
    wanted = np.asarray(np.isfinite(points).all(axis=1))
    if covariates is not None:
        wanted &= np.isfinite(covariates).all(axis=1)
    if reach is not None:
        wanted[wanted] = is_within(field.domain, field.points, points[wanted], reach)
    if wanted.all():
        return quantities(points, covariates)
    if not wanted.any():
        raise InputError("Every result would be blank. Widen --mask, or choose targets nearer to the sites.")
    results = quantities(points[wanted], None if covariates is None else covariates[wanted])
    for name, result in results.items():
        draws = result.shape[: result.ndim - 1 - len(field.shape)]
        results[name] = np.full((*draws, len(points), *field.shape), math.nan)
        np.moveaxis(results[name], len(draws), 0)[wanted] = np.moveaxis(result, len(draws), 0)
    return results


def is_within(domain: Domain, sites: Floats, points: Floats, reach: float) -> Mask:
    """Mark the points that have a site within some distance in space, at whatever time."""
    space = grids.without_time(domain)
    here, there = (space.embed(places[:, : len(space.axes)]) for places in (points, sites))
    ends = space.ray(np.array([0, min(reach, space.reach)]))
    chord = space.chords(ends[:1], ends[1:]).item() * (1 + 1e-12)
    tree = search_tree(there, space.wraps)
    return np.isfinite(tree.query(here, distance_upper_bound=chord, workers=thread_count())[0])
