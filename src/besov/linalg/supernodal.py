"""The loops of a sparse factorisation A = L Lᵀ, for real and for complex symmetric matrices.

Nothing is conjugated and nothing pivoted, which is sound where the real or the imaginary part is definite.
For columns of L with the diagonal block H above B, a finished panel holds H⁻¹ above −B H⁻¹.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Indices
from besov.jit import compiled, inlined, internal
from besov.linalg.elimination import Panels

Numbers = NDArray[Any]

# Up to this width, gathering rows for a matrix product costs more than the product.
_NARROW = 8


@compiled
def factorise(panels: Panels, values: Numbers) -> None:
    """Turn the lower triangle of a matrix into its factor. A real one that is not definite gives NaN."""
    depths = np.full(len(panels.owners), 0)
    for supernode in range(len(panels.columns) - 1):
        head, body, rows = _panel(panels, values, supernode)
        _invert_root(head)
        columns, first = np.dot(body, head.T), 0
        while first < len(rows):
            last, origin, width = _next_ancestor(panels, rows, first, depths)
            update = np.dot(columns[first:], columns[first:last].T)
            for i in range(len(update)):
                line = origin + depths[i] * width
                for j in range(last - first):
                    values[np.uint64(line + rows[first + j])] -= update[i, j]
            first = last
        body.fill(0)
        _add(body, -1.0, np.dot(columns, head))


@compiled
def invert(panels: Panels, values: Numbers) -> None:
    """Turn a factor into the entries of the matrix's inverse on the same pattern (Takahashi's recurrence)."""
    depths = np.full(len(panels.owners), 0)
    for supernode in range(len(panels.columns) - 2, -1, -1):
        head, body, rows = _panel(panels, values, supernode)
        multipliers, inverse, first = body.copy(), np.dot(head.T, head), 0
        head.fill(0)
        body.fill(0)
        while first < len(rows):
            last, origin, width = _next_ancestor(panels, rows, first, depths)
            known = np.empty((len(rows) - first, last - first), values.dtype)
            for i in range(len(known)):
                line = origin + depths[i] * width
                for j in range(last - first):
                    known[i, j] = values[np.uint64(line + rows[first + j])]
            _add(body[first:], 1.0, np.dot(known, multipliers[first:last]))
            if last < len(rows):
                _add(body[first:last], 1.0, np.dot(known[last - first :].T, multipliers[last:]))
            first = last
        _add(head, 1.0, inverse)
        if len(rows):
            _add(head, 1.0, np.dot(multipliers.T, body))


@compiled
def substitute(
    panels: Panels, values: Numbers, upward: Indices, downward: Indices, slots: Indices, x: Numbers
) -> None:
    """Solve in place, visiting only the given supernodes. Unknown i is row `slots[i]` of `x`."""
    for supernode in upward:
        head, body, rows = _panel(panels, values, supernode)
        own = x[slots[panels.columns[supernode]] :][: len(head)]
        update = np.dot(body, own)
        for i in range(len(rows)):
            line = x[slots[rows[i]]]
            for j in range(len(line)):
                line[j] += update[i, j]
        np.dot(head.T, np.dot(head, own), own)
    for supernode in downward[::-1]:
        head, body, rows = _panel(panels, values, supernode)
        own = x[slots[panels.columns[supernode]] :][: len(head)]
        if len(head) <= _NARROW:
            _add_rows(own, body, x, rows, slots)
        elif len(rows):
            known = np.empty((len(rows), x.shape[1]), x.dtype)
            for i in range(len(rows)):
                line = x[slots[rows[i]]]
                for j in range(len(line)):
                    known[i, j] = line[j]
            _add(own, 1.0, np.dot(body.T, known))


@inlined
def _add_rows(own: Numbers, body: Numbers, x: Numbers, rows: Indices, slots: Indices) -> None:
    """Add bodyᵀ · x[rows] to `own`, four rows at a time. Past the end the last row repeats, weighing 0."""
    for i in range(0, len(rows), 4):
        k, m, n = min(i + 1, len(rows) - 1), min(i + 2, len(rows) - 1), min(i + 3, len(rows) - 1)
        x_i, x_k, x_m, x_n = x[slots[rows[i]]], x[slots[rows[k]]], x[slots[rows[m]]], x[slots[rows[n]]]
        for column in range(len(own)):
            w_i, w_k = body[i, column], body[k, column] * (k - i)
            w_m, w_n, line = body[m, column] * (m - k), body[n, column] * (n - m), own[column]
            for j in range(len(line)):
                line[j] += (w_i * x_i[j] + w_k * x_k[j]) + (w_m * x_m[j] + w_n * x_n[j])


@inlined
def _panel(panels: Panels, values: Numbers, supernode: int) -> tuple[Numbers, Numbers, Indices]:
    """Return a supernode's diagonal block, the block below it, and the rows of the latter."""
    width = panels.columns[supernode + 1] - panels.columns[supernode]
    rows = panels.rows[panels.row_starts[supernode] : panels.row_starts[supernode + 1]]
    panel = values[panels.offsets[supernode] : panels.offsets[supernode + 1]].reshape(len(rows), width)
    return panel[:width], panel[width:], rows[width:]


@internal
def _next_ancestor(panels: Panels, rows: Indices, first: int, depths: Indices) -> tuple[int, int, int]:
    """Find the supernode that owns `rows[first]`, and put the depth in it of each later row into `depths`.

    Return the end of the rows that it owns, the place of its column 0, and its width.
    """
    ancestor = panels.owners[rows[first]]
    start, end = panels.columns[ancestor], panels.columns[ancestor + 1]
    its_rows = panels.rows[panels.row_starts[ancestor] : panels.row_starts[ancestor + 1]]
    last, depth = first, 0
    for i in range(first, len(rows)):
        last += rows[i] < end
        # Rows mostly come in runs; otherwise bisect.
        above = depth if its_rows[depth] == rows[i] else len(its_rows) - 1
        while depth < above:
            middle = (depth + above) // 2
            depth, above = (middle + 1, above) if its_rows[middle] < rows[i] else (depth, middle)
        depths[i - first] = depth
        depth += 1
    return last, panels.offsets[ancestor] - start, end - start


@internal
def _invert_root(block: Numbers) -> None:
    """Replace a symmetric block, of which the lower triangle is read, by the inverse of its lower factor."""
    for i in range(len(block)):
        for j in range(i + 1):
            rest = block[i, j]
            for k in range(j):
                rest -= block[i, k] * block[j, k]
            block[i, j] = rest * block[j, j] if j < i else 1 / np.sqrt(rest)
    for i in range(len(block)):
        for k in range(i):
            multiplier, block[i, k], block[k, i] = block[i, k] * block[i, i], 0, 0
            for j in range(k + 1):
                block[i, j] -= multiplier * block[k, j]


@internal
def _add(target: Numbers, factor: float, source: Numbers) -> None:
    # Numba's own array expressions take seconds to compile, and check for overlaps.
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j] += factor * source[i, j]
