"""Sparse Cholesky factors: solving with them, and reading entries of the inverse."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from besov.arrays import Floats, Indices
from besov.limits import require_memory
from besov.linalg import supernodal
from besov.linalg.elimination import Elimination
from besov.linalg.supernodal import Numbers


@dataclass(frozen=True, eq=False)
class Factoriser:
    """Factorises symmetric matrices that share a pattern, which it analyses once.

    Matrices go in and out as their *entries*: one number for each stored entry of the pattern.
    """

    pattern: sparse.csr_array

    @cached_property
    def elimination(self) -> Elimination:
        return Elimination.of(self.pattern)

    @cached_property
    def _places(self) -> Indices:
        return self.elimination.places(*self.pattern.tocoo().coords)

    def factor(self, entries: Numbers) -> "Factor":
        elimination = self.elimination
        require_memory(
            elimination.size * entries.itemsize / 8,
            f"The sparse factor of these {self.pattern.shape[0]:,} nodes",
            "They are too many, or too widely linked. Use a coarser mesh or fewer edges.",
        )
        values = np.zeros(elimination.size, entries.dtype)
        values[self._places] = entries
        supernodal.factorise(elimination.panels, values)
        return Factor(values, values[elimination.pivots])

    def inverse_entries(self, factor: "Factor") -> Numbers:
        """Return the entries of the inverse, for about twice the work of factorising."""
        values = factor.values.copy()
        supernodal.invert(self.elimination.panels, values)
        return values[self._places]

    def between(self, left: sparse.csr_array, right: sparse.csr_array) -> "Passage":
        """Prepare left · A⁻¹ · right, leaving out the parts of the factor that neither side touches."""
        elimination, right = self.elimination, right.tocoo()
        sources, targets = right.coords[0], left.indices
        upward, downward = elimination.ancestry(sources), elimination.ancestry(targets)
        visited = np.zeros(len(elimination.parents), bool)
        visited[upward] = visited[downward] = True
        slots = np.cumsum(visited[elimination.panels.owners], dtype=np.int32) - 1
        count, ranks = slots[-1] + 1, elimination.ranks
        left = sparse.csr_array((left.data, slots[ranks[targets]], left.indptr), (left.shape[0], count))
        right = sparse.coo_array(
            (right.data, (slots[ranks[sources]], right.coords[1])), (count, right.shape[1])
        )
        return Passage(elimination, upward, downward, slots, left, right)


@dataclass(frozen=True, eq=False)
class Factor:
    values: Numbers
    inverse_pivots: Numbers

    @property
    def exists(self) -> bool:
        """False if a real matrix was not positive definite."""
        return bool(np.isfinite(self.inverse_pivots).all())

    @property
    def log_determinant(self) -> complex:
        return -2 * np.log(self.inverse_pivots).sum()


@dataclass(frozen=True, eq=False)
class Passage:
    """The way through a factor from some right-hand sides to some rows of the solution."""

    elimination: Elimination
    upward: Indices
    downward: Indices
    slots: Indices
    left: sparse.csr_array
    right: sparse.coo_array

    def through(self, factor: Factor) -> Numbers:
        """Return left · A⁻¹ · right."""
        return self.left @ self._solved(factor, 1.0)

    def summed(self, terms: Iterable[tuple[Factor, complex]]) -> Floats:
        """Return the real part of the weighted sum of `through` over several factors."""
        total = np.zeros(self.right.shape)
        for factor, weight in terms:
            total += self._solved(factor, weight).real
        return self.left @ total

    def _solved(self, factor: Factor, weight: complex) -> Numbers:
        x = np.zeros(self.right.shape, factor.values.dtype)
        x[self.right.coords] = weight * self.right.data
        supernodal.substitute(
            self.elimination.panels, factor.values, self.upward, self.downward, self.slots, x
        )
        return x
