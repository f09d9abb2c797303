"""Quantities other than a field's values that a posterior can estimate: differences, and parts of a sum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances import Covariance

_TARGETS_AT_ONCE = 32


class Read(NamedTuple):
    mean: Floats
    change: Floats  # the posterior variance less the prior one


@dataclass(frozen=True, eq=False)
class Reading:
    """For each target, Σ coefficient · g(position) over a stencil. g is the field or some of its terms."""

    stencil: Floats  # (len(coefficients), targets, columns of a position), all but at one place per target
    coefficients: Floats
    select: Callable[[Covariance], Covariance]  # takes the field's covariance to that of g
    is_distant: bool = False  # whether far sites say much about it, as they do about one term of a sum

    def __len__(self) -> int:
        return self.stencil.shape[1]

    def __getitem__(self, rows: slice | Indices) -> Self:
        return replace(self, stencil=self.stencil[:, rows])

    @property
    def positions(self) -> Floats:
        return np.ascontiguousarray(self.stencil.reshape(-1, self.stencil.shape[2]))

    def warped(self, warp: Callable[[Floats], Floats]) -> Self:
        return replace(self, stencil=np.array([warp(np.ascontiguousarray(one)) for one in self.stencil]))

    def combine(self, values: Floats) -> Floats:
        """Return the reading of anything that has a row for each of the `positions`."""
        by_point = values.reshape(len(self.coefficients), len(self), *values.shape[1:])
        return np.einsum("k,k...->...", self.coefficients, by_point)

    def variances(self, covariance: Callable[[Floats], Floats]) -> Floats:
        """Return the reading's variances, given a function for the covariance matrix of some positions."""
        pieces = [self[rows] for rows in slices(len(self), _TARGETS_AT_ONCE)]
        return np.concatenate(
            [one.combine(one.combine(covariance(one.positions)).T).diagonal() for one in pieces]
        )
