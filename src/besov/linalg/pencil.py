"""A discrete operator: the eigenproblem stiffness · e = λ · mass · e, with Eᵀ · mass · E = I."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from besov.arrays import Floats, Indices

if TYPE_CHECKING:
    from besov.linalg.factors import Factor, Factoriser

# Elements of any usual order keep a mass matrix above this share of its diagonal.
_LEAST_MASS_SHARE = 0.02
# Of the largest eigenvalue: what rounding makes of zero.
ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Pencil:
    """Two sparse symmetric matrices: the stiffness is positive semidefinite and the mass definite."""

    stiffness: sparse.csr_array
    mass: sparse.csr_array
    level: Floats
    """The positive function that plays the part of the constant."""
    also_linked: sparse.csr_array | None = None
    """Pairs of nodes, beyond those that the matrices link, for which entries of inverses are wanted."""

    def __len__(self) -> int:
        return self.stiffness.shape[0]

    @cached_property
    def pattern(self) -> sparse.csr_array:
        matrices = (self.stiffness, self.mass, self.also_linked)
        return pattern_of(*(matrix for matrix in matrices if matrix is not None))

    @cached_property
    def is_lumped(self) -> bool:
        """Whether the mass is diagonal."""
        return self.mass.count_nonzero() == len(self)

    @cached_property
    def margins(self) -> Floats:
        """By how much each diagonal entry of the stiffness outweighs the rest of its row, over the mass."""
        rest = abs(self.stiffness) @ self.level / self.level
        return (2 * self.stiffness.diagonal() - rest) / self.mass.diagonal()

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """An interval that holds the eigenvalues, by Gershgorin's discs."""
        highest = float(np.max(2 * self.stiffness.diagonal() / self.mass.diagonal() - self.margins)) or 1.0
        lowest = float(self.margins.min())
        if not self.is_lumped:
            return 0.0, highest / _LEAST_MASS_SHARE
        return lowest if lowest > ROUNDING * highest else 0.0, highest

    @cached_property
    def typical(self) -> float:
        """An eigenvalue from the middle of the spectrum."""
        ratios = self.stiffness.diagonal() / self.mass.diagonal()
        return float(np.median(ratios[ratios > 0])) if ratios.any() else 1.0

    @cached_property
    def eigenpairs(self) -> tuple[Floats, Floats]:
        """All the eigenvalues, and the eigenvectors as columns, in O(n³) time."""
        if self.is_lumped:
            scale = self.mass.diagonal()[:, None] ** -0.5
            values, vectors = linalg.eigh(scale * self.stiffness.toarray() * scale.T, driver="evd")
            vectors *= scale
        else:
            values, vectors = linalg.eigh(self.stiffness.toarray(), self.mass.toarray())
        return np.where(values > np.finfo(float).eps * 8 * values[-1], values, 0), np.ascontiguousarray(
            vectors
        )

    @cached_property
    def factoriser(self) -> "Factoriser":
        from besov.linalg.factors import Factoriser

        return Factoriser(self.pattern)

    @cached_property
    def entries(self) -> tuple[Floats, Floats]:
        """The stiffness and the mass on the pattern."""
        return entries_on(self.pattern, self.stiffness), entries_on(self.pattern, self.mass)

    def factor(self, pole: complex) -> "Factor":
        """Factorise stiffness − pole · mass."""
        stiffness, mass = self.entries
        return self.factoriser.factor(stiffness - (pole if pole.imag else pole.real) * mass)

    def restricted(self, nodes: Indices) -> Self:
        """Return the operator on some nodes alone: insulated at the cut, if that keeps it semidefinite."""
        rows, level = self.stiffness[nodes], self.level[nodes]
        stiffness = rows[:, nodes]
        if self.margins[nodes].min() >= -ROUNDING * self.bounds[1]:
            cut = (abs(rows) @ self.level - abs(stiffness) @ level) / level
            stiffness = stiffness - sparse.diags_array(cut)
        return type(self)(stiffness.tocsr(), self.mass[nodes][:, nodes], level, self.pattern[nodes][:, nodes])


def pattern_of(*matrices: sparse.csr_array) -> sparse.csr_array:
    """Return a symmetric matrix of booleans with an entry wherever one of the matrices has a number."""
    union = sum((matrix != 0 for matrix in matrices[1:]), matrices[0] != 0)
    pattern = sparse.csr_array(union + union.T)
    pattern.sort_indices()
    return pattern


def entries_on(pattern: sparse.csr_array, matrix: sparse.csr_array) -> Floats:
    """Return a matrix's number at each stored entry of a pattern."""
    return sparse.csr_array(matrix).sorted_indices()[pattern.tocoo().coords]


def quadratic_forms(pattern: sparse.csr_array, entries: NDArray[Any], rows: sparse.csr_array) -> Floats:
    """Return a · Z · aᵀ for each row a, given the entries of Z on a pattern that links the nodes of each."""
    matrix = sparse.csr_array((entries, pattern.indices, pattern.indptr), pattern.shape)
    return (rows @ matrix).multiply(rows).sum(axis=1)
