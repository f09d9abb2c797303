"""A file of measurements, as the arrays that `fit` takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains import Discrete, Domain, Euclidean, Product, Sphere
from besov.domains.names import fold
from besov.errors import InputError
from besov.fields import Labels
from besov.fields.grids import without_time
from besov.io.columns import lacks_all, read_errors, read_points, read_quantity
from besov.io.coordinates import choose_coordinates, site_columns
from besov.io.notation import Notation
from besov.io.numbers import to_number
from besov.io.reading import read_table
from besov.io.table import Header, Table, listing, quote
from besov.io.times import holds_dates, to_days

# Fewer rows than this can add up by chance.
_FEWEST_SUMMED = 4
_SUMMARIES, _MOST_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "median"}, 5


@dataclass(frozen=True)
class Measurements:
    """One entry per chosen row of the file. Rows without a value are kept, as NaN."""

    domain: Domain
    points: Floats
    values: Floats
    error_std: Floats | None
    covariates: dict[str, Floats]
    labels: Labels
    path: Path
    lines: Indices

    @property
    def sites(self) -> Floats:
        """The points that have a value."""
        return self.points[~lacks_all(self.values)]


class Choice(NamedTuple):
    """The places of the columns that a fit uses, and the domain that they describe."""

    domain: Domain
    values: list[int]
    coordinates: list[int]
    errors: list[int]
    covariates: list[int]
    labels: Labels


def read_measurements(
    path: Path,
    wanted: Labels,
    notation: Notation,
    *,
    domain: str | Discrete | None = None,
    time: str | None = None,
    where: Sequence[tuple[str, str]] = (),
) -> Measurements:
    """Read the `wanted` columns, from the rows that meet every (column, value) in `where`.

    Coordinates that are not named are recognised, and `domain` may be "earth", "plane", a graph or a mesh.
    `time` names a column of dates or numbers, which becomes the last coordinate.
    """
    names = wanted.outputs or (wanted.value or "",)
    table = read_table(path, notation, [*names, *",".join(names).split(",")])
    header = table.header
    chosen = choose_columns(header, wanted, domain, time)
    conditions = [(header.find(name), text) for name, text in where]
    if not len(table.lines):
        raise InputError(f"{path} has a header but no rows.")
    for column, text in conditions:
        table = _rows_where(table, column, text, notation)
    _refuse_summaries(table)
    values = np.column_stack(
        [read_quantity(table, column, notation, needed=None) for column in chosen.values]
    )
    observed = ~np.isnan(values)
    for column in np.compress(~observed.any(axis=0), chosen.values):
        raise InputError(
            f"{path} has no values in column {quote(header.names[column])}"
            f"{' of the chosen rows' * bool(where)}."
        )
    present = ~lacks_all(values)
    dates = time is not None and (
        notation.dates is not None or holds_dates(table.select(present).spellings(chosen.coordinates[-1])[0])
    )
    points = read_points(table, chosen.coordinates, chosen.domain, notation, needed=present, dates=dates)
    _refuse_totals(table, chosen.values[0], np.column_stack([values[:, 0], points]))
    errors = read_errors(table, chosen.errors, notation, observed) if chosen.errors else None
    several = len(chosen.values) > 1
    return Measurements(
        domain=chosen.domain,
        points=points,
        values=values if several else values[:, 0],
        error_std=errors if several or errors is None else errors[:, 0],
        covariates={
            header.names[column]: read_quantity(table, column, notation, needed=present)
            for column in chosen.covariates
        },
        labels=replace(chosen.labels, dates=dates),
        path=path,
        lines=table.lines,
    )


def choose_columns(header: Header, wanted: Labels, domain: str | Discrete | None, time: str | None) -> Choice:
    """Find the columns that the user means, given the arguments of `read_measurements`."""
    values = [
        header.find(name) for text in wanted.outputs or [wanted.value or ""] for name in header.split(text)
    ]
    errors = [] if wanted.error is None else [header.find(name) for name in header.split(wanted.error)]
    covariates = [header.find(name) for name in wanted.covariates]
    clock = [] if time is None else [header.find(time)]
    space: Domain
    if isinstance(domain, Discrete):
        space, coordinates = domain, site_columns(header, domain, wanted.coordinates, values + errors)
    else:
        space, coordinates = choose_coordinates(
            header, wanted.coordinates, domain, values + errors + clock, covariates
        )
    if clock:
        if clock[0] in coordinates:
            raise InputError(
                f"Column {quote(header.names[clock[0]])} is the --time, so leave it out of --coords."
            )
        space, coordinates = Product(space, Euclidean(1)), coordinates + clock
    for value in set(values) & {*errors, *covariates, *coordinates}:
        raise InputError(
            f"Column {quote(header.names[value])} is the --value, so it cannot also be "
            "an error, a covariate or a coordinate."
        )

    def names(columns: list[int]) -> tuple[str, ...]:
        return tuple(header.names[column] for column in columns)

    for flag, columns in (("--value", values), ("--covariates", covariates)):
        if len(set(names(columns))) < len(columns):
            raise InputError(f"{flag} names a column twice: {listing(names(columns))}.")
    for flag, given in (("--error", errors), ("--units", wanted.units)):
        if len(given) not in (0, 1, len(values)):
            raise InputError(f"{flag} has {len(given)} entries. Give one, or one for each --value.")
    labels = Labels(
        value=header.names[values[0]] if len(values) == 1 else None,
        outputs=names(values) if len(values) > 1 else (),
        coordinates=names(coordinates),
        covariates=names(covariates),
        error=",".join(names(errors)) or None,
        units=(wanted.units * len(values))[: len(values)] or tuple(map(header.unit, values)),
        # A file's system is that of its x and y. Longitude and latitude beside them are in degrees.
        crs=None if isinstance(without_time(space), Sphere) else header.crs,
    )
    return Choice(space, values, coordinates, errors, covariates, labels)


def _refuse_summaries(table: Table) -> None:
    """Refuse last rows that are labelled as totals or means, which would pass for sites."""
    last = table.take(np.arange(len(table.lines))[-_MOST_SUMMARIES:])
    for column in list(table.columns)[:2]:
        spellings, codes = last.spellings(column)
        labelled = np.array([fold(text).rstrip(":") in _SUMMARIES for text in spellings])[codes]
        for row in np.flatnonzero(labelled).tolist():
            # A column may also say which statistic each row holds, and then it says so more than once.
            everywhere, places = table.spellings(column)
            if len(places) > 1 and np.sum(places == everywhere.index(spellings[codes[row]])) == 1:
                raise last.fault(column, [row], "marks a summary, not a site. Remove the row.")


def _refuse_totals(table: Table, value: int, numbers: Floats) -> None:
    """Refuse a spreadsheet's last row of sums, which on the plane would pass for a site."""
    sums = np.nansum(numbers[:-1], axis=0)
    if len(numbers) > _FEWEST_SUMMED and sums.all() and np.allclose(numbers[-1], sums, rtol=1e-5, atol=0):
        raise table.fault(value, [len(numbers) - 1], "is the sum of the column. Remove the row of totals.")


def _rows_where(table: Table, column: int, wanted: str, notation: Notation) -> Table:
    """Keep the rows whose cell is the same text, or the same number or moment however it is written."""
    header, wanted = table.header, wanted.strip()
    spellings, codes = table.spellings(column)
    number, moment = (
        _quantity(wanted),
        to_days(wanted, notation.dates) if len(wanted) > len("2011-07") else math.nan,
    )
    matches = np.array(
        [
            cell == wanted or _quantity(cell) == number or to_days(cell, notation.dates) == moment
            for cell in spellings
        ]
    )
    if not matches.any():
        matches = np.array([fold(cell) == fold(wanted) for cell in spellings])
    if not matches.any():
        raise InputError(
            f"No row of {header.path} has {quote(wanted)} in column {quote(header.names[column])}. "
            f"The rows to choose from have {listing(spellings)}."
            + " Write it as they do, or give their form to --dates."
            * (moment > 0 and math.isnan(to_days(spellings[0], notation.dates)))
        )
    return table.select(matches[codes])


def _quantity(text: str) -> float:
    """Return the number in a cell, or NaN where that would confuse two identifiers, as it would 007 and 7."""
    digits = text.strip().lstrip("+-")
    is_code = (digits.startswith("0") and digits[1:2].isdigit()) or (digits.isdigit() and len(digits) > 15)
    return math.nan if is_code else to_number(text)
