"""The compiled loops of covariances with several outputs. A position is a place and then its weights."""

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances.loops import fill, look_up
from besov.covariances.matrix.periodic import VectorLattice
from besov.covariances.matrix.table import TINY, MatrixTable
from besov.jit import inlined, internal


def fill_tables(formula: MatrixTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    _fill_tables(formula, x, y_by_axis, matrix, diagonal)


@internal
def _fill_tables(formula: MatrixTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    """Positions that follow each other at one place share their look-ups, which are most of the work."""
    pieces, layout, scales, matrices = formula
    width, columns = matrices.shape[1], matrix.shape[1]
    axes = x.shape[1] - width
    places, which = _distinct_runs(y_by_axis, axes, columns)
    mixed = _mixed(matrices, y_by_axis[axes:], columns)
    squares, values, factors, lengths = (
        np.empty(columns),
        np.empty(columns),
        np.empty(columns),
        np.empty(columns),
    )
    images = np.empty((width, columns))  # K(x, y) · b, for one place x
    for i in range(len(x)):
        first = diagonal + i if diagonal >= 0 else 0
        count, moved = columns - first, i == 0
        if count <= 0:
            break
        for axis in range(axes):
            moved |= x[i, axis] != x[i - 1, axis]
        if moved:
            lowest, own_places = which[first], which[first:]
            distinct = which[columns - 1] + 1 - lowest
            for j in range(distinct):
                squares[j] = 0.0
            for axis in range(axes):
                here, line = x[i, axis], places[axis, lowest:]
                for j in range(distinct):
                    squares[j] += (here - line[j]) ** 2
            for k in range(width):
                image = images[k, first:]
                for j in range(count):
                    image[j] = 0.0
            for term in range(len(scales)):
                table, found = pieces[layout[term, 0] : layout[term, 1]], values[lowest:]
                first_cell, shift, scale = layout[term, 2], layout[term, 3], scales[term]
                for j in range(distinct):
                    found[j] = look_up(table, first_cell, shift, scale, squares[j])
                if term >= len(matrices):
                    for j in range(distinct):
                        found[j] /= squares[j] + TINY
                for j in range(count):
                    factors[j] = values[np.uint64(own_places[j])]
                if term >= len(matrices):
                    _add_along(x[i], y_by_axis, first, factors, lengths, images)
                    continue
                for k in range(width):
                    image, line = images[k, first:], mixed[term, k, first:]
                    for j in range(count):
                        image[j] += factors[j] * line[j]
        row = matrix[i, first:]
        for j in range(count):
            row[j] = 0.0
        for k in range(width):
            weight, image = x[i, axes + k], images[k, first:]
            if weight:
                for j in range(count):
                    row[j] += weight * image[j]


@inlined
def _add_along(
    here: Floats, y_by_axis: Floats, first: int, factors: Floats, lengths: Floats, images: Floats
) -> None:
    """Add factor · z (z · b) to each column of `images` from `first` on."""
    axes, count = len(images), images.shape[1] - first
    for j in range(count):
        lengths[j] = 0.0
    for axis in range(axes):
        place, line, weights = here[axis], y_by_axis[axis, first:], y_by_axis[axes + axis, first:]
        for j in range(count):
            lengths[j] += (place - line[j]) * weights[j] * factors[j]
    for axis in range(axes):
        place, line, image = here[axis], y_by_axis[axis, first:], images[axis, first:]
        for j in range(count):
            image[j] += (place - line[j]) * lengths[j]


@inlined
def _distinct_runs(lines: Floats, axes: int, count: int) -> tuple[Floats, Indices]:
    places, which, last = np.empty((axes, count)), np.empty(count, np.int64), -1
    for j in range(count):
        moved = j == 0
        for axis in range(axes):
            moved |= lines[axis, j] != lines[axis, j - 1]
        last += moved
        which[j] = last
        for axis in range(axes):
            places[axis, last] = lines[axis, j]
    return places, which


@inlined
def _mixed(matrices: Floats, weights: Floats, count: int) -> Floats:
    """Return each matrix times the first `count` columns of weights."""
    mixed = np.zeros((len(matrices), len(weights), count))
    for term in range(len(matrices)):
        for row in range(len(weights)):
            for column in range(len(weights)):
                entry, line, sums = matrices[term, row, column], weights[column], mixed[term, row]
                if entry:
                    for j in range(count):
                        sums[j] += entry * line[j]
    return mixed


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
