"""Routes to the exact posterior."""

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy import linalg, sparse

from besov.arrays import Floats, slices
from besov.covariances.discrete.filters import EigenFilter
from besov.errors import SolveError
from besov.linalg.pencil import entries_on, pattern_of, quadratic_forms
from besov.solvers.sparse.route import Route, Smoothed, noisy_cholesky
from besov.threads import spread, thread_count

if TYPE_CHECKING:
    from besov.linalg.factors import Factor, Factoriser

_COLUMNS_AT_ONCE, _ROWS_AT_ONCE = 32, 2048
_MOST_KEPT = 2**26


class ByPrecision(Route):
    """One factorisation of the posterior precision, which is sparse for a whole power."""

    least_noise: ClassVar[float] = 1e-11

    @cached_property
    def _prior_precision(self) -> sparse.csr_array:
        return self.prior.precision()

    @cached_property
    def _precision(self) -> sparse.csr_array:
        return self._prior_precision + self.sites.T @ sparse.diags_array(1 / self._noise) @ self.sites

    @cached_property
    def _factoriser(self) -> "Factoriser":
        from besov.linalg.factors import Factoriser

        return Factoriser(pattern_of(self._precision, self.prior.domain.pencil.pattern))

    @cached_property
    def _factor(self) -> "Factor":
        factor = self._factoriser.factor(entries_on(self._factoriser.pattern, self._precision))
        if not factor.exists:
            raise SolveError("The posterior precision is not positive definite. Raise noise_std.")
        return factor

    @cached_property
    def _inverse(self) -> Floats:
        return self._factoriser.inverse_entries(self._factor)

    def _solve(self, loads: Floats) -> Floats:
        return self.covariance(sparse.eye_array(len(loads), format="csr"), sparse.csr_array(loads.T))

    def smooth(self, columns: Floats, accuracy: float) -> Smoothed:
        noise = self._noise[:, None]
        nodes = self._solve(self.sites.T @ (columns / noise))
        correction = self._solve(
            self.sites.T @ ((columns - self.sites @ nodes) / noise) - self._prior_precision @ nodes
        )
        nodes += correction
        # As the least value of what the mean minimises, this is hardly moved by errors in the mean.
        left = columns - self.sites @ nodes
        products = left.T @ (left / noise) + nodes.T @ (self._prior_precision @ nodes)
        return Smoothed(nodes, products, self.sites @ correction)

    @property
    def _least_slack(self) -> float:
        # A reading of one node adds to the diagonal alone, which leaves its variance all its digits.
        return 1e-13 if self.sites.nnz == len(self.noise) else super()._least_slack

    def variance(self, x: sparse.csr_array) -> Floats:
        return quadratic_forms(self._factoriser.pattern, self._inverse, x)

    def covariance(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        factor, pieces = self._factor, slices(y.shape[0], _COLUMNS_AT_ONCE)
        return np.hstack(spread(lambda rows: self._factoriser.between(x, y[rows].T).through(factor), pieces))


class BySites(Route):
    """For few sites: a dense factorisation of their covariance, and a solve on the nodes for each."""

    @cached_property
    def _to_nodes(self) -> Floats | None:
        """The covariance of every node with the sites, if there is room to keep it."""
        sites, count = self._scaled_sites, self.sites.shape[1]
        if count * sites.shape[0] > _MOST_KEPT:
            return None
        return self._filter.between(sparse.diags_array(self.prior.scales, format="csr"), sites)

    def _to_sites(self, x: sparse.csr_array) -> Floats:
        if self._to_nodes is not None:
            return x @ self._to_nodes
        return self._filter.between(
            self._scaled_sites if x is self.sites else self.prior.scaled(x), self._scaled_sites
        )

    @cached_property
    def _whitener(self) -> Floats:
        """The lower triangular W with Wᵀ W = C⁻¹."""
        matrix = self._to_sites(self.sites)
        # Two ways to the same variances show what rounding does to them.
        self._rounding = np.abs(matrix.diagonal() - self._filter.diagonal(self._scaled_sites)).max()
        factor, self.approximations["jitter"] = noisy_cholesky(matrix, self.noise)
        return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]

    def smooth(self, columns: Floats, accuracy: float) -> Smoothed:
        return self._from_weights(columns, self._whitener.T @ (self._whitener @ columns))

    def inverse(self, columns: Floats, nodes: Floats) -> tuple[Floats, Floats]:
        whitener = self._whitener
        return whitener.T @ (whitener @ columns), np.einsum("ij,ij->j", whitener, whitener)

    def _explained(self, x: sparse.csr_array) -> Floats:
        return linalg.blas.dtrmm(1.0, self._whitener, self._to_sites(x).T, lower=True, overwrite_b=True)

    def variance(self, x: sparse.csr_array) -> Floats:
        return np.maximum(self._unexplained(x), self._rounding)

    def _unexplained(self, x: sparse.csr_array) -> Floats:
        whitener, prior = self._whitener, self._filter.diagonal(self.prior.scaled(x))
        if self._to_nodes is not None or x.shape[0] <= len(whitener):
            blocks = (self._explained(x[rows]) for rows in slices(x.shape[0], _ROWS_AT_ONCE))
            return prior - np.concatenate([np.einsum("ij,ij->j", block, block) for block in blocks])

        # For many targets it is cheaper to whiten first, and to solve once for each row of W.
        def explained(pieces: list[slice]) -> Floats:
            blocks = (self._spread_out(x, whitener[rows].T) for rows in pieces)
            return sum((np.einsum("ij,ij->i", block, block) for block in blocks), np.zeros(x.shape[0]))

        pieces = self._filter.pieces(len(whitener))
        rounds = min(len(pieces), 8 * thread_count())
        shares = [pieces[start::rounds] for start in range(rounds)]
        return prior - sum(spread(explained, shares, "Finding the error bars"))

    def covariance(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        left = self._explained(x)
        prior = self._filter.between(self.prior.scaled(x), self.prior.scaled(y))
        return prior - left.T @ (left if y is x else self._explained(y))


class ByModes(Route):
    """A dense factorisation in the eigenbasis. Any spectrum and any number of sites, on few nodes."""

    least_noise: ClassVar[float] = 1e-10

    @cached_property
    def _roots(self) -> tuple[Floats, Floats]:
        """R with R Rᵀ the nodes' posterior covariance, and the map from its modes to the prior's."""
        pencil = self.prior.domain.pencil
        modes = EigenFilter(pencil, self.prior.multiplier(pencil.eigenpairs[0]))
        prior = modes.root(sparse.diags_array(self.prior.scales, format="csr"))
        information = self.sites.T @ sparse.diags_array(1 / self._noise) @ self.sites
        factor, failure = linalg.lapack.dpotrf(np.eye(len(prior)) + prior.T @ (information @ prior))
        if failure:
            raise SolveError("The posterior precision is not positive definite. Raise noise_std.")
        inverse = linalg.lapack.dtrtri(factor)[0]
        return prior @ inverse, inverse

    def smooth(self, columns: Floats, accuracy: float) -> Smoothed:
        (root, to_prior), noise = self._roots, self._noise[:, None]
        modes, left = np.zeros((len(root), columns.shape[1])), columns
        # The second step removes the rounding errors of the first, and its size measures them.
        for _ in range(2):
            step = root.T @ (self.sites.T @ (left / noise)) - to_prior.T @ (to_prior @ modes)
            modes += step
            left = columns - self.sites @ (root @ modes)
        white = to_prior @ modes
        return Smoothed(root @ modes, left.T @ (left / noise) + white.T @ white, self.sites @ (root @ step))

    def variance(self, x: sparse.csr_array) -> Floats:
        pieces = slices(x.shape[0], _ROWS_AT_ONCE)
        return np.concatenate([np.square(x[rows] @ self._roots[0]).sum(axis=1) for rows in pieces])

    def covariance(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        return (x @ self._roots[0]) @ (y @ self._roots[0]).T
