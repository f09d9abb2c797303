"""Whole numbers that wrap round, such as months or hours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats, require
from besov.domains.torus import Torus
from besov.errors import InputError


@dataclass(frozen=True, init=False)
class Cyclic(Torus):
    """The integers modulo a period, or one per axis. Points are (n,) or (n, d) whole numbers, in any repeat.

    A kernel of the spectrum is that of the `Torus` with these periods, at its whole points.
    """

    def __init__(self, periods: ArrayLike) -> None:
        array = as_floats(periods, "periods")
        if array.ndim > 1 or not array.size or not np.all((array >= 1) & (array == np.floor(array))):
            raise InputError(f"Cyclic needs one whole period of 1 or more per axis, not {periods!r}.")
        super().__init__(array)

    def __repr__(self) -> str:
        return f"Cyclic({self.orders[0] if self.dimension == 1 else self.orders})"

    @property
    def orders(self) -> tuple[int, ...]:
        return tuple(map(int, self.periods))

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array = super().check(points, name)
        require(
            array == np.floor(array),
            f"A coordinate in {{rows}} of {name} is not a whole number. Round it, or use Torus.",
        )
        return array

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        return super().grid_lines(extent, np.maximum(np.rint(spacing), 1))
