"""Where the table is among a file's rows: below titles, a header and units, and above notes."""

import re
import statistics
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from besov.arrays import Indices
from besov.errors import InputError
from besov.io.coordinates import names_coordinates
from besov.io.numbers import BLANKS, certain_marks
from besov.io.table import Cells, Header, Mask, Table, quote

ROWS_SAMPLED = 300
_CELLS_SAMPLED = 5000
# A number, a date or an angle, in any notation.
_NUMERAL = re.compile(r"([NSEW] ?)?[^\w#]*\d[\W\deEdmsTZNSW]*")
_RULE = re.compile(r"[-=_:+]{3,}")


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]

    @property
    def numerals(self) -> int:
        return sum(map(_is_numeral, self.cells))

    @property
    def words(self) -> set[str]:
        return {cell for cell in self.filled if not _is_numeral(cell) and cell.lower() not in BLANKS}

    @property
    def is_comment(self) -> bool:
        return self.cells[0].lstrip().startswith(("#", "```"))


def find_header(path: Path, sample: Iterable[Row], chosen: int | None) -> tuple[Header, int | None]:
    """Return the header and the line of the first row of data, if there is one, from a file's first rows.

    `chosen` is the header's line, or 0 if there is none, where the user has said so.
    """
    rows = [row for row in sample if row.filled and not all(map(_RULE.fullmatch, row.filled))]
    if not rows:
        raise InputError(f"{path} is empty{f' from line {chosen} on' * bool(chosen)}.")
    start = _first_data(rows)
    if chosen is None:
        place = _likeliest_header(path, rows, start)
    else:
        place = next((place for place, row in enumerate(rows) if row.line == chosen), None)
        if chosen and place is None:
            raise InputError(f"{path} has no names on line {chosen}. Give --header the line that has them.")
    if place is None:
        first = rows[start or 0]
        return Header(path, tuple(f"column_{n + 1}" for n in range(len(first.cells))), None), first.line
    names, below = [cell.strip() for cell in rows[place].cells], rows[place + 1 :]
    names[0] = re.sub(r"^#\s*(?=\w)", "", names[0])
    units: Sequence[str] = ()
    if start is not None and place + 1 < start and _holds_units(below[0], rows[start]):
        units = [cell.strip() for cell in below.pop(0).cells]
    return Header(path, tuple(names), rows[place].line, tuple(units)), below[0].line if below else None


def _is_numeral(cell: str) -> bool:
    return _NUMERAL.fullmatch(cell.strip()) is not None


def _first_data(rows: list[Row]) -> int | None:
    """Return the place of the first row that is like the last ones, if they have numbers."""
    least = min(2, statistics.median_high(row.numerals for row in rows[-5:]))
    body = [row for row in rows[len(rows) // 2 :] if row.numerals >= least and not row.is_comment]
    if not (least and body):
        return None
    widths, words = [len(row.cells) for row in body], max(len(row.words) for row in body)
    # A header may hold numbers too, such as years, but it also names two coordinates.
    return next(
        place
        for place, row in enumerate(rows)
        if row.numerals >= least
        and len(row.words) < words + 2
        and min(widths) <= len(row.cells) <= max(widths)
    )


def _likeliest_header(path: Path, rows: list[Row], start: int | None) -> int | None:
    for place, row in enumerate(rows):
        # A title can mention the coordinates too, but it does not fit the rows.
        fits = start is None or len(row.filled) <= len(rows[start].cells) <= len(row.cells)
        if fits and names_coordinates(row.cells):
            return place
    if start is None:
        return max(range(min(len(rows), 5)), key=lambda place: len(rows[place].filled))
    first = rows[start]
    if len(first.filled) > 2 and first.filled == list(map(str, range(len(first.filled)))) and not start:
        raise InputError(
            f"{path}, line {first.line} may number the columns or be the first row. "
            f"Add --header {first.line} or --header 0."
        )

    def merit(place: int) -> tuple[bool, int]:
        return abs(len(rows[place].cells) - len(first.cells)) <= 1, len(rows[place].words)

    wide = [place for place in range(start) if 2 * len(rows[place].filled) > len(first.filled)]
    return max(wide, key=merit, default=None)


def _holds_units(row: Row, data: Row) -> bool:
    above_numbers = [cell for cell, below in zip(row.cells, data.cells, strict=False) if _is_numeral(below)]
    return not row.numerals and len(above_numbers) > 1 and bool("".join(above_numbers).strip())


def squared(header: Header, rows: Sequence[Row], last_line: int = 0) -> tuple[list[Cells], Indices]:
    """Return rows as columns, and their lines. A row must fit the header, unless it is blank or a note.

    `last_line` is that of the last row that is known to fit, if others are read apart.
    """
    width = len(header.names)
    last_line = max([last_line, *(row.line for row in rows if len(row.cells) == width)])
    kept = [row for row in rows if len(row.cells) == width or _is_data(header, row, last_line)]
    columns = [
        pa.array([row.cells[column] if column < len(row.cells) else "" for row in kept], pa.string())
        for column in range(width)
    ]
    return columns, np.array([row.line for row in kept], np.int64)


def _is_data(header: Header, row: Row, last_line: int) -> bool:
    """Whether a row of another width than the header differs only by empty cells. Else it must be a note."""
    if not row.filled or row.is_comment:
        return False
    named = max((column + 1 for column, name in enumerate(header.names) if name), default=0)
    if len(row.cells) >= named and not "".join(row.cells[len(header.names) :]).strip():
        return True
    if row.line > last_line > 0 and len(row.words) == len(row.filled):
        note = quote(" ".join(row.filled))
        warnings.warn(f"Left out line {row.line} of {header.path}, a note: {note}.", stacklevel=1)
        return False
    remedy = (
        "Name every column, and put quotation marks round cells that contain the separator."
        if len(row.cells) > named
        else "Is the file cut off? Give every row all its cells, even empty ones."
    )
    model = f"the header (line {header.line})" if header.line else "the first row"
    raise InputError(
        f"{header.path}, line {row.line}: the row has {len(row.cells)} cell{'s' * (len(row.cells) > 1)}, "
        f"but {model} has {len(header.names)}. {remedy} If the table is misread, add --header or --separator."
    )


def assembled(header: Header, columns: list[Cells], lines: Indices) -> Table:
    """Return columns of text as a table, without blank rows or the unnamed, empty columns at its end."""
    while len(columns) > 1 and not header.names[len(columns) - 1] and _blank(columns[-1]).all():
        columns = columns[:-1]
    blank = np.ones(len(lines), bool)
    for cells in columns:
        if blank.any():
            blank &= _blank(cells)
    sample = [cell for cells in columns for cell in cells[: _CELLS_SAMPLED // len(columns)].to_pylist()]
    header = replace(header, names=header.names[: len(columns)])
    table = Table(header, dict(enumerate(columns)), lines, certain_marks(sample))
    return table.select(~blank) if blank.any() else table


def _blank(cells: Cells) -> Mask:
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), ""), bool)
