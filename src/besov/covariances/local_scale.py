"""How much rougher or quieter a field is in each place than its covariance says of all places."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances.base import Covariance
from besov.covariances.warped import Warped
from besov.domains.nearest import search_tree
from besov.threads import spread

if TYPE_CHECKING:
    from scipy.spatial import KDTree

_NEIGHBORS = 32
# The mean of all sites counts as this many near ones.
_PRIOR_WEIGHT = 2.0
_TARGETS_PER_PIECE = 2**13


@dataclass(frozen=True, eq=False)
class LocalScale:
    """A continuous average of the `roughness` at nearby sites, which is that of all sites far from any.

    Distances are those in which the covariance is the same in all directions. Weights halve at `reach`.
    """

    covariance: Covariance
    positions: Floats
    roughness: Floats
    reach: float

    def __call__(self, x: Floats) -> Floats:
        """Return the factor on the standard deviations at these positions."""
        return self._average(x, None)

    def held_out(self, x: Floats, groups: Indices) -> Floats:
        """Return the factor at each site as if its own group had not been measured."""
        return self._average(x, (groups, groups[self._tree_of(x).query(self._evened(self.positions))[1]]))

    def held_out_singly(self, step: int) -> Floats:
        """Return the factor at every `step`-th of its own sites, as if that one had not been measured."""
        own = np.arange(len(self.positions))
        return self._average(self.positions[::step], (own[::step], own))

    def reaching_half_of_its_neighbors(self, x: Floats) -> Self:
        """Return the scale whose reach suits targets like these."""
        distances = self._tree.query(self._evened(x), [min(_NEIGHBORS, len(self.positions)) // 2])[0]
        apart = distances[distances > 0]
        return replace(self, reach=float(np.median(apart)) if len(apart) else self.reach)

    def _evened(self, x: Floats) -> Floats:
        return self.covariance.warp(x) if isinstance(self.covariance, Warped) else x

    def _tree_of(self, x: Floats) -> "KDTree":
        even = self.covariance.inner if isinstance(self.covariance, Warped) else self.covariance
        return search_tree(self._evened(x), even.domain.wraps)

    @cached_property
    def _tree(self) -> "KDTree":
        return self._tree_of(self.positions)

    def _average(self, x: Floats, groups: tuple[Indices, Indices] | None) -> Floats:
        tree, count, usual = self._tree, min(_NEIGHBORS + 1, len(self.positions)), self.roughness.mean()

        def work(rows: slice) -> Floats:
            distances, near = tree.query(self._evened(x[rows]), range(1, count + 1))
            squares = (distances / self.reach) ** 2
            # The farthest neighbour has no weight, so nothing jumps when another takes its place.
            weights = (1 - squares / (squares[:, -1:] + 1e-300)) / (1 + squares)
            if groups:
                weights *= groups[0][rows, None] != groups[1][near]
            total = np.einsum("ij,ij->i", weights, self.roughness[near])
            return (total + _PRIOR_WEIGHT * usual) / (weights.sum(axis=1) + _PRIOR_WEIGHT)

        return np.concatenate([np.empty(0), *spread(work, slices(len(x), _TARGETS_PER_PIECE))])
