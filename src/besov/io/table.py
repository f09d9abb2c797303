"""Columns of text that remember the file and the lines they came from."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Indices
from besov.errors import InputError

Texts = NDArray[Any]
TEXT = np.dtypes.StringDType()

_NAMES_SHOWN = 12
_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class Header:
    """The names of a file's columns."""

    path: Path
    names: tuple[str, ...]
    line: int

    def lookup(self, name: str) -> int | None:
        """Return the position of a column, if there is one. Case matters only where it tells two apart."""
        name = name.strip()
        exact = [column for column, other in enumerate(self.names) if other == name]
        found = exact or [column for column, other in enumerate(self.names) if fold(other) == fold(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.path} has {len(found)} columns called {quote(name)}. Rename all but one."
            )
        return found[0] if found else None

    def find(self, name: str) -> int:
        """Return the position of a column that must be there."""
        if (column := self.lookup(name)) is None:
            raise self.lacks(f"column {quote(name)}")
        return column

    def lacks(self, what: str, remedy: str = "") -> InputError:
        """Return the error for something that is not among the columns."""
        if len(self.names) == 1:
            seen = (
                f"Line {self.line} is the single name {quote(self.names[0])}. The first line must name the "
                "columns, separated by commas, semicolons or tabs. "
                "Title rows and fixed-width files are not read."
            )
        else:
            seen = f"Its header, line {self.line}, has {listing(self.names)}. {remedy}"
            if "" in self.names[1:]:
                seen = f"{seen.strip()} If that is a title above the columns' names, remove it."
        return InputError(f"{self.path} has no {what}. {seen}".strip())


@dataclass(frozen=True)
class Table:
    """Some or all columns of a file, by position, and the line on which each row starts.

    `marks` holds the decimal marks that the file's first rows show beyond doubt, in any column.
    """

    header: Header
    columns: Mapping[int, Texts]
    lines: Indices
    marks: frozenset[str]

    def select(self, rows: NDArray[np.bool_]) -> "Table":
        columns = {column: cells[rows] for column, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def fault(self, column: int, rows: Iterable[int], problem: str) -> InputError:
        """Return the error for some cells of a column. `problem` continues a sentence about the first."""
        rows = list(rows)
        place = InputError("{rows}").naming("line", self.lines[rows])
        cell = self.columns[column][rows[0]].strip()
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


def fold(name: str) -> str:
    """Return a name without the differences that a user does not see or mean."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def quote(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listing(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _NAMES_SHOWN:,} more" if len(texts) > _NAMES_SHOWN else ""
    return ", ".join(map(quote, texts[:_NAMES_SHOWN])) + more
