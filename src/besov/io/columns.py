"""Columns as checked quantities and points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, require
from besov.domains import Discrete, Domain, Euclidean, Graph
from besov.domains.discrete import Surface
from besov.errors import InputError
from besov.io.numbers import NO_FILL, Notation, read_numbers, suspect_fills
from besov.io.table import Table, Texts, listing, naming_lines
from besov.io.times import read_dates

Mask = NDArray[np.bool_]

# Of the diagonal of the box round a mesh.
_FARTHEST_FROM_SURFACE = 0.05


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
    coordinates = [read_numbers(table, column, notation) for column in columns[: len(columns) - dates]]
    coordinates += [read_dates(table, columns[-1], rows)] if dates else []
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
        points[rows, 0] = graph.index(node_names(table.columns[column][rows]).tolist())
    except InputError as error:
        raise table.fault(
            column,
            np.flatnonzero(rows)[list(error.rows)],
            "is not a node of the graph. Check it against the edges.",
        ) from None
    return points


def node_names(cells: Texts) -> Texts:
    """Return names without spaces round them, or the ".0" that whole numbers get from a column of floats."""
    names = np.strings.strip(cells)
    whole = np.strings.endswith(names, ".0")
    names[whole] = [name[:-2] if name[:-2].isdigit() else name for name in names[whole].tolist()]
    return names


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
