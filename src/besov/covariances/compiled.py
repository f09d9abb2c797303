"""Covariances that compiled loops can evaluate, which is what the solvers for many sites need."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.threads import spread

if TYPE_CHECKING:
    from besov.covariances.matrix.table import Profile

_ENTRIES_PER_PIECE = 2**18
WORTH_COMPILING = 3e6
"""The look-ups in one matrix from which to call on Numba, where NumPy would round differently.

It goes by the call alone, so that one question always gets one answer.
"""


class Formula(Protocol):
    """A NamedTuple of arrays, numbers and other formulas. Numba compiles its callers once for each type."""

    @staticmethod
    def loop() -> Callable[..., None]:
        """Import and return the plain function that does `loops.fill` for this type."""


class Compiled(Covariance):
    """A covariance with a `formula`."""

    def __repr__(self) -> str:
        return f"<covariance of variance {self.variance:.4g} on {self.domain!r}>"

    @property
    @abstractmethod
    def formula(self) -> Formula: ...

    @property
    @abstractmethod
    def variance(self) -> float:
        """The variance at a typical position."""

    @property
    def profile(self) -> "Profile | None":
        """What `radial` is to a scalar covariance, for any number of outputs."""
        return self.radial

    def diagonal(self, x: Floats) -> Floats:
        return np.full(len(x), self.variance)

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        from besov.covariances.loops import fill_matrix

        matrix, columns, formula = np.zeros((len(x), len(y))), np.ascontiguousarray(y.T), self.formula
        x = np.require(x, requirements=["C", "W"])
        spread(
            lambda rows: fill_matrix(formula, x[rows], columns, matrix[rows], rows.start if upper else -1),
            slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)),
        )
        return matrix
