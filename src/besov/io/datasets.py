"""Tables in Parquet, NetCDF and Zarr, whose columns have types. A record's number stands for its line."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from besov.domains.names import fold
from besov.errors import InputError
from besov.io.table import Cells, Header, Table
from besov.io.text import require_size

if TYPE_CHECKING:
    import xarray as xr

PARQUET = (".parquet", ".pq")
NETCDF, GEOTIFF, ZARR = (".nc", ".nc4", ".cdf"), (".tif", ".tiff"), ".zarr"


def extra(module: str, name: str) -> Any:
    """Return a module that one of besov's extras installs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"This job needs {module}. Install it with: pip install 'besov[{name}]'") from None


@contextmanager
def _open_parquet(path: Path) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        yield pq.ParquetDataset(path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a Parquet file, or it is cut off or damaged ({error}).") from None


def parquet_schema(path: Path) -> Any:
    with _open_parquet(path) as dataset:
        return dataset.schema


def read_parquet(path: Path) -> Table:
    """Read a Parquet file, or a folder of them."""
    with _open_parquet(path) as dataset:
        groups = [group for part in dataset.fragments for group in part.row_groups]
        cells = sum(group.num_rows for group in groups) * len(dataset.schema)
        require_size(path, max(8 * cells, sum(group.total_byte_size for group in groups)))
        table = dataset.read()
    columns = [column.combine_chunks() for column in table.columns]
    return _table(Header(path, tuple(table.column_names), 0), columns)


@contextmanager
def open_dataset(path: Path) -> Iterator["xr.Dataset"]:
    """Open NetCDF or Zarr without reading its arrays. Their declared fills become NaN."""
    import xarray as xr

    options: dict[str, Any] = {"engine": "netcdf4"}
    if path.suffix.lower() == ZARR:
        extra("zarr", "zarr")
        options = {"engine": "zarr", "consolidated": False}
    try:
        with xr.open_dataset(path, decode_timedelta=False, **options) as dataset:
            yield dataset
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path} is not what its name says, or it is cut off or damaged ({error})."
        ) from None


def read_dataset(path: Path, wanted: Sequence[str]) -> Table:
    """Read a row for each element of a `wanted` variable, or of the largest, with all that describes it."""
    with open_dataset(path) as dataset:
        variables = {str(name): variable for name, variable in dataset.variables.items() if variable.ndim}
        if not variables:
            raise InputError(f"{path} is empty.")
        named = [variables[name] for name in variables if fold(name) in map(fold, wanted)]
        sizes = dict(max(named or variables.values(), key=lambda variable: variable.size).sizes)
        kept = {name: variable for name, variable in variables.items() if set(variable.dims) <= set(sizes)}
        require_size(path, 8 * math.prod(sizes.values()) * len(kept))
        columns = [_cells(flattened(variable, sizes)) for variable in kept.values()]
        units = tuple(str(variable.attrs.get("units", "")) for variable in kept.values())
        return _table(Header(path, tuple(kept), 0, units, crs_of(dataset)), columns)


def flattened(variable: Any, sizes: Mapping[Any, int]) -> NDArray[Any]:
    """Return an xarray variable's element at each place of an array that has more dimensions, row by row."""
    return variable.load().set_dims(sizes).to_numpy().ravel()


def crs_of(dataset: "xr.Dataset") -> str | None:
    """Return the coordinate reference system of a dataset as WKT, if it states one."""
    stated = (
        variable.attrs.get(key)
        for variable in dataset.variables.values()
        for key in ("crs_wkt", "spatial_ref")
    )
    return next(filter(None, stated), None)


def _cells(values: Any) -> Cells:
    if values.dtype.kind in "OSU":
        return pa.array(
            [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in values],
            pa.string(),
        )
    return pa.array(values.astype(values.dtype.newbyteorder("=")), from_pandas=True)


def _table(header: Header, columns: list[Cells]) -> Table:
    return Table(header, dict(enumerate(columns)), np.arange(len(columns[0]) if columns else 0) + 1)
