"""Sites that come with the weights and the basis that least squares should use on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats, require
from besov.domains import Domain
from besov.errors import InputError
from besov.kernels import Kernel
from besov.kernels.base import require_domain
from besov.recovery.basis import Basis, eigenbasis
from besov.recovery.projection import Projection


@dataclass(frozen=True, eq=False, repr=False)
class WeightedSites:
    """Where to measure. It stands for its `points` wherever an array is wanted."""

    basis: Basis
    points: Floats
    weights: Floats
    """Σ w_i f(x_i) estimates the mean of f over the domain."""

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<{len(self):,} weighted sites for {len(self.basis):,} functions on {self.basis.domain!r}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.points, dtype=dtype, copy=copy)

    @cached_property
    def frame_bounds(self) -> tuple[float, float]:
        """The least and the greatest Σ w_i f(x_i)² over the f of the basis with a mean square of 1."""
        domain = self.basis.domain
        factor = Projection(self.basis, domain.embed(domain.check(self.points)), self.weights).factor
        squares = np.linalg.svdvals(factor) ** 2
        return float(squares[-1]), float(squares[0])


def read_design(
    domain: Domain,
    points: ArrayLike,
    weights: ArrayLike | None,
    size: int | None,
    degree: int | None,
    kernel: Kernel | None,
) -> tuple[Basis, Floats]:
    """Return the basis and the weights: those given, or else those that the points came with."""
    count, basis = len(require_domain(domain).shaped(points, "points")), None
    if isinstance(points, WeightedSites):
        own = points.basis
        if own.domain != domain:
            raise InputError(f"These sites were drawn on {own.domain!r}, not on {domain!r}.")
        weights = points.weights if weights is None else weights
        if size is None and degree is None:
            size = len(own)
            basis = own if kernel is None else None
        kernel = own.kernel if kernel is None else kernel
    basis = basis or eigenbasis(domain, size=size, degree=degree, kernel=kernel)
    weights = np.ones(count) / max(count, 1) if weights is None else as_floats(weights, "weights").copy()
    if weights.shape != (count,):
        raise InputError(f"weights has shape {weights.shape} for {count:,} points. Give one per point.")
    require(
        np.isfinite(weights) & (weights >= 0),
        "The weight is missing, negative or infinite in {rows}. Give 0 to leave a site out.",
    )
    return basis, weights
