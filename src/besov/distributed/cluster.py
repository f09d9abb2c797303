"""Reaching a cluster, and writing from it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr
from distributed import Client, default_client

from besov import io
from besov.archive import PathLike
from besov.errors import InputError


@contextmanager
def connect(address: str, timeout: float = 10) -> Iterator[Client]:
    """Send the block's work to the Dask scheduler at this address, waiting `timeout` seconds to reach it."""
    try:
        client = Client(address, timeout=timeout)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the one that it printed."
        ) from None
    with client:
        yield client


def to_zarr(dataset: xr.Dataset, path: PathLike) -> None:
    """Compute a lazy grid or ensemble into a Zarr store, which appears only once it is whole.

    Each worker writes its own chunks, so all must see the folder under the same path.
    """
    if Path(path).suffix.lower() != ".zarr":
        raise InputError(f"The name of a Zarr store must end in .zarr, and {path} does not.")
    require_shared(path)
    io.write_grid(Path(path), dataset)


def require_shared(path: PathLike) -> None:
    """Refuse a path that some worker cannot see, since it would write its part to a disk of its own."""
    folder = Path(path).resolve().parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist. Create it first.")
    try:
        client = default_client()
    except ValueError:
        return
    with tempfile.TemporaryDirectory(prefix=".besov-", dir=folder) as probe:
        seen = client.run(os.path.isdir, probe, on_error="ignore")
    if blind := [worker for worker, sees in seen.items() if not sees]:
        raise InputError(
            f"The worker at {blind[0]} cannot see {folder}. Write to a folder that all of them share."
        )
