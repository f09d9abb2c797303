"""The compiled loops of covariances with several outputs. A position is a place and then its weights."""

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances.loops import by_axis, fill, look_up
from besov.covariances.matrix.periodic import VectorLattice
from besov.covariances.matrix.table import TINY, MatrixTable
from besov.jit import inlined, internal, summing


def fill_tables(formula: MatrixTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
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
    if not matrix.size:
        return
    axes, moved = len(periods), by_axis(x)
    _multiply(_features(formula, moved), _features(formula, y_by_axis), matrix, diagonal)
    # Along each axis: the least and the greatest offset, and the first and the number of images in reach.
    spans, image, images = np.empty((axes, 4)), np.empty(matrix.shape), 1
    for axis in range(axes):
        (x_low, x_high), (y_low, y_high) = _bounds(moved[axis]), _bounds(y_by_axis[axis])
        spans[axis, 0], spans[axis, 1] = x_low - y_high, x_high - y_low
        spans[axis, 2] = np.ceil((-radius - spans[axis, 1]) / periods[axis])
        spans[axis, 3] = np.floor((radius - spans[axis, 0]) / periods[axis]) - spans[axis, 2] + 1
        images *= int(spans[axis, 3])
    for number in range(images):
        closest = 0.0
        for axis in range(axes):
            number, step = divmod(number, int(spans[axis, 3]))
            shift = (spans[axis, 2] + step) * periods[axis]
            closest += max(spans[axis, 0] + shift, -spans[axis, 1] - shift, 0.0) ** 2
            for i in range(len(x)):
                moved[axis, i] = x[i, axis] + shift
        if closest < radius**2:
            fill(near, by_axis(moved), y_by_axis, image, diagonal)
            for i in range(len(x)):
                for j in range(diagonal + i if diagonal >= 0 else 0, matrix.shape[1]):
                    matrix[i, j] += image[i, j]


@inlined
def _bounds(line: Floats) -> tuple[float, float]:
    low = high = line[0]
    for value in line:
        low, high = min(low, value), max(high, value)
    return low, high


@summing
def _multiply(left: Floats, right: Floats, matrix: Floats, diagonal: int) -> None:
    for i in range(len(matrix)):
        for j in range(diagonal + i if diagonal >= 0 else 0, matrix.shape[1]):
            total = 0.0
            for feature in range(left.shape[1]):
                total += left[i, feature] * right[j, feature]
            matrix[i, j] = total


@internal
def _features(formula: VectorLattice, lines: Floats) -> Floats:
    """Return each low mode's cosine and sine at each position, from the powers of one wave per axis."""
    periods, _, _, modes, amplitudes, highest = formula
    axes = len(periods)
    features, powers = (
        np.empty((lines.shape[1], 2 * len(modes))),
        np.empty((axes, 2 * highest + 1), np.complex128),
    )
    for j in range(len(features)):
        for axis in range(axes):
            angle = 2 * np.pi * lines[axis, j] / periods[axis]
            step, power = complex(np.cos(angle), np.sin(angle)), 1 + 0j
            for n in range(highest + 1):
                powers[axis, highest + n], powers[axis, highest - n] = power, power.conjugate()
                power *= step
        for mode in range(len(modes)):
            wave, size = powers[0, highest + modes[mode, 0]], amplitudes[mode, 0] * lines[axes, j]
            for axis in range(1, axes):
                wave *= powers[axis, highest + modes[mode, axis]]
                size += amplitudes[mode, axis] * lines[axes + axis, j]
            features[j, 2 * mode], features[j, 2 * mode + 1] = size * wave.real, size * wave.imag
    return features
