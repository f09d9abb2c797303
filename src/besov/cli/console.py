"""What the command says: summaries, warnings, errors and progress."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

from besov.progress import listening

# The library's messages name its Python arguments.
_OPTIONS = {
    r"the plane, Euclidean\(2\)": "--domain plane",
    r"the spacing and bounds": "--grid and --bounds",
    r"\bnoise_std=": "--noise ",
    r"\bnoise_std\b": "--noise",
    r"\b(solver|trend|transform)=['\"](\w+)['\"]": r"--\1 \2",
}


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    # A console that lacks ν or ± is no reason to fail after the work is done.
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def in_options(message: str) -> str:
    """Return a message of the library in the words of the command line."""
    for pattern, option in _OPTIONS.items():
        message = re.sub(rf"(?<![\w'/.-]){pattern}", option, message)
    return message


def complain(kind: str, message: str) -> None:
    say(f"{kind}: {' '.join(line.strip() for line in in_options(message).splitlines())}", sys.stderr)


@contextmanager
def reporting(quiet: bool) -> Iterator[None]:
    """Print warnings as plain lines, and show progress on a terminal."""
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
        if not quiet and sys.stderr.isatty():
            stack.enter_context(_progress_bar())
        yield


@contextmanager
def _progress_bar() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    )

    def show(step: str, fraction: float | None) -> None:
        total = None if fraction is None else 1.0
        tasks = progress.tasks
        if not tasks or (tasks[0].description, tasks[0].total) != (step, total):
            for task in tasks:
                progress.remove_task(task.id)
            progress.add_task(step, total=total)
        progress.update(progress.task_ids[0], completed=fraction or 0)

    with progress, listening(show):
        yield
