"""Tables in text files: cells stay text, and every row keeps its line number."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from besov.arrays import Indices
from besov.errors import InputError
from besov.io.layout import ROWS_SAMPLED, Row, assembled, find_header, squared
from besov.io.notation import Notation
from besov.io.table import Cells, Header, Mask, Table, contains
from besov.io.text import read_text
from besov.threads import thread_count

_SEPARATORS = ",;\t| "
_LINES_SNIFFED, _CHARACTERS_SNIFFED = 40, 20_000
_DIGIT = re.compile(r"\d")
_BLOCK_BYTES = 2**22


def read_delimited(path: Path, notation: Notation) -> Table:
    """Read text whose cells are set apart by a separator, by spaces or by their places in the line."""
    # Programs with cells of a fixed width pad them with NULs.
    data = read_text(path, notation.encoding).replace("\0", "").encode()
    top = notation.header or 1
    head = _head(data, top - 1 + ROWS_SAMPLED)
    separator = notation.separator or _sniffed(head[top - 1 :])
    sample = list(_rows(path, head[top - 1 :], separator, top))
    header, start = _gslib_header(path, head, sample) if notation.header is None else (None, None)
    if header is None:
        header, start = find_header(path, sample, notation.header)
    if start is None:
        return assembled(header, *squared(header, []))
    if separator == " ":
        return _spaced(header, list(_lines(data)), start)
    body = pa.py_buffer(data)[len("".join(head[: start - 1]).encode()) :]
    return assembled(header, *_separated(header, body, separator, start))


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _head(data: bytes, count: int) -> list[str]:
    """Return the first lines, of which `count` are not comments."""
    head = []
    for line in _lines(data):
        head.append(line)
        if not (count := count - (not line.startswith("#"))):
            break
    return head


def _sniffed(head: list[str]) -> str:
    from clevercsv import Detector

    lines = [line.rstrip("\r\n") + "\n" for line in head if line.strip()]
    # Titles and notes are prose, so the sample is the lines that are as rich in digits as the last ones.
    shares = np.array([len(_DIGIT.findall(line)) / len(line) for line in lines] or [0])
    is_row = shares >= np.median(shares[-5:]) / 2
    is_row[max(is_row.argmax() - 1, 0)] = True
    sample = "".join(list(compress(lines, is_row))[-_LINES_SNIFFED:])[:_CHARACTERS_SNIFFED]
    dialect = Detector().detect(sample, _SEPARATORS, method="consistency")
    return (dialect and dialect.delimiter) or ","


def _rows(path: Path, lines: Iterable[str], separator: str, line: int = 1) -> Iterator[Row]:
    """Yield the rows of some lines, of which the first has the number `line`."""
    if separator == " ":
        lines = (" ".join(_uncommented(text).split()) for text in lines)
    reader, first = csv.reader(lines, delimiter=separator, skipinitialspace=True), line
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: the row cannot be read ({error}). Check its quotation marks."
        ) from None


def _uncommented(line: str) -> str:
    """Return a comment as a blank line if it holds numbers, and else as names that may be the header."""
    if not line.lstrip().startswith("#"):
        return line
    return "" if Row(0, line.split()).numerals else line.replace("#", " ", 1)


def _gslib_header(path: Path, head: list[str], sample: list[Row]) -> tuple[Header | None, int | None]:
    """Read the top of a GSLIB (Geo-EAS) file: a title, a count, and a line for each name and its unit."""
    count = int(found[1]) if (found := re.match(r"\s*(\d{1,3})\s", "".join(head[1:2]))) else 0
    rows = sample[2 : count + 3]
    if count < 2 or len(rows) <= count or len(rows[-1].cells) != count or rows[-1].numerals < 2:
        return None, None
    if not all(row.words and row.numerals < 2 for row in rows[:-1]):
        return None, None
    parts = ([*re.split(r"\t\s*|\s{2,}", line.strip(), maxsplit=1), ""][:2] for line in head[2 : count + 2])
    names, units = zip(*parts, strict=True)
    return Header(path, names, 3, units), rows[-1].line


def _spaced(header: Header, lines: list[str], start: int) -> Table:
    """Read a table with spaces between its cells. If cells are empty or hold spaces, they must line up."""
    body = [text if not text.lstrip().startswith("#") else "" for text in lines[start - 1 :]]
    rows = list(_rows(header.path, body, " ", start))
    if body[0].startswith('"') and len(rows[0].cells) == len(header.names) + 1:
        # R names every column but that of its rows' names.
        header = replace(header, names=("", *header.names))
    if any(len(row.cells) not in (0, len(header.names)) for row in rows):
        top = [_uncommented(lines[header.line - 1])] if header.line else []
        aligned = _aligned([*top, *body])
        # Lines that do not line up run together, into fewer columns than any row has numbers.
        if len(aligned[0]) >= max(row.numerals for row in rows) and (not top or all(aligned[0][1:])):
            numbered = [f"column_{n + 1}" for n in range(len(aligned[0]))]
            header = replace(header, names=tuple(aligned[0] if top else numbered), units=())
            rows = [Row(line, cells) for line, cells in enumerate(aligned[len(top) :], start)]
    return assembled(header, *squared(header, rows))


def _aligned(lines: list[str]) -> list[list[str]]:
    """Cut lines at the places that are blank in all of them."""
    lines = [line.expandtabs().rstrip() for line in lines]
    used = np.zeros(max(map(len, lines)), bool)
    for line in lines:
        used[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), np.uint32) != ord(" ")
    spans = np.flatnonzero(np.diff(used, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [[line[left:right].strip() for left, right in spans] for line in lines]


def _separated(header: Header, body: pa.Buffer, separator: str, start: int) -> tuple[list[Cells], Indices]:
    """Return the columns of the rows in `body`, which begins at line `start`, and the rows' lines."""
    columns, uneven = _parsed(header, body, separator, threads=thread_count() > 1)
    # Arrow numbers the rows only when it works on one thread.
    if None in uneven:
        columns, uneven = _parsed(header, body, separator, threads=False)
    is_even = np.ones(len(columns[0]) + len(uneven), bool)
    is_even[list(uneven)] = False
    heights = np.ones(len(is_even), np.int64)
    heights[is_even] += sum(map(_line_breaks, columns))
    heights[~is_even] += _line_breaks(pa.array(list(uneven.values()), pa.string()))
    lines = start + np.cumsum(heights) - heights
    _refuse_open_quotes(header, columns, lines[is_even], heights[is_even] > 1, separator)
    if not uneven:
        return columns, lines
    rows = [next(_rows(header.path, [text], separator, lines[place])) for place, text in uneven.items()]
    filled = sum(np.asarray(pc.binary_length(cells)) for cells in columns) > 0
    others, their_lines = squared(header, rows, lines[is_even][filled].max(initial=0))
    lines = np.concatenate([lines[is_even], their_lines])
    order = np.argsort(lines)
    return [pa.concat_arrays(parts).take(order) for parts in zip(columns, others, strict=True)], lines[order]


def _parsed(
    header: Header, body: pa.Buffer, separator: str, threads: bool
) -> tuple[list[Cells], dict[Any, str]]:
    """Return the columns of the rows that are as wide as the header, and the text of the others by place."""
    names, uneven = list(map(str, range(len(header.names)))), {}

    def set_aside(row: Any) -> str:
        uneven[row.number and row.number - 1] = row.text
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{header.path} cannot be read ({error}). Check its quotation marks.") from None
    return [column.combine_chunks() for column in table.columns], uneven


def _line_breaks(cells: Cells) -> Indices:
    if not contains(cells, "\n"):
        return np.zeros(len(cells), np.int64)
    return np.asarray(pc.count_substring(cells, "\n"))


def _refuse_open_quotes(
    header: Header, columns: list[Cells], lines: Indices, tall: Mask, separator: str
) -> None:
    """Refuse a cell with a whole row inside it, as a quotation mark that is never closed makes."""
    for cells in columns if tall.any() else ():
        for line, cell in zip(lines[tall], cells.filter(tall).to_pylist(), strict=True):
            below = (Row(line, text.split(separator)) for text in cell.splitlines()[1:])
            if any(len(row.cells) >= len(columns) and row.numerals for row in below):
                raise InputError(
                    f"{header.path}, line {line}: a cell runs into the next row. Check its quotation marks."
                )
