"""The checks on files that need no data: inputs exist, and outputs can and may be written."""

import os
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from besov.errors import InputError

_STANDARD_INPUT = Path("-")
_FOLDER_FORMATS = (".zarr", ".parquet", ".pq", ".besov")


def check_paths(sources: Iterable[Path | None], results: Mapping[str, Path | None]) -> None:
    """Refuse paths that cannot be read, and those that cannot or must not be written, given by option."""
    inputs = [path for path in sources if path is not None]
    written = {flag: path for flag, path in results.items() if path is not None}
    if "--plot" in written and written["--plot"].suffix.lower() != ".png":
        raise InputError(f"--plot writes a PNG picture, so end the name {written['--plot']} in .png.")
    if inputs.count(_STANDARD_INPUT) > 1:
        raise InputError("Only one file can come from the standard input. Give the other by its name.")
    for path in inputs:
        if path != _STANDARD_INPUT and not path.exists():
            raise InputError(f"Cannot read {path}: there is no such file.")
        if path.is_dir() and path.suffix.lower() not in _FOLDER_FORMATS:
            raise InputError(f"Cannot read {path}: it is a folder, and not named .parquet, .zarr or .besov.")
    for flag, path in written.items():
        _check_writable(path)
        if any(_overlap(path, other) for other in inputs):
            raise InputError(f"{flag} {path} would overwrite an input. Choose another name.")
    for (flag, path), (other_flag, other) in combinations(written.items(), 2):
        if _overlap(path, other):
            raise InputError(f"{flag} and {other_flag} both name {path}. Give each its own file.")


def _overlap(one: Path, other: Path) -> bool:
    """Whether two paths are one file, or one is inside the other, as a part of a store is."""
    if other == _STANDARD_INPUT:
        # The shell may have opened the very same file.
        other = Path("/dev/stdin")
    elif other.resolve() in one.resolve().parents or one.resolve() in other.resolve().parents:
        return True
    if one.exists() and other.exists():
        return one.samefile(other)
    # Where neither exists there is no asking whether the file system tells case apart.
    return not (one.exists() or other.exists()) and str(one.resolve()).lower() == str(other.resolve()).lower()


def _check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist. Create it first.")
    if path.exists() and not (path.is_file() or path.suffix.lower() == ".zarr"):
        kind = "a folder" if path.is_dir() else "not an ordinary file"
        raise InputError(f"Cannot write {path}: it is {kind}. Give a file name.")
    if not os.access(folder, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")
