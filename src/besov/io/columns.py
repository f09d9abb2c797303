"""Columns as checked quantities and points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, require
from besov.domains import Discrete, Domain, Euclidean, Graph, Sphere
from besov.domains.discrete import Surface
from besov.errors import InputError
from besov.fields.grids import without_time
from besov.io.angles import read_angles
from besov.io.fills import declared_fills, suspect_fills, suspect_values
from besov.io.notation import NO_FILL, Notation
from besov.io.numbers import read_numbers
from besov.io.table import Mask, Table, listing, naming_lines
from besov.io.times import read_dates

# Of the diagonal of the box round a mesh.
_FARTHEST_FROM_SURFACE = 0.05
_MOST_FILLS_NAMED = 4


def read_quantity(
    table: Table, column: int, notation: Notation, *, needed: Mask | None, signed: bool = True
) -> Floats:
    """Return a column with NaN for no value. Rows that are `needed` must have one, and the rest are NaN."""
    numbers = read_numbers(table, column, notation)
    numbers[declared_fills(numbers, notation)] = np.nan
    _keep_needed(table, column, numbers, needed)
    if (suspects := np.flatnonzero(suspect_values(numbers, notation))).size:
        # Other cells may hold other fills, and one message should name them all.
        firsts = suspects[np.unique(numbers[suspects], return_index=True)[1][:_MOST_FILLS_NAMED]]
        options = " ".join(f"--missing {_shortest(fill)}" for fill in numbers[firsts])
        raise table.fault(
            column,
            suspects,
            f"looks like a fill value. Add {options} if it stands for no value, "
            f"or --missing {NO_FILL} if it was measured.",
        )
    if not signed and (numbers < 0).any():
        raise table.fault(
            column, np.flatnonzero(numbers < 0), "is negative, which a standard deviation cannot be."
        )
    return numbers


def read_errors(table: Table, columns: Sequence[int], notation: Notation, needed: Mask | None) -> Floats:
    """Return the known errors as (rows, outputs), from one column for all outputs or one for each."""
    if needed is not None and len(columns) == 1:
        needed = np.asarray(needed.any(axis=1, keepdims=True))
    return np.column_stack(
        [
            read_quantity(
                table, column, notation, needed=None if needed is None else needed[:, index], signed=False
            )
            for index, column in enumerate(columns)
        ]
    )


def lacks_all(values: Floats) -> Mask:
    """Mark the rows that have no value for any output."""
    return np.asarray(np.isnan(values).all(axis=tuple(range(1, values.ndim))))


def _shortest(fill: float) -> str:
    """Return a fill as people write it, also if a file held it in single precision."""
    is_single = not fill.is_integer() and float(np.float32(fill)) == fill
    return str(np.float32(fill) if is_single else fill).removesuffix(".0")


def read_points(
    table: Table,
    columns: Sequence[int],
    domain: Domain,
    notation: Notation,
    *,
    needed: Mask | None,
    dates: bool = False,
) -> Floats:
    """Return points on `domain`: of every row of targets, or of the `needed` rows of measurements.

    With `dates` the last column holds dates, not numbers.
    """
    rows = np.ones(len(table.lines), bool) if needed is None else needed
    if isinstance(domain, Graph):
        return _read_nodes(table, columns[0], domain, rows)
    if isinstance(domain, Surface) and len(columns) > 1:
        return _located(
            table, read_points(table, columns, Euclidean(len(columns)), notation, needed=needed), domain, rows
        )
    coordinates = (
        read_angles(table, columns[:2], notation) if isinstance(without_time(domain), Sphere) else []
    )
    coordinates += [
        read_numbers(table, column, notation) for column in columns[len(coordinates) : len(columns) - dates]
    ]
    coordinates += [read_dates(table, columns[-1], rows, notation.dates)] if dates else []
    # Any index or day is as good as another, 999 and 9999 among them.
    fillable = () if needed is None or isinstance(domain, Discrete) else columns[: len(columns) - dates]
    for column, numbers in zip(columns, coordinates, strict=True):
        _keep_needed(table, column, numbers, rows)
        # A fill such as 0 or −99 is also a fine coordinate, so it counts only far from all the other sites.
        if column in fillable and (suspects := np.flatnonzero(suspect_fills(numbers, notation))).size:
            raise table.fault(
                column,
                suspects,
                f"looks like a fill value. Remove the row, or add --missing {NO_FILL} if it is a real site.",
            )
    points = np.column_stack(coordinates)
    with naming_lines(table.header.path, table.lines[rows]):
        domain.check(points[rows], f"columns {listing([table.header.names[column] for column in columns])}")
    return points


def _read_nodes(table: Table, column: int, graph: Graph, rows: Mask) -> Floats:
    points = np.full((len(rows), 1), np.nan)
    try:
        points[rows, 0] = graph.index(node_names(table, column)[rows].tolist())
    except InputError as error:
        raise table.fault(
            column,
            np.flatnonzero(rows)[list(error.rows)],
            "is not a node of the graph. Check it against the edges.",
        ) from None
    return points


def node_names(table: Table, column: int) -> NDArray[Any]:
    """Return names without spaces round them, or the ".0" that whole numbers get from a column of floats."""
    spellings, codes = table.spellings(column)
    names = [name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name for name in spellings]
    return np.array(names, object)[codes]


def _located(table: Table, places: Floats, surface: Surface, rows: Mask) -> Floats:
    """Return the nearest points of the surface, unless that moves them so far that the units must differ."""
    points = np.full((len(rows), 6), np.nan)
    points[rows] = located = surface.locate(places[rows])
    nearest = np.einsum("ij,ijk->ik", located[:, 3:], surface.xyz[located[:, :3].astype(np.int64)])
    moves = np.linalg.norm(nearest - np.pad(places[rows], ((0, 0), (0, 3 - places.shape[1]))), axis=1)
    far = moves > _FARTHEST_FROM_SURFACE * np.linalg.norm(np.ptp(surface.xyz, axis=0))
    with naming_lines(table.header.path, table.lines[rows]):
        require(~far, "The site in {rows} is far from the mesh. Give its x, y and z in the mesh's own units.")
    return points


def _keep_needed(table: Table, column: int, numbers: Floats, needed: Mask | None) -> None:
    if needed is not None:
        if (gaps := np.flatnonzero(needed & np.isnan(numbers))).size:
            raise table.fault(
                column, gaps, "gives no value where one is needed. Fill it in or remove the row."
            )
        numbers[~needed] = np.nan
