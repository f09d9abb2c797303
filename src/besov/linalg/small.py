"""SciPy's LAPACK for the many small matrices of compiled loops, in place and without the GIL.

A factor is the upper triangle U of a C-ordered array, with UᵀU = A. LAPACK reads it as the lower triangle
of a Fortran-ordered one, which is the faster of its two cases.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from besov.arrays import Floats
from besov.jit import internal


def _routine(module: str, name: str, arguments: int) -> Any:
    # Linked by name, since code that holds a raw address cannot be cached.
    add_symbol(f"besov_{name}", get_cython_function_address(f"scipy.linalg.{module}", name))
    return types.ExternalFunction(f"besov_{name}", types.void(*[types.voidptr] * arguments))


_potrf = _routine("cython_lapack", "dpotrf", 5)
_trsm = _routine("cython_blas", "dtrsm", 11)
_RIGHT, _LOWER, _TRANSPOSED, _PLAIN = (np.array([ord(letter)], np.uint8) for letter in "RLTN")
_ONE = np.ones(1)


@internal
def factorise(matrix: Floats) -> bool:
    """Overwrite the upper triangle with its Cholesky factor. Return whether it was positive definite."""
    numbers = np.empty(2, np.int32)
    numbers[0] = len(matrix)
    _potrf(_LOWER.ctypes, numbers.ctypes, matrix.ctypes, numbers.ctypes, numbers[1:].ctypes)
    return numbers[1] == 0


@internal
def whiten(factor: Floats, columns: Floats) -> None:
    """Overwrite `columns` with U⁻ᵀ columns."""
    _solve(factor, columns, _TRANSPOSED)


@internal
def back_substitute(factor: Floats, columns: Floats) -> None:
    """Overwrite `columns` with U⁻¹ columns. After `whiten` this completes a solve with A."""
    _solve(factor, columns, _PLAIN)


@internal
def _solve(factor: Floats, columns: Floats, transpose: Any) -> None:
    if columns.size:
        sizes = np.empty(2, np.int32)
        sizes[0], sizes[1] = columns.shape
        rows, width = sizes.ctypes, sizes[1:].ctypes
        _trsm(
            _RIGHT.ctypes, _LOWER.ctypes, transpose.ctypes, _PLAIN.ctypes,
            width, rows, _ONE.ctypes, factor.ctypes, rows, columns.ctypes, width,
        )  # fmt: skip
