"""The sparse solver: the choice of a route, and the trend on top of it."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from besov.arrays import Floats, Indices
from besov.covariances.discrete.filters import RationalFilter
from besov.covariances.discrete.nodal import FEW_NODES, Nodal
from besov.domains import Discrete
from besov.errors import InputError
from besov.progress import announce
from besov.solvers.base import Inverse, Posterior, Predictor, Problem, State, Trend
from besov.solvers.dense import DensePosterior, require_room
from besov.solvers.exactness import require_small_misfit
from besov.solvers.sparse.direct import ByModes, ByPrecision, BySites
from besov.solvers.sparse.patches import ByPatches
from besov.solvers.sparse.route import Route

_ROUTES: dict[str, type[Route]] = {
    "precision": ByPrecision,
    "sites": BySites,
    "modes": ByModes,
    "patches": ByPatches,
}
_FEW_SITES, _MOST_SITE_SOLVES = 2500, 1e9  # the second is sites × nodes
_MOST_MODES = 4000
# Where an iteration stops, relative to the values.
_ACCURACY = 1e-5
# A factor of more numbers per node is that of a small world, which cannot be cut into patches.
_MOST_FILL, _MOST_DENSE_SITES = 400, 15_000
# The condition of a precision matrix at which six digits are left, and at which three are.
_WELL_CONDITIONED, _USABLE = 1e9, 1e12
_LARGEST_PRECISION_FACTOR = 4e8


def solve_cheapest(problem: Problem) -> Posterior:
    """Solve a problem on a discrete domain."""
    covariance, count = problem.covariance, len(problem.sites)
    if isinstance(covariance, Nodal) and (covariance.domain.node_count > FEW_NODES or count > _FEW_SITES):
        return SparsePosterior.solve(problem)
    require_room(count)
    return DensePosterior.solve(problem)


class SparsePosterior(Posterior):
    name = "sparse"
    _route_name: str

    def __init__(self, problem: Problem) -> None:
        if not isinstance(problem.sites.domain, Discrete):
            raise InputError(
                f'solver="sparse" is for graphs, meshes and operators, not {problem.sites.domain!r}. '
                'Use solver="auto".'
            )
        if not isinstance(problem.covariance, Nodal):
            raise InputError(
                'solver="sparse" needs a single spectrum, not a sum or a product. Use solver="auto".'
            )
        self._problem, self._prior, self._domain = problem, problem.covariance, problem.covariance.domain

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        announce("Factorising")
        posterior = cls(problem)
        posterior._route_name = _choose_route(posterior._factored, len(posterior._places[0]), problem.noise)
        posterior._condition()
        return posterior

    @cached_property
    def _factored(self) -> Nodal:
        return self._prior.factored(float(self._problem.noise.min()) / len(self._problem.sites))

    @cached_property
    def _places(self) -> tuple[Floats, Indices]:
        """The distinct positions, and which of them each site is at."""
        positions, group = np.unique(self._problem.sites.positions, axis=0, return_inverse=True)
        return positions, group.ravel()

    @cached_property
    def _weights(self) -> Floats:
        """One over each site's noise, which stays finite where that is zero."""
        return 1 / np.maximum(self._problem.noise, 1e-30 * self._factored.mean_variance)

    @cached_property
    def _route(self) -> Route:
        # Replicates act as their weighted mean.
        positions, group = self._places
        noise = 1 / np.bincount(group, self._weights)
        return _ROUTES[self._route_name](
            self._factored, self._domain.reading(positions), noise, dict(self._settings)
        )

    @cached_property
    def _settings(self) -> dict[str, int]:
        return {}

    def _merged(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the replicates' means of the design and the values, and their whitened scatter."""
        columns, group = np.column_stack([self._problem.design, values]), self._places[1]
        shares = self._weights / np.bincount(group, self._weights)[group]
        means = np.array([np.bincount(group, shares * column) for column in columns.T], float).T
        return means, (columns - means[group]) * np.sqrt(self._weights)[:, None]

    def _condition(self) -> None:
        problem, route = self._problem, self._route
        means, scatter = self._merged(problem.values)
        spread = float(np.linalg.norm(problem.values))
        accuracy = min(_ACCURACY, problem.tolerance / spread) if problem.tolerance and spread else _ACCURACY
        nodes, products, misfits = route.smooth(means, accuracy)
        products = products + scatter.T @ scatter
        values, vectors = np.linalg.eigh(products[:-1, :-1])
        root = vectors / np.sqrt(np.maximum(values, 1e-16 * values.max(initial=0)))
        self.trend = Trend(root @ (root.T @ products[:-1, -1]), root)
        self._nodes = nodes
        self._settings = {name: route.approximations[name] for name in route.settings}
        self.approximations.update(
            route.approximations,
            residual=require_small_misfit(misfits @ np.append(-self.trend.coefficients, 1), problem),
            truncation=self._factored.truncation,
        )

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        posterior = cls(problem)
        posterior._route_name = str(state["route"])
        posterior._settings = {name: int(state[name]) for name in _ROUTES[posterior._route_name].settings}
        posterior._nodes = state["nodes"].reshape(posterior._domain.node_count, problem.design.shape[1] + 1)
        posterior.trend = Trend(state["coefficients"], state["root"])
        return posterior

    @property
    def state(self) -> State:
        settings = {name: np.array(value) for name, value in self._settings.items()}
        return {"route": np.array(self._route_name), "nodes": self._nodes, **settings, **self.trend._asdict()}

    def mean(self, x: Floats, design: Floats) -> Floats:
        smoothed = self._domain.reading(x) @ self._nodes
        return smoothed[:, -1] + (design - smoothed[:, :-1]) @ self.trend.coefficients

    def _by_trend(self, x: Floats, design: Floats) -> Floats:
        """Return B such that the trend's uncertainty adds B Bᵀ to the covariance."""
        return (design - self._domain.reading(x) @ self._nodes[:, :-1]) @ self.trend.root

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self._route.variance(self._domain.reading(x)) + np.square(self._by_trend(x, design)).sum(
            axis=1
        )

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        left = self._domain.reading(x)
        about_trend = self._route.covariance(left, left if y is x else self._domain.reading(y))
        return about_trend + self._by_trend(x, x_design) @ self._by_trend(y, y_design).T

    def inverse(self, groups: list[Indices]) -> Inverse | None:
        problem, place, weights = self._problem, self._places[1], self._weights
        if any(np.ptp(place[members], axis=1).any() for members in groups):
            return None
        means, scatter = self._merged(problem.values)
        if (of_places := self._route.inverse(means, self._nodes)) is None:
            require_room(len(place))
            return DensePosterior.solve(problem).inverse(groups)
        # The scatter of replicates about their mean is independent of that mean.
        (solved, diagonal), shares = of_places, weights / np.bincount(place, weights)[place]
        blocks: list[Floats] = []
        for members in groups:
            rows, across = members[:, :, None], shares[members[:, None, :]]
            within = weights[rows] * (np.eye(members.shape[1]) - across)
            blocks.append(within + shares[rows] * across * diagonal[place[rows]])
        return Inverse(scatter * np.sqrt(weights)[:, None] + shares[:, None] * solved[place], blocks)

    def covariance_cost(self, targets: int) -> float:
        return targets * self.prediction_cost

    @property
    def prediction_cost(self) -> float:
        return 2000.0 * self._domain.node_count

    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        (means, scatter), root = self._merged(columns), self.trend.root
        nodes, products, _ = self._route.smooth_again(means, _ACCURACY)
        coefficients = root @ (root.T @ (products + scatter.T @ scatter)[: len(root), len(root) :])
        about_trend = nodes[:, len(root) :] - nodes[:, : len(root)] @ coefficients
        return lambda x, design: self._domain.reading(x) @ about_trend + design @ coefficients

    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        row = sparse.csr_array((weights @ self._domain.reading(x))[None])
        by_trend = weights @ self._by_trend(x, design)
        return float(self._route.covariance(row, row)[0, 0] + by_trend @ by_trend)


def _choose_route(prior: Nodal, sites: int, noise: Floats) -> str:
    pencil = prior.domain.pencil
    if not isinstance(prior.filter, RationalFilter):
        return "modes"
    fill = pencil.factoriser.elimination.size / len(pencil)
    few = sites <= _FEW_SITES and sites * len(pencil) <= _MOST_SITE_SOLVES
    few = few or (fill > _MOST_FILL and sites <= _MOST_DENSE_SITES)
    if _has_precision(prior, _WELL_CONDITIONED if few else _USABLE) and (noise.min() > 0 or not few):
        return "precision"
    return "sites" if few else "modes" if len(pencil) <= _MOST_MODES else "patches"


def _has_precision(prior: Nodal, worst_condition: float) -> bool:
    """Whether there is a sparse precision that can be factorised in the digits and memory at hand."""
    pencil = prior.domain.pencil
    if prior.multiplier.whole_power is None or not pencil.is_lumped:
        return False
    (shift, power), (lowest, highest) = prior.multiplier.whole_power, pencil.bounds
    # Separators grow as wide as the power, and a hub links all its neighbours to each other.
    hub = float(np.diff(pencil.pattern.indptr).max()) if power > 1 else 0.0
    size = min(power**2 * pencil.factoriser.elimination.size + hub**2, len(pencil) ** 2)
    condition = power * np.log((shift + highest) / (shift + lowest))
    return power <= 4 and size <= _LARGEST_PRECISION_FACTOR and condition <= np.log(worst_condition)
