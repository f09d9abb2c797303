"""Flat space that repeats along every axis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats
from besov.domains.base import Domain
from besov.errors import InputError


@dataclass(frozen=True, init=False)
class Torus(Domain):
    """A periodic box, given one period per axis; a single period makes a circle.

    Points are (n, d), or (n,) on the circle, in the unit of the periods. They may lie in any repeat.
    """

    periods: tuple[float, ...]

    def __init__(self, periods: ArrayLike) -> None:
        array = np.atleast_1d(as_floats(periods, "periods"))
        if array.ndim != 1 or not array.size or not np.all((array > 0) & np.isfinite(array)):
            raise InputError(f"Torus needs one positive, finite period per axis, not {periods!r}.")
        object.__setattr__(self, "periods", tuple(array.tolist()))

    @property
    def dimension(self) -> int:
        return len(self.periods)

    @property
    def wraps(self) -> Floats:
        return np.array(self.periods)

    @property
    def reach(self) -> float:
        return max(self.periods) / 2

    def embed(self, points: Floats) -> Floats:
        positions = np.mod(points, self.wraps, order="C")
        # The remainder of a tiny negative number rounds up to the period.
        positions[positions == self.wraps] = 0
        return positions

    def settle(self, positions: Floats) -> Floats:
        return self.embed(positions)

    def ray(self, distances: Floats) -> Floats:
        return np.outer(distances, np.eye(self.dimension)[np.argmax(self.periods)])

    def linear_terms(self, positions: Floats) -> dict[str, Floats]:
        raise InputError(
            f'A linear trend is not periodic, so {self!r} cannot have one. Use trend="constant", '
            "or give sines and cosines as covariates."
        )

    def extent(self, points: Floats) -> Floats:
        return np.column_stack([np.zeros(self.dimension), self.periods])

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        lines = zip(super().grid_lines(extent, spacing), self.periods, strict=True)
        return [line[line < line[0] + period * (1 - 1e-12)] for line, period in lines]
