"""Posterior variances and covariances for more sites than one matrix can hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from besov.arrays import Floats, Indices, slices
from besov.covariances.stationary import Stationary
from besov.errors import InputError, SolveError
from besov.solvers.base import Problem, Trend
from besov.solvers.blocks import Blocks
from besov.solvers.local import NOT_DEFINITE, LocalKriging
from besov.solvers.neighborhoods import Goal
from besov.solvers.summaries import Summaries, summarise
from besov.solvers.tree import Tree

# The least noise variance, as a fraction of the kernel's, at which every neighbourhood can be factorised.
_LEAST_NOISE = 1e-12
# A variance hardly depends on how the weight is spread within a summary.
_GOAL = Goal(relative=0.01, absolute=0.0, blur=0.0)
_MOST_COVARIANCE_PAIRS = 2e10


@dataclass(frozen=True, eq=False)
class SortedProblem:
    """A problem in the order of its tree, with what the large solvers derive from it."""

    problem: Problem

    @property
    def tree(self) -> Tree:
        return self.problem.sites.tree

    @property
    def covariance(self) -> Stationary:
        assert isinstance(self.problem.covariance, Stationary)
        return self.problem.covariance

    @property
    def jitter(self) -> float:
        return max(_LEAST_NOISE * self.covariance.variance - float(self.problem.noise.min()), 0.0)

    @cached_property
    def noise(self) -> Floats:
        return self.problem.noise[self.tree.order] + self.jitter

    @cached_property
    def values(self) -> Floats:
        return self.problem.values[self.tree.order]

    @cached_property
    def design(self) -> Floats:
        return self.problem.design[self.tree.order]

    @cached_property
    def summaries(self) -> Summaries:
        return summarise(self.tree, self.covariance, self.noise)

    def kriging(self, goal: Goal, columns: Floats) -> LocalKriging:
        return LocalKriging(self.covariance, self.tree, self.summaries, goal, columns)

    def trend(self) -> Trend:
        """Return the trend under the neighbour factor."""
        # A sample of the sites says enough about a constant, but it may miss what a covariate does.
        constant = self.design.size == 0 or np.ptp(self.design) == 0
        blocks = self.problem.sites.sample if constant else Blocks.of(self.tree)
        columns = np.column_stack([self.design, self.values])
        whitened = blocks.whiten(self.covariance.table, self.tree.positions, self.noise, columns)
        if whitened is None:
            raise SolveError(NOT_DEFINITE)
        white = whitened[0] * np.sqrt(blocks.weights)[:, None]
        return Trend.from_whitened(white[:, :-1], white[:, -1])

    @cached_property
    def error_bars(self) -> "ErrorBars":
        return ErrorBars(self.kriging(_GOAL, self.design))


@dataclass(frozen=True, eq=False)
class ErrorBars:
    """The errors of kriging from neighbourhoods, plus what the uncertain trend adds."""

    kriging: LocalKriging

    def variance(self, trend: Trend, x: Floats, design: Floats) -> Floats:
        kriged = self.kriging(x, variance=True, step="Error bars")
        return kriged.variance + np.sum(((design - kriged.columns) @ trend.root) ** 2, axis=1)

    def covariance(self, trend: Trend, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        """Return the covariance of the kriging errors, which is positive semidefinite and agrees with `variance`."""
        prior, centroid = self.kriging.covariance, self.kriging.summaries.centroid
        x_nodes, x_weights = self._weights(x)
        y_nodes, y_weights = (x_nodes, x_weights) if y is x else self._weights(y)
        if len(x_nodes) * len(y_nodes) > _MOST_COVARIANCE_PAIRS:
            raise InputError(
                f"These targets draw on {len(x_nodes):,} × {len(y_nodes):,} pairs of sites, and the limit is "
                f"{_MOST_COVARIANCE_PAIRS:,.0f}. Ask for the covariance of fewer or closer targets at a time."
            )
        matrix = prior.between(x, y)
        for part in slices(len(y_nodes), 2**22 // max(len(x_nodes), len(x))):
            nodes = y_nodes[part]
            among_nodes = prior.between(centroid[x_nodes], centroid[nodes])
            matrix += (x_weights @ among_nodes - prior.between(x, centroid[nodes])) @ y_weights[:, part].T
        for part in slices(len(x_nodes), 2**22 // len(y)):
            matrix -= x_weights[:, part] @ prior.between(centroid[x_nodes[part]], y)
        matrix += (x_weights @ self._shared_errors(x_nodes, y_nodes) @ y_weights.T).toarray()
        x_trend = (x_design - x_weights @ self.kriging.averages[x_nodes]) @ trend.root
        y_trend = (y_design - y_weights @ self.kriging.averages[y_nodes]) @ trend.root
        return matrix + x_trend @ y_trend.T

    def _weights(self, x: Floats) -> tuple[Indices, scipy.sparse.csc_array]:
        """Return the nodes that the targets draw on, and their weights."""
        weights = self.kriging.weights(x)
        nodes, columns = np.unique(weights.indices, return_inverse=True)
        compact = scipy.sparse.csr_array((weights.data, columns, weights.indptr), shape=(len(x), len(nodes)))
        return nodes.astype(np.int64), compact.tocsc()

    def _shared_errors(self, first: Indices, second: Indices) -> scipy.sparse.csr_array:
        """Return the covariance of the nodes' errors: a node has its share of the error of each node within it."""
        nodes = np.union1d(first, second)
        size, summaries = self.kriging.tree.size, self.kriging.summaries
        shared = scipy.sparse.diags_array(summaries.error[nodes]).tocsr()
        # Walk from the root down to every node, and note the log share of the path on the way.
        walking, at, log_share, ancestors = (
            np.arange(len(nodes)),
            np.zeros_like(nodes),
            np.zeros(len(nodes)),
            [],
        )
        while len(walking := walking[at[walking] != nodes[walking]]):
            here = at[walking]
            place = np.searchsorted(nodes, here)
            ancestors.append(np.column_stack([place, walking])[nodes[place] == here])
            right = here + 2 * size[here + 1]
            leftward, share = nodes[walking] < right, summaries.left_share[here]
            at[walking] = np.where(leftward, here + 1, right)
            log_share[walking] += np.log(np.maximum(np.where(leftward, share, 1 - share), 1e-300))
        if ancestors:
            outer, inner = np.concatenate(ancestors).T
            entries = np.exp(log_share[inner] - log_share[outer]) * summaries.error[nodes[inner]]
            nested = scipy.sparse.csr_array((entries, (outer, inner)), shape=shared.shape)
            shared = shared + nested + nested.T
        return shared[np.searchsorted(nodes, first)][:, np.searchsorted(nodes, second)]
