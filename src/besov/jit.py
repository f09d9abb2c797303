"""How besov compiles its loops. Importing this module imports Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first call, cache on disk, and release the GIL while running."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def summing(function: Function) -> Function:
    """Like `compiled`, but free to reorder sums so that they run in vector lanes."""
    options = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(fastmath={"reassoc", "contract"}, **options)(function)


def internal(function: Function) -> Function:
    """Compile a function that only compiled code calls, which spares building its Python wrapper."""
    return numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def inlined(function: Function) -> Function:
    """Compile a small function into its callers, where a call would cost more than its body."""
    return numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(
        function
    )
