"""A flat interval, rectangle or box with walls."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats, require
from besov.domains.base import Domain
from besov.errors import InputError

# Of a side. Points this far outside, as single precision can leave them, count as on the wall.
SLACK = 1e-6


@dataclass(frozen=True, init=False)
class Box(Domain):
    """The points between a low and a high bound on each axis: (n, d), or (n,) on an interval.

    `bounds` is (d, 2). With `boundary="neumann"` nothing flows through the walls, so fields meet them level.
    With `"dirichlet"` fields are zero on the walls.
    """

    bounds: tuple[tuple[float, float], ...]
    boundary: str

    def __init__(self, bounds: ArrayLike, boundary: str = "neumann") -> None:
        array = np.atleast_2d(as_floats(bounds, "bounds"))
        shaped = array.shape[1:] == (2,) and len(array) and np.isfinite(array).all()
        if not shaped or np.any(array[:, 0] >= array[:, 1]):
            raise InputError(
                f"Box needs finite bounds (low, high) with low < high for each axis, not {bounds!r}."
            )
        if boundary not in ("neumann", "dirichlet"):
            raise InputError(f'There is no boundary {boundary!r}. Use "neumann" or "dirichlet".')
        object.__setattr__(self, "bounds", tuple(map(tuple, array.tolist())))
        object.__setattr__(self, "boundary", boundary)

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    @property
    def sides(self) -> Floats:
        """The length of the box along each axis."""
        return np.ptp(self.bounds, axis=1)

    @property
    def reach(self) -> float:
        return float(self.sides.max()) / 2

    @property
    def usual_trend(self) -> str | None:
        return None if self.boundary == "dirichlet" else "constant"

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array, (low, high) = super().check(points, name), np.transpose(self.bounds)
        require(
            (array >= low - SLACK * self.sides) & (array <= high + SLACK * self.sides),
            f"The point in {{rows}} of {name} is outside {self!r}. Widen the bounds or leave it out.",
        )
        return array

    def embed(self, points: Floats) -> Floats:
        """Return the offsets from the low corner."""
        return self.settle(np.subtract(points, np.transpose(self.bounds)[0], order="C"))

    def settle(self, positions: Floats) -> Floats:
        return np.clip(positions, 0, self.sides)

    def ray(self, distances: Floats) -> Floats:
        """Return positions from the centre towards the farthest wall."""
        return self.sides / 2 + np.outer(distances, np.eye(self.dimension)[self.sides.argmax()])

    def extent(self, points: Floats) -> Floats:
        return np.array(self.bounds)

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        return lines_within(extent, spacing)


def lines_within(extent: Floats, spacing: Floats) -> list[Floats]:
    """Return grid lines that start at the low end of each extent and never pass its high end."""
    return [
        np.minimum(low + step * np.arange(int((high - low) / step + 1e-9) + 1), high)
        for (low, high), step in zip(extent, spacing, strict=True)
    ]
