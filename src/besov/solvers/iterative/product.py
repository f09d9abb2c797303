"""The product of a covariance matrix with weights at the sites, in about linear time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances import Covariance
from besov.covariances.breakup import support
from besov.covariances.fast import Sampler, local_transform, profile_of, whole_transform
from besov.errors import SolveError
from besov.solvers.iterative.near import add_near_sums, groups_near
from besov.solvers.iterative.patches import Patch, Planner
from besov.solvers.local.tree import Tree, build_tree

# In unbounded space the first patch reaches this share of the sites' radius beyond them, and each
# further shell this many times farther.
_FIRST_MARGIN, _SHELL_GROWTH = 0.15, 4.0
_PAIRS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class FastProduct:
    """Each entry is right to about `error` times the variance. Weights are in the tree's order."""

    covariance: Covariance
    tree: Tree
    error: float
    _shells: dict[int, Patch] = field(default_factory=dict)

    @cached_property
    def by_place(self) -> Tree:
        """The sites with the outputs at a place side by side, which lets them share the work."""
        return self.tree if len(self.tree.roots) == 1 else build_tree(self.tree.positions, self.tree.wraps)

    @property
    def order(self) -> Indices | slice:
        """What puts weights in the order of `by_place`."""
        return slice(None) if self.by_place is self.tree else self.by_place.order

    @property
    def root(self) -> Patch:
        return self.shell(0)

    def shell(self, index: int) -> Patch:
        """Return a patch for all the sites. Unbounded space has a series of them, of growing margin."""
        if index not in self._shells:
            tree, clear = self.by_place, 0.0
            transform = whole_transform(self.covariance, self.error)
            if transform is None:
                margin = self._first_margin * _SHELL_GROWTH**index
                transform = local_transform(
                    self.covariance, self.error, tree.centre[0], tree.half_sides[0], margin
                )
                clear = margin / _SHELL_GROWTH if index else 0.0
            self._shells[index] = Planner(tree, self.covariance.domain.dimension, clear).plan(transform)
        return self._shells[index]

    @property
    def _first_margin(self) -> float:
        return _FIRST_MARGIN * (float(self.by_place.radius[0]) or 1.0)

    def shells_of(self, x: Floats) -> Indices:
        """Return the shell that each target lies in, or −1 if it is too far off to feel the sites."""
        if math.isfinite(self.covariance.domain.reach):
            return np.zeros(len(x), np.int64)
        beyond = (
            np.abs(x[:, : len(self.by_place.wraps)] - self.by_place.centre[0]) - self.by_place.half_sides[0]
        ).max(axis=1)
        shells = np.ceil(np.log(np.maximum(beyond / self._first_margin, 1)) / math.log(_SHELL_GROWTH))
        profile = profile_of(self.covariance)
        assert profile is not None
        reach = support(profile, self.error, 8 * max(float(beyond.max()), self._first_margin))
        return np.where(beyond < reach, shells, -1).astype(np.int64)

    @cached_property
    def at_sites(self) -> Callable[[Floats], Floats]:
        """The product with the sites as the targets."""
        routes = [_Route.of(patch, self.by_place, self.by_place) for patch in self.root.flattened()]
        # A root's targets are its own sites.
        sources = [routes[0].far, *(self.sources(route.patch) for route in routes[1:])]

        def multiply(weights: Floats) -> Floats:
            weights, sums = weights[self.order], np.zeros(len(weights))
            for route, source in zip(routes, sources, strict=True):
                assert source is not None
                route.add(self.coefficients(route.patch, source, weights), weights, sums)
            product = np.empty(len(sums))
            product[self.order] = sums
            return product

        return multiply

    def sources(self, patch: Patch) -> Sampler:
        return patch.modes.at(self.by_place.positions[self.by_place.run(patch.node)])

    def coefficients(self, patch: Patch, sources: Sampler, weights: Floats) -> Floats:
        return patch.modes.weigh(patch.spectrum, sources.analyse(weights[self.by_place.run(patch.node)]))


@dataclass(frozen=True, eq=False)
class Expansion:
    """The function Σ weight · K(·, site). Each patch is analysed once, when a target first needs it."""

    product: FastProduct
    weights: Floats
    _coefficients: dict[Patch, Floats] = field(default_factory=dict)

    @cached_property
    def _sorted(self) -> Floats:
        return self.weights[self.product.order]

    def __call__(self, x: Floats, lines: list[Floats] | None = None) -> Floats:
        """Return the values at `x`, which may be the grid of `lines`."""
        values, shells = np.zeros(len(x)), self.product.shells_of(x)
        for shell in np.flatnonzero(np.bincount(shells + 1)[1:]).tolist():
            rows = np.flatnonzero(shells == shell)
            try:
                root = self.product.shell(shell)
            except SolveError:
                # A kernel that still rings this far out would need too many modes.
                values[rows] = self.directly(x[rows])
                continue
            far = root.modes.on_grid(self._of(root), lines) if lines and not shell else None
            if far is not None:
                values[rows] = far[rows]
            targets, sums = build_tree(x[rows], self.product.by_place.wraps), np.zeros(len(rows))
            for patch in root.flattened():
                route = _Route.of(patch, self.product.by_place, targets, far=far is None or patch is not root)
                route.add(self._of(patch), self._sorted, sums)
            values[rows[targets.order]] += sums
        return values

    def directly(self, x: Floats) -> Floats:
        """Return the values without the fast product, at a cost of all the sites per target."""
        between, sites = self.product.covariance.between, self.product.by_place.positions
        pieces = slices(len(x), _PAIRS_AT_ONCE // len(sites))
        return np.concatenate([between(x[rows], sites) @ self._sorted for rows in pieces])

    def _of(self, patch: Patch) -> Floats:
        if patch not in self._coefficients:
            self._coefficients[patch] = self.product.coefficients(
                patch, self.product.sources(patch), self._sorted
            )
        return self._coefficients[patch]


@dataclass(frozen=True, eq=False)
class _Route:
    """The way from one patch to some targets."""

    patch: Patch
    sites: Tree
    targets: Tree
    groups: Indices
    rows: Indices | slice  # the targets within the patch's margin
    far: Sampler | None

    @classmethod
    def of(cls, patch: Patch, sites: Tree, targets: Tree, far: bool = True) -> "_Route":
        centre, half_sides, wraps = sites.centre[patch.node], sites.half_sides[patch.node], sites.wraps
        widest = wraps.min() / 5 or math.inf
        groups = groups_near(targets, centre, half_sides, patch.margin, widest)
        rows: Indices | slice = slice(None)
        positions = targets.positions
        if math.isfinite(patch.margin):
            sizes = targets.size[groups]
            rows = np.repeat(targets.start[groups] - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
            offsets = targets.positions[rows, : len(wraps)] - centre
            offsets -= wraps * np.rint(offsets / np.where(wraps, wraps, 1))
            within = (np.abs(offsets) <= half_sides + patch.margin).all(axis=1)
            rows = rows[within]
            positions = np.hstack([centre + offsets[within], targets.positions[rows, len(wraps) :]])
        sampler = patch.modes.at(positions) if far and len(positions) else None
        return cls(patch, sites, targets, groups, rows, sampler)

    def add(self, coefficients: Floats, weights: Floats, sums: Floats) -> None:
        patch = self.patch
        if self.far:
            sums[self.rows] += self.far.synthesise(coefficients)
        if patch.split.radius:
            skipped = np.array([child.node for child in patch.children], np.int64)
            add_near_sums(
                patch.split, self.sites, patch.node, skipped, weights, self.targets, self.groups, sums
            )
