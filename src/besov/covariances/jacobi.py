"""A spectrum on the weighted interval: Σ k(n) p_n(x) p_n(y), over the orthonormal Jacobi polynomials.

Low degrees are summed. Where the series has not converged by then, `jacobi_tail` supplies all the rest.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, as_variance, bind, require_length
from besov.covariances.jacobi_tail import Tail, fitting_tail
from besov.domains import Jacobi
from besov.spectra import Spectrum

_ENTRIES_PER_PIECE = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class JacobiCovariance(Covariance):
    domain: Jacobi
    tail: Tail
    factor: float

    def __repr__(self) -> str:
        return f"<covariance on {self.domain!r}>"

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        if len(y) > len(x):
            return np.ascontiguousarray(self.between(y, x).T)
        matrix, right = np.empty((len(x), len(y))), self._features(y)
        for rows in slices(len(x), max(_ENTRIES_PER_PIECE // (len(y) + right.shape[1]), 256)):
            left = right[rows] if y is x else self._features(x[rows])
            matrix[rows] = left @ right.T + self.tail.between(x[rows, 0], y[:, 0])
        return np.multiply(matrix, self.factor, out=matrix)

    def diagonal(self, x: Floats) -> Floats:
        variances = np.empty(len(x))
        for rows in slices(len(x), _ENTRIES_PER_PIECE // len(self.tail.multipliers)):
            variances[rows] = np.sum(self._features(x[rows]) ** 2, axis=1) + self.tail.diagonal(x[rows, 0])
        return self.factor * variances

    def _features(self, positions: Floats) -> Floats:
        multipliers = self.tail.multipliers
        return polynomials(self.domain, np.sin(positions[:, 0]), len(multipliers)) * np.sqrt(multipliers)


@bind.register
def _(domain: Jacobi, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    require_length(domain, length)
    tail = fitting_tail(domain, spectrum, length)
    return JacobiCovariance(domain, tail, as_variance(variance, tail.log_trace, spectrum, length))


def polynomials(domain: Jacobi, x: Floats, count: int) -> Floats:
    """Return the (len(x), count) values of the polynomials that are orthonormal for the domain's weight."""
    values, bands = np.zeros((len(x), count)), _recurrence(domain, count)
    values[:, 0] = 1
    # The recurrence is a banded triangular system, so LAPACK can run it for one point after another.
    for rows in slices(len(x), 2**14 // count):
        system = np.tile(bands, (len(x[rows]), 1, 1))
        system[:, :-1, 1] -= x[rows, None]
        solved, _ = lapack.dtbtrs(system.reshape(-1, 3).T, values[rows].reshape(-1, 1), uplo="L")
        values[rows] = solved.reshape(-1, count)
    return values


@lru_cache(maxsize=8)
def _recurrence(domain: Jacobi, count: int) -> Floats:
    """Return the rows (a_n, b_n, a_n+1) of x p_n = a_n p_n−1 + b_n p_n + a_n+1 p_n+1, with 1 for a_0."""
    alpha, beta, both = domain.alpha, domain.beta, domain.alpha + domain.beta
    n = np.arange(1, count + 2)
    twice = 2 * n + both
    # The first terms stand apart because their formulas can be 0/0.
    b = np.append((beta - alpha) / (both + 2), (beta**2 - alpha**2) / (twice * (twice + 2)))
    ratios = np.append(1, n[1:] * (n[1:] + both) / (twice[1:] - 1))
    a = np.append(1, 2 / twice * np.sqrt(ratios * (n + alpha) * (n + beta) / (twice + 1)))
    bands = np.column_stack([a[:count], b[:count], a[1 : count + 1]])
    bands[-1, 1] = bands[-2:, 2] = 0
    return bands
