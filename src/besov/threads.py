"""Work shared among the cores.

Plain threads run loops that release the GIL. Unlike a compiled thread pool they survive a fork, can be
entered from several threads at once, and leave the main thread free to hear Ctrl-C between pieces.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from besov.progress import announce

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_worker = threading.local()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> list[int]:
    # A BLAS built without threads, as cvxopt's is, says nothing of the user's limits.
    libraries = _blas().lib_controllers
    return [blas.num_threads for blas in libraries if getattr(blas, "threading_layer", None) != "disabled"]


class _SerialBlas:
    """Holds BLAS to one thread for as long as any caller asks, and remembers how many it had."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.limit = ExitStack()
        self.threads_before: list[int] = []

    def threads(self) -> list[int]:
        with self.lock:
            return self.threads_before if self.callers else _blas_threads()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.callers:
                self.threads_before = _blas_threads()
                self.limit.enter_context(_blas().limit(limits=1))
            self.callers += 1
        try:
            yield
        finally:
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self.limit.close()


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
