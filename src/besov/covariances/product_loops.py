"""The compiled loops of covariances that are made from radial tables, or from other covariances."""

import numpy as np

from besov.arrays import Floats
from besov.covariances import cylinder, powered
from besov.covariances.combined import Pair
from besov.covariances.cylinder import CylinderTable
from besov.covariances.loops import by_axis, fill, look_up
from besov.covariances.powered import ArcTable
from besov.jit import inlined, internal

arc = inlined(powered.arc)
share = inlined(cylinder.share)


def fill_cylinder(
    formula: CylinderTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int
) -> None:
    (flat, flat_cell, flat_shift, flat_scale), powers, first_cell, shift, terms, start, stop, wraps = formula
    cell_width = 1.0 / (1 << shift)
    squares, shares = np.empty(y_by_axis.shape[1]), np.empty(y_by_axis.shape[1])
    for i in range(len(x)):
        first = diagonal + i if diagonal >= 0 else 0
        row = matrix[i, first:]
        for j in range(len(row)):
            squares[j] = shares[j] = 0.0
        for axis in range(x.shape[1]):
            here, line, is_round = x[i, axis], y_by_axis[axis, first:], 1.0 * (start <= axis < stop)
            period = 2.0 if wraps and is_round else np.inf
            for j in range(len(row)):
                offset = abs(here - line[j])
                square = min(offset, period - offset) ** 2
                squares[j] += square
                shares[j] += is_round * square
        for j in range(len(row)):
            shares[j] = share(shares[j], squares[j])
        for j in range(len(row)):
            row[j] = look_up(flat, flat_cell, flat_shift, flat_scale, squares[j])
        # As in `look_up`, but the cell is found once for all the powers, whose pieces lie side by side.
        for j in range(len(row)):
            bits = np.float64(squares[j]).view(np.int64)
            cell = np.uint64(min(max(int(bits >> shift) - first_cell, 0), len(powers) - 1))
            t, correction = (bits & ((1 << shift) - 1)) * cell_width, 0.0
            for power in range(terms[cell] - 1, -1, -1):
                c = powers[cell, np.uint64(power)]
                correction *= shares[j]
                correction += ((((c[5] * t + c[4]) * t + c[3]) * t + c[2]) * t + c[1]) * t + c[0]
            row[j] += correction


def fill_arcs(formula: ArcTable, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    (pieces, first_cell, shift, scale), circumference = formula
    for i in range(len(x)):
        for j in range(diagonal + i if diagonal >= 0 else 0, y_by_axis.shape[1]):
            apart = together = 0.0
            for axis in range(x.shape[1]):
                apart += (x[i, axis] - y_by_axis[axis, j]) ** 2
                together += (x[i, axis] + y_by_axis[axis, j]) ** 2
            distance = arc(apart, together, x.shape[1], circumference)
            matrix[i, j] = look_up(pieces, first_cell, shift, scale, distance**2)


def fill_pair(formula: Pair, x: Floats, y_by_axis: Floats, matrix: Floats, diagonal: int) -> None:
    first, first_warp, second, second_warp, multiply = formula
    x_by_axis, other = by_axis(x), np.empty(matrix.shape)
    fill(first, by_axis(_warp(x_by_axis, first_warp)), _warp(y_by_axis, first_warp), matrix, diagonal)
    fill(second, by_axis(_warp(x_by_axis, second_warp)), _warp(y_by_axis, second_warp), other, diagonal)
    for i in range(len(x)):
        start = diagonal + i if diagonal >= 0 else 0
        row, operand = matrix[i, start:], other[i, start:]
        for j in range(len(row)):
            row[j] = row[j] * operand[j] if multiply else row[j] + operand[j]


@internal
def _warp(lines: Floats, matrix: Floats) -> Floats:
    warped = np.zeros((matrix.shape[1], lines.shape[1]))
    for source in range(matrix.shape[0]):
        for target in range(matrix.shape[1]):
            weight = matrix[source, target]
            if weight:
                for j in range(lines.shape[1]):
                    warped[target, j] += lines[source, j] * weight
    return warped
