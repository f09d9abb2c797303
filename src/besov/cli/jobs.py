"""What the verbs do. All that can be checked is checked before the fit, so that a typo loses no work."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from besov import io
from besov.arrays import Floats
from besov.cli.inputs import Reading, Source
from besov.cli.model import Model
from besov.cli.request import Request
from besov.domains import Domain
from besov.errors import InputError
from besov.fields import Field, Labels, load
from besov.fields.grids import grid_lines, space_of
from besov.fields.regions import corners
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr


def fit_file(source: Source, model: Model, request: Request, save: Path | None) -> str:
    """Fit, write what is requested, and return the summary."""
    model.arguments()
    data = source.read()
    sites = data.points[~np.isnan(data.values)]
    targets = prepare(request, data.domain, sites, data.labels, source.reading.notation.for_other_files())
    field = model.fit(data)
    if save is not None:
        field.save(save)
    _deliver(request, field, targets)
    return summary(field, [save, *request.written] if save else request.written)


def saved_field(path: Path) -> Field:
    """Return a saved field whose covariates, if it has any, a table can supply."""
    announce(f"Reading {path.name}")
    field = load(path)
    if len(field.labels.covariates) != field.report.covariates:
        raise InputError(
            f"{path} was fitted to covariates without names, so no column can supply them. "
            "Fit it with a DataFrame of covariates, or predict from Python."
        )
    return field


def predict_saved(path: Path, reading: Reading, request: Request) -> str:
    """Load a field, write what is requested, and return the summary."""
    field = saved_field(path)
    targets = prepare(
        request, field.domain, field.points, field.labels, reading.notation, reading.coordinates
    )
    _deliver(request, field, targets)
    return summary(field, request.written)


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
        covered = sites if len(sites) or request.extent else corners(domain, times)
        try:
            grid_lines(domain, covered, request.grid, request.extent, times)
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


def _deliver(request: Request, field: Field, targets: io.Targets | None) -> None:
    if request.output is not None and targets is not None:
        io.write_points(request.output, targets.table, targets.numbers, _predictions(field, targets))
    if request.needs_grid:
        announce("Predicting")
        times = times_to_map(request, field.domain, field.points, field.labels)
        grid = field.grid(request.grid, bounds=request.extent, times=times)
        deliver_grid(request, field, grid)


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


def summary(field: Field, written: Sequence[Path], drew: str | None = None) -> str:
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
    if written:
        lines.append(f"{'wrote':<12} {', '.join(map(str, written))}")
    return "\n".join(lines)
