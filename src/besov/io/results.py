"""How results are named and laid out, for writers and pictures alike."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from besov.arrays import Floats
from besov.fields import Labels
from besov.io.units import split_unit

if TYPE_CHECKING:
    import xarray as xr

RESULTS = ("mean", "std", "std_obs")
# Draws are one variable, with the CF conventions' dimension for the members of an ensemble.
SAMPLE, REALIZATION = "sample", "realization"
# The dimension of a field with several outputs, and the variable that holds the reference system.
OUTPUT, CRS = "output", "crs"


def output_names(labels: Labels, shape: tuple[int, ...]) -> list[str]:
    """Return what each output's results are called after, which is nothing if it is the only one."""
    names = labels.outputs or [f"output_{index}" for index in range(math.prod(shape))]
    return distinct([variable_name(split_unit(name)[0]) for name in names]) if shape else [""]


def result_name(output: str, kind: str) -> str:
    return f"{output}_{kind}" if output else kind


def variable_name(title: str) -> str:
    """Return a name that the CF conventions allow, and that leaves room in NetCDF's 256 bytes."""
    name = re.sub(r"\W+", "_", title).strip("_")[:50]
    return f"column_{name}" if name[:1].isdigit() else name


def distinct(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Return names that differ from each other and from those `taken`."""
    chosen = dict.fromkeys(taken)
    for name in names:
        name = name or "unnamed"
        while name in chosen:
            name += "_"
        chosen[name] = None
    return list(chosen)[len(taken) :]


def quantile_name(probability: float) -> str:
    """Return a name such as q50 or q2_5. A point would not do in the CF conventions."""
    return f"q{100 * probability:.10g}".replace(".", "_")


def realization_coordinate(size: int) -> dict[str, Any]:
    return {REALIZATION: (REALIZATION, np.arange(size), {"standard_name": REALIZATION, "units": "1"})}


def sample_columns(size: int, name: str = SAMPLE) -> list[str]:
    return [f"{name}_{number}" for number in range(size)]


def as_columns(results: Mapping[str, Floats], axes: int) -> dict[str, Floats]:
    """Return each result over so many `axes` as one flat column, and draws as a column per realisation."""
    columns: dict[str, Floats] = {}
    for name, values in results.items():
        names = sample_columns(len(values), name) if values.ndim > axes else [name]
        columns.update(zip(names, values.reshape(len(names), values.size // len(names)), strict=True))
    return columns


def grid_axes(grid: "xr.Dataset") -> list[Hashable]:
    """Return the dimensions of space and time, the slowest first."""
    return [dim for dim in next(iter(grid.values())).dims if dim not in (REALIZATION, OUTPUT)]
