"""The time and the peak memory of one feature, which gets a process of its own."""

import os
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from argparse import Namespace
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import forget_tables, timed
from numba.core import event

from features import FEATURES
from features.cases import Case, Timed

# Work is run again, up to three times in all, while its runs have taken less than this many seconds.
_BUDGET, _MOST_RUNS = 1.0, 3
# Beside this many seconds, imports do not matter.
_LONG = 4.0


class Row(NamedTuple):
    size: str
    seconds: float = 0.0
    peak: int = 0
    rival: str = ""
    rival_seconds: float = 0.0
    is_floor: bool = False
    is_scaled: bool = False
    scores: tuple[str, str] = "", ""
    problem: str = ""


def measure(name: str, options: Namespace) -> list[Row]:
    # Peers print to the standard output, which is the table's.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _give_up)
    feature, rows = FEATURES[name], []
    for label, size in feature.sizes.items():
        if options.size not in (None, label):
            continue
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            try:
                signal.alarm(options.limit)
                rows.append(
                    _row(feature.prepare(size, np.random.default_rng(options.seed)), not options.no_peers)
                )
            except (FileNotFoundError, ModuleNotFoundError) as error:
                missing = (
                    error.name if isinstance(error, ImportError) else Path(error.filename or "data").name
                )
                rows.append(Row(label, problem=f"needs {missing}"))
            except (Exception, _OverTime) as error:
                # Numba passes an interruption on as a SystemError, so the alarm itself is asked.
                if signal.alarm(0):
                    traceback.print_exc()
                    rows.append(Row(label, problem=f"failed: {type(error).__name__}"))
                else:
                    rows.append(Row(label, problem=f"over {options.limit} s"))
        signal.alarm(0)
    return rows


class _OverTime(BaseException):
    """Not an `Exception`, so that no library catches it."""


def _give_up(*_: object) -> None:
    raise _OverTime


def _row(case: Case, with_rival: bool) -> Row:
    def score(result: Any) -> str:
        return case.score(result) if case.score and result is not None else ""

    ours = _best(case.work)
    row = Row(case.size, ours.seconds, ours.peak or 0, scores=(score(ours.result), ""))
    if not with_rival:
        return row
    try:
        theirs = _best(case.rival.work)
    except ImportError:
        return row._replace(rival=f"{case.rival.name} does not import")
    scores = row.scores[0], "" if case.rival.is_floor else score(theirs.result)
    return Row(*row[:3], case.rival.name, theirs.seconds, case.rival.is_floor, theirs.is_scaled, scores)


def _best(work: Callable[[], Any]) -> Timed:
    """Return the quickest of a few runs, with the first one's memory. Warming up does not count."""
    runs, spent, is_first = [], 0.0, True
    while len(runs) < _MOST_RUNS and spent < _BUDGET:
        forget_tables()
        _reset_peak()
        modules = len(sys.modules)
        with event.install_recorder("numba:compile") as compilations:
            seconds, result = timed(work)
        warmed_up = is_first and (compilations.buffer or (len(sys.modules) > modules and seconds < _LONG))
        is_first = False
        if warmed_up:
            continue
        run = result if isinstance(result, Timed) else Timed(seconds, result)
        runs.append(run._replace(peak=run.peak or _peak()))
        spent += seconds
    return runs[0]._replace(seconds=min(run.seconds for run in runs))


def _reset_peak() -> None:
    # Only Linux can. Elsewhere the peak includes the making of the inputs.
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
