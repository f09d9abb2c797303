"""A scalar kernel times a matrix."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from besov.arrays import Floats, as_floats
from besov.covariances import Covariance
from besov.covariances.matrix.algebra import multiply
from besov.covariances.matrix.coregional import Uniform
from besov.domains import Domain
from besov.domains.components import Components
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, Survey, shown
from besov.kernels.matrix.base import Derived

# Of the outputs' own scales: what rounding can do to a matrix that is symmetric and semidefinite.
_ROUNDING = 1e-9
# A partial correlation ρ is searched as (1 + ρ) / (1 − ρ), and a std as a multiple of the values'.
_MOST_ODDS, _MOST_FACTOR = 1e5, 1e4
_LARGEST_SHOWN = 4


@dataclass(frozen=True, repr=False)
class Coregional(Derived):
    """K(x, y) = kernel(x, y) · matrix: outputs that vary alike in space, and covary as the matrix says.

    `matrix` is (q, q), symmetric and positive semidefinite. If it is `None`, `fit` estimates it, and
    sets an open variance of the kernel to 1. Add several for outputs that covary differently at each scale.
    """

    matrix: Any = None
    _seen: Floats | None = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.kernel.is_scalar:
            raise InputError(f"Coregional needs a kernel with one output, not {self.kernel!r}.")
        if self.matrix is not None:
            object.__setattr__(self, "matrix", tuple(map(tuple, _read_matrix(self.matrix).tolist())))

    def __repr__(self) -> str:
        if self.matrix is None:
            return f"Coregional({self.kernel!r})"
        count = len(self.matrix)
        matrix = shown(self.matrix) if count <= _LARGEST_SHOWN else f"<{count} × {count}>"
        return f"Coregional({self.kernel!r}, {matrix})"

    def space(self, domain: Domain) -> Components:
        return Components(domain, len(self._seen if self.matrix is None else self.matrix))  # type: ignore[arg-type]

    def separated(self) -> tuple[Kernel, Floats]:
        return self.kernel, np.array(self.matrix)

    def for_values(self, covariance: Floats) -> Self:
        if self.matrix is not None:
            return self
        sized = replace(self)
        object.__setattr__(sized, "_seen", covariance)
        return sized

    @property
    def unknowns(self) -> tuple[str, ...]:
        return self.kernel.unknowns + ("matrix",) * (self.matrix is None)

    @property
    def variance_is_open(self) -> bool:
        return self.matrix is None or self.kernel.variance_is_open

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        searches = self.kernel.searches(survey, stretch)
        if self.matrix is not None:
            return searches
        assert self._seen is not None
        stds = np.sqrt(self._seen.diagonal())
        # Shrinking keeps the start inside the bounds, whatever sites the outputs share.
        factor = np.linalg.cholesky(0.9 * self._seen / np.outer(stds, stds) + 0.1 * np.eye(len(stds)))
        for row in range(1, len(stds)):
            searches[f"std {row}"] = Search(1, 1 / _MOST_FACTOR, _MOST_FACTOR)
            for column in range(row):
                partial = factor[row, column] / np.linalg.norm(factor[row, column:])
                odds = (1 + partial) / (1 - partial)
                searches[f"odds {row} {column}"] = Search(odds, 1 / _MOST_ODDS, _MOST_ODDS)
        return searches

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        if self.matrix is not None:
            return super().filled(values, variance)
        assert self._seen is not None
        factor = np.eye(len(self._seen))
        for row in range(1, len(factor)):
            factor[row, row] = values[f"std {row}"]
            for column in range(row):
                partial = 1 - 2 / (1 + values[f"odds {row} {column}"])
                factor[row, column] = partial * factor[row, row]
                factor[row, row] *= math.sqrt(1 - partial**2)
        factor *= np.sqrt(self._seen.diagonal() / self._seen[0, 0])[:, None]
        return replace(self, kernel=self.kernel.filled(values), matrix=variance * factor @ factor.T)

    def scaled(self, factor: float) -> Kernel:
        return self if self.variance_is_open else replace(self, matrix=factor * np.array(self.matrix))

    def _bind(self, domain: Domain) -> Covariance:
        space = self.space(domain)
        return multiply(space, [self.kernel.on(domain)], Uniform(space, np.array(self.matrix)))


def _read_matrix(given: Any) -> Floats:
    matrix = as_floats(given, "Coregional's matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(f"Coregional's matrix has shape {matrix.shape}. Give a row and a column per output.")
    if not np.isfinite(matrix).all():
        raise InputError("Coregional's matrix has a missing or infinite entry. Give None to estimate it all.")
    stds = np.sqrt(np.abs(matrix.diagonal()))
    scaled = matrix / np.outer(*[np.where(stds > 0, stds, 1)] * 2)
    if np.abs(scaled - scaled.T).max() > _ROUNDING:
        raise InputError("Coregional's matrix is not symmetric. Give the covariance of the outputs.")
    if np.linalg.eigvalsh(scaled)[0] < -_ROUNDING * len(matrix) or not stds.any():
        raise InputError(
            "Coregional's matrix is zero or has a negative eigenvalue, so it is no covariance. "
            "Keep its correlations within ±1, or give None to estimate it."
        )
    return (matrix + matrix.T) / 2
