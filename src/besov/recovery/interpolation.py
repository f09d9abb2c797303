"""Interpolation by a smooth kernel φ at given centres, of least norm under a rougher kernel ψ.

The Gram matrix G of the φ(ξ_j · ) in ψ's norm is far too ill-conditioned to form. So each kernel is split
into low harmonics and a table of the rest, and the centres are turned by a QR factorisation of those
harmonics. In the turned functions G is graded from large entries to small, each right to its own precision,
and Cholesky's factorisation is indifferent to such a grading.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, lapack, qr, solve_triangular

from besov.arrays import Floats, slices
from besov.covariances import Covariance, bind
from besov.domains import Domain
from besov.errors import SolveError
from besov.recovery.basis import Basis, eigenbasis
from besov.recovery.families.base import NUMBERS_AT_ONCE
from besov.recovery.families.spheres import harmonics_of_degree
from besov.recovery.method import Method
from besov.spectra import SobolevSpectrum
from besov.threads import serial_blas, spread

# A sphere's table sums the degrees up to here one by one, so that a corner in the spectrum does it no harm.
_HIGHEST_DEGREE = 96
# The fewer harmonics are split off, the quicker; they are enough if G's spectrum falls by this after them.
_FALL, _MOST_CENTRES_PER_HARMONIC = 1e4, 32
# A reciprocal condition below this means that the functions cannot take all values at the sites.
_SINGULAR = 1e-14


@dataclass(frozen=True)
class _Flattened(SobolevSpectrum):
    """Level up to the `corner`, and Sobolev's from there on."""

    corner: float

    def log_shape(self, u: Floats) -> Floats:
        return super().log_shape(np.maximum(u, self.corner))

    @property
    def detail(self) -> int:
        return 16


class _Split(NamedTuple):
    """The kernel Σ low · η(x) η(y) + high(x, y)."""

    low: Floats
    high: Covariance


class _Turn(NamedTuple):
    """An orthogonal matrix Q, as Householder's reflectors."""

    reflectors: Floats
    scales: Floats

    def apply(self, matrix: Floats, side: str = "L", trans: str = "N") -> Floats:
        """Return Q or Qᵀ times the matrix, from either side. A matrix in Fortran's order is overwritten."""
        return lapack.dormqr(side, trans, *self, matrix, 128 * (max(matrix.shape) + 128), overwrite_c=True)[0]


class _Frame(NamedTuple):
    """The functions φ(· ξ) Q L⁻ᵀ are orthonormal in ψ's norm."""

    turn: "_Turn"  # Q
    low: Floats  # the coefficients of the harmonics in φ(· ξ) Q
    factor: Floats  # L


@dataclass(frozen=True, eq=False)
class Interpolation(Method):
    """Its coefficients are those of the low harmonics, and then the weights of the centres."""

    name = "network"
    domain: Domain
    positions: Floats
    centres: Floats
    """As points."""
    alpha: float
    beta: float
    length: float
    adds_constant: bool

    @cached_property
    def harmonics(self) -> Basis:
        most = harmonics_of_degree(_HIGHEST_DEGREE, self.domain.dimension + 1)
        ratio = _FALL ** (self.domain.dimension / (4 * self.alpha - 2 * self.beta))
        size = math.ceil(len(self.centres) / min(max(ratio, 2), _MOST_CENTRES_PER_HARMONIC))
        return eigenbasis(self.domain, size=min(size, most))

    @cached_property
    def _centres(self) -> Floats:
        return self.domain.embed(self.centres)

    def _split(self, order: float) -> _Split:
        u = self.length * self.harmonics.families[0].frequencies(len(self.harmonics.shells) + 1)
        multipliers = (1 + u**2) ** -order
        high = bind(self.domain, _Flattened(order, 2, float(u[-1])), self.length, "spectral")
        return _Split((multipliers - multipliers[-1])[self.harmonics.shell_of], high)

    @cached_property
    def _smooth(self) -> _Split:
        return self._split(self.alpha)

    def _features(self, x: Floats) -> Floats:
        return np.hstack([self.harmonics.values(x), self._smooth.high.between(x, self._centres)])

    @cached_property
    def _frame(self) -> _Frame:
        low, high = self._split(2 * self.alpha - self.beta)
        reflectors, triangle = qr(self.harmonics.values(self._centres), mode="raw")
        turn, gram = _Turn(*reflectors), high.between(self._centres, self._centres).T
        gram = turn.apply(turn.apply(gram, trans="T"), side="R")
        gram[: len(low), : len(low)] += triangle * low @ triangle.T
        factor, failure = lapack.dpotrf(gram, lower=True, overwrite_a=True)
        if failure:
            raise SolveError(
                f"The kernel is too smooth to tell {len(gram):,} such centres apart. "
                "Lower alpha, or use fewer centres, more evenly spread."
            )
        return _Frame(turn, self._smooth.low[:, None] * triangle.T, factor)

    def _coefficients(self, orthonormal: Floats) -> Floats:
        """Return the coefficients of combinations of the frame's functions."""
        turned = solve_triangular(self._frame.factor, orthonormal, lower=True, trans="T")
        harmonics = self._frame.low @ turned[: len(self.harmonics)]
        return np.vstack([harmonics, self._frame.turn.apply(turned)])

    @cached_property
    def _at_sites(self) -> tuple[Floats, Floats]:
        """The QR factorisation of the frame's functions at the sites, which has a column per site."""
        turn, low, factor = self._frame
        harmonics, kernels = np.split(self._features(self.positions), [len(low)], axis=1)
        turned = turn.apply(kernels.T, trans="T")
        turned[: len(low)] += (harmonics @ low).T
        return np.linalg.qr(solve_triangular(factor, turned, lower=True, check_finite=False))

    @cached_property
    def gamma(self) -> float:
        """√λ_max((A G⁻¹ Aᵀ)⁻¹ Ψ), or inf if the functions cannot take all values at the sites."""
        with serial_blas():
            return self._gamma(self._at_sites[1]) if len(self.centres) >= len(self.positions) else math.inf

    def gamma_of_harmonics(self, size: int) -> float:
        """Return γ with at least `size` harmonics in place of the network."""
        degree = next(top for top in count() if harmonics_of_degree(top, self.domain.dimension + 1) >= size)
        basis = eigenbasis(self.domain, degree=degree)
        roots = (1 + (self.length * basis.frequencies[basis.shell_of]) ** 2) ** (-self.beta / 2)
        with serial_blas():
            return self._gamma(qr(roots * basis.values(self.positions).T, mode="raw")[1])

    def _gamma(self, triangle: Floats) -> float:
        """Return √λ_max((RᵀR)⁻¹ Ψ) for the triangle R."""
        if lapack.dtrcon(triangle)[0] < _SINGULAR:
            return math.inf
        (low, high), whiten = self._split(self.beta), partial(solve_triangular, triangle, trans="T")
        harmonics = whiten(self.harmonics.values(self.positions) * np.sqrt(low))
        whole = harmonics @ harmonics.T + whiten(whiten(high.between(self.positions, self.positions)).T)
        return math.sqrt(eigh(whole, eigvals_only=True, subset_by_index=(len(whole) - 1,) * 2)[0])

    @cached_property
    def _norms(self) -> tuple[Floats, Floats]:
        """The W for which |W y| is the norm of the network through y, and the weights of its constant."""
        sites = len(self.positions)
        white = solve_triangular(self._at_sites[1], np.eye(sites), trans="T")
        ones = white.sum(axis=1)
        level = ones @ white / (ones @ ones) if self.adds_constant else np.zeros(sites)
        return white - np.outer(ones, level), level

    @cached_property
    def _cardinal(self) -> Floats:
        """A column of coefficients for each site."""
        with serial_blas():
            white, level = self._norms
            cardinal = self._coefficients(self._at_sites[0] @ white)
        cardinal[0] += level
        return cardinal

    def solve(self, columns: Floats) -> Floats:
        with serial_blas():
            coefficients = self._cardinal @ columns
            return coefficients + self._cardinal @ (columns - self.evaluate(coefficients, self.positions))

    def best(self, products: Floats) -> Floats:
        """Return the coefficients of the network nearest to a function, given its ⟨f, φ_ξ⟩_ψ."""
        with serial_blas():
            turned = self._frame.turn.apply(products[:, None].copy(), trans="T")
            return self._coefficients(solve_triangular(self._frame.factor, turned, lower=True))

    def pieces(self, count: int) -> list[slice]:
        return slices(count, NUMBERS_AT_ONCE // len(self.centres))

    def evaluate(self, coefficients: Floats, x: Floats) -> Floats:
        parts = spread(lambda rows: self._features(x[rows]) @ coefficients, self.pieces(len(x)))
        return np.concatenate([np.empty((0, coefficients.shape[1])), *parts])

    def reduced(self, x: Floats) -> Floats:
        return self.evaluate(self._cardinal, x)

    @cached_property
    def lift(self) -> Floats:
        return np.eye(len(self.positions))

    def contrasts(self) -> Floats:
        return self._norms[0].T @ self._norms[0]

    def among(self, kept: NDArray[np.bool_]) -> Self:
        return replace(self, positions=self.positions[kept])

    @property
    def summary(self) -> dict[str, Any]:
        return {"functions": len(self.centres), "gamma": self.gamma}
