"""CSV files in: cells stay text, and every row keeps its line number."""

import csv
import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np

from besov.errors import InputError
from besov.io.numbers import certain_marks
from besov.io.table import TEXT, Header, Table, Texts
from besov.progress import announce

# In order of preference: a comma is the likeliest to occur inside a name or a number.
_DELIMITERS = ";\t,"
_LINES_SAMPLED = 100
# Python strings cost four times as much as NumPy's, so only this many cells are held in that form.
_CELLS_AT_ONCE = 50_000


class TableFile:
    """An open file whose header has been read, so that the caller can choose which columns to keep."""

    def __init__(self, path: Path, lines: Iterator[str]) -> None:
        sample = list(islice(lines, _LINES_SAMPLED))
        self._reader = csv.reader(
            chain(sample, lines), delimiter=_delimiter(sample), skipinitialspace=True, strict=True
        )
        self._path = path
        self._rows = self._numbered_rows()
        line, cells = next(self._rows, (0, []))
        if not cells:
            raise InputError(f"{path} is empty.")
        names = [cell.strip() for cell in cells]
        while not names[-1]:
            names.pop()
        self.header = Header(path, tuple(names), line)

    def read(self, columns: Iterable[int]) -> Table:
        """Read the rest of the file, keeping the columns at these positions."""
        announce(f"Reading {self._path.name}")
        width = len(self.header.names)
        pieces: dict[int, list[Texts]] = {column: [np.empty(0, TEXT)] for column in columns}
        lines = [np.empty(0, np.int64)]
        marks: frozenset[str] = frozenset()
        for numbers, cells in self._batches(width):
            if len(lines) == 1:
                marks = certain_marks(cells)
            lines.append(np.array(numbers))
            for column, parts in pieces.items():
                parts.append(np.array(cells[column::width], TEXT))
        texts = {column: np.concatenate(pieces.pop(column)) for column in list(pieces)}
        return Table(self.header, texts, np.concatenate(lines), marks)

    def _numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        reader, start = self._reader, 1
        try:
            for row in reader:
                if row and (row[0].strip() or "".join(row).strip()):
                    yield start, row
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self._path}, line {start}: the row cannot be read ({error}). Check its quotation marks."
            ) from None

    def _batches(self, width: int) -> Iterator[tuple[list[int], list[str]]]:
        """Yield line numbers, and the cells of those rows end to end."""
        while True:
            numbers: list[int] = []
            cells: list[str] = []
            for line, row in islice(self._rows, _CELLS_AT_ONCE // width + 1):
                numbers.append(line)
                cells += row if len(row) == width else self._trimmed(line, row, width)
            if not numbers:
                return
            yield numbers, cells

    def _trimmed(self, line: int, row: list[str], width: int) -> list[str]:
        if len(row) > width and not "".join(row[width:]).strip():
            return row[:width]
        remedy = (
            "Name every column, and put quotation marks round cells that contain the separator."
            if len(row) > width
            else "Is the file cut off? Give every row all its cells, even empty ones."
        )
        raise InputError(
            f"{self._path}, line {line}: the row has {len(row)} cell{'s' * (len(row) > 1)}, "
            f"but the header (line {self.header.line}) has {width}. {remedy}"
        )


@contextmanager
def open_table(path: Path) -> Iterator[TableFile]:
    """Open UTF-8 text separated by commas, semicolons or tabs, gzipped if its name ends in .gz."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield TableFile(path, file)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV with the UTF-8 encoding.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is not a gzip file, or it is cut off or damaged ({error}).") from None


def _delimiter(sample: list[str]) -> str:
    """Return the delimiter that splits the header, by preference one that also fills the first row."""
    # Every other piece of a line that is split at quotation marks lies outside them.
    bare = ["".join(line.split('"')[::2]) for line in sample if line.strip(_DELIMITERS + " \r\n")]
    header, first = [*bare, "", ""][:2]

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        count = header.rstrip(delimiter + " \r\n").count(delimiter)
        return delimiter in header, 0 < count <= first.count(delimiter), count

    return max(_DELIMITERS, key=merit)
