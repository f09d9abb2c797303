"""Columns out, as CSV or Parquet, a batch of rows at a time."""

import gzip
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from besov.archive import replacing
from besov.arrays import slices
from besov.io.numbers import as_plain_numbers
from besov.io.results import distinct
from besov.io.table import Cells, as_texts, is_numeric
from besov.progress import announce
from besov.threads import spread, thread_count

_CELLS_AT_ONCE = 1_000_000
# A spreadsheet runs a cell that starts like this, unless it is a number or only a dash.
_FORMULA, _SIGNED_NUMBER = r"^\s*[=@+-]", r"^\s*[+-][\d.,]*([eE][+-]?\d+)?\s*$"
_NEEDS_QUOTES = r'[",;\t\r\n]'


class Sheet(NamedTuple):
    """A table to write. `batch` returns some rows of every column."""

    names: Sequence[str]
    length: int
    batch: Callable[[slice], list[Cells]]

    def batches(self, path: Path) -> Iterator[list[Cells]]:
        for rows in slices(self.length, max(_CELLS_AT_ONCE // len(self.names), 1)):
            yield self.batch(rows)
            announce(f"Writing {path.name}", rows.stop / self.length)


def write_csv(path: Path, sheet: Sheet) -> None:
    zipped = path.suffix.lower() == ".gz"
    with (
        replacing(path) as scratch,
        # Digits hardly compress, so higher levels cost several times as long for a few per cent.
        gzip.GzipFile(scratch, "wb", compresslevel=1, mtime=0) if zipped else scratch.open("wb") as file,
    ):
        file.write((",".join(_csv_cells(pa.array(sheet.names)).to_pylist()) + "\n").encode())
        for columns in sheet.batches(path):
            count = len(columns[0])
            pieces = [
                [cells[rows] for cells in columns] for rows in slices(count, -(-count // thread_count()))
            ]
            file.writelines(spread(_csv_lines, pieces))


def _csv_lines(columns: list[Cells]) -> bytes:
    lines = pc.binary_join_element_wise(*map(_csv_cells, columns), ",")
    return (
        pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer().to_pybytes()
        + b"\n"
    )


def _csv_cells(cells: Cells) -> Cells:
    texts = as_texts(cells)
    if is_numeric(cells) or ((numbers := as_plain_numbers(texts)) is not None and np.isfinite(numbers).all()):
        return texts
    formulas = pc.and_not(
        *(pc.match_substring_regex(texts, pattern) for pattern in (_FORMULA, _SIGNED_NUMBER))
    )
    if formulas.true_count:
        texts = pc.if_else(formulas, pc.binary_join_element_wise("'", texts, ""), texts)
    if (unsafe := pc.match_substring_regex(texts, _NEEDS_QUOTES)).true_count:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(unsafe, quoted, texts)
    return texts


def write_parquet(path: Path, sheet: Sheet, attributes: Mapping[str, Any]) -> None:
    """Write a table, with `attributes` where pandas looks for them."""
    import pyarrow.parquet as pq

    names = distinct(sheet.names)
    notes = {"PANDAS_ATTRS": json.dumps(attributes, default=lambda value: value.tolist())}
    schema = pa.table(sheet.batch(slice(0, 0)), names, metadata=notes).schema
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema) as writer:
        for columns in sheet.batches(path):
            writer.write_table(pa.table(columns, schema=schema))
