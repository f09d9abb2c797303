"""Text to numbers. What could be read in two ways is refused, never guessed."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.io.table import Table, Texts

NO_FILL = "none"

_BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
_USUAL_FILLS = (
    *(sign * fill for sign in (1, -1) for fill in (99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99)),
    *(-99, 99999, -99999, 999999, -999999, 32767, -32767, -32768),
)
# NetCDF's and GDAL's fills are 1e20 and beyond, and are printed to any number of digits.
_HUGE_FILL = 1e20
_FEWEST_TO_JUDGE = 3

_DECIMAL = re.compile(r"\s*[+-]?\d+([.,])\d+([eE][+-]?\d+)?\s*")
_MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*")
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")
_ANGLE = re.compile(r"[+-]?\d+\s*[°º:].*|[\d.,\s]+[NSEW]")
_MARK_NAMES = {",": "comma", ".": "point"}


@dataclass(frozen=True)
class Notation:
    """What the user has said about a file's numbers: what stands for no value, and the decimal mark."""

    missing: tuple[str, ...] = ()
    decimal: str | None = None

    @property
    def fills(self) -> list[float]:
        return [number for text in self.missing if not math.isnan(number := to_number(text))]


def to_number(text: str) -> float:
    """Return the number in a piece of text with either decimal mark, or NaN."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def certain_marks(cells: Iterable[str]) -> frozenset[str]:
    """Return the decimal marks of those cells in which they cannot be thousands separators."""
    numbers = filter(None, map(_DECIMAL.fullmatch, cells))
    return frozenset(number[1] for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number[0]))


def read_numbers(table: Table, column: int, notation: Notation) -> Floats:
    """Return a column as floats, with NaN for blanks. Fill values stay as they are."""
    cells = table.columns[column]
    blanks = _BLANKS | {text.strip().lower() for text in notation.missing if math.isnan(to_number(text))}
    commas = _containing(cells, ",")
    try:
        numbers = cells.astype(np.float64)
    except ValueError:
        numbers = np.fromiter(map(to_number, cells), np.float64, len(cells))
    unread = [
        int(row) for row in np.flatnonzero(~np.isfinite(numbers)) if cells[row].strip().lower() not in blanks
    ]
    if unread:
        raise table.fault(column, unread, _why_unread(cells[unread[0]].strip(), unread[0]))
    known = np.isfinite(numbers)
    _check_marks(table, column, commas & known, _containing(cells, ".") & known, notation.decimal)
    return numbers


def suspect_fills(numbers: Floats, notation: Notation) -> NDArray[np.bool_]:
    """Mark the numbers that are often used for "no value" and lie well outside all the others."""
    usual = np.isin(numbers, [*_USUAL_FILLS, *notation.fills]) | (np.abs(numbers) >= _HUGE_FILL)
    others = numbers[~usual & ~np.isnan(numbers)]
    if NO_FILL in map(str.lower, notation.missing) or len(others) < _FEWEST_TO_JUDGE:
        return np.zeros(len(numbers), bool)
    # Measurements that are themselves huge pass the mark for huge fills in the ordinary way.
    if np.abs(others).max() > _HUGE_FILL / 1000:
        usual &= np.abs(numbers) > 1e9 * _HUGE_FILL
    margin = others.std()
    return usual & ((numbers < others.min() - margin) | (numbers > others.max() + margin))


def _containing(cells: Texts, mark: str) -> NDArray[np.bool_]:
    return np.strings.find(cells, mark) >= 0


def _why_unread(cell: str, row: int) -> str:
    if math.isinf(to_number(cell)):
        return "is not a finite number. Correct it or empty the cell."
    if _GROUPED.fullmatch(cell):
        return "has thousands separators. Save the file without them."
    if _ANGLE.fullmatch(cell):
        return (
            "is not a plain number. Angles must be signed decimal degrees, not degrees, minutes and seconds."
        )
    units = " If this is a row of units, remove it." if row == 0 else ""
    return f"is not a number. Correct it, or give it to --missing if it stands for no value.{units}"


def _check_marks(
    table: Table, column: int, commas: NDArray[np.bool_], points: NDArray[np.bool_], decimal: str | None
) -> None:
    """Refuse a column in which a comma or a point might separate thousands."""
    if commas.any() and points.any():
        rarer, other = (commas, points) if commas.sum() <= points.sum() else (points, commas)
        raise table.fault(
            column,
            np.flatnonzero(rarer),
            f"and line {table.lines[other.argmax()]} mix commas and points. "
            "Use one decimal mark and no thousands separators.",
        )
    mark, rows = (",", commas) if commas.any() else (".", points)
    if not rows.any() or mark == decimal:
        return
    # A point is the decimal mark unless something speaks against it; a comma needs something to speak for it.
    likely = decimal or ("," if table.marks == {","} else "." if "," not in table.marks else None)
    if mark != likely and all(map(_MAYBE_THOUSANDS.fullmatch, table.columns[column][rows])):
        name = _MARK_NAMES[mark]
        raise table.fault(
            column,
            np.flatnonzero(rows),
            f"is ambiguous. If the {name} is a decimal mark, add --decimal {name}; "
            "if it separates thousands, save the file without it.",
        )
