"""Past one machine, on Dask: lazy grids and ensembles, and fits to tables that no single worker holds."""

from importlib.util import find_spec

from besov.errors import InputError

if not all(map(find_spec, ("dask", "distributed", "pyarrow"))):
    raise InputError('Work on a cluster needs Dask. Install it with pip install "besov[dask]".')

from besov.distributed.cluster import connect, to_zarr
from besov.distributed.field import TiledField, load
from besov.distributed.fitting import fit
from besov.distributed.lazy import ensemble, grid

__all__ = ["TiledField", "connect", "ensemble", "fit", "grid", "load", "to_zarr"]
