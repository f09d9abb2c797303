"""Flat, unbounded space."""

from dataclasses import dataclass
from numbers import Integral

from besov.domains.base import Domain
from besov.errors import InputError


@dataclass(frozen=True)
class Euclidean(Domain):
    """The line, the plane, or space of any dimension `d`. Points are (n, d), or (n,) on the line."""

    d: int

    def __post_init__(self) -> None:
        if not isinstance(self.d, Integral) or self.d < 1:
            raise InputError(f"Euclidean needs a whole number of dimensions, 1 or more, not {self.d!r}.")
        object.__setattr__(self, "d", int(self.d))

    @property
    def dimension(self) -> int:
        return self.d
