"""The `besov` command. Numerical libraries load only once a verb runs, so that help is instant."""

import signal
import sys
from collections.abc import Sequence

import typer

from besov.cli.app import app
from besov.cli.console import complain
from besov.errors import InputError, SolveError

_INTERRUPTED = 130


def run(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status. Failures print one line."""
    try:
        status = app(list(arguments) or ["--help"], prog_name="besov", standalone_mode=False) or 0
    except typer.TyperException as error:
        complain("error", error.format_message())
        return error.exit_code
    except (InputError, SolveError) as error:
        complain("error", str(error))
        return 1
    except OSError as error:
        complain("error", f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return 1
    except MemoryError:
        complain("error", "Out of memory. Use a coarser grid or fewer rows, or close other programs.")
        return 1
    except KeyboardInterrupt:
        status = _INTERRUPTED
    # Typer turns Ctrl-C inside a verb into this status.
    if status == _INTERRUPTED:
        complain("error", "Interrupted.")
    return status


def main() -> None:
    # A batch system stops a job with this signal, and the scratch files must go then too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))
