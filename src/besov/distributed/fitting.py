"""`fit` for a table that no single worker holds."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dask
import numpy as np
import pandas as pd
from dask.delayed import Delayed

from besov import fields
from besov.arguments import as_count
from besov.arrays import Floats, Indices, as_number
from besov.covariances.compiled import Compiled
from besov.distributed import tiles
from besov.distributed.field import TiledField
from besov.distributed.mosaic import Mosaic
from besov.distributed.roughness import with_roughness_of_all
from besov.distributed.rows import kept, regrouped
from besov.distributed.table import Columns, Table, opened, unpacked
from besov.distributed.tiles import Model, Tile
from besov.distributed.tiling import Tiling
from besov.domains import Discrete, Domain
from besov.errors import FitWarning, InputError
from besov.fields import Field, Labels
from besov.fields.measurements import Measurements
from besov.fields.repeats import find_repeats
from besov.kernels import Kernel
from besov.kernels.base import require_domain
from besov.progress import announce
from besov.solvers import check_solver

_FEWEST_SITES = 100
# With fewer sampled sites to a tile, some tiles would come out far too large.
_SAMPLED_PER_TILE = 25


def fit(
    domain: Domain,
    table: Any,
    value: str,
    *,
    coordinates: Sequence[str] | None = None,
    kernel: Kernel | None = None,
    noise_std: float | None = None,
    error_std: str | float | None = None,
    trend: str | None = "auto",
    covariates: Sequence[str] = (),
    solver: str = "auto",
    tolerance: float | None = None,
    missing: Sequence[float | str] = (),
    filters: Any = None,
    tile_sites: int = 500_000,
    sample_sites: int = 200_000,
) -> TiledField:
    """Return the field behind a partitioned table, in overlapping tiles that stay on Dask's workers.

    All tiles share one kernel and one noise, estimated from a sample. Other arguments are `besov.fit`'s.

    Args:
        domain: One of up to four dimensions, other than a mesh or a graph.
        table: A Dask DataFrame, or the path of a Parquet file or folder. Rows can be in any order.
        value: The column of the measurements.
        coordinates: The columns of the points. By default they are recognised by name, such as lon and lat.
        error_std: A column of known errors, or one number.
        covariates: More columns of the trend.
        missing: Values that stand for none, such as -9999. An evident fill that is not listed is refused,
            unless this is `["none"]`.
        filters: Which rows of Parquet files to read, as in `dask.dataframe.read_parquet`.
        tile_sites: About how many sites a tile has of its own.
        sample_sites: About how many rows come to this process, to estimate from and to plan the tiles.
    """
    domain, tile_sites = require_domain(domain), as_count(tile_sites, "tile_sites", _FEWEST_SITES)
    sample_sites = as_count(sample_sites, "sample_sites", _FEWEST_SITES)
    if isinstance(domain, Discrete) or domain.dimension not in tiles.SEPARATIONS:
        raise InputError(
            f"Tiles need a continuous domain of up to {max(tiles.SEPARATIONS)} dimensions, "
            f"and {domain!r} is not one. Use besov.fit."
        )
    check_solver(solver, 0)
    tolerance = None if tolerance is None else as_number(tolerance, "tolerance")
    frame = opened(table, filters)
    columns = Columns.chosen(domain, frame._meta, value, coordinates, error_std, covariates, missing)
    announce("Reading the table")
    table = Table.read(frame, columns)
    count = math.ceil(table.count / tile_sites)
    if count > (most := sample_sites // _SAMPLED_PER_TILE):
        raise InputError(
            f"{table.count:,} rows make {count:,} tiles, and the limit for this sample is {most:,}. "
            "Raise tile_sites or sample_sites."
        )

    even = table.even_sample(sample_sites)
    measured = unpacked(domain, table.sample_for_estimation(even))
    columns.refuse_fills(measured, table.extremes)
    sample = _fit_sample(domain, measured, columns.labels, kernel=kernel, noise_std=noise_std, trend=trend)
    model = Model.of(sample, tolerance and (tolerance * float(even[:, 1].std()) or None))
    _require_tiles(model)
    typical = domain.embed(unpacked(domain, even).points)
    tiling = Tiling.of(model.places(typical), count)

    announce("Solving the tiles")
    shared = dask.delayed(model, traverse=False), dask.delayed(tiling, traverse=False)
    homes = [dask.delayed(tiles.sent_home)(part, *shared) for part in table.parts]
    homes, merged = kept(regrouped(homes, columns.width, len(tiling))), np.empty(0, np.int64)
    if noise_std == 0:
        homes, merged = _merge_repeats(domain, homes)
    if kernel is None and len(even) < table.count and model.kernel.local_scale(domain):
        model = replace(model, kernel=with_roughness_of_all(model, homes, typical))
        shared = dask.delayed(model, traverse=False), shared[1]
    views = [dask.delayed(tiles.views)(rows, home, *shared) for home, rows in enumerate(homes)]
    views = regrouped(views, model.width, len(tiling))
    solved = kept([dask.delayed(Tile.solved)(rows, shared[0], solver, np.empty(0)) for rows in views])
    for_mean = _share_covariates(solved, len(columns.labels.covariates), solver)
    account = _account(sample, table, merged, for_mean) | {"kernel": model.kernel, "tolerance": tolerance}
    return TiledField(sample, Mosaic(model, tiling, for_mean, solved), account)


def _fit_sample(domain: Domain, measured: Measurements, labels: Labels, **options: Any) -> Field:
    covariates = pd.DataFrame(measured.covariates, columns=labels.covariates) if labels.covariates else None
    try:
        field = fields.fit(
            domain,
            measured.points,
            measured.values,
            error_std=measured.error_std,
            covariates=covariates,
            **options,
        )
    except InputError as error:
        raise InputError(error.template, measured.rows[list(error.rows)]) from None
    return field.labelled(labels)


def _require_tiles(model: Model) -> None:
    if not isinstance(model.covariance, Compiled):
        raise InputError(
            f"Only the dense solver can work with {model.kernel!r} on {model.domain!r}, "
            "so it cannot be cut into tiles. Use another kernel, or besov.fit on fewer sites."
        )


def _merge_repeats(domain: Domain, homes: list[Delayed]) -> tuple[list[Delayed], Indices]:
    """Return each tile's exact measurements without their repeats, and the rows of those."""
    pairs = kept([dask.delayed(_distinct)(rows, domain) for rows in homes])
    return [pair[0] for pair in pairs], np.sort(np.concatenate(dask.compute(*(pair[1] for pair in pairs))))


def _distinct(rows: Floats, domain: Domain) -> tuple[Floats, Indices]:
    measured = unpacked(domain, rows)
    if not len(rows):
        return rows, measured.rows
    repeats = find_repeats(domain, measured, domain.embed(measured.points))
    return rows[~repeats], measured.rows[repeats]


def _share_covariates(solved: list[Delayed], covariates: int, solver: str) -> list[Delayed]:
    """Return the tiles with one coefficient for each covariate.

    A constant or a slope needs no such step, because every tile sees the whole table from afar.
    """
    if not covariates or len(solved) == 1:
        return solved
    held = tiles.pooled(dask.compute(*(tile.last_coefficients(covariates) for tile in solved)))
    return kept([tile.holding(held, solver) for tile in solved])


def _account(sample: Field, table: Table, merged: Indices, solved: list[Delayed]) -> dict[str, Any]:
    """Wait for the tiles, and return the entries in which the report differs from the sample's."""
    solvers, made = dask.compute([tile.solver for tile in solved], [tile.approximations for tile in solved])
    approximated, caveats = sorted(set(sample.solution.approximations).union(*made)), sample.report.caveats
    if dropped := len(table.dropped):
        caveats = (f"Left out {dropped:,} row{'s' * (dropped > 1)} with a missing value.", *caveats)
        warnings.warn(caveats[0], FitWarning, stacklevel=3)
    return {
        "sites": table.count - len(merged),
        "dropped": table.dropped,
        "merged": merged,
        "caveats": caveats,
        "solver": f"{' and '.join(sorted(set(solvers)))} in {len(solved):,} tile{'s' * (len(solved) > 1)}",
        **{name: max(each.get(name) or 0 for each in made) for name in approximated},
    }
