"""The door for the sparse matrices that users pass."""

from typing import TYPE_CHECKING, Any

import numpy as np

from besov.arrays import as_floats
from besov.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Single precision leaves this much.
_ASYMMETRY = 1e-6


def read_symmetric(data: Any, name: str, remedy: str) -> "csr_array":
    """Return a checked, exactly symmetric copy of any matrix. `remedy` is for an asymmetric one."""
    from scipy import sparse

    if not sparse.issparse(data):
        data = as_floats(data, name)
    if data.ndim != 2 or data.shape[0] != data.shape[1] or not data.shape[0] or data.dtype.kind == "c":
        raise InputError(f"{name} must be a square matrix of real numbers, not {data.dtype} {data.shape}.")
    matrix = sparse.csr_array(data, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    refuse_entries(matrix, ~np.isfinite(matrix.data), name, "is missing or infinite. Fix it.")
    excess = abs(matrix - matrix.T) - _ASYMMETRY * (abs(matrix) + abs(matrix.T))
    rounding = 1e-14 * np.abs(matrix.data).max(initial=0)
    refuse_entries(excess, excess.data > rounding, name, f"differs from its mirror image. {remedy}")
    matrix = sparse.csr_array((matrix + matrix.T) / 2)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix


def refuse_entries(matrix: "csr_array", faulty: Any, name: str, problem: str) -> None:
    """Name the first of the stored entries that are `faulty`."""
    if faulty.any():
        row, column = (indices[faulty.argmax()] for indices in matrix.tocoo().coords)
        raise InputError(f"Entry ({row}, {column}) of {name} {problem}")
