"""A scalar covariance times a matrix, and sums and scalar multiples of matrix covariances."""

from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.matrix.base import MatrixCovariance, distinct_runs
from besov.domains.components import Components

_ENTRIES_PER_PIECE = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Uniform(MatrixCovariance):
    """K(x, y) = matrix, everywhere."""

    domain: Components
    matrix: Floats

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        return self.domain.split(x)[1] @ self.matrix @ self.domain.split(y)[1].T

    def diagonal(self, x: Floats) -> Floats:
        weights = self.domain.split(x)[1]
        return np.einsum("ij,ij->i", weights @ self.matrix, weights)


@dataclass(frozen=True, eq=False, repr=False)
class Modulated(MatrixCovariance):
    """K(x, y) = scalar(x, y) · inner(x, y). With a `Uniform` inside, this is the covariance of `Coregional`."""

    domain: Components
    scalar: Covariance
    inner: Covariance

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix = self.inner.between(x, y, upper)
        there, columns = distinct_runs(self.domain.split(y)[0])
        for piece in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            here, rows = distinct_runs(self.domain.split(x[piece])[0])
            matrix[piece] *= self.scalar.between(here, there).take(columns, axis=1)[rows]
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        return self.scalar.diagonal(self.domain.split(x)[0]) * self.inner.diagonal(x)

    def correlation_distance(self) -> float:
        own = self.scalar if isinstance(self.inner, Uniform) else super()
        return own.correlation_distance()


@dataclass(frozen=True, eq=False, repr=False)
class Added(MatrixCovariance):
    """The covariance of a sum of independent fields."""

    domain: Components
    terms: tuple[Covariance, ...]

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix = self.terms[0].between(x, y, upper)
        for term in self.terms[1:]:
            matrix += term.between(x, y, upper)
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        return np.sum([term.diagonal(x) for term in self.terms], axis=0)
