"""A scalar covariance times a matrix, and sums and scalar multiples of matrix covariances."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.combined import Pair, constant
from besov.covariances.compiled import Compiled, Formula
from besov.covariances.matrix.base import MatrixCovariance, distinct_runs
from besov.covariances.matrix.table import MatrixTable
from besov.covariances.matrix.tabulated import Tabulated, worth_compiling
from besov.covariances.table import RadialTable
from besov.covariances.warped import Warped
from besov.domains.components import Components

_ENTRIES_PER_PIECE = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Uniform(MatrixCovariance, Compiled):
    """K(x, y) = matrix, everywhere."""

    domain: Components
    matrix: Floats

    @cached_property
    def formula(self) -> MatrixTable:
        ones = constant(self.domain, 1.0).radial
        assert ones is not None
        return MatrixTable.of([ones], [self.matrix])

    @property
    def variance(self) -> float:
        return float(self.matrix.diagonal().max())

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        return self.domain.split(x)[1] @ self.matrix @ self.domain.split(y)[1].T

    def diagonal(self, x: Floats) -> Floats:
        weights = self.domain.split(x)[1]
        return np.einsum("ij,ij->i", weights @ self.matrix, weights)


@dataclass(frozen=True, eq=False, repr=False)
class Modulated(MatrixCovariance):
    """K(x, y) = scalar(x, y) · inner(x, y). With a `Uniform` inside, it is what `Coregional` binds to."""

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
        if isinstance(self.inner, Uniform):
            return self.scalar.correlation_distance()
        return super().correlation_distance()


class CompiledModulated(Modulated, Compiled):
    @cached_property
    def formula(self) -> Formula:
        (scalar, to_places), (inner, warp) = _unwarped(self.scalar), _unwarped(self.inner)
        if isinstance(scalar.formula, RadialTable) and self.profile is not None:
            return self.profile
        return Pair(
            scalar.formula, np.pad(to_places, [(0, self.domain.width), (0, 0)]), inner.formula, warp, True
        )

    @cached_property
    def profile(self) -> MatrixTable | None:
        radial, inner = self.scalar.radial, self.inner
        if radial is None or not isinstance(inner, Compiled):
            return None
        if isinstance(inner, Uniform):
            return MatrixTable.of([radial], [inner.matrix])
        # The sum over a torus's repeats of a product is not the product of the sums.
        return (
            inner.formula.times(radial)
            if isinstance(inner.formula, MatrixTable) and not self.domain.wraps.any()
            else None
        )

    @property
    def variance(self) -> float:
        return _unwarped(self.scalar)[0].variance * _unwarped(self.inner)[0].variance

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        return (Compiled if worth_compiling(x, y) else Modulated).between(self, x, y, upper)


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


class CompiledAdded(Added, Compiled):
    @cached_property
    def formula(self) -> Formula:
        if self.profile is not None and not self.domain.wraps.any():
            return self.profile
        (first, warp), *others = map(_unwarped, self.terms)
        formula = first.formula
        for other, other_warp in others:
            formula, warp = Pair(formula, warp, other.formula, other_warp, False), np.eye(len(warp))
        return formula

    @cached_property
    def profile(self) -> MatrixTable | None:
        profiles = [term.profile if isinstance(term, Compiled) else None for term in self.terms]
        tables = [profile for profile in profiles if isinstance(profile, MatrixTable)]
        return reduce(MatrixTable.plus, tables) if len(tables) == len(profiles) else None

    @property
    def variance(self) -> float:
        return sum(_unwarped(term)[0].variance for term in self.terms)

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        if isinstance(self.formula, MatrixTable):
            return Tabulated(self.domain, self.formula).between(x, y, upper)
        return super().between(x, y, upper)


def _unwarped(covariance: Covariance) -> tuple[Compiled, Floats]:
    view = Warped.of(covariance, covariance.domain, np.eye(len(covariance.domain.wraps)))
    assert isinstance(view.inner, Compiled)
    return view.inner, view.matrix
