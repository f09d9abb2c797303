"""The compiled loop of a `LatticeSum`. Pairs are gathered in batches, so that every inner loop is long."""

import math

import numpy as np

from besov.arrays import Floats
from besov.covariances.lattice import LatticeSum
from besov.covariances.loops import look_up
from besov.jit import inlined, internal

_BATCH = 128
# Taylor's series of sin(z) / z in z², highest power first: exact to rounding up to a right angle.
_SINC = tuple((-1) ** power / math.factorial(2 * power + 1) for power in range(10, -1, -1))


def fill_lattice(formula: LatticeSum, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    axes, columns = y_by_axis.shape
    gaps = np.empty((2, axes, _BATCH))
    waves = np.empty((formula.highest.sum() + axes, _BATCH))
    places, values = np.empty((_BATCH, 2), np.int64), np.empty(_BATCH)
    scratch, ranges = np.empty((3, _BATCH)), np.empty((2, axes, 2))
    i, j = 0, max(diagonal, 0)
    while i < len(x):
        count = 0
        while i < len(x) and count < _BATCH:
            taken = max(min(columns - j, _BATCH - count), 0)
            for axis in range(axes):
                _write_gaps(formula, axis, x[i, axis], y_by_axis[axis, j : j + taken], gaps, count)
            for k in range(taken):
                places[count + k, 0], places[count + k, 1] = i, j + k
                values[count + k] = 0.0
            count, j = count + taken, j + taken
            if j >= columns:
                i += 1
                j = diagonal + i if diagonal >= 0 else 0
        _add_images(formula, gaps, ranges, scratch[0], values[:count])
        if len(formula.weights):
            _write_waves(formula, gaps, count, scratch, waves)
            _add_modes(formula, waves, scratch[0], values[:count])
        for k in range(count):
            matrix[places[k, 0], places[k, 1]] = values[k]


@inlined
def _write_gaps(formula: LatticeSum, axis: int, here: float, line: Floats, gaps: Floats, at: int) -> None:
    period, direct, reflected = formula.periods[axis], gaps[0, axis, at:], gaps[1, axis, at:]
    for k in range(len(line)):
        gap = abs(here - line[k])
        direct[k] = min(gap, period - gap)
    if formula.mirror:
        for k in range(len(line)):
            reflected[k] = min(here + line[k], (period / 2 - here) + (period / 2 - line[k]))


@internal
def _add_images(formula: LatticeSum, gaps: Floats, ranges: Floats, squares: Floats, values: Floats) -> None:
    pieces, first_cell, shift, scale = formula.near
    axes = gaps.shape[1]
    for kind in range(1 + abs(formula.mirror)):
        for axis in range(axes):
            # Floats that are not negative sort as their bits do, and integers compare in vector registers.
            bits = gaps[kind, axis].view(np.int64)
            least = most = bits[0]
            for k in range(len(values)):
                least, most = min(least, bits[k]), max(most, bits[k])
            ranges[kind, axis, 0] = np.int64(least).view(np.float64)
            ranges[kind, axis, 1] = np.int64(most).view(np.float64)
    for image in range(len(formula.signs)):
        closest = 0.0
        for axis in range(axes):
            offset = formula.shifts[image, axis]
            closest += (ranges[formula.reflected[image, axis], axis, int(offset < 0)] + offset) ** 2
        if closest >= formula.radius**2:
            continue
        for k in range(len(values)):
            squares[k] = 0.0
        for axis in range(axes):
            line, offset = gaps[formula.reflected[image, axis], axis], formula.shifts[image, axis]
            for k in range(len(values)):
                squares[k] += (line[k] + offset) ** 2
        sign = formula.signs[image]
        for k in range(len(values)):
            values[k] += sign * look_up(pieces, first_cell, shift, scale, squares[k])


@internal
def _write_waves(formula: LatticeSum, gaps: Floats, count: int, scratch: Floats, waves: Floats) -> None:
    """Write each axis's waves, by a recurrence on differences that keeps its precision at small gaps."""
    squared_chords, cosines, differences = scratch[0], scratch[1], scratch[2]
    for kind in range(1 + abs(formula.mirror)):
        share, row = (0.5 * formula.mirror if kind else 0.5 if formula.mirror else 1.0), 0
        for axis in range(gaps.shape[1]):
            line, to_half_angle = gaps[kind, axis], np.pi / formula.periods[axis]
            for k in range(count):
                z, sinc = (line[k] * to_half_angle) ** 2, 0.0
                for coefficient in _SINC:
                    sinc = sinc * z + coefficient
                squared_chords[k] = 4 * z * sinc**2
            for k in range(count):
                cosines[k], differences[k] = share, share * squared_chords[k] / 2
            for _ in range(formula.highest[axis] + 1):
                wave = waves[row]
                for k in range(count):
                    wave[k] = wave[k] + cosines[k] if kind else cosines[k]
                for k in range(count):
                    differences[k] -= squared_chords[k] * cosines[k]
                    cosines[k] += differences[k]
                row += 1


@internal
def _add_modes(formula: LatticeSum, waves: Floats, sums: Floats, values: Floats) -> None:
    modes, last = formula.modes, formula.modes.shape[1] - 1
    last_waves = len(waves) - formula.highest[last] - 1
    for run in range(len(formula.runs) - 1):
        first = formula.runs[run]
        weights = formula.weights[first : formula.runs[run + 1]]
        _combine(weights, waves[last_waves + modes[first, last] :], sums[: len(values)])
        row = 0
        for axis in range(last):
            wave = waves[row + modes[first, axis]]
            for k in range(len(values)):
                sums[k] *= wave[k]
            row += formula.highest[axis] + 1
        for k in range(len(values)):
            values[k] += sums[k]


@inlined
def _combine(weights: Floats, rows: Floats, sums: Floats) -> None:
    """Write weights @ rows, four rows at a time to spare loads and stores."""
    for k in range(len(sums)):
        sums[k] = 0.0
    whole = len(weights) // 4 * 4
    for n in range(0, whole, 4):
        a, b, c, d = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
        for k in range(len(sums)):
            sums[k] += (a * rows[n, k] + b * rows[n + 1, k]) + (c * rows[n + 2, k] + d * rows[n + 3, k])
    for n in range(whole, len(weights)):
        a = weights[n]
        for k in range(len(sums)):
            sums[k] += a * rows[n, k]
