"""How well a field predicts measurements that it has not seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count
from besov.arrays import Floats, Indices
from besov.errors import InputError
from besov.fields.box_cox import BoxCox
from besov.fields.folds import read_folds
from besov.fields.measurements import Measurements, column_names, read_measurements
from besov.fields.scores import Scores, gaussian_crps, standard_scores
from besov.fields.tables import unpack, unpack_targets
from besov.fields.variograms import Variogram, variograms
from besov.seeds import Seed, Streams

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

    from besov.fields.field import Field

_ROWS_SHOWN = 5
_FALSE_ALARMS = 0.05


class Predictions(NamedTuple):
    """What was expected of each measurement. Each array has the shape of the values."""

    mean: Floats
    std: Floats
    z: Floats
    crps: Floats

    @classmethod
    def gaussian(cls, values: Floats, errors: Floats, std: Floats) -> Self:
        return cls(values - errors, std, standard_scores(errors, std), gaussian_crps(errors, std))


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Measurements beside predictions that were made without them. It prints as a short summary.

    Each score is a number, or an array with one for each output. All but `coverage` are in the values' unit.
    """

    method: str
    folds: Indices | None
    """The fold of each measurement, unless they were a test set."""
    _held_out: Measurements
    _predictions: Predictions
    _gaussian: "Field"

    @property
    def transform(self) -> str | None:
        """What the values went through before `z` and the variograms were taken."""
        return self._gaussian.report.transform

    @property
    def rows(self) -> Indices:
        """Where each measurement stood in the input."""
        return self._held_out.rows

    @property
    def points(self) -> Floats:
        return self._held_out.points

    @property
    def values(self) -> Floats:
        return self._held_out.values

    @property
    def mean(self) -> Floats:
        """The prediction of each measurement, or NaN if the others say nothing of one of its covariates."""
        return self._predictions.mean

    @property
    def std(self) -> Floats:
        """The expected size of each error, noise included."""
        return self._predictions.std

    @property
    def z(self) -> Floats:
        """(value − mean) / std, or that of the transformed values. Standard normal if the model holds."""
        return self._predictions.z

    @property
    def outputs(self) -> tuple[str, ...]:
        """The name of each column of values."""
        labels = self._gaussian.labels
        if self.values.ndim == 1:
            return (labels.value or "value",)
        return labels.outputs or tuple(f"output {index}" for index in range(self.values.shape[1]))

    @cached_property
    def scores(self) -> tuple[Scores, ...]:
        """All the scores of each output."""
        columns = (self.values - self.mean, self._predictions.crps, self.z)
        by_output = np.stack([column.reshape(len(self.rows), -1).T for column in columns], axis=1)
        scored = [output[:, ~np.isnan(output[2])] for output in by_output]
        return tuple(Scores.of(*output) if output.size else Scores(*[np.nan] * 5) for output in scored)

    def _score(self, name: str) -> Any:
        each = [getattr(scores, name) for scores in self.scores]
        return np.array(each) if self.values.ndim > 1 else each[0]

    @property
    def rmse(self) -> float | Floats:
        return self._score("rmse")

    @property
    def mae(self) -> float | Floats:
        return self._score("mae")

    @property
    def bias(self) -> float | Floats:
        """The mean of prediction − measurement."""
        return self._score("bias")

    @property
    def crps(self) -> float | Floats:
        """The continuous ranked probability score, which is least for predictions both sharp and honest."""
        return self._score("crps")

    @property
    def coverage(self) -> float | Floats:
        """The share of measurements within their central 95% interval."""
        return self._score("coverage")

    @property
    def outlier_z(self) -> float:
        """The |z| that the worst of this many sound measurements passes in only one data set of twenty."""
        from scipy.special import ndtri

        return -float(ndtri(_FALSE_ALARMS / 2 / np.count_nonzero(~np.isnan(self.z))))

    def suspicious(self, count: int = _ROWS_SHOWN) -> Indices:
        """Return the input rows that are the most stds from their predictions, the worst first."""
        return self.rows[self._worst(as_count(count, "count"))[0]]

    def _worst(self, count: int) -> tuple[Indices, Indices]:
        """Return the places of the worst rows, and the worst output of each."""
        sizes = np.nan_to_num(np.abs(self.z), nan=-1).reshape(len(self.rows), -1)
        worst = np.argsort(-sizes.max(axis=1), kind="stable")[:count]
        worst = worst[sizes[worst].max(axis=1) >= 0]
        return worst, sizes[worst].argmax(axis=1)

    def table(self) -> "pandas.DataFrame":
        """Return each measurement with its prediction and z, indexed by input row."""
        import pandas

        names = self._gaussian.labels.coordinates
        names = names if len(names) == self.points.shape[1] else self._gaussian.domain.axes
        columns = list(zip(names, self.points.T, strict=True))
        for index, output in enumerate(self.outputs):
            prefix = f"{output}_" * (self.values.ndim > 1)
            titles = output, f"{prefix}mean", f"{prefix}std_obs", f"{prefix}z"
            columns += zip(titles, self.of_output(index), strict=True)
        columns += [] if self.folds is None else [("fold", self.folds)]
        table = pandas.DataFrame(
            dict(enumerate(data for _, data in columns)), pandas.Index(self.rows, name="row")
        )
        return table.set_axis([title for title, _ in columns], axis=1)

    def of_output(self, index: int) -> list[Floats]:
        """Return the `values`, `mean`, `std` and `z` of one output."""
        arrays = self.values, self.mean, self.std, self.z
        return [array.reshape(len(self.rows), -1)[:, index] for array in arrays]

    def variograms(self, output: int = 0) -> list[Variogram]:
        """Return the variogram of the fitted data beside the model's, for each factor of the domain."""
        return variograms(self._gaussian, output)

    def plot(self) -> "Figure":
        """Return a figure of the predictions, their standard scores and the variogram."""
        return import_module("besov.plot.diagnostics").draw_validation(self)

    def summary(self, noun: str = "row", numbers: Indices | None = None) -> str:
        """Return the text that this prints as. `numbers` gives the input rows other names, such as lines."""
        several, measured = self.values.ndim > 1, ~np.isnan(self.values)
        lines = [("validation", f"{self.method}, {len(self.rows):,} measurement{'s' * (len(self.rows) > 1)}")]
        if unscored := np.count_nonzero(np.isnan(self.z[measured])):
            lines.append(("not scored", f"{unscored:,}, of whose trend the other folds say nothing"))
        lines += [("", "".join(f"{name:<11} " for name in self.outputs))] * several
        for name in "RMSE", "MAE", "bias", "CRPS", "coverage":
            style = "<11.3f" if name == "coverage" else "<11.4g"
            text = "".join(f"{getattr(scores, name.lower()):{style}} " for scores in self.scores)
            lines.append((name, text + "of the 95% intervals" * (name == "coverage")))
        beyond = np.count_nonzero(np.abs(self.z) > self.outlier_z)
        lines.append(("suspicious", f"{beyond:,} beyond |z| = {self.outlier_z:.1f}, where none is expected"))
        for place, output in zip(*self._worst(_ROWS_SHOWN), strict=True):
            value, mean, std, z = (array[place] for array in self.of_output(output))
            number = self.rows[place] if numbers is None else numbers[self.rows[place]]
            subject = f"{noun} {number}{f', {self.outputs[output]}' * several}"
            lines.append(("", f"{subject}: {value:.6g} against {mean:.6g} +/- {std:.3g}, z = {z:+.1f}"))
        return "\n".join(f"{name:<12} {text}".rstrip() for name, text in lines)

    def __repr__(self) -> str:
        return self.summary()

    def back_transformed(self, transform: BoxCox, original: Measurements) -> Self:
        """Return this validation of transformed values in the unit of the `original` ones."""
        mean, std, z, _ = self._predictions
        # A zero stands for every transformed value below its own, so a lower prediction is no error.
        z = np.where(original.values == 0, np.minimum(z, 0), z)
        crps = transform.crps(mean, std, original.values)
        predictions = Predictions(transform.mean(mean, std), transform.std(mean, std), z, crps)
        return replace(self, _held_out=original, _predictions=predictions)


def cross_validate(field: "Field", folds: ArrayLike | None, blocks: int, rng: Seed) -> Validation:
    """Predict each fold of the field's own measurements from the others."""
    measurements, report = field.measurements, field.report
    if len(measurements) < 2:
        raise InputError("Cross-validation needs two measurements or more. Give test points and values.")
    given = len(measurements) + len(report.dropped) + len(report.merged)
    numbers, method = read_folds(
        field.domain, measurements, given, folds, blocks, Streams.of(rng).generator()
    )
    by_input_row = np.zeros(measurements.rows.max() + 1, np.int64)
    by_input_row[measurements.rows] = numbers
    errors, variances = np.full((2, *measurements.values.shape), np.nan)
    measured = ~np.isnan(measurements.values)
    errors[measured], variances[measured] = field.solution.held_out(by_input_row)
    if np.isnan(errors).all():
        raise InputError("No fold can be predicted, since each alone decides the trend. Use a simpler trend.")
    predictions = Predictions.gaussian(measurements.values, errors, np.sqrt(variances))
    return Validation(method, numbers, measurements, predictions, field)


def read_test_set(
    field: "Field",
    points: ArrayLike | None,
    values: ArrayLike | None,
    error_std: ArrayLike | None,
    covariates: ArrayLike | None,
    folded: bool,
) -> Measurements | None:
    """Return the measurements to test on, if any were given. Unknown errors are NaN."""
    if points is None and values is None and error_std is None and covariates is None:
        return None
    outputs = list(field.labels.outputs)
    if values is None and hasattr(points, "columns"):
        values = outputs or field.labels.value
    if points is None or values is None:
        raise InputError("A test set needs both points and values. To cross-validate, name it: folds=10.")
    if folded:
        raise InputError("Give either test points and values, or folds and blocks.")
    values, error_std = unpack(field.domain, points, values, error_std, covariates)[1:3]
    if outputs and sorted(names := column_names(values)) == sorted(outputs) and list(names) != outputs:
        raise InputError(f"values has the fitted columns in another order. Give them as {outputs}.")
    points, covariates = unpack_targets(field.domain, field.labels, points, covariates, "points")
    test = read_measurements(field.domain, points, values, error_std, covariates)[0]
    if test.values.shape[1:] != field.shape:
        shape = ", ".join(["n", *map(str, field.shape)])
        raise InputError(f"values has shape {np.shape(values)}, but the field was fitted to ({shape}).")
    return replace(test, error_std=test.error_std * np.nan) if error_std is None else test


def validate_on(field: "Field", test: Measurements) -> Validation:
    """Predict measurements that the field was not fitted to."""
    error_std = None if np.isnan(test.error_std).any() else test.error_std
    errors = test.values - field.mean(test.points, covariates=test.covariates)
    std = field.std(test.points, noise=True, error_std=error_std, covariates=test.covariates)
    std[np.isnan(errors)] = np.nan
    return Validation("test set", None, test, Predictions.gaussian(test.values, errors, std), field)
