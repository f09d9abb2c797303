"""The grid of another file, so that results can be laid over it cell by cell."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from besov.domains import Discrete, Domain, Sphere
from besov.domains.names import axis_of, fold
from besov.errors import InputError
from besov.fields import Labels
from besov.io.datasets import GEOTIFF, NETCDF, ZARR, crs_of, extra, flattened, open_dataset
from besov.io.nodes import Nodes, require_cells
from besov.io.results import CRS
from besov.io.systems import WGS84, axis_descriptions, converted, grid_mapping, system_of
from besov.io.table import listing, quote

if TYPE_CHECKING:
    import xarray as xr

_STANDARD_NAMES = {
    "longitude": "lon",
    "latitude": "lat",
    "projection_x_coordinate": "x",
    "projection_y_coordinate": "y",
}
_DESCRIBING = ("standard_name", "long_name", "units", "axis")


def read_template(path: Path, space: Domain, labels: Labels) -> Nodes:
    """Return the nodes of a file's grid, with the field's covariates from its variables or bands."""
    if isinstance(space, Discrete):
        raise InputError(f"{space!r} has one result per {space.noun}, so leave out --like.")
    if path.suffix.lower() in GEOTIFF:
        return _nodes(path, _raster(path, labels.covariates), space, labels)
    if path.suffix.lower() not in (*NETCDF, ZARR):
        raise InputError(
            f"--like takes a grid in .nc, .zarr or .tif, not {path}. Give a table of sites to --at."
        )
    with open_dataset(path) as dataset:
        return _nodes(path, dataset, space, labels)


def _raster(path: Path, covariates: Sequence[str]) -> "xr.Dataset":
    """Return the centres of a GeoTIFF's cells, and the bands that hold covariates."""
    import xarray as xr

    rasterio = extra("rasterio", "geotiff")
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as raster:
            require_cells(raster.width * raster.height, str(path))
            place = raster.transform
            if place.is_identity or place.b or place.d:
                raise InputError(
                    f"{path} is rotated or has no coordinates. Give --like a grid with north up."
                )
            x = place.c + place.a * (np.arange(raster.width) + 0.5)
            y = place.f + place.e * (np.arange(raster.height) + 0.5)
            mapping = {"GeoTransform": " ".join(map(repr, place.to_gdal()))}
            mapping |= {"crs_wkt": raster.crs.to_wkt()} if raster.crs else {}
            dataset = xr.Dataset(coords={"x": x, "y": y, CRS: ((), 0, mapping)})
            names = covariates if raster.count == len(covariates) == 1 else raster.descriptions
            for band, name in enumerate(names):
                if fold(name or "") in map(fold, covariates):
                    values = raster.read(band + 1, masked=True).astype(float).filled(np.nan)
                    dataset[name] = ("y", "x"), values * raster.scales[band] + raster.offsets[band]
            return dataset
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path} is not a GeoTIFF, or it is cut off or damaged ({error}).") from None


def _nodes(path: Path, dataset: "xr.Dataset", space: Domain, labels: Labels) -> Nodes:
    names, in_degrees = _coordinates(path, dataset, space, labels)
    places = [dataset.variables[name] for name in names]
    sizes = {str(dim): size for place in places[::-1] for dim, size in place.sizes.items()}
    if len(sizes) != len(names):
        raise InputError(f"{listing(names)} of {path} do not span a grid. Give a list of sites to --at.")
    require_cells(math.prod(sizes.values()), str(path))
    points = located = np.column_stack([flattened(place, sizes) for place in places]).astype(float)
    ours, theirs = system_of(space, labels), crs_of(dataset)
    if in_degrees and not isinstance(space, Sphere) and ours is not None:
        located = converted(points, WGS84, ours)
    elif not in_degrees and ours is not None and theirs is not None:
        # The CF conventions allow kilometres in a system of metres.
        scaled = 1000 * points if places[0].attrs.get("units") == "km" else points
        located = converted(scaled, theirs, ours)
    try:
        space.check(located[np.isfinite(located).all(axis=1)])
    except InputError:
        raise InputError(
            f"{listing(names)} of {path} are not on {space!r}, and the file does not say what they are. "
            "Give --like a grid with a coordinate reference system."
        ) from None
    is_aligned = located is points and all(place.ndim == 1 for place in places)
    kept = dict.fromkeys([*names, *(dim for dim in sizes if dim in dataset.variables)])
    coordinates = {name: _copy(dataset.variables[name]) for name in kept}
    if system := theirs or (WGS84 if in_degrees and ours is not None else ours):
        coordinates[CRS] = (), np.int32(0), _mapping(dataset, system)
        for name, attributes in zip(names, axis_descriptions(WGS84 if in_degrees else system), strict=False):
            coordinates[name][2].update(attributes | coordinates[name][2])
    covariates = [flattened(_covariate(path, dataset, name, sizes), sizes) for name in labels.covariates]
    return Nodes(
        sizes,
        coordinates,
        located,
        np.column_stack(covariates).astype(float) if covariates else None,
        is_aligned,
    )


def _coordinates(path: Path, dataset: "xr.Dataset", space: Domain, labels: Labels) -> tuple[list[str], bool]:
    """Return the variables that place the nodes, and whether they are longitude and latitude."""
    known: dict[str | None, str] = {}
    for name, variable in dataset.variables.items():
        if variable.ndim:
            known.setdefault(
                _STANDARD_NAMES.get(variable.attrs.get("standard_name", "")) or axis_of(str(name)), str(name)
            )
            known.setdefault(fold(str(name)), str(name))
    degrees, fitted = ["lon", "lat"], [fold(name) for name in labels.coordinates[: len(space.axes)]]
    choices = [degrees, ["x", "y"]] if isinstance(space, Sphere) else [fitted, list(space.axes)]
    if not isinstance(space, Sphere) and (labels.crs or list(map(axis_of, fitted)) == degrees):
        choices.append(degrees)
    for choice in choices:
        if len(choice) == len(space.axes) and set(choice) <= set(known):
            return [known[axis] for axis in choice], list(map(axis_of, choice)) == degrees
    remedy = " If they are in degrees, say what the sites are in with --crs." * (set(degrees) <= set(known))
    raise InputError(
        f"{path} has no coordinates {listing(space.axes)}, "
        f"but {listing(list(map(str, dataset.coords)))}.{remedy}"
    )


def _covariate(path: Path, dataset: "xr.Dataset", name: str, sizes: dict[str, int]) -> "xr.Variable":
    for other, variable in dataset.variables.items():
        squeezed = variable.isel({dim: 0 for dim, size in variable.sizes.items() if size == 1})
        if fold(str(other)) == fold(name) and set(squeezed.dims) <= set(sizes):
            return squeezed
    raise InputError(f"{path} has no variable or band {quote(name)} on its grid, and that is a covariate.")


def _copy(variable: "xr.Variable") -> tuple[Any, Any, dict[str, Any]]:
    attributes = {key: value for key, value in variable.attrs.items() if key in _DESCRIBING}
    return variable.dims, variable.to_numpy(), attributes


def _mapping(dataset: "xr.Dataset", system: str) -> dict[str, Any]:
    transforms = [
        variable.attrs["GeoTransform"]
        for variable in dataset.variables.values()
        if "GeoTransform" in variable.attrs
    ]
    return grid_mapping(system) | dict(zip(["GeoTransform"], transforms, strict=False))
