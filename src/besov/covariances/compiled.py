"""Covariances that compiled loops can evaluate, which is what the solvers for many sites need."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Protocol

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.threads import spread

_ENTRIES_PER_PIECE = 2**18
# NumPy does this many look-ups in about the time that Numba needs to start and compile.
_WORTH_COMPILING = 2e8


class Formula(Protocol):
    """A NamedTuple of arrays, numbers and other formulas. Numba compiles its callers once for each type."""

    @staticmethod
    def loop() -> Callable[..., None]:
        """Import and return the plain function that does `loops.fill` for this type."""


class Compiled(Covariance):
    """A covariance with a `formula`."""

    _look_ups_so_far: ClassVar[float] = 0

    def __repr__(self) -> str:
        return f"<covariance of variance {self.variance:.4g} on {self.domain!r}>"

    @property
    @abstractmethod
    def formula(self) -> Formula: ...

    @property
    @abstractmethod
    def variance(self) -> float:
        """The variance at a typical position."""

    def diagonal(self, x: Floats) -> Floats:
        return np.full(len(x), self.variance)

    @staticmethod
    def worth_compiling(look_ups: float) -> bool:
        """Count some work that NumPy could do, and say whether there has been enough to call on Numba."""
        Compiled._look_ups_so_far += look_ups
        return Compiled._look_ups_so_far > _WORTH_COMPILING

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        from besov.covariances.loops import fill_matrix

        matrix, columns, formula = np.zeros((len(x), len(y))), np.ascontiguousarray(y.T), self.formula
        x = np.require(x, requirements=["C", "W"])
        spread(
            lambda rows: fill_matrix(formula, x[rows], columns, matrix[rows], rows.start if upper else -1),
            slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)),
        )
        return matrix
