"""Columns that remember the file and the lines they came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from besov.arrays import Indices
from besov.domains.names import fold
from besov.errors import InputError
from besov.io.units import known_unit, split_unit

# An Arrow array: of text, or of the type that the file gives it.
Cells = Any
Mask = NDArray[np.bool_]

_NAMES_SHOWN = 12
_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class Header:
    """The names of a file's columns. `line` is where they stand, 0 if not on a line, or `None` if nowhere."""

    path: Path
    names: tuple[str, ...]
    line: int | None
    units: tuple[str, ...] = ()
    crs: str | None = None

    def unit(self, column: int) -> str:
        """Return a column's unit, from the file's units or from brackets after its name, or else nothing."""
        given = "".join(self.units[column : column + 1])
        # Only the formats that have no lines keep their units in a standard form.
        return given if given and self.line == 0 else known_unit(given or split_unit(self.names[column])[1])

    def lookup(self, name: str) -> int | None:
        """Return the place of a column, if there is one. Case and units matter only to tell two apart."""
        name, columns = name.strip(), list(enumerate(self.names))
        found = (
            [column for column, other in columns if other == name]
            or [column for column, other in columns if fold(other) == fold(name)]
            or [column for column, other in columns if fold(split_unit(other)[0]) == fold(name)]
        )
        if len(found) > 1:
            raise InputError(
                f"{self.path} has {len(found)} columns called {quote(name)}. "
                "Choose one by its position, counted from 1."
            )
        return found[0] if found else None

    def find(self, name: str) -> int:
        """Return the place of a column that must be there, given its name or its position from 1."""
        if (column := self.lookup(name)) is not None:
            return column
        if name.strip().isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise self.lacks(f"column {quote(name)}")

    def split(self, text: str) -> list[str]:
        """Return the names in a list with commas, unless a column is called just that."""
        return [text] if self.lookup(text) is not None else text.split(",")

    def lacks(self, what: str, remedy: str = "") -> InputError:
        """Return the error for something that is not among the columns."""
        if self.line is None:
            seen = (
                "No line names its columns, so give their positions, as in --coords 1,2 "
                "--value 3. If a line does, add --header LINE or --separator."
            )
        elif not self.line:
            seen = f"It has {listing(self.names)}. {remedy}"
        else:
            seen = (
                f"Its header, line {self.line}, has {listing(self.names)}. {remedy}".strip()
                + " If that is not the header, add --header LINE"
                + (" or --separator." if len(self.names) == 1 else ".")
            )
        return InputError(f"{self.path} has no {what}. {seen}".strip())


@dataclass(frozen=True)
class Table:
    """Some or all columns of a file, by position, and the line on which each row starts.

    `marks` holds the decimal marks that the file's first rows show beyond doubt, in any column.
    """

    header: Header
    columns: Mapping[int, Cells]
    lines: Indices
    marks: frozenset[str] = frozenset()

    def select(self, rows: Mask) -> "Table":
        return self.take(np.flatnonzero(rows))

    def take(self, rows: Indices) -> "Table":
        columns = {column: cells.take(rows) for column, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def texts(self, column: int) -> Cells:
        return as_texts(self.columns[column])

    def spellings(self, column: int) -> tuple[list[str], Indices]:
        """Return a column's distinct texts, without spaces round them, and which of them each row has."""
        encoded = pc.utf8_trim_whitespace(self.texts(column)).dictionary_encode()
        return encoded.dictionary.to_pylist(), np.asarray(encoded.indices)

    def fault(self, column: int, rows: Iterable[int], problem: str) -> InputError:
        """Return the error for some cells of a column. `problem` continues a sentence about the first."""
        rows = list(rows)
        place = InputError("{rows}").naming("line", self.lines[rows])
        cell = self.texts(column)[rows[0]].as_py().strip()
        return InputError(
            f"{self.header.path}, column {quote(self.header.names[column])}, {place}: "
            f"{quote(cell) if cell else 'an empty cell'} {problem}"
        )


@contextmanager
def naming_lines(path: Path, lines: Indices) -> Iterator[None]:
    """Reword errors about rows of an array as errors about the lines that those rows came from."""
    try:
        yield
    except InputError as error:
        if not error.rows:
            raise
        raise InputError(f"{path}: {error.naming('line', lines[list(error.rows)])}") from None


def is_numeric(cells: Cells) -> bool:
    return pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)


def as_texts(cells: Cells) -> Cells:
    """Return cells of any type as text, which is empty where there is no value."""
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowException:
        # Lists, geometries and the like have no text of their own.
        texts = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
    if pa.types.is_timestamp(cells.type):
        texts = pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "")
    return texts.fill_null("") if texts.null_count else texts


def contains(texts: Cells, character: str) -> bool:
    """Whether a character may be in any cell. One search of their bytes costs far less than one per cell."""
    data = texts.buffers()[2]
    return data is not None and bool((np.frombuffer(data, np.uint8) == ord(character)).any())


def quote(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listing(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _NAMES_SHOWN:,} more" if len(texts) > _NAMES_SHOWN else ""
    return ", ".join(map(quote, texts[:_NAMES_SHOWN])) + more
