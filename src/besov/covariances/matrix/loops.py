"""The compiled loops of covariances with several outputs. A position is a place and then its weights."""

import numpy as np

from besov.arrays import Floats
from besov.covariances.loops import fill, look_up
from besov.covariances.matrix.periodic import VectorLattice
from besov.covariances.matrix.table import TINY, MatrixTable
from besov.jit import inlined, internal


def fill_tables(formula: MatrixTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    _fill_tables(formula, x, y_by_axis, matrix, diagonal)


@internal
def _fill_tables(formula: MatrixTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    pieces, layout, scales, matrices = formula
    width = matrices.shape[1]
    axes, scratch = x.shape[1] - width, np.empty((3, matrix.shape[1]))
    for i in range(len(x)):
        first = diagonal + i if diagonal >= 0 else 0
        row = matrix[i, first:]
        squares, factors, others = scratch[0], scratch[1], scratch[2]
        for j in range(len(row)):
            row[j] = squares[j] = 0.0
        for axis in range(axes):
            here, line = x[i, axis], y_by_axis[axis, first:]
            for j in range(len(row)):
                squares[j] += (here - line[j]) ** 2
        for term in range(len(scales)):
            for j in range(len(row)):
                factors[j] = others[j] = 0.0
            if term < len(matrices):
                for column in range(width):
                    weight, line = 0.0, y_by_axis[axes + column, first:]
                    for k in range(width):
                        weight += x[i, axes + k] * matrices[term, k, column]
                    for j in range(len(row)):
                        factors[j] += weight * line[j]
            else:
                for axis in range(axes):
                    here, weight = x[i, axis], x[i, axes + axis]
                    line, weights = y_by_axis[axis, first:], y_by_axis[axes + axis, first:]
                    for j in range(len(row)):
                        factors[j] += (here - line[j]) * weight
                        others[j] += (here - line[j]) * weights[j]
                for j in range(len(row)):
                    factors[j] *= others[j] / (squares[j] + TINY)
            own = pieces[layout[term, 0] : layout[term, 1]]
            first_cell, shift, scale = layout[term, 2], layout[term, 3], scales[term]
            for j in range(len(row)):
                row[j] += factors[j] * look_up(own, first_cell, shift, scale, squares[j])


def fill_lattice(formula: VectorLattice, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    periods, near, radius, _, _, _ = formula
    rows, columns = matrix.shape
    if not rows * columns:
        return
    axes, x_by_axis, image = len(periods), np.ascontiguousarray(x.T), np.empty((rows, columns))
    low_modes = _features(formula, x_by_axis).T @ _features(formula, y_by_axis[:, :columns].copy())
    lowest, highest, first, counts = np.empty(axes), np.empty(axes), np.empty(axes), np.empty(axes, np.int64)
    for axis in range(axes):
        lowest[axis] = x_by_axis[axis].min() - y_by_axis[axis, :columns].max()
        highest[axis] = x_by_axis[axis].max() - y_by_axis[axis, :columns].min()
        first[axis] = np.ceil((-radius - highest[axis]) / periods[axis])
        counts[axis] = np.floor((radius - lowest[axis]) / periods[axis]) - first[axis] + 1
    moved = x.copy()
    _add(low_modes, matrix, diagonal, 0.0)
    for number in range(counts.prod()):
        closest = 0.0
        for axis in range(axes):
            shift = (first[axis] + number % counts[axis]) * periods[axis]
            closest += max(lowest[axis] + shift, -highest[axis] - shift, 0.0) ** 2
            number //= counts[axis]
            for i in range(rows):
                moved[i, axis] = x[i, axis] + shift
        if closest < radius**2:
            fill(near, moved, y_by_axis, image, diagonal)
            _add(image, matrix, diagonal, 1.0)


@inlined
def _add(term: Floats, matrix: Floats, diagonal: int, onto: float) -> None:
    for i in range(len(matrix)):
        for j in range(diagonal + i if diagonal >= 0 else 0, matrix.shape[1]):
            matrix[i, j] = term[i, j] + (matrix[i, j] if onto else 0.0)


@internal
def _features(formula: VectorLattice, lines: Floats) -> Floats:
    """Return each low mode's cosine and sine at each position, from the powers of one wave per axis."""
    periods, _, _, modes, amplitudes, highest = formula
    axes, count = len(periods), lines.shape[1]
    powers = np.ones((axes, 2 * highest + 1, count), np.complex128)
    for axis in range(axes):
        for j in range(count):
            angle = 2 * np.pi * lines[axis, j] / periods[axis]
            step = complex(np.cos(angle), np.sin(angle))
            for n in range(1, highest + 1):
                powers[axis, highest + n, j] = powers[axis, highest + n - 1, j] * step
                powers[axis, highest - n, j] = powers[axis, highest + n, j].conjugate()
    features, wave = np.empty((2 * len(modes), count)), np.empty(count, np.complex128)
    for mode in range(len(modes)):
        wave[:] = 0.0
        for axis in range(axes):
            for j in range(count):
                wave[j] += amplitudes[mode, axis] * lines[axes + axis, j]
        for axis in range(axes):
            power = powers[axis, highest + modes[mode, axis]]
            for j in range(count):
                wave[j] *= power[j]
        for j in range(count):
            features[2 * mode, j], features[2 * mode + 1, j] = wave[j].real, wave[j].imag
    return features
