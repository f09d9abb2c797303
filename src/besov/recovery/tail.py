"""The part of a kernel that a basis leaves out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.recovery.basis import Basis
from besov.recovery.multipliers import multipliers

# Of the variance: a difference from the kernel that is below this may be its own error.
RESOLVED, _PROBES = 1e-10, 32
_GROWTH, _LEAST_GROWTH = 3, 64


def beyond(basis: Basis) -> Basis:
    """Return a basis that goes far enough past this one for the rest to act like white noise."""
    return basis.enlarged(_GROWTH * len(basis) + _LEAST_GROWTH)


@dataclass(frozen=True, eq=False)
class Tail:
    """Σ λ_k η_k(x) η_k(y) over k > M: term by term through a `larger` basis, and then by subtraction."""

    basis: Basis
    larger: Basis
    kernel: Kernel

    @cached_property
    def prior(self) -> Covariance:
        return self.kernel.on(self.basis.domain)

    @cached_property
    def multipliers(self) -> Floats:
        """λ for each shell of the larger basis."""
        return multipliers(self.kernel, self.basis.domain, self.larger.frequencies)

    @cached_property
    def next_multipliers(self) -> Floats:
        """The same, with zeros for the shells of the basis itself."""
        return np.where(np.arange(len(self.multipliers)) < len(self.basis.shells), 0, self.multipliers)

    @cached_property
    def stds(self) -> Floats:
        """√λ for each function of the larger basis, and zero for those of the basis itself."""
        return np.sqrt(self.next_multipliers)[self.larger.shell_of]

    def terms(self, positions: Floats) -> Floats:
        """Return a column √λ_k η_k for each function that only the larger basis has."""
        require_memory(3 * len(positions) * len(self.larger), "This covariance", "Ask for it in blocks.")
        return self.larger.values(positions)[:, len(self.basis) :] * self.stds[len(self.basis) :]

    def remainder_between(self, x: Floats, y: Floats) -> Floats:
        """Return the covariance that even the larger basis leaves out."""
        matrix = np.zeros((len(x), len(y)))
        if self.goes_on:
            require_memory(2 * len(y) * len(self.larger), "This covariance", "Ask for it in blocks.")
            columns = self.larger.values(y) * self.multipliers[self.larger.shell_of]
            for rows in self.larger.pieces(len(x)):
                matrix[rows] = self.prior.between(x[rows], y) - self.larger.values(x[rows]) @ columns.T
        return matrix

    @cached_property
    def goes_on(self) -> bool:
        """Whether subtraction can tell the remainder from zero."""
        if not all(family.is_complete for family in self.basis.families):
            return True
        rng = np.random.default_rng(0)
        points = np.hstack([family.uniform(_PROBES, rng) for family in self.basis.families])
        positions = self.basis.domain.embed(points)
        whole = self.prior.diagonal(positions).sum()
        return bool(whole - self.larger.sum_of_squares(positions, self.multipliers).sum() > RESOLVED * whole)

    @property
    def covariance(self) -> Covariance:
        """One that least squares errs under as under the kernel. A tail that ends avoids all cancellation."""
        return self.prior if self.goes_on else _Terms(self)

    def remainder(self, positions: Floats) -> Floats:
        """Return the variance that even the larger basis leaves out."""
        if not self.goes_on:
            return np.zeros(len(positions))
        return np.maximum(
            self.prior.diagonal(positions) - self.larger.sum_of_squares(positions, self.multipliers), 0
        )

    def variance(self, positions: Floats) -> Floats:
        """Return T(x)."""
        return self.larger.sum_of_squares(positions, self.next_multipliers) + self.remainder(positions)


class _Terms(Covariance):
    def __init__(self, tail: Tail) -> None:
        self.domain, self._tail = tail.basis.domain, tail

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        return self._tail.terms(x) @ self._tail.terms(y).T

    def diagonal(self, x: Floats) -> Floats:
        return self._tail.variance(x)
