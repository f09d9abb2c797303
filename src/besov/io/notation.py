"""What the user has said about a file."""

from dataclasses import dataclass, replace
from typing import Self

NO_FILL = "none"


@dataclass(frozen=True)
class Notation:
    """How a file is written. Whatever is `None` is found out from the file."""

    missing: tuple[str, ...] = ()  # what stands for no value
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None  # the line that names the columns, or 0 if none does
    sheet: str | None = None
    dates: str | None = None  # a format of strptime

    def for_other_files(self) -> Self:
        """Return what also holds for the files that come with this one."""
        return replace(self, separator=None, header=None, sheet=None)
