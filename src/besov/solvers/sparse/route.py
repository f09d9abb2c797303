"""What the ways of conditioning a field on its sites have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from besov.arrays import Floats
from besov.covariances.discrete.filters import RESOLUTION, RationalFilter
from besov.covariances.discrete.nodal import Nodal
from besov.errors import SolveError

_JITTERS = (0.0, RESOLUTION, 1e-7, 1e-6)
# Of the variance. A noise below this counts as none, and then a pivot must be resolved to be trusted.
_NO_NOISE = 1e-13


class Smoothed(NamedTuple):
    """What becomes of columns Y of values, where C is the covariance of the measurements."""

    nodes: Floats  # the posterior mean of each at every node
    products: Floats  # Yᵀ C⁻¹ Y
    misfits: Floats  # the residual of the equations at the sites, in the unit of the values


@dataclass(eq=False)
class Route(ABC):
    """A field of mean zero, given noisy readings. Targets too are readings: rows of weights on the nodes."""

    prior: Nodal
    sites: sparse.csr_array
    noise: Floats
    approximations: dict[str, Any] = field(default_factory=dict)
    """Under the names of the fields of `Report`. A saved route gets back those that `settings` names."""

    settings: ClassVar[tuple[str, ...]] = ()
    least_noise: ClassVar[float] = 0.0
    """Of the variance: the route cannot work with less."""

    @cached_property
    def _noise(self) -> Floats:
        jitter = max(self.least_noise * self.prior.mean_variance - self.noise.min(), 0.0)
        self.approximations["jitter"] = float(jitter)
        return np.maximum(self.noise, self.noise.min() + jitter)

    @cached_property
    def _filter(self) -> RationalFilter:
        assert isinstance(self.prior.filter, RationalFilter)
        return self.prior.filter.factorised()

    @cached_property
    def _scaled_sites(self) -> sparse.csr_array:
        # Factors that are at hand also serve the trace behind the scales.
        _ = self._filter
        return self.prior.scaled(self.sites)

    def _spread_out(self, x: sparse.csr_array, weights: Floats) -> Floats:
        """Return K(x, sites) · weights for a few columns."""
        loads = sparse.csr_array(weights.T) @ self._scaled_sites
        return self._filter.product(self.prior.scaled(x), loads)

    def _from_weights(self, columns: Floats, weights: Floats) -> Smoothed:
        nodes = self._spread_out(sparse.eye_array(self.sites.shape[1], format="csr"), weights)
        misfits = self.sites @ nodes + self.noise[:, None] * weights - columns
        return Smoothed(nodes, columns.T @ weights, misfits)

    @abstractmethod
    def smooth(self, columns: Floats, accuracy: float) -> Smoothed:
        """Condition on each column of values. An iteration may stop at that relative `accuracy`."""

    def smooth_again(self, columns: Floats, accuracy: float) -> Smoothed:
        """Like `smooth`, with the settings that the route has already chosen."""
        return self.smooth(columns, accuracy)

    def inverse(self, columns: Floats, nodes: Floats) -> tuple[Floats, Floats] | None:
        """Return C⁻¹ · columns and the diagonal of C⁻¹, given the `nodes` that `smooth` made of them.

        Both come from how far the field stays from the measurements, so with little noise they are lost to
        rounding, and the result is None.
        """
        slack = 1 - self.variance(self.sites) / self._noise
        if slack.min() < self._least_slack:
            return None
        return (columns - self.sites @ nodes) / self._noise[:, None], slack / self._noise

    @property
    def _least_slack(self) -> float:
        return 1e-4

    @abstractmethod
    def variance(self, x: sparse.csr_array) -> Floats: ...

    @abstractmethod
    def covariance(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats: ...


def noisy_cholesky(matrix: Floats, noise: Floats) -> tuple[Floats, float]:
    """Return the lower factor of matrix + noise, and the jitter that it needed."""
    variance = float(np.median(matrix.diagonal()))
    least_pivot = (RESOLUTION if noise.min() < _NO_NOISE * variance else _NO_NOISE) * variance
    for jitter in _JITTERS:
        noisy = np.array(matrix, order="F")
        noisy[np.diag_indices_from(noisy)] += noise + jitter * variance
        factor, failure = lapack.dpotrf(noisy, lower=True, overwrite_a=True)
        if not failure and (jitter or factor.diagonal().min() ** 2 > least_pivot):
            return factor, jitter * variance
    raise SolveError("The covariance of the sites is not positive definite. Set noise_std above zero.")
