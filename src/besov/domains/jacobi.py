"""The interval with a weight, whose eigenfunctions are the Jacobi polynomials."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_number, require
from besov.domains.base import Domain
from besov.domains.box import SLACK, lines_within
from besov.errors import InputError

_LARGEST_POWER = 20


@dataclass(frozen=True)
class Jacobi(Domain):
    """The interval [−1, 1] under the weight (1 − x)^alpha (1 + x)^beta. Points are (n,).

    Degree n has eigenvalue n(n + alpha + beta + 1); `Jacobi(0, 0)` is Legendre's case. Distances are
    differences of arccos x, so fields vary fastest near the ends.
    """

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        for name in ("alpha", "beta"):
            power = as_number(getattr(self, name), f"Jacobi's {name}", above=-1)
            if power > _LARGEST_POWER:
                raise InputError(f"Jacobi's {name} must be at most {_LARGEST_POWER}, not {power:g}.")
            object.__setattr__(self, name, power)

    @property
    def dimension(self) -> int:
        return 1

    @property
    def reach(self) -> float:
        return math.pi / 2

    @property
    def least_smoothness(self) -> float:
        return max(self.alpha, self.beta, -0.5) + 0.5

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array = super().check(points, name)
        require(
            np.abs(array) <= 1 + SLACK,
            f"The point in {{rows}} of {name} is outside −1 to 1. Rescale it, or use Box for other bounds.",
        )
        return array

    def embed(self, points: Floats) -> Floats:
        return np.arcsin(np.clip(points, -1, 1), order="C")

    def settle(self, positions: Floats) -> Floats:
        return np.clip(positions, -self.reach, self.reach)

    def linear_terms(self, positions: Floats) -> dict[str, Floats]:
        return {"x": np.sin(positions[:, 0])}

    def extent(self, points: Floats) -> Floats:
        return np.array([[-1.0, 1.0]])

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        return lines_within(extent, spacing)
