"""Columns as checked quantities and points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.domains import Domain
from besov.io.numbers import NO_FILL, Notation, read_numbers, suspect_fills
from besov.io.table import Table, listing, naming_lines

Mask = NDArray[np.bool_]


def read_quantity(
    table: Table, column: int, notation: Notation, *, needed: Mask | None, signed: bool = True
) -> Floats:
    """Return a column with NaN for no value. Rows that are `needed` must have one, and the rest are NaN."""
    numbers = read_numbers(table, column, notation)
    numbers[np.isin(numbers, notation.fills)] = np.nan
    _keep_needed(table, column, numbers, needed)
    if (suspects := np.flatnonzero(suspect_fills(numbers, notation))).size:
        fill = numbers[suspects[0]]
        raise table.fault(
            column,
            np.flatnonzero(numbers == fill),
            f"looks like a fill value. Add --missing {str(fill).removesuffix('.0')} "
            f"if it stands for no value, or --missing {NO_FILL} if it was measured.",
        )
    if not signed and (numbers < 0).any():
        raise table.fault(
            column, np.flatnonzero(numbers < 0), "is negative, which a standard deviation cannot be."
        )
    return numbers


def read_points(
    table: Table, columns: Sequence[int], domain: Domain, notation: Notation, *, needed: Mask | None
) -> Floats:
    """Return points on `domain`: of every row of targets, or of the `needed` rows of measurements."""
    rows = np.ones(len(table.lines), bool) if needed is None else needed
    coordinates = [read_numbers(table, column, notation) for column in columns]
    for column, numbers in zip(columns, coordinates, strict=True):
        _keep_needed(table, column, numbers, rows)
        # A fill such as 0 or −99 is also a fine coordinate, so it counts only far from all the other sites.
        if needed is not None and (suspects := np.flatnonzero(suspect_fills(numbers, notation))).size:
            raise table.fault(
                column,
                suspects,
                f"looks like a fill value. Remove the row, or add --missing {NO_FILL} if it is a real site.",
            )
    points = np.column_stack(coordinates)
    with naming_lines(table.header.path, table.lines[rows]):
        domain.check(points[rows], f"columns {listing([table.header.names[column] for column in columns])}")
    return points


def _keep_needed(table: Table, column: int, numbers: Floats, needed: Mask | None) -> None:
    if needed is not None:
        if (gaps := np.flatnonzero(needed & np.isnan(numbers))).size:
            raise table.fault(
                column, gaps, "gives no value where one is needed. Fill it in or remove the row."
            )
        numbers[~needed] = np.nan
