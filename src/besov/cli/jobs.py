"""What `besov fit` and `besov predict` do."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from besov import io
from besov.arrays import Floats
from besov.cli.delivery import deliver_grids, reach, summary, write_at_targets
from besov.cli.inputs import Reading, Source
from besov.cli.model import Model
from besov.cli.places import Places, settle
from besov.cli.request import Request
from besov.errors import InputError
from besov.fields import Field, Labels, load
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr

# A mean and a std describe skewed values poorly, so a transform adds the median and a 95% interval.
_SKEWED_QUANTILES = (0.025, 0.5, 0.975)


def fit_file(source: Source, model: Model, request: Request, save: Path | None) -> str:
    """Fit, write what is requested, and return the summary."""
    model.arguments()
    notation = source.reading.notation.for_other_files()
    if request.scheduler is not None:
        from besov.cli.cluster import tiled_fit

        if field := tiled_fit(source, model, request, save):
            return _predict(field, notation, (), request, save)
    data = source.read()
    probabilities = request.probabilities or _SKEWED_QUANTILES * (model.transform is not None)
    columns = _columns(data.labels, data.values.shape[1:], probabilities)
    places = settle(request, data.domain, data.sites, data.labels, notation, (), columns)
    field = model.fit(data).labelled(places.labels)
    if save is not None:
        field.save(save)
    _deliver(field, request, places, probabilities)
    read = f"{len(data.lines):,} rows, from line {data.lines[0]:,} to {data.lines[-1]:,}"
    return summary(field, [save, *request.written], read=read)


def saved_field(path: Path) -> Field:
    """Return a saved field whose covariates, if it has any, a table can supply."""
    announce(f"Reading {path.name}")
    if path.is_dir():
        from besov import distributed

        return distributed.load(path)
    field = load(path)
    if len(field.labels.covariates) != field.report.covariates:
        raise InputError(
            f"{path} was fitted to covariates without names, so no column can supply them. "
            "Fit it with a DataFrame of covariates, or predict from Python."
        )
    return field


def predict_saved(path: Path, reading: Reading, request: Request) -> str:
    """Load a field, write what is requested, and return the summary."""
    return _predict(saved_field(path), reading.notation, reading.coordinates, request)


def _predict(
    field: Field,
    notation: io.Notation,
    coordinates: Sequence[str],
    request: Request,
    saved: Path | None = None,
) -> str:
    probabilities = request.probabilities or _SKEWED_QUANTILES * (field.report.transform is not None)
    columns = _columns(field.labels, field.shape, probabilities)
    places = settle(request, field.domain, field.points, field.labels, notation, coordinates, columns)
    _deliver(field.labelled(places.labels), request, places, probabilities)
    return summary(field, [saved, *request.written])


def _columns(labels: Labels, shape: tuple[int, ...], probabilities: Sequence[float]) -> list[str]:
    kinds = [*io.RESULTS, *map(io.quantile_name, probabilities)]
    return [io.result_name(output, kind) for output in io.output_names(labels, shape) for kind in kinds]


def _deliver(field: Field, request: Request, places: Places, probabilities: Sequence[float]) -> None:
    announce("Predicting")
    quantities = partial(_predictions, field, probabilities)
    if (targets := places.targets) is not None:
        results = io.evaluate(field, quantities, targets.points, targets.covariates, reach(field, request))
        spread = {
            "mean": results["mean"],
            "std": results["std"],
            "std_obs": _std_obs(field, targets, results["std"]),
        }
        write_at_targets(field, request, targets, spread | results, {})

    def whole() -> "xr.Dataset":
        if request.scheduler is None:
            return field.grid(request.grid, bounds=request.extent, times=places.times)
        from besov import distributed

        return distributed.grid(field, request.grid, bounds=request.extent, times=places.times)

    # On a cluster a transformed field goes without its usual quantiles, as workers give only mean and std.
    is_plain = not probabilities or (request.scheduler is not None and not request.quantiles)
    deliver_grids(field, request, places, quantities, {}, whole if is_plain else None)


def _predictions(
    field: Field, probabilities: Sequence[float], points: Floats, covariates: Floats | None
) -> dict[str, Floats]:
    results = {
        "mean": field.mean(points, covariates=covariates),
        "std": field.std(points, covariates=covariates),
    }
    if probabilities:
        quantiles = field.quantile(points, probabilities, covariates=covariates)
        results.update(zip(map(io.quantile_name, probabilities), quantiles, strict=True))
    return results


def _std_obs(field: Field, targets: io.Targets, std: Floats) -> Floats:
    """Return the std of a new measurement at each target, with its own error where the file gives one."""

    def at(rows: io.Mask, error_std: Floats | None) -> Floats:
        if field.report.transform is None:
            return field.measurement_std(std[rows], error_std, targets=targets.points[rows])
        covariates = None if targets.covariates is None else targets.covariates[rows]
        return field.std(targets.points[rows], noise=True, error_std=error_std, covariates=covariates)

    result, rows = std.copy(), ~io.lacks_all(std)
    result[rows] = at(rows, None)
    if targets.error_std is not None:
        rows &= ~io.lacks_all(targets.error_std)
        errors = targets.error_std[rows]
        result[rows] = np.where(np.isnan(errors), result[rows], at(rows, np.nan_to_num(errors)))
    return result
