"""A file of measurements, as the arrays that `fit` takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains import Discrete, Domain, Euclidean, Product
from besov.domains.names import fold
from besov.errors import InputError
from besov.fields import Labels
from besov.io.columns import read_points, read_quantity
from besov.io.coordinates import choose_coordinates, site_columns
from besov.io.notation import Notation
from besov.io.numbers import to_number
from besov.io.reading import read_table
from besov.io.table import Table, listing, quote
from besov.io.times import holds_dates, to_days

# Fewer rows than this can add up by chance.
_FEWEST_SUMMED = 4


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
    assert wanted.value is not None
    table = read_table(path, notation, [wanted.value])
    header = table.header
    value = header.find(wanted.value)
    error = None if wanted.error is None else header.find(wanted.error)
    covariates = [header.find(name) for name in wanted.covariates]
    measured = [value] if error is None else [value, error]
    clock = [] if time is None else [header.find(time)]
    space: Domain
    if isinstance(domain, Discrete):
        space, coordinates = domain, site_columns(header, domain, wanted.coordinates, measured)
    else:
        space, coordinates = choose_coordinates(
            header, wanted.coordinates, domain, [*measured, *clock], covariates
        )
    if clock:
        if clock[0] in coordinates:
            raise InputError(
                f"Column {quote(header.names[clock[0]])} is the --time, so leave it out of --coords."
            )
        space, coordinates = Product(space, Euclidean(1)), coordinates + clock
    if value in (*measured[1:], *covariates, *coordinates):
        raise InputError(
            f"Column {quote(header.names[value])} is the --value, so it cannot also be "
            "an error, a covariate or a coordinate."
        )
    if len(set(covariates)) < len(covariates):
        raise InputError(f"--covariates names a column twice: {listing(wanted.covariates)}.")
    conditions = [(header.find(name), text) for name, text in where]
    if not len(table.lines):
        raise InputError(f"{path} has a header but no rows.")
    for column, text in conditions:
        table = _rows_where(table, column, text)
    values = read_quantity(table, value, notation, needed=None)
    present = ~np.isnan(values)
    names = header.names
    if not present.any():
        raise InputError(
            f"{path} has no values in column {quote(names[value])}{' of the chosen rows' * bool(where)}."
        )
    dates = bool(clock) and holds_dates(table.select(present).spellings(clock[0])[0])
    points = read_points(table, coordinates, space, notation, needed=present, dates=dates)
    _refuse_totals(table, value, np.column_stack([values, points]))
    return Measurements(
        domain=space,
        points=points,
        values=values,
        error_std=None
        if error is None
        else read_quantity(table, error, notation, needed=present, signed=False),
        covariates={
            names[column]: read_quantity(table, column, notation, needed=present) for column in covariates
        },
        labels=Labels(
            value=names[value],
            coordinates=tuple(names[column] for column in coordinates),
            covariates=tuple(names[column] for column in covariates),
            error=None if error is None else names[error],
            dates=dates,
        ),
        path=path,
        lines=table.lines,
    )


def _refuse_totals(table: Table, value: int, numbers: Floats) -> None:
    """Refuse a spreadsheet's last row of sums, which on the plane would pass for a site."""
    sums = np.nansum(numbers[:-1], axis=0)
    if len(numbers) > _FEWEST_SUMMED and sums.all() and np.allclose(numbers[-1], sums, rtol=1e-5, atol=0):
        raise table.fault(value, [len(numbers) - 1], "is the sum of the column. Remove the row of totals.")


def _rows_where(table: Table, column: int, wanted: str) -> Table:
    """Keep the rows whose cell is the same text, or the same number or moment however it is written."""
    header, wanted = table.header, wanted.strip()
    spellings, codes = table.spellings(column)
    number, moment = _quantity(wanted), to_days(wanted) if len(wanted) >= len("2011-07-01") else math.nan
    matches = np.array(
        [cell == wanted or _quantity(cell) == number or to_days(cell) == moment for cell in spellings]
    )
    if not matches.any():
        matches = np.array([fold(cell) == fold(wanted) for cell in spellings])
    if not matches.any():
        raise InputError(
            f"No row of {header.path} has {quote(wanted)} in column {quote(header.names[column])}. "
            f"The rows to choose from have {listing(spellings)}."
        )
    return table.select(matches[codes])


def _quantity(text: str) -> float:
    """Return the number in a cell, or NaN where that would confuse two identifiers, as it would 007 and 7."""
    digits = text.strip().lstrip("+-")
    is_code = (digits.startswith("0") and digits[1:2].isdigit()) or (digits.isdigit() and len(digits) > 15)
    return math.nan if is_code else to_number(text)
