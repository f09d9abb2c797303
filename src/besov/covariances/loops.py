"""Covariances inside compiled loops."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from besov.arrays import Floats, Indices
from besov.covariances import table as tables
from besov.covariances.compiled import Formula
from besov.covariances.table import RadialTable
from besov.jit import compiled, inlined, internal

look_up = inlined(tables.look_up)


def fill(formula: Formula, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int | np.int64) -> None:
    """Write the covariances between the rows of `x` and the columns of `y_by_axis` into `matrix`.

    Row i starts at column `diagonal` + i, which fills an upper triangle; a negative `diagonal` fills it all.
    In compiled code this stands for the formula's own loop.
    """
    fill_matrix(formula, x, y_by_axis, matrix, diagonal)


def _own_loop(formula: Any, x: Any, y_by_axis: Any, matrix: Any, diagonal: Any) -> Callable[..., None]:
    return formula.instance_class.loop()


overload(fill, strict=False, jit_options={"error_model": "numpy"})(_own_loop)


@compiled
def fill_matrix(
    formula: Formula, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int | np.int64
) -> None:
    fill(formula, x, y_by_axis, matrix, diagonal)


def fill_radial(formula: RadialTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    pieces, first_cell, shift, scale = formula
    for i in range(len(x)):
        first = diagonal + i if diagonal >= 0 else 0
        row = matrix[i, first:]
        for j in range(len(row)):
            row[j] = 0.0
        for axis in range(x.shape[1]):
            here, line = x[i, axis], y_by_axis[axis, first:]
            for j in range(len(row)):
                row[j] += (here - line[j]) ** 2
        for j in range(len(row)):
            row[j] = look_up(pieces, first_cell, shift, scale, row[j])


@internal
def take(array: Floats, rows: Indices) -> Floats:
    """Return array[rows], which Numba compiles slowly and runs slowly when it is written so."""
    taken = np.empty((len(rows), array.shape[1]))
    for i in range(len(rows)):
        for column in range(array.shape[1]):
            taken[i, column] = array[rows[i], column]
    return taken


@internal
def by_axis(positions: Floats) -> Floats:
    """Return a transposed copy, in which `fill` can run along each axis with vector instructions."""
    lines = np.empty((positions.shape[1], len(positions)))
    for i in range(len(positions)):
        for axis in range(positions.shape[1]):
            lines[axis, i] = positions[i, axis]
    return lines


@internal
def cross(formula: Formula, x: Floats, y: Floats) -> Floats:
    """Return the covariances between two sets of positions."""
    matrix = np.empty((len(x), len(y)))
    fill(formula, x, by_axis(y), matrix, np.int64(-1))
    return matrix


@internal
def noisy_gram(formula: Formula, x: Floats, noise: Floats, rows: Indices) -> Floats:
    """Return the upper triangle of the covariance of measurements at `x`, whose noise is noise[rows]."""
    matrix = np.empty((len(x), len(x)))
    fill(formula, x, by_axis(x), matrix, np.int64(0))
    for i in range(len(x)):
        matrix[i, i] += noise[rows[i]]
    return matrix
