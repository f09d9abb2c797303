"""What least squares and networks share: both are linear maps from values at the sites to a function."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats


class Method(ABC):
    """Its estimate is Σ a_i(x) f(x_i), and its cardinal weights a(x) are `reduced(x) @ lift.T`."""

    name: ClassVar[str]
    positions: Floats

    @property
    def counted(self) -> NDArray[np.bool_]:
        """Which sites have a say."""
        return np.ones(len(self.positions), bool)

    @abstractmethod
    def solve(self, columns: Floats) -> Floats:
        """Return a column of coefficients for each column of values at the sites."""

    @abstractmethod
    def evaluate(self, coefficients: Floats, x: Floats) -> Floats:
        """Return a column of values at the positions for each column of coefficients."""

    @abstractmethod
    def reduced(self, x: Floats) -> Floats: ...

    @property
    @abstractmethod
    def lift(self) -> Floats: ...

    def weights_of_sum(self, x: Floats, weights: Floats) -> Floats:
        """Return the weights on the sites by which a weighted sum of values is estimated."""
        return self.lift @ sum(weights[rows] @ self.reduced(x[rows]) for rows in self.pieces(len(x)))

    @abstractmethod
    def pieces(self, count: int) -> list[slice]:
        """Cut that many targets into runs that take little memory."""

    @abstractmethod
    def contrasts(self) -> Floats:
        """Return the N for which leaving out a group G of the sites gives them the errors N_GG⁻¹ (N y)_G."""

    @abstractmethod
    def among(self, kept: NDArray[np.bool_]) -> Self:
        """Return the same method on some of its sites."""

    @property
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What a report should say, under the names of the fields of `Report`."""
