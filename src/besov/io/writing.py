"""Grids and tables out, in the format that a file's suffix names."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from besov.arrays import Floats
from besov.domains import Domain
from besov.domains.discrete import Surface
from besov.errors import InputError
from besov.io.datasets import GEOTIFF, extra, flattened
from besov.io.geotiff import raster_transform, write_geotiff
from besov.io.meshes import MESH_OUTPUTS, write_mesh
from besov.io.nodes import Nodes
from besov.io.results import (
    REALIZATION,
    as_columns,
    distinct,
    grid_axes,
    realization_coordinate,
    variable_name,
)
from besov.io.sheets import Sheet, write_csv, write_parquet
from besov.io.stores import check_store, write_netcdf, write_zarr
from besov.io.systems import is_map
from besov.io.table import Cells, Header, Table, as_texts, is_numeric
from besov.io.times import date_texts
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr

_STORES = {".nc": write_netcdf, ".zarr": write_zarr}
_SUFFIXES = (".nc", ".csv", ".csv.gz", ".parquet", ".zarr")
_ROW_DIMENSION = "row"


def output_format(path: Path, domain: Domain | None = None) -> str:
    """Return the suffix that decides how a file is written. Results all over a `domain` have more choices."""
    suffixes = (
        _SUFFIXES
        + GEOTIFF * (domain is not None and is_map(domain))
        + MESH_OUTPUTS * isinstance(domain, Surface)
    )
    suffix = next((suffix for suffix in suffixes if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        problem = (
            "A GeoTIFF holds only a grid of two coordinates"
            if path.suffix.lower() in GEOTIFF
            else f"Cannot tell the format of {path}"
        )
        raise InputError(f"{problem}. End the name in one of {', '.join(suffixes)}.")
    if suffix in GEOTIFF:
        extra("rasterio", "geotiff")
    if suffix == ".zarr":
        extra("zarr", "zarr")
        check_store(path)
    return suffix


def check_layout(path: Path, nodes: Nodes) -> None:
    """Refuse a grid that the file's format cannot hold."""
    if path.suffix.lower() in GEOTIFF:
        if not set(nodes.sizes) <= set(nodes.coordinates):
            raise InputError(
                "A GeoTIFF needs straight rows of cells, and this grid's curve. Write .nc or .zarr."
            )
        raster_transform(*(nodes.coordinates[dim][1] for dim in reversed(list(nodes.sizes))))


def write_grid(path: Path, grid: "xr.Dataset", domain: Domain | None = None) -> None:
    """Write a grid. As a table it has one row per node: the coordinates, then each variable."""
    announce(f"Writing {path.name}")
    if (suffix := output_format(path, domain)) in _STORES:
        return _STORES[suffix](path, grid)
    if suffix in GEOTIFF:
        return write_geotiff(path, grid)
    axes = grid_axes(grid)
    variables = {str(name): values.to_numpy() for name, values in grid.items() if values.ndim}
    results = as_columns(variables, len(axes))
    if isinstance(domain, Surface) and suffix in MESH_OUTPUTS:
        return write_mesh(path, domain, results)
    shape = {axis: grid.sizes[axis] for axis in axes}
    ticks = [_ticks(grid[axis].to_numpy(), suffix) for axis in axes]
    others = [name for name in grid.coords if name not in grid.dims and grid[name].ndim]
    columns = {str(name): flattened(grid[name].variable, shape) for name in others} | results

    def batch(rows: slice) -> list[Cells]:
        nodes = np.unravel_index(np.arange(rows.start, rows.stop), list(shape.values()))
        places = [tick.take(node) for tick, node in zip(ticks, nodes, strict=True)]
        return [*places[::-1], *(_cells(column[rows]) for column in columns.values())]

    sheet = Sheet([*map(str, axes[::-1]), *columns], math.prod(shape.values()), batch)
    return write_parquet(path, sheet, grid.attrs) if suffix == ".parquet" else write_csv(path, sheet)


def write_points(
    path: Path,
    table: Table,
    numbers: Mapping[int, Floats],
    results: Mapping[str, Floats],
    attributes: Mapping[str, Any] | None = None,
    descriptions: Mapping[str, Mapping[str, str]] | None = None,
) -> None:
    """Write a table's columns as they are, then `results`, of which draws have a row per realisation.

    Formats with types take `numbers` in place of their text, the file's `attributes` and, if they can,
    the `descriptions` of columns and results.
    """
    announce(f"Writing {path.name}")
    suffix = output_format(path)
    passed = dict(table.columns)
    if suffix not in (".csv", ".csv.gz"):
        passed |= {column: _cells(values) for column, values in numbers.items()}
    if suffix in _STORES:
        dataset = _point_dataset(table.header, passed, results, descriptions or {})
        return _STORES[suffix](path, dataset.assign_attrs(attributes or {}))
    columns = as_columns(results, 1)
    cells = [*passed.values(), *map(_cells, columns.values())]
    sheet = Sheet(
        [*table.header.names, *columns], len(table.lines), lambda rows: [column[rows] for column in cells]
    )
    return write_parquet(path, sheet, attributes or {}) if suffix == ".parquet" else write_csv(path, sheet)


def write_table(
    path: Path, columns: Mapping[str, ArrayLike], attributes: Mapping[str, Any] | None = None
) -> None:
    """Write columns of numbers or text."""
    cells = [_cells(np.asarray(column)) for column in columns.values()]
    table = Table(Header(path, tuple(columns), 0), dict(enumerate(cells)), np.arange(len(cells[0])))
    write_points(path, table, {}, {}, attributes)


def _cells(values: NDArray[Any]) -> Cells:
    """Return an array as cells, which are empty where it is NaN."""
    if values.dtype.kind in "OTU":
        return pa.array(list(map(str, values.tolist())), pa.string())
    return pa.array(values, from_pandas=True)


def _ticks(ticks: NDArray[Any], suffix: str) -> Cells:
    if ticks.dtype.kind == "M" and suffix != ".parquet":
        return pa.array(date_texts(ticks))
    # Nodes are multiples of the spacing, and 15 digits give 3 × 0.1 as 0.3.
    return _cells(np.array([float(f"{tick:.15g}") for tick in ticks]) if ticks.dtype == float else ticks)


def _point_dataset(
    header: Header,
    columns: Mapping[int, Cells],
    results: Mapping[str, Floats],
    descriptions: Mapping[str, Mapping[str, str]],
) -> "xr.Dataset":
    import xarray as xr

    titles = [header.names[column] for column in columns]
    taken = [*results, _ROW_DIMENSION, REALIZATION]
    variables: dict[str, Any] = {}
    for name, (column, cells) in zip(
        distinct(list(map(variable_name, titles)), taken), columns.items(), strict=True
    ):
        title, data = header.names[column], np.asarray(cells if is_numeric(cells) else as_texts(cells))
        units = {"units": unit} if is_numeric(cells) and (unit := header.unit(column)) else {}
        variables[name] = (
            _ROW_DIMENSION,
            data,
            {"long_name": title} | units | dict(descriptions.get(title, {})),
        )
    for name, result in results.items():
        dims = (REALIZATION, _ROW_DIMENSION)[-result.ndim :]
        variables[name] = (dims, result, descriptions.get(name))
    places = [name for name, (*_, attributes) in variables.items() if "standard_name" in (attributes or {})]
    dataset = xr.Dataset(variables).set_coords(places)
    if REALIZATION in dataset.dims:
        return dataset.assign_coords(realization_coordinate(dataset.sizes[REALIZATION]))
    return dataset
