"""The result of a fit."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from besov import archive
from besov.arguments import as_count
from besov.arrays import Floats, as_floats, slices
from besov.domains import Discrete, Domain
from besov.errors import InputError
from besov.fields import grids, regions, storage
from besov.fields.measurements import column_names, read_covariates, read_errors
from besov.fields.model import Data, Labels
from besov.fields.randomness import Draw, chance_above
from besov.fields.regions import Average
from besov.fields.report import Report
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.seeds import Seed, Streams
from besov.solvers import Posterior, Problem

if TYPE_CHECKING:
    import xarray

_FEWEST_TARGETS_AT_ONCE = 2**18


class Field:
    """A field known through measurements: its best estimate and its uncertainty, anywhere on the domain.

    Fields come from `fit`, `prior` and `load`, and never change.
    """

    def __init__(
        self, data: Data, tolerance: float | None, posterior: Posterior, report: Report, labels: Labels
    ) -> None:
        self._data, self._tolerance, self._posterior = data, tolerance, posterior
        self._report, self._labels = report, labels

    def __repr__(self) -> str:
        model = f"{self.kernel!r}, noise_std={self.noise_std:.4g}"
        return f"<Field from {self._report.sites:,} sites on {self.domain!r}: {model}>"

    @property
    def domain(self) -> Domain:
        return self._data.domain

    @property
    def kernel(self) -> Kernel:
        """The kernel, with every parameter filled in."""
        return self._report.kernel

    @property
    def noise_std(self) -> float:
        """The noise common to all measurements."""
        return self._report.noise_std

    @property
    def report(self) -> Report:
        """What was estimated, and how it was solved."""
        return self._report

    @property
    def points(self) -> Floats:
        """The sites of the measurements that were used."""
        return self._data.measurements.points

    @property
    def values(self) -> Floats:
        """The measurements that were used."""
        return self._data.measurements.values

    @property
    def labels(self) -> Labels:
        """The names of the columns that the field was fitted to, where they are known."""
        return self._labels

    def labelled(self, labels: Labels) -> "Field":
        """Return the same field under other labels."""
        return Field(self._data, self._tolerance, self._posterior, self._report, labels)

    def mean(self, targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats:
        """Return the best estimate at each target."""
        return self._at(self._mean, *self._read(targets, covariates))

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
        std = self._at(self._std, *self._read(targets, covariates))
        return self.measurement_std(std, error_std) if noise else std

    def measurement_std(self, std: ArrayLike, error_std: ArrayLike | None = None) -> Floats:
        """Return the std of new measurements, given the field's `std` there.

        Their known errors `error_std` default to the root mean square of those that were fitted.
        """
        std = as_floats(std, "std")
        if error_std is None:
            error_std = np.sqrt(np.sum(self._data.measurements.error_std**2) / max(len(self.values), 1))
        return np.sqrt(std**2 + self.noise_std**2 + read_errors(error_std, std.size).reshape(std.shape) ** 2)

    def covariance(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        covariates: ArrayLike | None = None,
        y_covariates: ArrayLike | None = None,
    ) -> Floats:
        """Return the (len(x), len(y)) posterior covariance. `y` defaults to `x`."""
        rows = self._place(*self._read(x, covariates, "x"))
        columns = rows if y is None else self._place(*self._read(y, y_covariates, "y"))
        shape = len(rows[0]), len(columns[0])
        require_memory(
            3 * math.prod(shape), f"A {shape[0]:,} × {shape[1]:,} covariance", "Ask for it in blocks."
        )
        return self._posterior.covariance(*rows, *columns) if all(shape) else np.empty(shape)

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

        `threshold` is one number, or one per target.
        """
        std = self.std(targets, noise=noise, error_std=error_std, covariates=covariates)
        return chance_above(threshold, self.mean(targets, covariates=covariates), std)

    def sample(
        self, targets: ArrayLike, size: int = 1, *, rng: Seed = None, covariates: ArrayLike | None = None
    ) -> Floats:
        """Return (size, len(targets)) independent draws of the field, each joint over the targets.

        `rng` is a seed or a NumPy generator. For a realisation that lasts beyond one call, see `draw`.
        """
        from besov.solvers.sampling.departures import sample_departures

        points, columns = self._read(targets, covariates)
        size, generator = as_count(size, "size"), Streams.of(rng).generator()
        require_memory(size * len(points), f"{size:,} × {len(points):,} draws", "Ask for fewer at a time.")
        if not size * len(points):
            return np.empty((size, len(points)))
        draws = sample_departures(
            self._problem, self._posterior, *self._place(points, columns), size, generator
        )
        draws += self._at(self._mean, points, columns)
        return draws

    def draw(self, rng: Seed = None) -> Draw:
        """Return one realisation as a function of targets, which gives a place one value in all calls."""
        from besov.solvers.sampling.departures import draw_departure

        departure = draw_departure(self._problem, self._posterior, Streams.of(rng).generator())

        def realisation(targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats:
            return self._at(lambda *at: self._mean(*at) + departure(*at), *self._read(targets, covariates))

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
            targets, weights = regions.cells(self._posterior.prior, self.points, bounds, spacing)
        elif bounds is not None or spacing is not None:
            raise InputError("Give either targets, or a region by its bounds and spacing.")
        points, columns = self._read(targets, covariates)
        shares = regions.read_weights(weights, len(points))
        variance = self._posterior.variance_of_sum(*self._place(points, columns), shares)
        return Average(float(shares @ self._at(self._mean, points, columns)), math.sqrt(max(variance, 0)))

    def grid_lines(
        self,
        spacing: ArrayLike | None = None,
        bounds: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> list[Floats]:
        """Return the values that `grid` would take along each coordinate."""
        if self._report.covariates:
            raise InputError(
                "This field has covariates, and a grid has no values for them. Predict at targets that do."
            )
        covered = (
            self.points if len(self.points) or bounds is not None else regions.corners(self.domain, times)
        )
        return grids.grid_lines(self.domain, covered, spacing, bounds, times)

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
        A graph or a mesh gives one result per node or vertex.
        """
        import xarray

        lines, axes = self.grid_lines(spacing, bounds, times), self.domain.axes
        shape = [len(line) for line in reversed(lines)]
        mean, std = np.empty((2, *shape))
        for rows in slices(shape[0], self._batch // math.prod(shape[1:])):
            strip = [*lines[:-1], lines[-1][rows]]
            points = grids.grid_points(strip).astype(float, copy=False)
            positions, design = self._place(points, np.empty((len(points), 0)))
            mean[rows].flat = (
                self._posterior.grid_mean(strip, positions, design) + design @ self._data.baseline
            )
            std[rows].flat = self._std(positions, design)
        name = self._labels.value or "the field"
        return xarray.Dataset(
            {
                "mean": (axes[::-1], mean, {"long_name": f"mean of {name}"}),
                "std": (axes[::-1], std, {"long_name": f"standard deviation of {name}"}),
            },
            {
                axis: (axis, line, self.domain.axis_attributes(axis))
                for axis, line in zip(axes, lines, strict=True)
            }
            | grids.node_labels(self.domain),
            {"domain": repr(self.domain), "kernel": repr(self.kernel), "noise_std": self.noise_std},
        )

    def save(self, path: archive.PathLike) -> None:
        """Write the field to a model file, which `besov.load` reads."""
        archive.write(path, *self._packed())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, self._packed(pickling=True)

    def _packed(self, pickling: bool = False) -> tuple[storage.Header, storage.Arrays]:
        return storage.pack(
            (self._data, self._tolerance, self._posterior, self._report, self._labels), pickling
        )

    def _read(
        self, targets: ArrayLike, covariates: ArrayLike | None, name: str = "targets"
    ) -> tuple[Floats, Floats]:
        points, wanted = self.domain.check(targets, name), self._report.covariates
        columns = read_covariates(covariates, len(points)) if len(points) else np.empty((0, wanted))
        if columns.shape[1] != wanted:
            raise InputError(
                f"The field was fitted with {wanted} covariate{'s' * (wanted != 1)}, but {name} came with "
                f"{columns.shape[1]}. Pass the same columns as `covariates`."
            )
        fitted, given = self._labels.covariates, column_names(covariates)
        if given != fitted and sorted(given) == sorted(fitted):
            columns = columns[:, [given.index(column) for column in fitted]]
        return points, columns

    def _place(self, points: Floats, covariates: Floats) -> tuple[Floats, Floats]:
        """Return the positions of targets and their rows of the design."""
        positions = self.domain.embed(points)
        return positions, self._data.basis.design(positions, covariates)

    @property
    def _problem(self) -> Problem:
        problem = self._data.problem(self.kernel, self.noise_std, self._tolerance)
        return replace(problem, covariance=self._posterior.prior)

    @property
    def _batch(self) -> int:
        # Each batch repeats work that grows with the sites, so batches grow with them too.
        nodes = self.domain.size if isinstance(self.domain, Discrete) else 0
        return max(_FEWEST_TARGETS_AT_ONCE, 2 * self._report.sites, nodes)

    def _at(self, quantity: Callable[[Floats, Floats], Floats], points: Floats, covariates: Floats) -> Floats:
        result = np.empty(len(points))
        for rows in slices(len(points), self._batch):
            result[rows] = quantity(*self._place(points[rows], covariates[rows]))
        return result

    def _mean(self, positions: Floats, design: Floats) -> Floats:
        return self._posterior.mean(positions, design) + design @ self._data.baseline

    def _std(self, positions: Floats, design: Floats) -> Floats:
        return np.sqrt(np.maximum(self._posterior.variance(positions, design), 0))


def load(path: archive.PathLike) -> Field:
    """Read a field that `Field.save` wrote. The file holds only numbers and text, so loading runs no code."""
    with archive.reading(path) as (header, arrays):
        return _unpacked(header, arrays)


def _unpacked(header: storage.Header, arrays: storage.Arrays) -> Field:
    return Field(*storage.unpack(header, arrays))
