"""The restricted likelihood, as a product of each measurement's density given the ones before it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.compiled import Compiled
from besov.solvers import Sites, Trend, dense

if TYPE_CHECKING:
    from besov.solvers.blocks import Blocks

_MOST_EXACT_SITES = 1000
_FIRST_LOOK = 4000


class Innovations(NamedTuple):
    """What one choice of parameters says of each measurement, given the earlier ones and the trend."""

    errors: Floats  # the measurement less its prediction
    stds: Floats  # the predicted size of that error
    weights: Floats  # how many measurements each stands for
    trend_cost: float  # half the log determinant of the trend's information
    trend_terms: int

    @property
    def cost(self) -> float:
        """The negative log likelihood, up to a constant."""
        return (
            float(self.weights @ ((self.errors / self.stds) ** 2 / 2 + np.log(self.stds))) + self.trend_cost
        )

    @property
    def best_scale(self) -> float:
        """The factor on all variances that makes the cost least."""
        return float(self.weights @ (self.errors / self.stds) ** 2 / (self.weights.sum() - self.trend_terms))

    def scaled(self, factor: float) -> "Innovations":
        """Return the innovations if all variances are multiplied by `factor`."""
        cost = self.trend_cost - self.trend_terms * np.log(factor) / 2
        return self._replace(stds=self.stds * np.sqrt(factor), trend_cost=cost)


class Likelihood(ABC):
    """The data of a fit, ready to be weighed under many covariances."""

    weights: Floats
    negligible: float  # a gain not worth another step: far below the half nat that one standard error costs

    @abstractmethod
    def _whiten(self, covariance: Covariance, noise_variance: float) -> tuple[Floats, Floats] | None:
        """Return the whitened design and values side by side, and the std of each innovation."""

    def innovations(self, covariance: Covariance, noise_variance: float) -> Innovations | None:
        """Return None if the measurements' covariance is not positive definite."""
        whitened = self._whiten(covariance, noise_variance)
        if whitened is None:
            return None
        white, stds = whitened
        design, values, root_weights = white[:, :-1], white[:, -1], np.sqrt(self.weights)
        trend = Trend.from_whitened(design * root_weights[:, None], values * root_weights)
        errors = (values - design @ trend.coefficients) * stds
        return Innovations(errors, stds, self.weights, -np.linalg.slogdet(trend.root)[1], design.shape[1])


class _Exact(Likelihood):
    def __init__(self, sites: Sites, errors: Floats, columns: Floats) -> None:
        self._positions, self._errors, self._columns = sites.positions, errors, columns
        self.weights, self.negligible = np.ones(len(sites)), 1e-5

    def _whiten(self, covariance: Covariance, noise_variance: float) -> tuple[Floats, Floats] | None:
        factor = dense.cholesky(covariance, self._positions, self._errors + noise_variance)
        return None if factor is None else (dense.whiten(factor, self._columns), factor.diagonal().copy())


class _Sampled(Likelihood):
    def __init__(self, sites: Sites, errors: Floats, columns: Floats, blocks: "Blocks") -> None:
        # Only the sites in use are kept, so that an evaluation costs the same for any number of sites.
        used, self._blocks = blocks.compacted()
        rows = sites.tree.order[used]
        self._positions, self._errors, self._columns = sites.positions[rows], errors[rows], columns[rows]
        self.weights, self.negligible = blocks.weights, 0.02 * blocks.weights.mean()

    def _whiten(self, covariance: Covariance, noise_variance: float) -> tuple[Floats, Floats] | None:
        assert isinstance(covariance, Compiled)
        return self._blocks.whiten(
            covariance.formula, self._positions, self._errors + noise_variance, self._columns
        )


def likelihoods(sites: Sites, values: Floats, errors: Floats, design: Floats) -> list[Likelihood]:
    """Return the likelihood to maximise, after any cheaper one that leads towards its maximum."""
    columns = np.column_stack([design, values])
    if len(sites) <= _MOST_EXACT_SITES:
        return [_Exact(sites, errors, columns)]
    from besov.solvers.blocks import Blocks

    stages = [Blocks.of(sites.tree, budget=_FIRST_LOOK)] if len(sites) > 2 * _FIRST_LOOK else []
    return [_Sampled(sites, errors, columns, blocks) for blocks in (*stages, sites.sample)]
