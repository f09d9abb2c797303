"""A partitioned table as checked measurements on the workers, and samples of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from scipy.spatial import KDTree

from besov.arrays import Floats, Indices, as_floats, as_number
from besov.distributed.rows import chances, kept, reduced
from besov.domains import Domain
from besov.domains.directions import factors
from besov.errors import InputError
from besov.fields import Labels, tables
from besov.fields.measurements import Measurements, read_measurements
from besov.io import Notation
from besov.io.fills import declared_fills, suspect_fills, suspect_values

# The likelihood of all the sites is mostly that of close neighbours, so the sample is mostly clusters.
_EVEN_SHARE, _MOST_CLUSTERS, _SMALLEST_CLUSTER = 0.12, 256, 200


@dataclass(frozen=True)
class Columns:
    """Which columns hold the measurements."""

    domain: Domain
    labels: Labels
    error_std: float | None  # one for all rows
    notation: Notation

    @classmethod
    def chosen(
        cls,
        domain: Domain,
        header: pd.DataFrame,
        value: str,
        coordinates: Sequence[str] | None,
        error_std: str | float | None,
        covariates: Sequence[str],
        missing: Sequence[float | str],
    ) -> Self:
        if not isinstance(value, str):
            raise InputError(f"value must be the name of one column, not {value!r}. Fit one at a time.")
        error = error_std if isinstance(error_std, str) else None
        covariates = [covariates] if isinstance(covariates, str) else list(covariates)
        coordinates = [coordinates] if isinstance(coordinates, str) else coordinates
        measured = [name for name in (value, error, *covariates) if name]
        tables.require_columns([*(coordinates or ()), *measured], list(header.columns), "The table")
        if coordinates is not None and len(coordinates) != len(domain.axes):
            raise InputError(f"coordinates must name a column for each of {', '.join(domain.axes)}.")
        points = header[list(coordinates)] if coordinates else header
        given = (
            header[name] if coordinates and name else name or None for name in (value, error, covariates)
        )
        named = tables.unpack(domain, points, *given).labels
        common = None if error or error_std is None else as_number(error_std, "error_std", or_equal=True)
        return cls(domain, named, common, Notation(missing=tuple(map(str, np.ravel(missing)))))

    @property
    def names(self) -> list[str]:
        labels = self.labels
        used = (*labels.coordinates, labels.value, labels.error, *labels.covariates)
        return [name for name in dict.fromkeys(used) if name is not None]

    def read(self, frame: pd.DataFrame, first_row: int) -> tuple[Floats, Indices]:
        """Return a partition's `packed` measurements, and the rows that have no value."""
        labels, rows = self.labels, first_row + np.arange(len(frame))
        points, covariates = tables.unpack_targets(self.domain, labels, frame, None, "The table")
        values = as_floats(frame[labels.value], f"Column {labels.value!r}")
        values = np.where(declared_fills(values, self.notation), np.nan, values)
        if np.isnan(values).all():
            return np.empty((0, self.width)), rows
        errors = frame[labels.error] if labels.error else self.error_std
        try:
            measurements, dropped = read_measurements(self.domain, points, values, errors, covariates)
        except InputError as error:
            raise InputError(error.template, rows[list(error.rows)]) from None
        return packed(replace(measurements, rows=rows[measurements.rows])), rows[dropped]

    def refuse_fills(self, sample: Measurements, extremes: Floats) -> None:
        """Refuse numbers such as -9999 among a sample and the `extremes` of all the values."""
        values = np.append(sample.values, np.setdiff1d(extremes, sample.values))
        if len(fills := values[suspect_values(values, self.notation)]):
            raise InputError(
                f"Column {self.labels.value!r} holds {fills[0]:g}, which looks like a fill for no value. "
                'List it as missing, or list "none" if it was measured.'
            )
        labels = self.labels
        # Any day is as good as another, 9999 among them.
        places = labels.coordinates[: len(labels.coordinates) - labels.dates]
        names = (labels.error, *labels.covariates, *places)
        for name, column in zip(
            names, (sample.error_std, *sample.covariates.T, *sample.points.T), strict=False
        ):
            if name and len(fills := column[suspect_fills(column, self.notation)]):
                raise InputError(
                    f"Column {name!r} holds {fills[0]:g}, which looks like a fill for no value. "
                    'Leave those rows out, or list "none" as missing if it was measured.'
                )

    @property
    def width(self) -> int:
        return 3 + len(self.labels.coordinates) + len(self.labels.covariates)


def packed(measurements: Measurements) -> Floats:
    """Return the measurements as one matrix, with the number of their row first."""
    rows, values, errors = measurements.rows, measurements.values, measurements.error_std
    return np.column_stack([rows, values, errors, measurements.points, measurements.covariates])


def unpacked(domain: Domain, rows: Floats) -> Measurements:
    points, covariates = np.split(rows[:, 3:], [len(domain.axes)], axis=1)
    return Measurements(points, rows[:, 1], rows[:, 2], covariates, rows[:, 0].astype(np.int64))


def opened(table: Any, filters: Any) -> dd.DataFrame:
    """Return a Dask table, given one or the path of Parquet files."""
    if isinstance(table, str | os.PathLike):
        try:
            return dd.read_parquet(table, filters=filters, index=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot read {table} as Parquet ({error}). Give a file or a folder of them."
            ) from None
    if not isinstance(table, dd.DataFrame):
        raise InputError(
            f"table must be a Dask DataFrame or the path of Parquet files, not {type(table).__name__}. "
            "For a table in memory, use besov.fit."
        )
    if filters is not None:
        raise InputError("filters is for Parquet files. Select the rows of a Dask DataFrame before the fit.")
    return table


@dataclass(frozen=True, eq=False)
class Table:
    """The `packed` measurements, in parts that stay on the workers."""

    columns: Columns
    parts: list[Delayed]
    count: int
    dropped: Indices

    @classmethod
    def read(cls, table: dd.DataFrame, columns: Columns) -> Self:
        frames = kept(table[columns.names].to_delayed())
        firsts = np.cumsum([0, *dask.compute(*map(dask.delayed(len), frames))]).tolist()
        pairs = [dask.delayed(columns.read)(*each) for each in zip(frames, firsts[:-1], strict=True)]
        pairs = kept(pairs)
        dropped = np.concatenate(dask.compute(*(pair[1] for pair in pairs)))
        if len(dropped) == firsts[-1]:
            raise InputError("There are no values to fit: the table is empty, or every value is missing.")
        return cls(columns, kept([pair[0] for pair in pairs]), firsts[-1] - len(dropped), dropped)

    @property
    def extremes(self) -> Floats:
        """The least and the greatest value of each part."""
        return np.concatenate(dask.compute(*map(dask.delayed(_extremes), self.parts)))

    def even_sample(self, size: int) -> Floats:
        """Return about `size` rows, each as likely as any other, in a random order."""
        rows = np.vstack(
            dask.compute(*(dask.delayed(_drawn)(part, size / self.count) for part in self.parts))
        )
        return rows[chances(rows[:, 0]).argsort()]

    def sample_for_estimation(self, even: Floats) -> Floats:
        """Return about as many rows as `even`: a few of those, whole clusters, and the outermost."""
        if len(even) < self.count:
            thin = even[: max(int(_EVEN_SHARE * len(even)), 1)]
            count = np.clip((len(even) - len(thin)) // _SMALLEST_CLUSTER, 1, _MOST_CLUSTERS)
            domain = self.columns.domain
            positions = domain.embed(unpacked(domain, even).points)
            units = np.ones(positions.shape[1])
            for _, columns in factors(domain):
                units[columns] = np.linalg.norm(np.ptp(positions[:, columns], axis=0)) or 1
            select = partial(_clusters, domain, positions[:count], units, (len(even) - len(thin)) // count)
            even = np.vstack([thin, reduced(select, self.parts).compute()])
        return even[np.unique(even[:, 0], return_index=True)[1]]


def _extremes(rows: Floats) -> Floats:
    return np.array([rows[:, 1].min(), rows[:, 1].max()] if len(rows) else [])


def _drawn(rows: Floats, share: float) -> Floats:
    return rows[chances(rows[:, 0]) < share]


def _clusters(domain: Domain, centres: Floats, units: Floats, size: int, *parts: Floats) -> Floats:
    """Return the `size` rows nearest to each centre, and those with the least and the most of each column."""
    rows = np.vstack(parts)
    if len(rows) <= size:
        return rows
    points = unpacked(domain, rows).points
    tree = KDTree(domain.embed(points) / units, balanced_tree=False)
    nearest = tree.query(centres / units, k=max(size, 1))[1]
    # A map must cover every site, on whichever side of the date line, and a rare covariate must be seen.
    columns = np.hstack([rows[:, 3:], points[:, :1] % 360, (points[:, :1] + 180) % 360])
    return rows[np.union1d(nearest, [columns.argmin(axis=0), columns.argmax(axis=0)])]
