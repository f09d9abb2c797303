"""Datasets out, as NetCDF or Zarr."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from besov.archive import replacing
from besov.errors import InputError
from besov.io.datasets import extra

if TYPE_CHECKING:
    import xarray as xr

_MARKS_OF_ZARR = ("zarr.json", ".zgroup")


def write_netcdf(path: Path, dataset: "xr.Dataset") -> None:
    with replacing(path) as scratch:
        try:
            dataset.to_netcdf(scratch, engine="netcdf4", encoding=_encoding(dataset))
        except RuntimeError as error:
            # netCDF4 reports a full disk in this way.
            raise OSError(None, str(error), str(path)) from None


def write_zarr(path: Path, dataset: "xr.Dataset") -> None:
    extra("zarr", "zarr")
    with replacing_store(path) as scratch, warnings.catch_warnings():
        # Readers find a store's arrays far sooner with its index, which is not yet part of the standard.
        warnings.filterwarnings("ignore", "Consolidated metadata")
        dataset.to_zarr(scratch, encoding=_encoding(dataset))


def _encoding(dataset: "xr.Dataset") -> dict[Any, dict[str, Any]]:
    # The CF conventions allow no fill value on a coordinate.
    return {name: {"_FillValue": None} for name in dataset.coords}


def check_store(path: Path) -> None:
    """Refuse to replace anything but an older Zarr store or an empty folder."""
    is_store = any((path / mark).is_file() for mark in _MARKS_OF_ZARR)
    if path.exists() and not is_store and (path.is_file() or any(path.iterdir())):
        raise InputError(f"Cannot write {path}: it exists, and is not a Zarr store. Choose another name.")


@contextmanager
def replacing_store(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a Zarr store, which replaces `path` only if the block succeeds."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    check_store(path)
    folder = Path(tempfile.mkdtemp(prefix=".besov-", dir=target.parent))
    # Workers that write the chunks may run as other users of the folder.
    shutil.copymode(target.parent, folder)
    new, old = folder / "new.zarr", folder / "old.zarr"
    try:
        yield new
        # No system replaces a full folder in one step.
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(folder, ignore_errors=True)
