"""What the verbs do. All that can be checked is checked before the fit, so that a typo loses no work."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from besov import io
from besov.arrays import Floats
from besov.cli.request import Request
from besov.domains import Discrete, Domain
from besov.errors import InputError
from besov.fields import Field, Labels, fit, load
from besov.fields.grids import grid_lines, space_of
from besov.fields.regions import corners
from besov.kernels import Besov, Kernel, Matern
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr

_KERNELS: dict[str, type[Kernel]] = {"matern": Matern, "besov": Besov}


@dataclass(frozen=True)
class Model:
    """The arguments of `fit` that do not come from the file."""

    kernel: Kernel
    noise_std: float | None
    trend: str | None
    solver: str
    tolerance: float | None


def choose_kernel(name: str | None, **parameters: float | None) -> Kernel:
    """Return the kernel with the parameters that were given. `sigma` alone is enough to mean Besov."""
    given = {parameter: value for parameter, value in parameters.items() if value is not None}
    name = name or ("besov" if "sigma" in given and "nu" not in given else "matern")
    for parameter in given.keys() - {field.name for field in fields(_KERNELS[name])}:
        raise InputError(f"The {name} kernel has no --{parameter}. --nu is for matern and --sigma for besov.")
    return _KERNELS[name](**given)


def read_space(
    mesh: Path | None, graph: Path | None, nodes: Path | None, notation: io.Notation
) -> Discrete | None:
    return io.read_mesh(mesh) if mesh else io.read_graph(graph, nodes, notation) if graph else None


def fit_file(path: Path, data: io.Measurements, notation: io.Notation, model: Model, request: Request) -> str:
    """Fit, write what is requested, and return the summary."""
    targets = prepare(request, data.domain, data.points[~np.isnan(data.values)], data.labels, notation)
    covariates = None
    if data.covariates:
        import pandas as pd

        # A table carries the columns' names into the library's messages.
        covariates = pd.DataFrame(data.covariates)
    announce("Fitting")
    with io.naming_lines(path, data.lines):
        field = fit(
            data.domain,
            data.points,
            data.values,
            error_std=data.error_std,
            covariates=covariates,
            **vars(model),
        )
    return _deliver(request, field.labelled(data.labels), targets)


def saved_field(path: Path, request: Request) -> Field:
    announce(f"Reading {path.name}")
    field = load(path)
    if request.written and len(field.labels.covariates) != field.report.covariates:
        raise InputError(
            f"{path} was fitted to covariates without names, so no column can supply them. "
            "Fit it with a DataFrame of covariates, or predict from Python."
        )
    return field


def predict_saved(path: Path, coordinates: Sequence[str], notation: io.Notation, request: Request) -> str:
    """Load a field, write what is requested, and return the summary."""
    field = saved_field(path, request)
    targets = prepare(request, field.domain, field.points, field.labels, notation, coordinates)
    return _deliver(request, field, targets)


def prepare(
    request: Request,
    domain: Domain,
    sites: Floats,
    labels: Labels,
    notation: io.Notation,
    coordinates: Sequence[str] = (),
    results: Sequence[str] = io.RESULTS,
) -> io.Targets | None:
    """Refuse outputs that this field could not give, and read the targets."""
    if request.output is not None:
        io.output_format(request.output, domain if request.at is None else None)
    if request.plot is not None:
        from besov.plot import check_drawable

        check_drawable(domain)
    if request.needs_grid:
        if labels.covariates:
            raise InputError(
                "A grid or a --plot has no values for the covariates. Predict --at a file that has them."
            )
        times = times_to_map(request, domain, sites, labels)
        covered = sites if len(sites) or request.bounds else corners(domain, times)
        try:
            grid_lines(domain, covered, request.spacing, request.bounds, times)
        except InputError as error:
            if not error.rows:
                raise
            order = ", then ".join(
                f"the low and the high {axis}" for axis in (space_of(domain) or domain).axes
            )
            raise InputError(f"--bounds is outside the domain. Give {order}.") from None
    if request.at is None:
        return None
    return io.read_targets(request.at, domain, labels, notation, coordinates, results)


def times_to_map(request: Request, domain: Domain, sites: Floats, labels: Labels) -> Floats | None:
    """Return the times to map. A picture alone needs only the one that it shows."""
    if space_of(domain) is None:
        if request.when is not None:
            raise InputError("--when is for a field in space and time. Fit it with --time COLUMN.")
        return None
    if request.when is None and not len(sites):
        raise InputError("This field has no measurements to take its times from. Give them with --when.")
    times = io.choose_times(request.when, sites[:, -1], labels.dates)
    return times if request.output is not None and request.at is None else times[[len(times) // 2]]


def _deliver(request: Request, field: Field, targets: io.Targets | None) -> str:
    if request.save is not None:
        field.save(request.save)
    if request.output is not None and targets is not None:
        io.write_points(request.output, targets.table, targets.numbers, _predictions(field, targets))
    if request.needs_grid:
        announce("Predicting")
        times = times_to_map(request, field.domain, field.points, field.labels)
        grid = field.grid(request.spacing, bounds=request.bounds, times=times)
        deliver_grid(request, field, grid)
    return summary(field, request)


def deliver_grid(request: Request, field: Field, grid: "xr.Dataset") -> None:
    if request.output is not None and request.at is None:
        io.write_grid(request.output, io.with_dates(grid) if field.labels.dates else grid, field.domain)
    if request.plot is not None:
        from besov.plot import save_picture

        announce(f"Drawing {request.plot.name}")
        save_picture(request.plot, field, grid)


def _predictions(field: Field, targets: io.Targets) -> dict[str, Floats]:
    announce("Predicting")
    mean = field.mean(targets.points, covariates=targets.covariates)
    std = field.std(targets.points, covariates=targets.covariates)
    std_obs = field.measurement_std(std)
    if targets.error_std is not None:
        known = ~np.isnan(targets.error_std)
        std_obs[known] = field.measurement_std(std[known], targets.error_std[known])
    return dict(zip(io.RESULTS, (mean, std, std_obs), strict=True))


def summary(field: Field, request: Request, drew: str | None = None) -> str:
    labels = field.labels
    model = [f"{'domain':<12} {field.domain!r}", f"{'kernel':<12} {field.kernel!r}"]
    lines = [str(field.report)] if len(field.points) else model
    if labels.value:
        lines.insert(
            0,
            f"{'field':<12} {labels.value} over {', '.join(labels.coordinates or field.domain.axes)}"
            + ", with distances in km" * ((space_of(field.domain) or field.domain) == io.EARTH)
            + ", time in days" * labels.dates,
        )
    if drew:
        lines.append(f"{'drew':<12} {drew}")
    if request.written:
        lines.append(f"{'wrote':<12} {', '.join(map(str, request.written.values()))}")
    return "\n".join(lines)
