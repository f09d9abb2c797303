"""What the user wants written, and the checks on it that need no data."""

import os
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from besov.errors import InputError


@dataclass(frozen=True)
class Request:
    """`output` holds the predictions at the rows of `at` if that is given, and otherwise the grid."""

    spacing: float | None
    bounds: list[tuple[float, float]] | None
    at: Path | None
    output: Path | None
    plot: Path | None
    save: Path | None = None
    when: str | None = None

    @property
    def needs_grid(self) -> bool:
        return self.plot is not None or (self.output is not None and self.at is None)

    @property
    def written(self) -> dict[str, Path]:
        """The files to write, by option."""
        paths = {"--save": self.save, "-o": self.output, "--plot": self.plot}
        return {flag: path for flag, path in paths.items() if path is not None}

    def check(self, *sources: Path | None) -> None:
        """Refuse options that contradict each other, and paths that cannot or must not be written."""
        if self.at is not None and self.output is None:
            raise InputError("--at needs a file for the predictions. Add -o out.csv.")
        if (self.spacing, self.bounds, self.when) != (None, None, None) and not self.needs_grid:
            raise InputError(
                "-o holds predictions --at sites or a grid, not both. Leave out --at or the grid."
                if self.at is not None
                else "The grid would go nowhere. Add -o map.nc or --plot map.png."
            )
        if self.plot is not None and self.plot.suffix.lower() != ".png":
            raise InputError(f"--plot writes a PNG picture, so end the name {self.plot} in .png.")
        inputs = [path for path in (*sources, self.at) if path is not None]
        for path in inputs:
            if path.is_dir() or not path.exists():
                raise InputError(
                    f"Cannot read {path}: {'it is a folder' if path.is_dir() else 'there is no such file'}."
                )
        for flag, path in self.written.items():
            if any(_same_file(path, other) for other in inputs):
                raise InputError(f"{flag} {path} would overwrite an input. Choose another name.")
            _check_writable(path)
        for (flag, path), (other_flag, other) in combinations(self.written.items(), 2):
            if _same_file(path, other):
                raise InputError(f"{flag} and {other_flag} both name {path}. Give each its own file.")


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    # Where neither exists there is no asking whether the file system tells case apart.
    return not (one.exists() or other.exists()) and str(one.resolve()).lower() == str(other.resolve()).lower()


def _check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist. Create it first.")
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "not an ordinary file"
        raise InputError(f"Cannot write {path}: it is {kind}. Give a file name.")
    if not os.access(folder, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")
