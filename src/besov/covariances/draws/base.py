"""What every way of making realisations offers."""

from collections.abc import Callable, Sequence

import numpy as np

from besov.arrays import Floats
from besov.covariances.matrix.base import distinct_runs
from besov.domains.components import Components

Realisation = Callable[[Floats], Floats]
"""One random field of mean zero: its values at any positions."""

Synthesis = Callable[[np.random.Generator], Realisation]
"""Makes independent realisations of one covariance."""


def mixed(space: Components, scalars: Sequence[Realisation], mixing: Floats) -> Realisation:
    """Return the field with several outputs that is `mixing` times some scalar ones."""

    def realisation(positions: Floats) -> Floats:
        values, (places, weights) = np.zeros(len(positions)), space.split(positions)
        for scalar, column in zip(scalars, mixing.T, strict=True):
            factors = np.einsum("ij,j", weights, column)
            if len(rows := np.flatnonzero(factors)):
                distinct, which = distinct_runs(places[rows])
                values[rows] += factors[rows] * scalar(distinct)[which]
        return values

    return realisation
