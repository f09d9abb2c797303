"""Grids and tables out, as NetCDF or CSV by the file's suffix."""

import gzip
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from besov.archive import replacing
from besov.arrays import Floats, slices
from besov.domains import Domain
from besov.domains.discrete import Surface
from besov.errors import InputError
from besov.io.meshes import MESH_OUTPUTS, write_mesh
from besov.io.results import REALIZATION, SAMPLE, as_columns, grid_axes, realization_coordinate
from besov.io.table import Table
from besov.io.times import date_texts
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr

_SUFFIXES = (".nc", ".csv", ".csv.gz")
_CELLS_AT_ONCE = 100_000
_ROW_DIMENSION = "row"

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
# A spreadsheet runs a cell that starts like this, unless it is a number or only a dash.
_FORMULA = r"\s*(?:[=@]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?\s*(?:\0|\Z)))"
_IS_FORMULA = re.compile(_FORMULA)
_HAS_FORMULA = re.compile(r"\0" + _FORMULA)


def output_format(path: Path, domain: Domain | None = None) -> str:
    """Return the suffix that decides how a file is written. Results for a whole surface have more choices."""
    suffixes = _SUFFIXES + MESH_OUTPUTS * isinstance(domain, Surface)
    for suffix in suffixes:
        if path.name.lower().endswith(suffix):
            return suffix
    raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(suffixes)}.")


def write_grid(path: Path, grid: "xr.Dataset", domain: Domain | None = None) -> None:
    """Write a grid. As CSV it has one row per node: the coordinates, then each variable."""
    announce(f"Writing {path.name}")
    if (suffix := output_format(path, domain)) == ".nc":
        return _write_netcdf(path, grid)
    results = as_columns({str(name): values.to_numpy() for name, values in grid.items()})
    if isinstance(domain, Surface) and suffix in MESH_OUTPUTS:
        return write_mesh(path, domain, results)
    axes = grid_axes(grid)
    ticks = [np.array(_tick_cells(grid[axis].to_numpy()), object) for axis in axes]
    columns = {str(name): grid[name].to_numpy() for name in grid.coords if name not in grid.dims} | results
    shape = list(map(len, ticks))

    def batch(rows: slice) -> list[list[str]]:
        nodes = np.unravel_index(np.arange(rows.start, rows.stop), shape)
        places = [tick[node].tolist() for tick, node in zip(ticks, nodes, strict=True)]
        return [*places[::-1], *(_number_cells(column[rows]) for column in columns.values())]

    return _write_csv(path, [*map(str, axes[::-1]), *columns], batch, math.prod(shape))


def write_points(
    path: Path,
    table: Table,
    numbers: Mapping[int, Floats],
    results: Mapping[str, Floats],
    attributes: Mapping[str, Any] | None = None,
) -> None:
    """Write a table's columns as text, then `results`. NetCDF takes `numbers` in place of their text."""
    announce(f"Writing {path.name}")
    if output_format(path) == ".nc":
        return _write_netcdf(path, _point_dataset(table, numbers, results).assign_attrs(attributes or {}))
    columns = as_columns(results)

    def batch(rows: slice) -> list[list[str]]:
        texts = [_text_cells(cells[rows].tolist()) for cells in table.columns.values()]
        return texts + [_number_cells(column[rows]) for column in columns.values()]

    return _write_csv(path, [*table.header.names, *columns], batch, len(table.lines))


def _tick_cells(ticks: NDArray[Any]) -> list[str]:
    if ticks.dtype.kind == "M":
        return date_texts(ticks)
    # Nodes are multiples of the spacing, and 15 digits print 3 × 0.1 as 0.3.
    return [f"{tick:.15g}" for tick in ticks] if ticks.dtype.kind in "fi" else _text_cells(ticks.tolist())


def _number_cells(numbers: Floats) -> list[str]:
    cells = list(map(repr, numbers.tolist()))
    for row in np.flatnonzero(np.isnan(numbers)):
        cells[row] = ""
    return cells


def _text_cells(cells: list[str]) -> list[str]:
    # One search of the whole column spares nearly every column the work per cell.
    joined = "\0" + "\0".join(cells)
    if _HAS_FORMULA.search(joined):
        cells = [f"'{cell}" if _IS_FORMULA.match(cell) else cell for cell in cells]
    if _NEEDS_QUOTES.search(joined):
        cells = [
            '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in cells
        ]
    return cells


def _write_csv(path: Path, names: list[str], batch: Callable[[slice], list[list[str]]], count: int) -> None:
    zipped = output_format(path) == ".csv.gz"
    with (
        replacing(path) as scratch,
        # Digits hardly compress, so higher levels cost several times as long for a few per cent.
        gzip.GzipFile(scratch, "wb", compresslevel=1, mtime=0) if zipped else scratch.open("wb") as file,
    ):
        file.write((",".join(_text_cells(names)) + "\n").encode())
        for rows in slices(count, _CELLS_AT_ONCE // len(names)):
            file.write(("\n".join(map(",".join, zip(*batch(rows), strict=True))) + "\n").encode())
            announce(f"Writing {path.name}", rows.stop / count)


def _point_dataset(
    table: Table, numbers: Mapping[int, Floats], results: Mapping[str, Floats]
) -> "xr.Dataset":
    import xarray as xr

    dataset = xr.Dataset(coords=realization_coordinate(len(results[SAMPLE])) if SAMPLE in results else None)
    for column, cells in table.columns.items():
        title = table.header.names[column]
        # NetCDF names are unique, at most 256 bytes long, and free of slashes and leading punctuation.
        name = re.sub(r"^\W|[/\x00-\x1f\x7f]", "_", title)[:60].strip() or "unnamed"
        while name in dataset or name in results or name == _ROW_DIMENSION:
            name += "_"
        data = numbers[column] if column in numbers else cells.astype(object)
        dataset[name] = (_ROW_DIMENSION, data, {"long_name": title})
    dims = (REALIZATION, _ROW_DIMENSION)
    return dataset.assign({name: (dims[-result.ndim :], result) for name, result in results.items()})


def _write_netcdf(path: Path, dataset: "xr.Dataset") -> None:
    with replacing(path) as scratch:
        # The CF conventions allow no fill value on a coordinate.
        encoding = {name: {"_FillValue": None} for name in dataset.coords}
        try:
            dataset.to_netcdf(scratch, engine="netcdf4", encoding=encoding)
        except RuntimeError as error:
            # netCDF4 reports a full disk in this way.
            raise OSError(None, str(error), str(path)) from None
