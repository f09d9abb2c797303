"""A table from a file of any format, told by its name."""

from collections.abc import Sequence
from pathlib import Path

from besov.io.datasets import NETCDF, PARQUET, ZARR, read_dataset, read_parquet
from besov.io.delimited import read_delimited
from besov.io.notation import Notation
from besov.io.table import Table
from besov.progress import announce

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: Path, notation: Notation, wanted: Sequence[str] = ()) -> Table:
    """Read a table. Where a file holds arrays of several shapes, those `wanted` decide what a row is."""
    announce(f"Reading {path.name}")
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        from besov.io.workbooks import read_workbook

        return read_workbook(path, notation)
    if suffix in PARQUET:
        return read_parquet(path)
    return read_dataset(path, wanted) if suffix in (*NETCDF, ZARR) else read_delimited(path, notation)
