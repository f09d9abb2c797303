"""Hats on the dyadic points of the unit cube, and the functionals that find their coefficients."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count, evaluated, frozen
from besov.arrays import Floats, Indices, as_floats, as_number
from besov.domains import Box
from besov.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_POINTS = 2**27


@dataclass(frozen=True, kw_only=True)
class Basis:
    """The hats of levels 0…`level` on [0, 1]ⁿ, one for each of the (2^level + 1)ⁿ dyadic points.

    The hat of a point τ of level k is 2^−γk Π max(0, 1 − 2^k |x_i − τ_i|). Its functional is 2^γk times
    f(τ) less the mean of f over the points reached by moving each level-k coordinate by ±2^−k.

    *Values* have the grid's `shape`, with axis i for coordinate i. *Coefficients* follow `points`, coarse to
    fine, so those of a coarser basis come first. Both may have leading axes, for many functions at once.
    """

    level: int
    dimension: int = 1
    gamma: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", as_count(self.level, "level"))
        object.__setattr__(self, "dimension", as_count(self.dimension, "dimension", least=1))
        object.__setattr__(self, "gamma", as_number(self.gamma, "gamma", or_equal=True))
        if self.gamma >= 1:
            raise InputError(f"Hats describe Hölder exponents below 1. Lower gamma={self.gamma:g}.")
        if self.dimension * max(self.level, 1) > math.log2(MOST_POINTS) or len(self) > MOST_POINTS:
            raise InputError(f"{self!r} has more than {MOST_POINTS:,} points. Use a lower level.")

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return (2**self.level + 1,) * self.dimension

    @cached_property
    def points(self) -> Floats:
        """The (len, dimension) centres of the hats: by level, and within a level in lexical order."""
        return frozen(np.column_stack(np.unravel_index(self._order, self.shape)) / 2**self.level)

    @cached_property
    def levels(self) -> Indices:
        """The level of each point."""
        totals = (2 ** np.arange(self.level + 1) + 1) ** self.dimension
        return frozen(np.repeat(np.arange(self.level + 1), np.diff(totals, prepend=0)))

    def analyze(self, values: ArrayLike | Callable[[Floats], ArrayLike]) -> Floats:
        """Return the coefficients of values on the grid, or of a function of (m, n) points; O(len)."""
        if callable(values):
            values = self.on_grid(evaluated(values, self.points, "The function"))
        grid = _ending_in(self.shape, values, "values").copy()
        for level in range(self.level, 0, -1):
            grid[self._nodes(level)] -= self._from_coarser(grid, level)
        return grid.reshape(*grid.shape[: -self.dimension], len(self))[..., self._order] * self._scales

    def synthesize(self, coefficients: ArrayLike) -> Floats:
        """Return the sum of the hats on the grid; O(len)."""
        grid = self.on_grid(_ending_in((len(self),), coefficients, "coefficients") / self._scales)
        for level in range(1, self.level + 1):
            grid[self._nodes(level)] += self._from_coarser(grid, level)
        return grid

    def norm(self, values: ArrayLike | Callable[[Floats], ArrayLike]) -> Floats:
        """Return the largest coefficient, which for 0 < γ < 1 is equivalent to the γ-Hölder norm."""
        return np.abs(self.analyze(values)).max(axis=-1)

    def on_grid(self, numbers: ArrayLike) -> Floats:
        """Return numbers that follow `points`, arranged in the grid's shape."""
        numbers = _ending_in((len(self),), numbers, "numbers")
        return np.take(numbers, self._ranks, axis=-1).reshape(*numbers.shape[:-1], *self.shape)

    def check(self, x: ArrayLike) -> Floats:
        """Return `x` as (m, dimension) points of the cube."""
        cube = Box([(0, 1)] * self.dimension)
        return cube.embed(cube.check(x, "x"))

    def hats(self, x: ArrayLike) -> "csr_array":
        """Return the sparse (m, len) matrix of every hat at the points `x`."""
        from scipy.sparse import csr_array

        x, entries = self.check(x), []
        for level in range(self.level + 1):
            cell = np.minimum(x * 2**level, 2**level - 1).astype(np.int64)
            for corner in product((0, 1), repeat=self.dimension):
                nodes = cell + corner
                heights = np.prod(1 - np.abs(x * 2**level - nodes), axis=1)
                rows = np.flatnonzero((heights > 0) & ((level == 0) | (nodes % 2).any(axis=1)))
                flat = np.ravel_multi_index(tuple(nodes[rows].T << self.level - level), self.shape)
                entries.append((heights[rows] / 2 ** (self.gamma * level), rows, self._ranks[flat]))
        heights, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return csr_array((heights, (rows, columns)), shape=(len(x), len(self)))

    def _nodes(self, level: int) -> tuple[Any, ...]:
        """Return the index of the part of the grid that holds levels 0…`level`."""
        return (..., *[slice(None, None, 2 ** (self.level - level))] * self.dimension)

    def _from_coarser(self, grid: Floats, level: int) -> Floats:
        """Return what the coarser nodes interpolate at the nodes of this level, and zero at their own."""
        fine = np.zeros_like(grid[self._nodes(level)])
        coarser = (..., *[slice(None, None, 2)] * self.dimension)
        fine[coarser] = grid[self._nodes(level - 1)]
        for axis in range(-self.dimension, 0):
            lines = np.moveaxis(fine, axis, 0)
            lines[1::2] = (lines[:-1:2] + lines[2::2]) / 2
        fine[coarser] = 0
        return fine

    @cached_property
    def _order(self) -> Indices:
        """The place of each point in the flattened grid."""
        levels = np.empty(self.shape, np.int8)
        for level in range(self.level, -1, -1):
            levels[self._nodes(level)] = level
        return np.argsort(levels, axis=None, kind="stable")

    @cached_property
    def _ranks(self) -> Indices:
        ranks = np.empty_like(self._order)
        ranks[self._order] = np.arange(len(self))
        return ranks

    @property
    def _scales(self) -> Floats | float:
        return np.exp2(self.gamma * np.arange(self.level + 1))[self.levels] if self.gamma else 1.0


def _ending_in(shape: tuple[int, ...], data: ArrayLike, name: str) -> Floats:
    array = as_floats(data, name)
    if array.shape[-len(shape) :] != shape:
        raise InputError(f"{name} has shape {array.shape}, but for this basis it must end in {shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"Some {name} are missing or infinite. The basis needs every one.")
    return array
