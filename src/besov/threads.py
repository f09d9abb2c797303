"""Work shared among the cores.

Plain threads run loops that release the GIL. Unlike a compiled thread pool they survive a fork, can be
entered from several threads at once, and leave the main thread free to hear Ctrl-C between pieces.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Any, Self, TypeVar

from besov.progress import announce

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_worker = threading.local()


@cache
def _blas() -> list[Any]:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    # A BLAS built without threads, as cvxopt's is, says nothing of the user's limits.
    return [blas for blas in libraries if getattr(blas, "threading_layer", None) != "disabled"]


def _blas_threads() -> list[int]:
    return [blas.num_threads for blas in _blas()]


class _SerialBlas:
    """`with serial_blas():` holds BLAS to one thread for as long as any caller asks.

    A call at one target passes through here, so it sets the libraries directly, and only those that need it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._threads_before: list[int] = []

    def threads(self) -> list[int]:
        """Return how many threads each library has when it is not held."""
        with self._lock:
            return self._threads_before if self._callers else _blas_threads()

    def __call__(self) -> Self:
        return self

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._threads_before = _blas_threads()
                self._set(held=True)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._set(held=False)

    def _set(self, held: bool) -> None:
        for blas, threads in zip(_blas(), self._threads_before, strict=True):
            if threads != 1:
                blas.set_num_threads(1 if held else threads)


serial_blas = _SerialBlas()


def thread_count() -> int:
    """Return the fewest threads allowed by CPU affinity, the environment and the limits set on BLAS."""
    if getattr(_worker, "busy", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    settings = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([cores, *serial_blas.threads(), *(int(text) for text in settings if text.isdigit())]))


def spread(work: Callable[[Piece], Result], pieces: Sequence[Piece], step: str | None = None) -> list[Result]:
    """Return `work(piece)` for each piece, in order. Progress is announced as `step`."""
    threads = min(thread_count(), len(pieces)) if len(pieces) > 1 else 1
    with serial_blas(), ExitStack() as cleanup:
        if threads > 1:
            pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))
            cleanup.callback(pool.shutdown, cancel_futures=True)
            outcomes = pool.map(work, pieces)
        else:
            outcomes = map(work, pieces)
        results = []
        for result in outcomes:
            results.append(result)
            if step:
                announce(step, len(results) / len(pieces))
    return results
