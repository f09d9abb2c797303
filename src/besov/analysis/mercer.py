"""The eigenvalues and eigenfunctions of a kernel's integral operator."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count, frozen
from besov.arrays import Floats, slices
from besov.covariances import Covariance
from besov.domains import Domain
from besov.domains.components import Components
from besov.domains.outputs import Numbers, outputs_of
from besov.errors import InputError
from besov.fields.regions import read_weights
from besov.kernels import Kernel
from besov.kernels.base import require_domain

_MOST_VALUES = 10_000
# Of the largest eigenvalue. Covariances are right to about this, so smaller ones mean nothing.
_NEGLIGIBLE = 1e-12
_ENTRIES_PER_PIECE = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Mercer:
    """K(x, y) ≈ Σ σᵢ fᵢ(x) fᵢ(y)*, with functions fᵢ that are orthonormal under the measure."""

    eigenvalues: Floats
    """The σᵢ, from the largest down."""
    trace: float
    """The sum of all eigenvalues, those that were left out too: the mean of tr K(x, x)."""
    _covariance: Covariance
    _points: Floats
    _coefficients: Numbers

    def __repr__(self) -> str:
        share = self.eigenvalues.sum() / self.trace
        return f"<Mercer decomposition: {len(self.eigenvalues):,} terms with {share:.2%} of the variance>"

    def functions(self, targets: ArrayLike) -> Numbers:
        """Return the fᵢ, as (m, terms), or (m, outputs, terms) for a matrix kernel."""
        points, (rows, terms) = self._covariance.domain.check(targets, "targets"), self._coefficients.shape
        values = np.empty((len(points), rows // len(self._points), terms), self._coefficients.dtype)
        for piece in slices(len(points), _ENTRIES_PER_PIECE // rows):
            expanded = self._covariance(points[piece], self._points) @ self._coefficients
            values[piece] = expanded.reshape(values[piece].shape)
        return values if isinstance(self._covariance.domain, Components) else values[:, 0]

    def features(self, targets: ArrayLike) -> Numbers:
        """Return the √σᵢ fᵢ, which `Features` turns into the truncated kernel."""
        return self.functions(targets) * np.sqrt(self.eigenvalues)


def mercer(
    kernel: Kernel,
    domain: Domain,
    points: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    terms: int | None = None,
) -> Mercer:
    """Return the Mercer decomposition of a kernel, under the probability measure with `weights` at `points`.

    Weights are scaled to add up to 1, and are equal by default. With those of a quadrature rule, the leading
    terms are those of its measure. `terms` keeps the largest few. The cost is cubic in points × outputs.
    """
    from scipy.linalg import eigh

    if not isinstance(kernel, Kernel):
        raise InputError(
            f"mercer takes a kernel such as besov.Matern(...) and then a domain, not {kernel!r}."
        )
    covariance, points = kernel.on(domain), require_domain(domain).check(points).copy()
    outputs = outputs_of(covariance.domain)
    if not 0 < (size := len(points) * outputs) <= _MOST_VALUES:
        raise InputError(
            f"mercer takes 1 to {_MOST_VALUES:,} points × outputs, not {size:,}. Use a coarser rule."
        )
    shares = read_weights(weights, len(points))
    if shares.min() < 0:
        raise InputError(
            "A weight is negative, so the weights are no measure. Use a rule with positive ones."
        )
    roots = np.repeat(np.sqrt(shares), outputs)[:, None]
    matrix = roots * covariance(points) * roots.T
    first = 0 if terms is None else max(size - as_count(terms, "terms", 1), 0)
    values, vectors = eigh(matrix, subset_by_index=(first, size - 1))
    kept = np.flatnonzero(values > _NEGLIGIBLE * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept]
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))]
    coefficients = roots * vectors * (np.abs(largest) / largest / values)
    return Mercer(frozen(values), float(matrix.trace().real), covariance, points, coefficients)
