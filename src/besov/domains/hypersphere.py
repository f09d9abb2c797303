"""Directions in any number of dimensions."""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, require
from besov.domains.base import Domain, cartesian_axes
from besov.errors import InputError

_MOST_DIMENSIONS = 100
# Unit vectors that were written with three decimals are still taken for what they are.
_SLACK = 2e-3


class Directions(Domain):
    """A domain whose points are unit vectors. Lengths are angles in radians."""

    @property
    def reach(self) -> float:
        return math.pi

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array = super().check(points, name)
        require(
            np.abs(np.hypot.reduce(array, axis=1) - 1) <= _SLACK,
            f"The vector in {{rows}} of {name} does not have length 1, which {self!r} needs. "
            "Divide each row by its norm.",
        )
        return array

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        raise InputError(f"{self!r} has no regular grid. Call mean and std on the points that you want.")


@dataclass(frozen=True)
class Hypersphere(Directions):
    """The unit sphere with `d` dimensions, of which 1 is the circle. Points are (n, d + 1) unit vectors."""

    d: int

    def __post_init__(self) -> None:
        if not isinstance(self.d, Integral) or not 1 <= self.d <= _MOST_DIMENSIONS:
            raise InputError(
                f"Hypersphere needs a whole dimension from 1 to {_MOST_DIMENSIONS}, not {self.d!r}."
            )
        object.__setattr__(self, "d", int(self.d))

    @property
    def dimension(self) -> int:
        return self.d

    @property
    def axes(self) -> tuple[str, ...]:
        return cartesian_axes(self.d + 1)

    @property
    def wraps(self) -> Floats:
        return np.zeros(self.d + 1)

    def embed(self, points: Floats) -> Floats:
        return normalised(np.ascontiguousarray(points))

    def settle(self, positions: Floats) -> Floats:
        return normalised(positions)

    def ray(self, distances: Floats) -> Floats:
        return np.column_stack([np.cos(distances), np.sin(distances), np.zeros((len(distances), self.d - 1))])


def normalised(vectors: Floats) -> Floats:
    """Return unit vectors. A zero vector has no direction, and is given the last axis."""
    norms = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    units = vectors / (norms + (norms == 0))[..., None]
    units[norms == 0, -1] = 1
    return units
