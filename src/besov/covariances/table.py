"""A function of distance, tabulated so that every kernel costs the same to evaluate.

The argument is the squared distance s. Each octave of s is cut into equal cells that hold a quintic, so the
exponent and leading bits of the float s are the cell's number: a lookup takes no root and no logarithm.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from besov.arrays import Floats

TERMS = 6
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
# Functions are sampled on Chebyshev panels, and many cells are then cut from each panel.
_PANEL_NODES = 18
PANEL_CELLS = 32

Entry = tuple[int, int]
"""A row and a column of a matrix covariance."""


class RadialTable(NamedTuple):
    """Polynomial pieces in s = scale · distance². The first is the value at 0, the last the value beyond."""

    pieces: Floats  # the cells' coefficients, flattened, lowest power first
    first_cell: int
    shift: int  # the bits of s that locate it within its cell
    scale: float

    @staticmethod
    def loop() -> Callable[..., None]:
        from besov.covariances.loops import fill_radial

        return fill_radial

    @property
    def at_zero(self) -> float:
        return float(self.pieces[0])

    @property
    def detail(self) -> int:
        """How many panels an octave has."""
        return (1 << (_MANTISSA_BITS - self.shift)) // PANEL_CELLS

    @property
    def octaves(self) -> range:
        """Those of s that the cells reach into."""
        edges = (np.array([1, len(self.pieces) // TERMS - 1]) + self.first_cell) << self.shift
        low, high = np.log2(edges.view(np.float64))
        return range(int(low), max(math.ceil(high), int(low) + 1))

    @property
    def sized(self) -> "list[tuple[RadialTable, float]]":
        return [(self, abs(self.at_zero))]

    def with_tables(self, tables: "Sequence[RadialTable]") -> "RadialTable":
        return tables[0]

    def on_grid(self, lines: list[Floats], entry: Entry = (0, 0)) -> Floats:
        """Return the values at a grid of offsets. With this and the two above it can stand for a matrix."""
        return look_up(*self, squares_on_grid(lines))

    def stretched(self, length: float, factor: float) -> "RadialTable":
        """Return the table of factor · f(distance / length)."""
        return self._replace(pieces=self.pieces * factor, scale=self.scale / length**2)

    def cut(self, radius: float) -> "RadialTable":
        """Return the table that is zero from the start of the cell that holds `radius`."""
        cell = (int(np.float64(radius**2 * self.scale).view(np.int64)) >> self.shift) - self.first_cell
        return self._replace(pieces=np.append(self.pieces[: max(cell, 0) * TERMS], np.zeros(TERMS)))


def look_up(pieces: Floats, first_cell: int, shift: int, scale: float, squared_distance: Any) -> Any:
    """Evaluate a table. NumPy runs this on arrays and Numba on scalars, with the same result to the bit."""
    bits = np.float64(squared_distance * scale).view(np.int64)
    cell = np.minimum(np.maximum((bits >> shift) - first_cell, 0), len(pieces) // TERMS - 1)
    t = (bits & ((1 << shift) - 1)) * (1.0 / (1 << shift))
    at = cell * TERMS
    value = pieces[5:][at] * t + pieces[4:][at]
    value = (value * t + pieces[3:][at]) * t + pieces[2:][at]
    return (value * t + pieces[1:][at]) * t + pieces[at]


def squares_on_grid(lines: list[Floats]) -> Floats:
    return reduce(np.add.outer, [line**2 for line in lines])


def table_nodes(octaves: range, detail: int) -> Floats:
    """Return the increasing values of s at which `tabulate` samples its function."""
    within_octave = (np.arange(detail)[:, None] + _chebyshev_nodes(_PANEL_NODES)).ravel() / detail
    return np.outer(2.0 ** np.array(octaves), 1 + within_octave).ravel()


def tabulate(
    function: Callable[[Floats], Floats],
    octaves: range,
    detail: int,
    at_zero: float,
    beyond: float | None = None,
) -> RadialTable:
    """Tabulate a function of s over the given octaves. Past them it is `beyond`, or else its last value."""
    panels = function(table_nodes(octaves, detail)).reshape(-1, _PANEL_NODES)
    # Without their offsets the panels' rounding errors are as small as their variation.
    offsets = panels[:, :1]
    cells = ((panels - offsets) @ _panel_to_cells()).reshape(len(panels), PANEL_CELLS, TERMS)
    cells[:, :, 0] += offsets
    ends = np.zeros((2, TERMS))
    ends[:, 0] = at_zero, cells[-1, -1].sum() if beyond is None else beyond
    cells_per_octave = detail * PANEL_CELLS
    return RadialTable(
        pieces=np.concatenate([ends[0], cells.ravel(), ends[1]]),
        first_cell=(octaves.start + _EXPONENT_BIAS) * cells_per_octave - 1,
        shift=_MANTISSA_BITS + 1 - cells_per_octave.bit_length(),
        scale=1.0,
    )


def merged(first: RadialTable, second: RadialTable, operation: np.ufunc) -> RadialTable:
    """Return one table for two, over the octaves of the one that reaches farther and as fine as either."""
    farther = max(first, second, key=lambda table: table.octaves.stop - math.log2(table.scale))
    return tabulate(
        lambda s: operation(*(look_up(*table, s / farther.scale) for table in (first, second))),
        farther.octaves,
        max(first.detail, second.detail),
        operation(first.at_zero, second.at_zero),
        operation(look_up(*first, math.inf), look_up(*second, math.inf)),
    )._replace(scale=farther.scale)


def _chebyshev_nodes(count: int) -> Floats:
    return (1 + chebyshev.chebpts1(count)) / 2


@cache
def _panel_to_cells() -> Floats:
    """Return the linear map from a panel's samples to its cells' coefficients."""
    within_cell = _chebyshev_nodes(TERMS)
    within_panel = (np.arange(PANEL_CELLS)[:, None] + within_cell) / PANEL_CELLS
    cardinal = chebyshev.chebfit(chebyshev.chebpts1(_PANEL_NODES), np.eye(_PANEL_NODES), _PANEL_NODES - 1)
    samples = chebyshev.chebval(2 * within_panel - 1, cardinal)
    vandermonde = np.vander(within_cell, increasing=True)
    return np.linalg.solve(vandermonde, samples.reshape(-1, TERMS).T).T.reshape(_PANEL_NODES, -1)
