"""The matrix F = Σ f(λ) e eᵀ of a discrete operator, applied without ever being formed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from besov.arrays import Floats, Indices, slices
from besov.linalg.pencil import Pencil, quadratic_forms
from besov.linalg.rational import Fractions
from besov.threads import spread, thread_count

if TYPE_CHECKING:
    from besov.linalg.factors import Factor

_COLUMNS_AT_ONCE, _FEWEST_COLUMNS, _WORKSPACE = 128, 24, 2**24
_ROWS_AT_ONCE = 2048
# Of the variance: the least noise beside which rounding in a rational filter is sure not to matter.
RESOLUTION = 1e-8


class Filter(ABC):
    """Its methods take *readings*: sparse matrices whose rows are weights on the nodes."""

    @property
    @abstractmethod
    def trace(self) -> float:
        """The sum of f over the eigenvalues."""

    @abstractmethod
    def between(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        """Return x · F · yᵀ."""

    @abstractmethod
    def diagonal(self, x: sparse.csr_array) -> Floats:
        """Return the diagonal of x · F · xᵀ, where each row of x lies on linked nodes."""


@dataclass(frozen=True, eq=False)
class EigenFilter(Filter):
    """Exact, from all the eigenpairs."""

    pencil: Pencil
    values: Floats  # of f at each eigenvalue

    @property
    def trace(self) -> float:
        return float(self.values.sum())

    def root(self, x: sparse.csr_array) -> Floats:
        """Return R with R Rᵀ = x · F · xᵀ."""
        return x @ self.pencil.eigenpairs[1] * np.sqrt(self.values)

    def between(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        if max(x.shape[0], y.shape[0]) > len(self.pencil):
            return (y @ (x @ self._whole).T).T if x.shape[0] < y.shape[0] else x @ (y @ self._whole).T
        left = self.root(x)
        return left @ (left if y is x else self.root(y)).T

    @cached_property
    def _whole(self) -> Floats:
        root = self.pencil.eigenpairs[1] * np.sqrt(self.values)
        return root @ root.T

    def diagonal(self, x: sparse.csr_array) -> Floats:
        pieces = slices(x.shape[0], _ROWS_AT_ONCE)
        return np.concatenate([np.empty(0), *(np.square(self.root(x[rows])).sum(axis=1) for rows in pieces)])


@dataclass(frozen=True, eq=False)
class RationalFilter(Filter):
    """F = Re Σ residue · (stiffness − pole · mass)⁻¹, with one sparse factor for each pole."""

    pencil: Pencil
    fractions: Fractions

    @cached_property
    def _factors(self) -> list["Factor"]:
        return spread(self.pencil.factor, list(self.fractions.poles), self._step("Factorising"))

    @cached_property
    def _residues(self) -> list[complex]:
        return [residue if pole.imag else residue.real for pole, residue in zip(*self.fractions, strict=True)]

    @cached_property
    def _entries(self) -> Floats:
        def term(index: int) -> Floats:
            # A filter that is asked only for its diagonal need not hold its factors.
            factor = (
                self._factors[index]
                if "_factors" in vars(self)
                else self.pencil.factor(self.fractions.poles[index])
            )
            return (self._residues[index] * self.pencil.factoriser.inverse_entries(factor)).real.copy()

        return sum(spread(term, range(len(self._residues)), self._step("Finding the variances")), np.zeros(1))

    def _step(self, name: str) -> str | None:
        return name if len(self.pencil) > 50_000 else None

    def factorised(self) -> Self:
        """Return the filter with its factors at hand, as solves from several threads need them."""
        _ = self._factors
        return self

    def restricted(self, nodes: Indices) -> "RationalFilter":
        """Return the same function of the operator on some nodes alone."""
        return RationalFilter(self.pencil.restricted(nodes), self.fractions).factorised()

    @property
    def trace(self) -> float:
        return float(self._entries @ self.pencil.entries[1])

    def diagonal(self, x: sparse.csr_array) -> Floats:
        return quadratic_forms(self.pencil.pattern, self._entries, x)

    def _in_order(self, x: sparse.csr_array) -> Indices:
        """Order readings so that those which follow each other need the same parts of a factor."""
        ranks = np.append(self.pencil.factoriser.elimination.ranks[x.indices], 0)
        return np.argsort(ranks[x.indptr[:-1]], kind="stable")

    def pieces(self, count: int) -> list[slice]:
        """Cut right-hand sides into as many as are best solved for together."""
        return slices(count, int(np.clip(_WORKSPACE // len(self.pencil), _FEWEST_COLUMNS, _COLUMNS_AT_ONCE)))

    def between(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        if x.shape[0] < y.shape[0]:
            return self.between(y, x).T
        order, matrix = self.factorised()._in_order(y), np.empty((x.shape[0], y.shape[0]))
        symmetric, y = x is y, y[order]

        def fill(piece: slice) -> None:
            if symmetric:
                block = self.product(y[piece.start :], y[piece])
                matrix[piece.start :, piece], matrix[piece, piece.start :] = block, block.T
            else:
                matrix[:, piece] = self.product(x, y[piece])

        spread(fill, self.pieces(len(order)))
        back = np.argsort(order)
        return (matrix[back] if symmetric else matrix).take(back, axis=1)

    def product(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        """Return x · F · yᵀ for a few rows of y."""
        passage, terms = (
            self.pencil.factoriser.between(x, y.T),
            list(zip(self._factors, self._residues, strict=True)),
        )
        shares = [terms[start :: thread_count()] for start in range(min(thread_count(), len(terms)))]
        return sum(spread(passage.summed, shares), np.zeros(()))
