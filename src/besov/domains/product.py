"""Two domains side by side, such as the globe and time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats
from besov.domains.base import Domain
from besov.domains.euclidean import Euclidean
from besov.errors import InputError


@dataclass(frozen=True, repr=False)
class Product(Domain):
    """All pairs of a point of `first` and a point of `second`. Their columns stand side by side.

    `Product(Sphere(radius=6371), Euclidean(1))` is the Earth through time, with points (lon, lat, t).
    A kernel has one length for each factor, so their units need not agree.
    """

    first: Domain
    second: Domain

    def __post_init__(self) -> None:
        for factor in (self.first, self.second):
            if not isinstance(factor, Domain):
                raise InputError(
                    f"Product needs two domains, such as Sphere() and Euclidean(1), not {factor!r}."
                )

    def __repr__(self) -> str:
        return f"Product({self.first!r}, {self.second!r})"

    @property
    def dimension(self) -> int:
        return self.first.dimension + self.second.dimension

    @property
    def axes(self) -> tuple[str, ...]:
        return _distinct(self.first.axes, ("t",) if self.second == Euclidean(1) else self.second.axes)

    @property
    def wraps(self) -> Floats:
        return np.concatenate([self.first.wraps, self.second.wraps])

    @property
    def reach(self) -> float:
        return self.first.reach

    @property
    def least_smoothness(self) -> float:
        return self.first.least_smoothness + self.second.least_smoothness

    @property
    def usual_trend(self) -> str | None:
        return self.first.usual_trend and self.second.usual_trend

    def _of_points(self, points: Floats) -> Iterator[tuple[Domain, Floats]]:
        return zip((self.first, self.second), np.split(points, [len(self.first.axes)], -1), strict=True)

    def _of_positions(self, positions: Floats) -> Iterator[tuple[Domain, Floats]]:
        return zip((self.first, self.second), np.split(positions, [len(self.first.wraps)], -1), strict=True)

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array = super().check(points, name)
        return np.hstack([factor.check(part, name) for factor, part in self._of_points(array)])

    def embed(self, points: Floats) -> Floats:
        return np.hstack([factor.embed(part) for factor, part in self._of_points(points)])

    def settle(self, positions: Floats) -> Floats:
        return np.concatenate([factor.settle(part) for factor, part in self._of_positions(positions)], -1)

    def chords(self, x: Floats, y: Floats) -> Floats:
        pairs = zip(self._of_positions(x), self._of_positions(y), strict=True)
        return np.hypot(*(factor.chords(rows, columns) for (factor, rows), (_, columns) in pairs))

    def ray(self, distances: Floats) -> Floats:
        return np.hstack([self.first.ray(distances), self.second.ray(0 * distances)])

    def linear_terms(self, positions: Floats) -> dict[str, Floats]:
        first, second = (factor.linear_terms(part) for factor, part in self._of_positions(positions))
        names = _distinct(tuple(first), ("t",) if self.second == Euclidean(1) else tuple(second))
        return dict(zip(names, [*first.values(), *second.values()], strict=True))

    def extent(self, points: Floats) -> Floats:
        return np.vstack([factor.extent(part) for factor, part in self._of_points(points)])

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        parts = self._of_points(np.vstack([extent.T, spacing]))
        return [line for factor, part in parts for line in factor.grid_lines(part[:2].T, part[2])]

    def axis_attributes(self, axis: str) -> dict[str, str]:
        owners = [(factor, name) for factor in (self.first, self.second) for name in factor.axes]
        factor, name = owners[self.axes.index(axis)]
        return factor.axis_attributes(name)


def _distinct(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    """Return both sets of names, with a number on the second if they clash."""
    names, number = second, 1
    while set(first) & set(names):
        number += 1
        names = tuple(f"{name}_{number}" for name in second)
    return first + names
