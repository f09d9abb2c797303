"""Tables in spreadsheets. A row's number stands for its line."""

import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from besov.domains.names import fold
from besov.errors import InputError
from besov.io.coordinates import names_coordinates
from besov.io.layout import ROWS_SAMPLED, Row, assembled, find_header, squared
from besov.io.notation import Notation
from besov.io.table import Table, listing, quote
from besov.io.text import require_size


def read_workbook(path: Path, notation: Notation) -> Table:
    """Read the chosen sheet, or else the only one that holds a table."""
    try:
        require_size(path, _unpacked_size(path))
        with CalamineWorkbook.from_path(path) as book:
            name = _only_table(path, book) if notation.sheet is None else _named(path, book, notation.sheet)
            rows = _rows(book, name)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a workbook, or it is locked, cut off or damaged ({error})."
        ) from None
    header, start = find_header(path, rows[: ROWS_SAMPLED + (notation.header or 0)], notation.header)
    return assembled(header, *squared(header, [] if start is None else rows[start - 1 :]))


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() == ".xls":
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _named(path: Path, book: CalamineWorkbook, wanted: str) -> str:
    names = book.sheet_names
    for key in (fold, lambda name: str(names.index(name) + 1)):
        for name in names:
            if key(name) == fold(wanted):
                return name
    raise InputError(f"{path} has no sheet {quote(wanted)}. Its sheets are {listing(names)}.")


def _only_table(path: Path, book: CalamineWorkbook) -> str:
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(names) > 1:
        samples = {name: _rows(book, name, ROWS_SAMPLED) for name in names}
        tables = [name for name in names if any(row.numerals > 1 for row in samples[name])]
        located = [name for name in tables if any(names_coordinates(row.cells) for row in samples[name])]
        names = located or tables or names
    if len(names) != 1:
        raise InputError(
            f"{path} has the sheets {listing(names or book.sheet_names)}. Choose one with --sheet."
        )
    return names[0]


def _rows(book: CalamineWorkbook, name: str, count: int | None = None) -> list[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    top = (sheet.start or (0, 0))[0]
    margin = [Row(line + 1, []) for line in range(top)]
    rows = enumerate(sheet.to_python(nrows=count), top + 1)
    return margin + [Row(line, list(map(_text, cells))) for line, cells in rows]


def _text(cell: Any) -> str:
    """Return a cell as a spreadsheet would save it. Every number is a float, identifiers too."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
