"""The result of a fit."""

import math
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from besov import archive
from besov.arguments import as_count
from besov.arrays import Floats, as_floats, slices
from besov.domains import Discrete, Domain
from besov.errors import InputError
from besov.fields import derivatives, grids, notebooks, regions, storage, tables
from besov.fields.derivatives import Estimate, HelmholtzParts
from besov.fields.measurements import Measurements, read_covariates, read_errors
from besov.fields.model import Labels
from besov.fields.randomness import Draw, chance_above, normal_quantiles
from besov.fields.regions import Average
from besov.fields.report import Report, shown_noise
from besov.fields.solution import Answer, Quantity
from besov.fields.validation import Validation, cross_validate, read_test_set, validate_on
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.seeds import Seed, Streams

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure

_FEWEST_TARGETS_AT_ONCE = 2**18


class Field:
    """A field known through measurements: its best estimate and its uncertainty, anywhere on the domain.

    Fields come from `fit`, `prior` and `load`, and never change. With q outputs, results have a last axis
    of that length.
    """

    def __init__(self, measurements: Measurements, solution: Answer, report: Report, labels: Labels) -> None:
        self._measurements, self._solution = measurements, solution
        self._report, self._labels = report, labels

    def __repr__(self) -> str:
        model = f"{self.kernel!r}, noise_std={shown_noise(self.noise_std)}"
        return f"<Field from {self._report.sites:,} sites on {self.domain!r}: {model}>"

    def _repr_html_(self) -> str:
        return notebooks.field_table(self._labels, self._report.lines())

    @property
    def domain(self) -> Domain:
        return self._report.domain

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the value at one point: `()`, or `(q,)` for q outputs."""
        return self.values.shape[1:]

    @property
    def kernel(self) -> Kernel:
        """The kernel, with every parameter filled in."""
        return self._report.kernel

    @property
    def noise_std(self) -> Any:
        """The noise common to all measurements: a number, or an array with one for each output."""
        return self._report.noise_std

    @property
    def report(self) -> Report:
        """What was estimated, and how it was solved."""
        return self._report

    @property
    def points(self) -> Floats:
        """The sites of the measurements that were used."""
        return self._measurements.points

    @property
    def values(self) -> Floats:
        """The measurements that were used."""
        return self._measurements.values

    @property
    def labels(self) -> Labels:
        """The names of the columns that the field was fitted to, where they are known."""
        return self._labels

    @property
    def measurements(self) -> Measurements:
        """The rows that were used, with their known errors and covariates."""
        return self._measurements

    @property
    def solution(self) -> Answer:
        """The solved equations, for code that builds on a field."""
        return self._solution

    def labelled(self, labels: Labels) -> "Field":
        """Return the same field under other labels."""
        return Field(self._measurements, self._solution, self._report, labels)

    def mean(self, targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats:
        """Return the best estimate at each target."""
        return self._at(self._solution.mean, *self._read(targets, covariates))

    def std(
        self,
        targets: ArrayLike,
        *,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        """Return the standard deviation of the field at each target, or with `noise` of a new measurement.

        `error_std` is the new measurement's known error; see `measurement_std`.
        """
        if error_std is not None and not noise:
            raise InputError("error_std is the error of a new measurement. Pass noise=True with it.")
        points, columns = self._read(targets, covariates)
        std = self._at(self._std, points, columns)
        return self.measurement_std(std, error_std, targets=points) if noise else std

    def measurement_std(
        self, std: ArrayLike, error_std: ArrayLike | None = None, *, targets: ArrayLike | None = None
    ) -> Floats:
        """Return the std of new measurements, given the field's `std` there.

        Their known errors `error_std` default to the root mean square of those that were fitted.
        Where the noise varies by place, it is that at the `targets`, or without them the typical one.
        """
        std, noise_std = as_floats(std, "std"), self.noise_std
        if targets is not None:
            read = self._read(targets, np.zeros((len(std), self._report.covariates)))
            noise_std = noise_std * self._at(
                lambda positions, _: self._solution.noise_scale(positions), *read
            )
        if error_std is None:
            counts = self._measurements.observed.sum(axis=0).reshape(self.shape)
            squares = np.sum(self._measurements.error_std**2, axis=0) / np.maximum(counts, 1)
        else:
            rows = std.size // math.prod(self.shape)
            squares = read_errors(error_std, (rows, *self.shape)).reshape(std.shape) ** 2
        return np.sqrt(std**2 + noise_std**2 + squares)

    def covariance(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        covariates: ArrayLike | None = None,
        y_covariates: ArrayLike | None = None,
    ) -> Floats:
        """Return the (len(x), len(y)) posterior covariance. `y` defaults to `x`.

        With several outputs each point has a row and a column for each, in turn.
        """
        here = self._read(x, covariates, "x")
        there = here if y is None else self._read(y, y_covariates, "y")
        shape = len(here[0]) * math.prod(self.shape), len(there[0]) * math.prod(self.shape)
        require_memory(
            3 * math.prod(shape), f"A {shape[0]:,} × {shape[1]:,} covariance", "Ask for it in blocks."
        )
        if not all(shape):
            return np.empty(shape)
        rows = self._solution.place(*here)
        return self._solution.covariance(*rows, *(rows if y is None else self._solution.place(*there)))

    def quantile(
        self,
        targets: ArrayLike,
        probability: ArrayLike,
        *,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        """Return the value that the field, or with `noise` a new measurement, is below with that probability.

        A list of probabilities adds a first axis.
        """
        std = self.std(targets, noise=noise, error_std=error_std, covariates=covariates)
        return normal_quantiles(probability, self.mean(targets, covariates=covariates), std)

    def exceedance(
        self,
        targets: ArrayLike,
        threshold: ArrayLike,
        *,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        """Return the probability that the field, or with `noise` a new measurement, is above the threshold.

        `threshold` is one number or one per target. With several outputs it may be one per output.
        """
        std = self.std(targets, noise=noise, error_std=error_std, covariates=covariates)
        return chance_above(threshold, self.mean(targets, covariates=covariates), std)

    def sample(
        self, targets: ArrayLike, size: int = 1, *, rng: Seed = None, covariates: ArrayLike | None = None
    ) -> Floats:
        """Return (size, len(targets)) independent draws of the field, each joint over the targets.

        `rng` is a seed or a NumPy generator. For a realisation that lasts beyond one call, see `draw`.
        """
        points, columns = self._read(targets, covariates)
        size, generator = as_count(size, "size"), Streams.of(rng).generator()
        shape = size, len(points), *self.shape
        require_memory(math.prod(shape), f"{size:,} × {len(points):,} draws", "Ask for fewer at a time.")
        if not all(shape):
            return np.empty(shape)
        placed = self._solution.place(points, columns)
        draws = self._solution.sample_departures(*placed, size, generator).reshape(shape)
        draws += self._at(self._solution.mean, points, columns)
        return draws

    def draw(self, rng: Seed = None) -> Draw:
        """Return one realisation as a function of targets, which gives a place one value in all calls."""
        departure = self._solution.draw_departure(Streams.of(rng).generator())

        def realisation(targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats:
            read = self._read(targets, covariates)
            return self._at(lambda *at: self._solution.mean(*at) + departure(*at), *read)

        return realisation

    def average(
        self,
        targets: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        *,
        bounds: ArrayLike | None = None,
        spacing: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Average:
        """Return the mean and the std of the field's average over some targets, or else over a region.

        `weights` are scaled to add up to 1, and are equal by default. A region is given by `bounds`, as in
        `grid`, and is the whole domain by default. It is cut into cells of about `spacing`, weighted by area.
        """
        if targets is None:
            if weights is not None or self._report.covariates:
                raise InputError(
                    "An average with weights or covariates needs the targets that they belong to."
                )
            targets, weights = regions.cells(self.domain, self._solution.prior, self.points, bounds, spacing)
        elif bounds is not None or spacing is not None:
            raise InputError("Give either targets, or a region by its bounds and spacing.")
        points, columns = self._read(targets, covariates)
        mean, variances = self._average(points, columns, regions.read_weights(weights, len(points)))
        std = np.sqrt(variances.clip(0))
        return Average(mean, std) if self.shape else Average(float(mean), std.item())

    def validate(
        self,
        points: ArrayLike | None = None,
        values: ArrayLike | None = None,
        *,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
        folds: ArrayLike | None = None,
        blocks: int = False,
        rng: Seed = 0,
    ) -> Validation:
        """Score predictions of a test set, or else of each measurement from the others.

        `folds` is a number of random folds, or a label for each row; by default each row is its own.
        With `blocks`, True or a number, folds are made of compact patches. The kernel is not estimated again.
        """
        test = read_test_set(self, points, values, error_std, covariates, folds is not None or bool(blocks))
        return self._validate(test, folds, blocks, rng)

    def gradient(self, targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Estimate:
        """Return the mean and the std of the derivatives along each axis, which is the last of their shape.

        On the sphere they are eastward and northward, per unit of the radius. Covariates are held fixed,
        so they may be left out. A kernel that is too rough for the field to have a gradient is refused.
        """
        points = self._places(targets) if covariates is None else self._read(targets, covariates)[0]
        return derivatives.gradient(self._solution, points, self.shape)

    def divergence(self, targets: ArrayLike) -> Estimate:
        """Return the mean and the std of a vector field's divergence."""
        return derivatives.divergence(self._solution, self._places(targets))

    def vorticity(self, targets: ArrayLike) -> Estimate:
        """Return the same of its curl: anticlockwise on a surface, and a vector in space."""
        return derivatives.vorticity(self._solution, self._places(targets))

    def helmholtz(self, targets: ArrayLike) -> HelmholtzParts:
        """Return the curl-free and the divergence-free part of a vector field, each with its mean and std."""
        return derivatives.helmholtz(self._solution, self._places(targets))

    def _places(self, targets: ArrayLike) -> Floats:
        labels = replace(self._labels, covariates=())
        return self.domain.check(
            tables.unpack_targets(self.domain, labels, targets, None, "targets")[0], "targets"
        )

    def grid_lines(
        self,
        spacing: ArrayLike | None = None,
        bounds: ArrayLike | None = None,
        times: ArrayLike | None = None,
        most_cells: int = grids.MOST_CELLS,
    ) -> list[Floats]:
        """Return the values that `grid` would take along each coordinate."""
        if self._report.covariates:
            raise InputError(
                "This field has covariates, and a grid has no values for them. Predict at targets that do."
            )
        if self._labels.dates and times is not None and np.asarray(times).dtype.kind not in "fiu":
            times = tables.as_days(np.atleast_1d(times))
        covered = (
            self.points if len(self.points) or bounds is not None else regions.corners(self.domain, times)
        )
        return grids.grid_lines(
            self.domain, covered, spacing, bounds, times, most_cells // math.prod(self.shape)
        )

    def grid(
        self,
        spacing: ArrayLike | None = None,
        *,
        bounds: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> "xarray.Dataset":
        """Return `mean` and `std` on a regular grid.

        `spacing` is one number or one per coordinate, in degrees on the sphere; the default suits a picture.
        `bounds` is a (low, high) per coordinate; by default the grid covers the sites.
        On a space through time, `times` lists the moments to map, and the other two then describe the space.
        A graph or a mesh gives one result per node or vertex. Several outputs add the dimension `output`.
        """
        lines = self.grid_lines(spacing, bounds, times)
        shape = [len(line) for line in reversed(lines)]
        mean, std = np.empty((2, *self.shape, *shape))
        for rows in slices(shape[0], self._batch // math.prod(shape[1:])):
            strip = [*lines[:-1], lines[-1][rows]]
            points = grids.grid_points(strip).astype(float, copy=False)
            placed = self._solution.place(points, np.empty((len(points), 0)))
            for whole, part in ((mean, self._solution.grid_mean(strip, *placed)), (std, self._std(*placed))):
                np.moveaxis(whole, range(len(self.shape)), range(-len(self.shape), 0))[rows].flat = part
        return grids.dataset(self._report, self._labels, lines, {"mean": mean, "std": std})

    def plot(
        self,
        spacing: ArrayLike | None = None,
        *,
        bounds: ArrayLike | None = None,
        at: Mapping[str, Any] | None = None,
        covariates: ArrayLike | None = None,
    ) -> "Figure":
        """Draw the mean and the std with the sites, and return the Matplotlib figure.

        Past two coordinates it shows a section, which `at` places, as in `{"t": 3}`.
        Covariates are held at one row, by default their means.
        """
        if covariates is None and self._report.covariates:
            covariates = self._measurements.covariates.mean(axis=0)
        return import_module("besov.plot").plot(self, spacing, bounds, at, covariates)

    def save(self, path: archive.PathLike) -> None:
        """Write the field to a model file, which `besov.load` reads."""
        archive.write(path, *self._packed())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, self._packed(pickling=True)

    def _packed(self, pickling: bool = False) -> tuple[storage.Header, storage.Arrays]:
        return storage.pack((self._measurements, self._solution, self._report, self._labels), pickling)

    def _average(self, points: Floats, covariates: Floats, shares: Floats) -> tuple[Floats, Floats]:
        variances = self._solution.variance_of_sums(*self._solution.place(points, covariates), shares)
        return shares @ self._at(self._solution.mean, points, covariates), variances

    def _validate(
        self, test: Measurements | None, folds: ArrayLike | None, blocks: int, rng: Seed
    ) -> Validation:
        return cross_validate(self, folds, blocks, rng) if test is None else validate_on(self, test)

    def _read(
        self, targets: ArrayLike, covariates: ArrayLike | None, name: str = "targets"
    ) -> tuple[Floats, Floats]:
        targets, covariates = tables.unpack_targets(self.domain, self._labels, targets, covariates, name)
        points, wanted = self.domain.check(targets, name), self._report.covariates
        columns = read_covariates(covariates, len(points)) if len(points) else np.empty((0, wanted))
        if columns.shape[1] != wanted:
            raise InputError(
                f"The field was fitted with {wanted} covariate{'s' * (wanted != 1)}, but {name} came with "
                f"{columns.shape[1]}. Pass the same columns as `covariates`."
            )
        return points, columns

    @property
    def _batch(self) -> int:
        # Each batch repeats work that grows with the sites, so batches grow with them too.
        nodes = self.domain.size if isinstance(self.domain, Discrete) else 0
        return max(_FEWEST_TARGETS_AT_ONCE // math.prod(self.shape), 2 * self._report.sites, nodes)

    def _at(self, quantity: Quantity, points: Floats, covariates: Floats) -> Floats:
        result = np.empty((len(points), *self.shape))
        for rows in slices(len(points), self._batch):
            placed = self._solution.place(points[rows], covariates[rows])
            result[rows] = quantity(*placed).reshape(-1, *self.shape)
        return result

    def _std(self, positions: Floats, design: Floats) -> Floats:
        return np.sqrt(np.maximum(self._solution.variance(positions, design), 0))


def load(path: archive.PathLike) -> Field:
    """Read a field that `Field.save` wrote. The file holds only numbers and text, so loading runs no code."""
    with archive.reading(path) as (header, arrays):
        return _unpacked(header, arrays)


def _unpacked(header: storage.Header, arrays: storage.Arrays) -> Field:
    if "recovery" in header:
        return import_module("besov.recovery.storage").unpack(header, arrays)
    field = Field(*storage.unpack(header, arrays))
    if "transform" in header:
        return import_module("besov.fields.skewed").SkewedField.unpacked(field, header, arrays)
    return field
