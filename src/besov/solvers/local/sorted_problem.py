"""A problem in the order of its tree, with what the large solvers derive from it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from besov.arrays import Floats
from besov.covariances.compiled import Compiled
from besov.domains.components import Components
from besov.errors import SolveError
from besov.solvers.base import Problem, Trend
from besov.solvers.local.blocks import Blocks
from besov.solvers.local.kriging import NOT_DEFINITE, LocalKriging
from besov.solvers.local.neighborhoods import Detail, Grain
from besov.solvers.local.summaries import Summaries, average, summarise
from besov.solvers.local.tree import Tree

# The least noise variance, as a fraction of the kernel's, at which every neighbourhood can be factorised.
_LEAST_NOISE = 1e-12
# By dimension. In more dimensions a large cell is mostly surface, and its neighbours are spread too thin.
_PER_CELL = {1: 64, 2: 64, 3: 20, 4: 3}
_SAMPLED_SITES = 64
_OVERVIEW = Grain(nodes=1400, merge_below=1e-9)
# The overview is trusted for those terms of the trend of which it keeps this share of the information.
_SEEN_FROM_AFAR = 0.2
# It is not trusted at all if the field varies this much within its summaries.
_BLURRED = 0.2


@dataclass(frozen=True, eq=False)
class SortedProblem:
    problem: Problem

    @property
    def tree(self) -> Tree:
        return self.problem.sites.tree

    @property
    def covariance(self) -> Compiled:
        assert isinstance(self.problem.covariance, Compiled)
        return self.problem.covariance

    @property
    def examples(self) -> Floats:
        """The position of one site of each channel."""
        return self.tree.positions[self.tree.start[self.tree.roots]]

    @cached_property
    def _variances(self) -> Floats:
        if not isinstance(self.covariance.domain, Components):
            return np.array([self.covariance.variance])
        variances = self.covariance.diagonal(self.examples)
        return np.where(variances > 0, variances, variances.max())

    @property
    def variance(self) -> float:
        """That of the field at a typical site, in the channel where it is largest."""
        return float(self._variances.max())

    @cached_property
    def _jitters(self) -> Floats:
        """What is added to the noise of each channel."""
        least = np.minimum.reduceat(self.problem.noise[self.tree.order], self.tree.start[self.tree.roots])
        return np.maximum(_LEAST_NOISE * self._variances - least, 0)

    @property
    def jitter(self) -> float:
        return float(self._jitters.max())

    @cached_property
    def noise(self) -> Floats:
        return self.problem.noise[self.tree.order] + np.repeat(self._jitters, self.tree.size[self.tree.roots])

    @cached_property
    def columns(self) -> Floats:
        """The design, and then the values."""
        return np.column_stack([self.problem.design, self.problem.values]).take(self.tree.order, axis=0)

    @cached_property
    def summaries(self) -> Summaries:
        return summarise(self.tree, self.covariance, self.noise)

    @cached_property
    def averages(self) -> Floats:
        return average(self.tree.start, self.tree.size, self.summaries.left_share, self.columns)

    @cached_property
    def _ancestry(self) -> tuple[Floats, Floats]:
        """The radius and the summed precision of the nodes above a sample of sites, a row per depth."""
        tree, total = self.tree, np.append(0, np.cumsum(1 / self.noise))
        sites = ((np.arange(_SAMPLED_SITES) + 0.5) * len(self.noise) / _SAMPLED_SITES).astype(int)
        path = [np.zeros_like(sites)]
        while (inner := tree.size[nodes := path[-1]] > 1).any():
            left = nodes + inner
            right = sites >= tree.start[left] + tree.size[left]
            path.append(np.where(right, nodes + 2 * tree.size[left], left))
        start, size = tree.start[np.array(path)], tree.size[np.array(path)]
        return tree.radius[np.array(path)], total[start + size] - total[start]

    def precision_within(self, distance: float) -> Floats:
        """Return roughly the sum of 1/noise within a distance of each of a sample of sites."""
        radius, precision = self._ancestry
        shrink = (distance / np.maximum(radius, distance)) ** self.covariance.domain.dimension
        return (precision * shrink).max(axis=0)

    def kriging(self, detail: Detail) -> LocalKriging:
        """Return the predictor of `columns` at this detail."""
        dimension = self.covariance.domain.dimension
        # Every channel has its own sites round a cell, so cells are smaller and their neighbours more.
        growth = len(self.tree.roots) ** 0.5
        among_sites, in_gaps = (grain._replace(nodes=round(grain.nodes * growth)) for grain in detail[:2])
        per_cell = math.ceil(_PER_CELL.get(dimension, 1) * min(1.5 / growth, 1))
        detail = Detail(among_sites, in_gaps, per_cell, self.problem.sites.has_many_dimensions)
        return LocalKriging(self.covariance, self.tree, self.summaries, detail, self.averages)

    @cached_property
    def trend(self) -> Trend:
        """The trend, from two views that fail in opposite ways.

        The neighbour factor sees covariates that vary from site to site, but with noisy data it overstates
        what is known of slow ones. An overview of large summaries sees only the slow ones, but well.
        """
        if self.columns.shape[1] == 1:
            return Trend(np.empty(0), np.empty((0, 0)))
        close = self._trend_from_neighbors()
        overview = self.kriging(Detail(_OVERVIEW, _OVERVIEW))
        nodes, factor = replace(overview, detail=overview.detail._replace(nearest=False)).overview()
        if np.median(self.summaries.bend[nodes]) > _BLURRED * self.variance:
            return close
        white = solve_triangular(factor, self.averages[nodes], trans="T", check_finite=False)
        design, residuals = white[:, :-1] @ close.root, white[:, -1] - white[:, :-1] @ close.coefficients
        shares, directions = np.linalg.eigh(design.T @ design)
        seen = shares > _SEEN_FROM_AFAR
        root = close.root @ directions / np.sqrt(np.where(seen, shares, 1))
        scores = (residuals @ design @ directions)[seen] / np.sqrt(shares[seen])
        return Trend(close.coefficients + root[:, seen] @ scores, root)

    def _trend_from_neighbors(self) -> Trend:
        # A sample of the sites says enough about a constant, but it may miss what a covariate does.
        varies = any(np.ptp(self.columns[self.tree.run(root), :-1], axis=0).any() for root in self.tree.roots)
        blocks = Blocks.of(self.tree) if varies else self.problem.sites.sample
        whitened = blocks.whiten(self.covariance.formula, self.tree.positions, self.noise, self.columns)
        if whitened is None:
            raise SolveError(NOT_DEFINITE)
        white = whitened[0] * np.sqrt(blocks.weights)[:, None]
        return Trend.from_whitened(white[:, :-1], white[:, -1])
