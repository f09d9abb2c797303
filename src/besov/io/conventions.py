"""Results named and described as the CF conventions ask, with their units and the fit's parameters."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from besov import __version__
from besov.arrays import Floats
from besov.fields import Field
from besov.fields.grids import space_of
from besov.io.results import CRS, OUTPUT, SAMPLE, grid_axes, output_names, result_name
from besov.io.systems import axis_descriptions, grid_mapping, is_map, system_of
from besov.io.times import to_dates
from besov.kernels import Kernel

if TYPE_CHECKING:
    import xarray as xr

_MOST_LISTED = 32
_TITLES = {
    "mean": "mean",
    "std": "standard deviation",
    "std_obs": "standard deviation of a new measurement",
    SAMPLE: "realisations",
}


def as_cf(grid: "xr.Dataset", field: Field) -> "xr.Dataset":
    """Return one of a field's grids as files hold it: with a variable for each result of each output."""
    import xarray as xr

    axes, system = grid_axes(grid), system_of(field.domain, field.labels)
    described = xr.Dataset(coords=grid.drop_vars(OUTPUT, errors="ignore").copy().coords)
    if space_of(field.domain) is not None and field.labels.dates:
        described[axes[0]] = (
            axes[0],
            to_dates(grid[axes[0]].to_numpy()),
            {"standard_name": "time", "axis": "T"},
        )
    if is_map(field.domain):
        if CRS not in grid.coords and system is not None:
            described.coords[CRS] = (), np.int32(0), grid_mapping(system)
            for axis, attributes in zip(axes[::-1], axis_descriptions(system), strict=False):
                described[axis].attrs.update(attributes)
        # GDAL places a grid only if it knows which axis is which.
        for axis, letter in zip(axes[::-1], "XY", strict=False):
            if axis in described.coords:
                described[axis].attrs["axis"] = letter
    for axis, name in zip(axes[::-1], field.labels.coordinates or axes[::-1], strict=False):
        if axis in described.coords:
            described[axis].attrs.setdefault("long_name", name)
    mapping = {"grid_mapping": CRS} if CRS in described.coords else {}
    for index, output in enumerate(output_names(field.labels, field.shape)):
        for kind, result in grid.items():
            own = result.variable.isel({OUTPUT: index}, missing_dims="ignore")
            attributes = description(field, index, str(kind)) | mapping
            if kind == "mean":
                attributes["ancillary_variables"] = result_name(output, "std")
            described[result_name(output, str(kind))] = own.dims, own.data, attributes
    return described.assign_attrs(dict(grid.attrs) | fit_attributes(field))


def by_output(
    field: Field, results: Mapping[str, Floats]
) -> tuple[dict[str, Floats], dict[str, dict[str, str]]]:
    """Return each result of each output at some points under a name of its own, and their descriptions."""
    columns, descriptions = {}, {}
    for index, output in enumerate(output_names(field.labels, field.shape)):
        for kind, result in results.items():
            columns[result_name(output, kind)] = result[..., index] if field.shape else result
            descriptions[result_name(output, kind)] = description(field, index, kind)
    return columns, descriptions


def site_descriptions(field: Field, names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return the descriptions of the columns of coordinates, by name."""
    system = system_of(field.domain, field.labels)
    return {} if system is None else dict(zip(names, axis_descriptions(system), strict=False))


def description(field: Field, output: int, kind: str) -> dict[str, str]:
    labels = field.labels
    subject = "".join(labels.outputs[output : output + 1]) or labels.value or "the field"
    title = _TITLES.get(kind) or f"{kind.removeprefix('q').replace('_', '.')}% quantile"
    unit = "".join(labels.units[output : output + 1])
    return {"long_name": f"{title} of {subject}"} | ({"units": unit} if unit else {})


def fit_attributes(field: Field) -> dict[str, Any]:
    """Return what a file says about the field that it shows."""
    report, labels = field.report, field.labels
    attributes = {
        "Conventions": "CF-1.9",
        "title": f"{', '.join(labels.outputs) or labels.value or 'A field'} from {report.sites:,} sites",
        "source": f"besov {__version__}",
        "history": f"Written by besov {__version__}",
        "domain": repr(field.domain),
        "kernel": repr(field.kernel),
        **_parameters(field.kernel, "kernel"),
        "noise_std": np.asarray(field.noise_std).tolist(),
        "trend": report.trend or "none",
        "covariates": ", ".join(labels.covariates) or None,
        "transform": report.transform,
        "estimated": ", ".join(report.estimated) or None,
        "solver": report.solver,
        "sites": report.sites,
        "comment": " ".join(report.caveats) or None,
    }
    return {name: value for name, value in attributes.items() if value is not None}


def _parameters(value: Any, name: str) -> dict[str, Any]:
    """Return the numbers in a kernel and in the kernels inside it, each under the path that leads to it."""
    if isinstance(value, Kernel):
        parts = {key: part for key, part in vars(value).items() if not key.startswith("_")}
        paths = {name if key == "kernel" else f"{name}_{key}": part for key, part in parts.items()}
    elif isinstance(value, float):
        return {name: value}
    elif isinstance(value, tuple) and 0 < len(value) <= _MOST_LISTED:
        if all(isinstance(part, float) for part in value):
            return {name: list(value)}
        paths = {f"{name}_{index}": part for index, part in enumerate(value)}
    else:
        return {}
    return {key: number for path, part in paths.items() for key, number in _parameters(part, path).items()}
