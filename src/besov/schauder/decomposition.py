"""A covariance as a sum of independent terms, one for each hat, and draws that can be refined.

Each functional is the value at its point less values at coarser ones. Orthogonalising the functionals under
the covariance therefore gives the same terms as orthogonalising those values: a Cholesky factorisation,
coarse to fine, whose columns are g_i/√d_i.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_triangular

from besov.arguments import as_count, frozen
from besov.arrays import Floats, Indices, as_floats, slices
from besov.domains import Euclidean
from besov.errors import InputError
from besov.kernels import Kernel
from besov.kernels.required import require_scalar
from besov.limits import require_memory
from besov.schauder.basis import Basis
from besov.seeds import Seed, Streams
from besov.threads import serial_blas

CovarianceFunction = Callable[[Floats, Floats], ArrayLike]

MOST_POINTS = 10_000
# Of the largest variance: pivots that are rounding, pivots that are safe in any order, and the misfit that
# shows a function not to be a covariance.
_ROUNDING, _SAFE, _MISFIT = 1e-13, 1e-10, 1e-5
_TERMS_AT_ONCE = 256


class _Factor(NamedTuple):
    columns: Floats  # (points, terms)
    kept: Indices  # the point of each term
    variance: float  # the largest


@dataclass(frozen=True, eq=False)
class Decomposition:
    """C = Σ λ_i φ_i ⊗ φ_i, exact at the points of `basis`. It comes from `decompose`.

    Term i is what point `kept[i]` adds to the earlier ones. Points that add only rounding have no term.
    """

    covariance: CovarianceFunction = field(repr=False)
    basis: Basis
    _factor: _Factor = field(repr=False)

    @property
    def kept(self) -> Indices:
        """For each term, the index of its point in the basis."""
        return self._factor.kept

    @property
    def pivots(self) -> Floats:
        """d_i: the variance at each term's point, given the field at the earlier ones."""
        return self._factor.columns[self.kept, np.arange(len(self.kept))] ** 2

    @cached_property
    def weights(self) -> Floats:
        """λ_i = ‖g_i‖²/d_i, in the sup norm on the grid, or in `basis.norm` if the basis has γ > 0."""
        weights = np.empty(len(self.kept))
        for terms in slices(len(weights), _TERMS_AT_ONCE):
            grids = self._factor.columns[:, terms].T
            sizes = self.basis.norm(self.basis.on_grid(grids)) if self.basis.gamma else np.abs(grids).max(1)
            weights[terms] = sizes**2
        return frozen(weights)

    def functions(self, x: ArrayLike) -> Floats:
        """Return the (m, terms) values of φ_i = g_i/‖g_i‖ at any points of the cube."""
        x = self.basis.check(x)
        require_memory(3 * len(x) * len(self.kept), f"Every term at {len(x):,} points", "Ask in blocks.")
        return _terms_at(self.covariance, self.basis.points, self._factor, x) / np.sqrt(self.weights)

    def functionals(self) -> Floats:
        """Return the (terms, points) weights with which each η̃_i combines the values at `basis.points`.

        They are biorthogonal to the terms: η̃_i(g_j) is d_i if i = j, and otherwise 0.
        """
        columns, kept, _ = self._factor
        weights = np.zeros(columns.shape[::-1])
        weights[:, kept] = solve_triangular(
            columns[kept] / np.sqrt(self.pivots), np.eye(len(kept)), lower=True
        )
        return weights

    def refine(self, levels: int = 1) -> "Decomposition":
        """Return the decomposition with more levels. The terms so far stay as they are."""
        basis = replace(self.basis, level=self.basis.level + as_count(levels, "levels"))
        return Decomposition(self.covariance, basis, _extended(self.covariance, basis, self._factor))

    def draw(self, rng: Seed = None, *, size: int | None = None) -> "Draw":
        """Return one realisation, or `size` of them. A seed gives the same coarse values at every level."""
        return Draw(self, None if size is None else as_count(size, "size", least=1), Streams.of(rng))


@dataclass(frozen=True, eq=False)
class Draw:
    """A Gaussian field Σ ξ_i √λ_i φ_i, whose values on the grid have exactly the covariance.

    Call it on points for the sum of its hats, which is multilinear between the nodes.
    """

    decomposition: Decomposition
    size: int | None
    _streams: Streams = field(repr=False)

    def __post_init__(self) -> None:
        require_memory(4 * (self.size or 1) * len(self.basis), f"size={self.size}", "Draw fewer at a time.")

    @property
    def basis(self) -> Basis:
        return self.decomposition.basis

    @cached_property
    def values(self) -> Floats:
        """The field on the grid, with a first axis of `size` if that was given."""
        (columns, kept, _), count = self.decomposition._factor, self.size or 1
        values, normals = np.empty((2, count, len(self.basis)))
        for level, rows in enumerate(_rows_by_level(self.basis)):
            normals[:, rows] = self._streams.generator(level).standard_normal((count, rows.stop - rows.start))
            terms = kept[kept < rows.stop]
            # The same product whatever levels follow, so coarse values repeat to the last bit.
            with serial_blas():
                values[:, rows] = normals[:, terms] @ columns[rows, : len(terms)].copy().T
        return frozen(self.basis.on_grid(values[0] if self.size is None else values))

    @cached_property
    def coefficients(self) -> Floats:
        return frozen(self.basis.analyze(self.values))

    def __call__(self, x: ArrayLike) -> Floats:
        return (self.basis.hats(x) @ self.coefficients.T).T

    def refine(self, levels: int = 1) -> "Draw":
        """Return the same realisation on a finer grid."""
        return replace(self, decomposition=self.decomposition.refine(levels))


def decompose(covariance: Kernel | CovarianceFunction, basis: Basis) -> Decomposition:
    """Decompose a kernel, or any function that gives the (m, p) covariances of (m, n) and (p, n) points.

    Nothing is assumed of the function, so the cost is cubic and the basis may have up to 10,000 points.
    """
    if not isinstance(basis, Basis):
        raise InputError(f"basis must be one such as besov.schauder.Basis(level=8), not {basis!r}.")
    if isinstance(covariance, Kernel):
        covariance = require_scalar(covariance).on(Euclidean(basis.dimension))
    if not callable(covariance):
        raise InputError(f"covariance must be a kernel or a function, not {type(covariance).__name__}.")
    nothing = _Factor(np.empty((0, 0)), np.empty(0, np.int64), 0.0)
    return Decomposition(covariance, basis, _extended(covariance, basis, nothing))


def _rows_by_level(basis: Basis) -> list[slice]:
    stops = np.cumsum(np.bincount(basis.levels)).tolist()
    return list(map(slice, [0, *stops], stops))


def _extended(covariance: CovarianceFunction, basis: Basis, factor: _Factor) -> _Factor:
    """Return the factor with every level of the basis that it lacks."""
    if len(basis) > MOST_POINTS:
        raise InputError(
            f"{basis!r} has {len(basis):,} points, and a decomposition takes at most {MOST_POINTS:,}. "
            "Use a lower level, or besov.prior(domain, kernel).draw() for a field at any number of points."
        )
    # Threads would change the rounding, and with it the choice among equal pivots.
    with serial_blas():
        for rows in _rows_by_level(basis):
            if rows.start >= len(factor.columns):
                factor = _with_level(covariance, basis.points[: rows.start], basis.points[rows], factor)
    return factor


def _with_level(covariance: CovarianceFunction, old: Floats, new: Floats, factor: _Factor) -> _Factor:
    own = _matrix(covariance, new, new)
    variance = max(factor.variance, own.diagonal().max())
    _require_small(own - own.T, variance, "symmetric")
    known = _terms_at(covariance, old, factor, new)
    remainder = own - known @ known.T
    added, chosen = _cholesky(remainder, variance)
    # A Cholesky factor vouches only for the points that have a term.
    skipped = np.setdiff1d(np.arange(len(new)), chosen)
    _require_small(remainder[skipped] - added[skipped] @ added.T, variance, "positive semidefinite")
    if len(skipped := np.setdiff1d(np.arange(len(old)), factor.kept)):
        misfit = _matrix(covariance, old[skipped], new) - factor.columns[skipped] @ known.T
        _require_small(misfit, variance, "positive semidefinite")
    columns = np.block([[factor.columns, np.zeros((len(old), len(chosen)))], [known, added]])
    return _Factor(columns, frozen(np.append(factor.kept, len(old) + chosen)), variance)


def _cholesky(matrix: Floats, variance: float) -> tuple[Floats, Indices]:
    """Return F with FFᵀ = `matrix`, and the rows of F that make a lower triangle."""
    lower, failed = lapack.dpotrf(matrix, lower=True)
    if not failed and lower.diagonal().min() ** 2 > _SAFE * variance:
        return lower, np.arange(len(matrix))
    # A tiny pivot ahead of a large one magnifies rounding, so here the largest go first.
    lower, order, rank, _ = lapack.dpstrf(matrix, tol=_ROUNDING * variance, lower=True)
    # LAPACK takes the first pivot however small it is.
    rank *= bool(matrix.diagonal().max() > _ROUNDING * variance)
    return np.tril(lower[:, :rank])[np.argsort(order)], order[:rank] - 1


def _terms_at(covariance: CovarianceFunction, points: Floats, factor: _Factor, x: Floats) -> Floats:
    """Return g_i(x)/√d_i for each term."""
    if not (len(factor.kept) and len(x)):
        return np.empty((len(x), len(factor.kept)))
    between = _matrix(covariance, points[factor.kept], x)
    return solve_triangular(factor.columns[factor.kept], between, lower=True, check_finite=False).T


def _matrix(covariance: CovarianceFunction, x: Floats, y: Floats) -> Floats:
    matrix = as_floats(covariance(x.copy(), y.copy()), "The covariance function's result")
    if matrix.shape != (len(x), len(y)):
        raise InputError(
            f"For points of shapes {x.shape} and {y.shape} the covariance function gave {matrix.shape}, not "
            f"{(len(x), len(y))}. It must pair every x with every y, as np.exp(-abs(x - y.T)) does on a line."
        )
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"The covariance of {x[row]} and {y[column]} is {matrix[row, column]}, not finite.")
    return matrix


def _require_small(misfit: Floats, variance: float, quality: str) -> None:
    if (worst := max(misfit.max(initial=0), -misfit.min(initial=0))) > _MISFIT * variance:
        raise InputError(
            f"The function is not a covariance: it misses being {quality} by {worst:.2g}. "
            "Check its formula, and compute it in double precision."
        )
