"""Posterior variances and covariances for more sites than one matrix can hold."""

from functools import cached_property

import numpy as np
import scipy.sparse

from besov.arrays import Floats, Indices, slices
from besov.errors import InputError
from besov.solvers.base import Inverse, Posterior, Trend
from besov.solvers.local.kriging import LocalKriging
from besov.solvers.local.trials import LEVELS, Trials
from besov.solvers.local_inverse import local_inverse
from besov.solvers.readings import Read, Reading

_MOST_COVARIANCE_PAIRS = 2e10


class LargePosterior(Posterior):
    """Its error bars are those of kriging from neighbourhoods, plus what the uncertain trend adds."""

    def __init__(self, trials: Trials, trend: Trend) -> None:
        self._trials, self.trend = trials, trend

    @cached_property
    def _errors(self) -> LocalKriging:
        return self._trials.problem.kriging(LEVELS[self._trials.level_for_std()])

    def variance(self, x: Floats, design: Floats) -> Floats:
        kriged = self._errors(x, variance=True, step="Error bars")
        return kriged.variance + np.sum(((design - kriged.columns[:, :-1]) @ self.trend.root) ** 2, axis=1)

    def _read_from(self, kriging: LocalKriging, reading: Reading, design: Floats) -> Read:
        if reading.is_distant:
            kriging = self._trials.problem.kriging(LEVELS[self._trials.level_for_parts()])
        columns, explained = kriging.read(reading)
        unseen = design - columns[:, :-1]
        by_trend = np.sum((unseen @ self.trend.root) ** 2, axis=1)
        return Read(columns[:, -1] + unseen @ self.trend.coefficients, by_trend - explained)

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        """Return the covariance of the kriging errors: semidefinite, with `variance` on its diagonal."""
        prior, centroid = self._errors.covariance, self._errors.summaries.centroid
        x_nodes, x_weights = self._drawn_on(x)
        y_nodes, y_weights = (x_nodes, x_weights) if y is x else self._drawn_on(y)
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
        x_trend = (x_design - x_weights @ self._errors.averages[x_nodes, :-1]) @ self.trend.root
        y_trend = (y_design - y_weights @ self._errors.averages[y_nodes, :-1]) @ self.trend.root
        return matrix + x_trend @ y_trend.T

    def inverse(self, groups: list[Indices]) -> Inverse | None:
        return local_inverse(self._trials.problem, LEVELS[self._trials.level_for_std()], groups)

    def covariance_cost(self, targets: int) -> float:
        return 10 * min(len(self._problem.sites), 300 * targets) ** 2

    def _drawn_on(self, x: Floats) -> tuple[Indices, scipy.sparse.csc_array]:
        """Return the nodes that the targets draw on, and their weights."""
        weights = self._errors.weights(x)
        nodes, columns = np.unique(weights.indices, return_inverse=True)
        compact = scipy.sparse.csr_array((weights.data, columns, weights.indptr), shape=(len(x), len(nodes)))
        return nodes.astype(np.int64), compact.tocsc()

    def _shared_errors(self, first: Indices, second: Indices) -> scipy.sparse.csr_array:
        """Return the covariance of the nodes' errors: a node shares the error of each node within it."""
        nodes = np.union1d(first, second)
        size, summaries = self._errors.tree.size, self._errors.summaries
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
