"""The restricted likelihood, as a product of each measurement's density given the ones before it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.covariances.compiled import Compiled
from besov.covariances.warped import Warped
from besov.solvers import Sites, Trend, dense

if TYPE_CHECKING:
    from besov.solvers.local.blocks import Blocks

Noise = float | Floats  # the common variance, or one per output

MOST_EXACT_SITES = 1000
_FIRST_LOOK = 4000
# Neighbours are chosen again until a look distorts the metric by less than this ratio.
SAME_SHAPE, _MOST_LOOKS = 2.5, 4
_GROUPS, _GROUP_SITES = 6, 500


class Innovations(NamedTuple):
    """What one choice of parameters says of each measurement, given the earlier ones and the trend."""

    errors: Floats  # the measurement less its prediction
    stds: Floats  # the predicted size of that error
    weights: Floats  # how many measurements each stands for
    trend_cost: (
        float  # half the log determinant of the trend's information, plus the cost of any prior belief
    )
    trend_terms: int

    @property
    def cost(self) -> float:
        """The negative log likelihood, up to a constant."""
        return (
            float(self.weights @ ((self.errors / self.stds) ** 2 / 2 + np.log(self.stds))) + self.trend_cost
        )

    @property
    def misfit(self) -> float:
        """The sum of the squared errors, each over its variance."""
        return float(self.weights @ (self.errors / self.stds) ** 2)

    @property
    def best_scale(self) -> float:
        """The factor on all variances that makes the cost least."""
        return self.misfit / float(self.weights.sum() - self.trend_terms)

    def scaled(self, factor: float) -> "Innovations":
        """Return the innovations if all variances are multiplied by `factor`."""
        cost = self.trend_cost - self.trend_terms * np.log(factor) / 2
        return self._replace(stds=self.stds * np.sqrt(factor), trend_cost=cost)


class Likelihood(ABC):
    """The data of a fit, ready to be weighed under many covariances."""

    weights: Floats
    negligible: float  # a gain not worth another step: far below the half nat that one standard error costs

    @abstractmethod
    def _whiten(self, covariance: Covariance, noise_variance: Noise) -> tuple[Floats, Floats] | None:
        """Return the whitened design and values side by side, and the std of each innovation."""

    def innovations(self, covariance: Covariance, noise_variance: Noise) -> Innovations | None:
        """Return None if the measurements' covariance is not positive definite."""
        whitened = self._whiten(covariance, noise_variance)
        if whitened is None:
            return None
        white, stds = whitened
        design, values, root_weights = white[:, :-1], white[:, -1], np.sqrt(self.weights)
        trend = Trend.from_whitened(design * root_weights[:, None], values * root_weights)
        errors = (values - design @ trend.coefficients) * stds
        return Innovations(errors, stds, self.weights, -np.linalg.slogdet(trend.root)[1], design.shape[1])


class Groups(Likelihood):
    """Exact within each group of sites, and blind to what the groups say of each other."""

    def __init__(self, positions: Floats, errors: Floats, columns: Floats, groups: list[Indices]) -> None:
        self._groups = [(positions[rows], errors[rows], columns[rows]) for rows in groups]
        self.weights, self.negligible = np.ones(sum(map(len, groups))), 1e-5 if len(groups) == 1 else 1e-2

    def _whiten(self, covariance: Covariance, noise_variance: Noise) -> tuple[Floats, Floats] | None:
        white, stds = [], []
        for positions, errors, columns in self._groups:
            noise = errors + covariance.domain.noise_at(positions, noise_variance)
            factor = dense.cholesky(covariance, positions, noise)
            if factor is None:
                return None
            white.append(dense.whiten(factor, columns))
            stds.append(factor.diagonal())
        return np.concatenate(white), np.concatenate(stds)


class Sampled(Likelihood):
    """Each member of some blocks, given the block's neighbours and its earlier members."""

    def __init__(
        self, positions: Floats, errors: Floats, columns: Floats, blocks: "Blocks", order: Indices
    ) -> None:
        # Only the sites in use are kept, so that an evaluation costs the same for any number of sites.
        used, self._blocks = blocks.compacted()
        rows = order[used]
        self._positions, self._errors, self._columns = positions[rows], errors[rows], columns[rows]
        self.weights, self.negligible = blocks.weights, 0.02 * blocks.weights.mean()

    def _whiten(self, covariance: Covariance, noise_variance: Noise) -> tuple[Floats, Floats] | None:
        positions = self._positions
        noise = self._errors + covariance.domain.noise_at(positions, noise_variance)
        if isinstance(covariance, Warped):
            positions, covariance = covariance.warp(positions), covariance.inner
        assert isinstance(covariance, Compiled)
        return self._blocks.whiten(covariance.formula, positions, noise, self._columns)


def likelihoods(
    sites: Sites, values: Floats, errors: Floats, design: Floats, guess: Callable[[], Covariance]
) -> Iterator[Likelihood]:
    """Yield the likelihood to maximise, after any cheaper ones that lead towards its maximum.

    Which sites are neighbours can depend on the parameters, so each stage asks for the best `guess` so far.
    """
    data = sites.positions, errors, np.column_stack([design, values])
    if len(sites) <= MOST_EXACT_SITES:
        yield Groups(*data, [np.arange(len(sites))])
        return
    covariance = guess()
    if not isinstance(covariance.inner if isinstance(covariance, Warped) else covariance, Compiled):
        yield Groups(*data, _correlated_groups(covariance, sites.positions, 2))
        yield Groups(*data, _correlated_groups(guess(), sites.positions, _GROUPS))
        return
    from besov.solvers.local.blocks import Blocks

    if isinstance(covariance, Warped):
        positions, earlier = sites.positions, covariance
        for look in range(_MOST_LOOKS + 1):
            warped = guess()
            assert isinstance(warped, Warped)
            sites = Sites(warped.inner.domain, warped.warp(positions))
            distortion, earlier = np.linalg.cond(np.linalg.solve(earlier.matrix, warped.matrix)), warped
            if look == _MOST_LOOKS or (look and distortion < SAME_SHAPE):
                break
            yield Sampled(*data, Blocks.of(sites.tree, budget=_FIRST_LOOK), sites.tree.order)
    elif len(sites) > 2 * _FIRST_LOOK:
        yield Sampled(*data, Blocks.of(sites.tree, budget=_FIRST_LOOK), sites.tree.order)
    yield Sampled(*data, sites.sample, sites.tree.order)


def _correlated_groups(covariance: Covariance, positions: Floats, count: int) -> list[Indices]:
    """Return a thin sample of all sites, for the long scales, and then clusters far from each other."""
    groups = [np.linspace(0, len(positions) - 1, _GROUP_SITES).astype(np.int64)]
    left = np.setdiff1d(np.arange(len(positions)), groups[0])
    stds, closeness = np.sqrt(covariance.diagonal(positions)) + 1e-150, np.zeros(len(positions))
    while len(left) and len(groups) < count:
        seed = left[closeness[left].argmin()]
        correlations = covariance.between(positions[[seed]], positions)[0] / (stds * stds[seed])
        closeness = np.maximum(closeness, correlations)
        group, left = np.split(left[np.argsort(-correlations[left], kind="stable")], [_GROUP_SITES])
        groups.append(group)
    return groups
