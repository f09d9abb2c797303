"""What every family of eigenfunctions offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import singledispatch
from typing import ClassVar, Self

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.domains import Domain
from besov.errors import InputError

NUMBERS_AT_ONCE = 2**21


class Family(ABC):
    """The eigenspaces of a domain, numbered by a degree that starts at 0.

    The functions are real, and orthonormal for the domain's measure scaled to a total of 1.
    """

    homogeneous: ClassVar[bool] = False
    """Whether the squares of each degree's functions add up to a constant."""

    domain: Domain

    @abstractmethod
    def frequencies(self, count: int) -> Floats:
        """Return √λ for the first `count` degrees, or for all if there are fewer."""

    def multiplicity(self, degree: int) -> int:
        """Return how many functions have this degree."""
        return 1

    @abstractmethod
    def values(self, positions: Floats, count: int) -> Floats:
        """Return a row for each function of the first `count` degrees, with a column per position."""

    def squares(self, positions: Floats, count: int) -> Floats:
        """Return a row for each degree: the mean of its functions' squares."""
        return np.ones((count, len(positions))) if self.homogeneous else self.values(positions, count) ** 2

    @abstractmethod
    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        """Return points drawn from the domain's measure."""

    @property
    def is_complete(self) -> bool:
        """Whether all degrees together span every function on the domain."""
        return True

    def support(self) -> tuple[Floats, Floats] | None:
        """Return all the points and their measures, if they are finitely many."""
        return None

    @property
    def bound(self) -> float:
        """No degree's `squares` exceed the density of the `proposals` by more than this factor."""
        return 1.0

    def proposals(self, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return random points, and the reciprocal of their density against the domain's measure."""
        return self.uniform(size, rng), np.ones(size)

    def draw(self, degrees: Indices, rng: np.random.Generator) -> Floats:
        """Return one point for each degree, drawn with its `squares` as the density."""
        if self.homogeneous:
            return self.uniform(len(degrees), rng)

        def trial(rows: Indices) -> tuple[Floats, Floats]:
            points, thinness = self.proposals(len(rows), rng)
            squares = self.squares(self.domain.embed(points), int(degrees[rows].max()) + 1)
            return points, squares[degrees[rows], np.arange(len(rows))] * thinness / self.bound

        batch = NUMBERS_AT_ONCE // (int(degrees.max(initial=0)) + 1)
        return by_rejection(trial, (len(degrees), len(self.domain.axes)), batch, rng)

    def enlarged(self, count: int) -> Self:
        """Return the same functions, followed by more to make `count` degrees."""
        return self

    @property
    def state(self) -> Mapping[str, Floats]:
        """What another machine might not compute the same way."""
        return {}

    def restored(self, state: Mapping[str, Floats]) -> Self:
        return self


@singledispatch
def family_of(domain: Domain, count: int) -> Family:
    """Return the family of one of a domain's `directions`, good for at least `count` degrees."""
    raise InputError(
        f"{domain!r} has no discrete eigenfunctions. Use a bounded domain, such as a Box around the sites."
    )


def by_rejection(
    trial: Callable[[Indices], tuple[Floats, Floats]],
    shape: tuple[int, int],
    batch: int,
    rng: np.random.Generator,
) -> Floats:
    """Return a point in each row. `trial` proposes points for some rows, with the chances to accept them."""
    accepted = np.empty(shape)
    for piece in slices(shape[0], batch):
        rows = np.arange(piece.start, piece.stop)
        while len(rows):
            accepted[rows], chances = trial(rows)
            rows = rows[rng.random(len(rows)) >= chances]
    return accepted
