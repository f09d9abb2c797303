"""Text to numbers. What could be read in two ways is refused, never guessed."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from besov.arrays import Floats
from besov.io.notation import Notation
from besov.io.table import Cells, Mask, Table, contains, is_numeric

BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})

_DECIMAL = re.compile(r"\s*[+-]?\d+([.,])\d+([eE][+-]?\d+)?\s*")
_MAYBE_THOUSANDS = re.compile(r"\s*[+−-]?[1-9]\d{0,2}[.,]\d{3}\s*")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?")
_FORTRAN_EXPONENT = re.compile(r"(?<=\d)[dD](?=[+-]\d+$)")
_OTHER_MARK = {",": ".", ".": ","}
_MARK_NAMES = {",": "comma", ".": "point"}


def to_number(text: str) -> float:
    """Return the number in a piece of text with either decimal mark, or NaN."""
    text = unicodedata.normalize("NFKC", text).strip(' \t"').replace("−", "-")
    if _SPACED_THOUSANDS.fullmatch(text):
        text = re.sub("[ '’]", "", text)
    try:
        # Python would take 1_2 for 12.
        return math.nan if "_" in text else float(_FORTRAN_EXPONENT.sub("e", text).replace(",", "."))
    except ValueError:
        return math.nan


def certain_marks(cells: Iterable[str]) -> frozenset[str]:
    """Return the decimal marks of those cells in which they cannot be thousands separators."""
    numbers = filter(None, map(_DECIMAL.fullmatch, cells))
    return frozenset(number[1] for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number[0]))


def read_numbers(table: Table, column: int, notation: Notation) -> Floats:
    """Return a column as floats, with NaN for blanks. Fill values stay as they are."""
    cells = table.columns[column]
    if is_numeric(cells):
        numbers = np.array(cells.cast(pa.float64(), safe=False))
        _refuse_unread(table, column, np.isinf(numbers))
        return numbers
    texts, decimal = _without_thousands(table.texts(column))
    numbers, unread = convert(texts, notation, to_number)
    _refuse_unread(table, column, unread)
    _check_marks(table, column, texts, np.isfinite(numbers), decimal or notation.decimal)
    return numbers


def convert(texts: Cells, notation: Notation, read: Callable[[str], float]) -> tuple[Floats, Mask]:
    """Return the numbers in texts, and which are neither finite nor blank. Unusual notations go to `read`."""
    blanks = BLANKS | {text.strip().lower() for text in notation.missing if math.isnan(to_number(text))}
    numbers, blank = as_plain_numbers(texts), np.zeros(len(texts), bool)
    if numbers is None or not np.isfinite(numbers).all():
        texts = pc.utf8_trim_whitespace(texts)
        blank = np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(sorted(blanks))), bool)
        texts = pc.if_else(blank, "nan", texts)
        numbers = as_plain_numbers(pc.replace_substring(texts, ",", "."))
    if numbers is None:
        numbers = np.fromiter(map(read, texts.to_pylist()), np.float64, len(texts))
    return numbers, ~(blank | np.isfinite(numbers))


def as_plain_numbers(texts: Cells) -> Floats | None:
    """Return texts as floats if every one is a number as programs write it."""
    try:
        # Failing is slow, so a few cells go first.
        texts[:100].cast(pa.float64())
        return np.array(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _without_thousands(texts: Cells) -> tuple[Cells, str | None]:
    """Remove the thousands' separators and return the decimal mark, if a cell like 1,234.5 shows them."""
    if not contains(texts, ","):
        return texts, None
    for decimal, other in _OTHER_MARK.items():
        start, group, fraction = r"^\s*[+−-]?[1-9]\d{0,2}", rf"([{other}]\d{{3}})", rf"([{decimal}]\d+)"
        if contains(texts, other) and _matching(texts, rf"{start}{group}+({fraction}|{group})\s*$").any():
            grouped = _matching(texts, rf"{start}{group}+{fraction}?\s*$")
            return pc.if_else(grouped, pc.replace_substring(texts, other, ""), texts), decimal
    return texts, None


def _matching(texts: Cells, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(texts, pattern), bool)


def _refuse_unread(table: Table, column: int, unread: Mask) -> None:
    if unread.any():
        infinite = math.isinf(to_number(table.texts(column)[unread.argmax()].as_py()))
        raise table.fault(
            column,
            np.flatnonzero(unread),
            "is not a finite number. Correct it or empty the cell."
            if infinite
            else "is not a number. Correct it, or give it to --missing if it stands for no value.",
        )


def _check_marks(table: Table, column: int, texts: Cells, known: Mask, decimal: str | None) -> None:
    """Refuse a column in which a comma or a point might separate thousands."""
    # A point is the decimal mark unless something speaks against it; a comma needs something to speak for it.
    likely = decimal or ("," if table.marks == {","} else "." if "," not in table.marks else None)
    if likely == "." and not contains(texts, ","):
        return
    commas, points = (known & np.asarray(pc.match_substring(texts, mark), bool) for mark in ",.")
    if commas.any() and points.any():
        rarer, other = (commas, points) if commas.sum() <= points.sum() else (points, commas)
        raise table.fault(
            column,
            np.flatnonzero(rarer),
            f"and line {table.lines[other.argmax()]} mix commas and points. "
            "Use one decimal mark and no thousands separators.",
        )
    mark, rows = (",", commas) if commas.any() else (".", points)
    if rows.any() and mark != likely and all(map(_MAYBE_THOUSANDS.fullmatch, texts.filter(rows).to_pylist())):
        name = _MARK_NAMES[mark]
        raise table.fault(
            column,
            np.flatnonzero(rows),
            f"is ambiguous. If the {name} is a decimal mark, add --decimal {name}; "
            "if it separates thousands, save the file without it.",
        )
