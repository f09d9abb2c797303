"""Grids out as GeoTIFF, through rasterio."""

import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from besov.archive import replacing
from besov.arrays import Floats
from besov.errors import InputError
from besov.io.datasets import crs_of, extra
from besov.io.results import CRS, grid_axes
from besov.io.times import date_texts

if TYPE_CHECKING:
    import xarray as xr

MOST_BANDS = 65_535
# Of a cell. Coordinates that were kept in single precision are this uneven.
_UNEVENNESS = 0.01


def write_geotiff(path: Path, grid: "xr.Dataset") -> None:
    """Write a grid with north up and nodes at the cells' centres: a band per result, time and draw."""
    rasterio = extra("rasterio", "geotiff")
    y, x = grid_axes(grid)[-2:]
    transform = raster_transform(grid[x].to_numpy(), grid[y].to_numpy())
    if CRS in grid.coords and "GeoTransform" in grid[CRS].attrs:
        # A template's own numbers have no rounding, and know the size of a lone cell.
        stated = tuple(map(float, grid[CRS].attrs["GeoTransform"].split()))
        corner = [stated[0] + stated[1] / 2, stated[3] + stated[5] / 2]
        if np.allclose(corner, [grid[x].min(), grid[y].max()], rtol=0, atol=_UNEVENNESS * abs(stated[1])):
            transform = stated
    flips = {
        axis: slice(None, None, -1)
        for axis, sign in ((x, 1), (y, -1))
        if sign * (grid[axis][-1] - grid[axis][0]) < 0
    }
    bands = list(_bands(grid.isel(flips)))
    if len(bands) > MOST_BANDS:
        raise InputError(f"A GeoTIFF holds {MOST_BANDS:,} bands, not {len(bands):,}. Write .nc or .zarr.")
    if (crs := crs_of(grid)) is None:
        warnings.warn(
            f"{path} has no coordinate reference system. Add one, as in --crs EPSG:32632.", stacklevel=2
        )
    layout = {"width": grid.sizes[x], "height": grid.sizes[y], "count": len(bands), "dtype": "float64"}
    packing = {"tiled": True, "interleave": "band", "compress": "deflate", "predictor": 3, "zlevel": 1}
    place = {"crs": crs, "transform": rasterio.Affine.from_gdal(*transform), "nodata": np.nan}
    # GDAL only prints a failure to write the end of a file, so the file is made in memory.
    with rasterio.MemoryFile() as memory:
        with memory.open(driver="GTiff", bigtiff="if_safer", **layout, **packing, **place) as raster:
            raster.update_tags(
                **{str(name): value for name, value in grid.attrs.items() if name != "Conventions"}
            )
            for number, (name, band) in enumerate(bands, 1):
                raster.write(band.to_numpy(), number)
                raster.set_band_description(number, name)
                raster.set_band_unit(number, band.attrs.get("units", ""))
        with replacing(path) as scratch:
            scratch.write_bytes(memory.getbuffer())


def raster_transform(x: Floats, y: Floats) -> tuple[float, ...]:
    """Return GDAL's six numbers for the raster whose cells have these centres."""
    steps = [float(np.ptp(line)) / (len(line) - 1) for line in (x, y) if len(line) > 1] or [1.0]
    width, height = steps[0], steps[-1]
    for line, step in ((x, width), (y, height)):
        if np.abs(np.sort(line) - line.min() - step * np.arange(len(line))).max() > _UNEVENNESS * step:
            raise InputError(
                "A GeoTIFF needs evenly spaced cells, and this grid's are not. Write .nc or .zarr."
            )
    return float(x.min()) - width / 2, width, 0.0, float(y.max()) + height / 2, 0.0, -height


def _bands(grid: "xr.Dataset") -> Iterator[tuple[str, "xr.DataArray"]]:
    for name, result in grid.items():
        dims = result.dims[:-2]
        ticks = [enumerate(_texts(grid[dim].to_numpy())) for dim in dims]
        for choice in product(*ticks) if result.ndim else ():
            yield (
                "_".join([str(name), *(text for _, text in choice)]),
                result[tuple(place for place, _ in choice)],
            )


def _texts(ticks: NDArray[Any]) -> list[str]:
    return date_texts(ticks) if ticks.dtype.kind == "M" else [f"{tick:.15g}" for tick in ticks]
