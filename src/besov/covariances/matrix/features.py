"""Covariances that are finite sums: of features, or of scalar covariances times matrices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.matrix.base import BlockCovariance, MatrixCovariance, distinct_runs
from besov.covariances.matrix.table import MatrixTable
from besov.covariances.matrix.tabulated import Tabulated
from besov.covariances.stationary import Stationary
from besov.domains.components import Components
from besov.domains.outputs import Numbers, weights_on

_PLACES_AT_ONCE = 2**12


@dataclass(frozen=True, eq=False, repr=False)
class Featured(MatrixCovariance):
    """K(x, y) = Φ(x) Φ(y)*, where `features` gives Φ at positions on the base, as (n, outputs, rank)."""

    domain: Components
    features: Callable[[Floats], Numbers]

    def _rows(self, x: Floats) -> Floats:
        """Return real vectors whose inner products are the covariances."""
        places, weights = self.domain.split(x)
        places, rows = distinct_runs(places)
        weighted = np.einsum("iq,iqr->ir", weights_on(self.domain, weights), self.features(places)[rows])
        return np.ascontiguousarray(weighted).view(float)

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix = np.empty((len(x), len(y)))
        for columns in slices(len(y), _PLACES_AT_ONCE):
            there = self._rows(y[columns])
            for rows in slices(len(x), _PLACES_AT_ONCE):
                matrix[rows, columns] = self._rows(x[rows]) @ there.T
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        squares = [np.square(self._rows(x[rows])).sum(axis=1) for rows in slices(len(x), _PLACES_AT_ONCE)]
        return np.concatenate([np.empty(0), *squares])


@dataclass(frozen=True, eq=False, repr=False)
class Entrywise(BlockCovariance):
    """K = Σ scalarₗ · matrixₗ, where only the whole sum need be positive definite."""

    domain: Components
    scalars: tuple[Covariance, ...]
    matrices: Floats

    def blocks(self, x: Floats, y: Floats) -> Floats:
        values = np.stack([scalar.between(x, y) for scalar in self.scalars], axis=-1)
        return np.tensordot(values, self.matrices, 1).transpose(0, 2, 1, 3)

    def diagonal(self, x: Floats) -> Floats:
        places, weights = self.domain.split(x)
        variances = np.array([scalar.diagonal(places) for scalar in self.scalars])
        return np.einsum("li,lij,ij->i", variances, weights @ self.matrices, weights)


def entrywise(domain: Components, scalars: Sequence[Covariance], matrices: Floats) -> MatrixCovariance:
    """Return Σ scalarₗ · matrixₗ, in a form that the solvers for many sites take where there is one."""
    kept = [index for index, matrix in enumerate(matrices) if matrix.any()]
    scalars, matrices = [scalars[index] for index in kept], matrices[kept]
    tables = [scalar.table for scalar in scalars if isinstance(scalar, Stationary)]
    if len(tables) == len(scalars):
        return Tabulated(domain, MatrixTable.of(tables, matrices))
    return Entrywise(domain, tuple(scalars), matrices)
