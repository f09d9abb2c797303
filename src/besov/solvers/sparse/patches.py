"""The route for many sites and any spectrum: conjugate gradients for the mean, patches for the rest.

A patch is a cluster of nodes with a halo, cut out of the domain. The sites in the halo screen the cluster
from the cut, so there the patch has nearly the posterior covariance of the whole domain.
"""

from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from besov.arrays import Floats, Indices, slices
from besov.covariances.discrete.filters import RationalFilter
from besov.errors import SolveError
from besov.linalg.partition import clusters, surroundings
from besov.progress import announce
from besov.solvers.sparse.route import Route, Smoothed, noisy_cholesky
from besov.threads import spread

# Sites in a cluster, and in the halos to choose from.
_CLUSTER, _HALOS = 200, (250, 700, 2000)
_MOST_IN_A_PATCH, _MOST_ANCHORS = 6000, 2000
# Cutting out a patch changes more than an error of this size in the spectrum does.
_PATCH_ACCURACY = 1e-3
_TRIALS, _STD_TOLERANCE = 12, 0.01
_MOST_ITERATIONS = 400
_COLUMNS_AT_ONCE, _ENTRIES_AT_ONCE = 32, 2**24


class Patch(NamedTuple):
    nodes: Indices
    filter: RationalFilter
    sites: Indices  # those that lie wholly inside


class Conditional(NamedTuple):
    """The rows of an approximate inverse Cholesky factor for one cluster's sites, given earlier clusters'."""

    sites: Indices
    rows: Floats


class ByPatches(Route):
    least_noise: ClassVar[float] = 1e-8
    settings: ClassVar[tuple[str, ...]] = ("neighbors",)

    @cached_property
    def _homes(self) -> Indices:
        """A node of each site."""
        return self.sites.indices[self.sites.indptr[:-1]]

    @cached_property
    def _loads(self) -> Indices:
        return np.bincount(self._homes, minlength=self.sites.shape[1])

    @cached_property
    def _clusters(self) -> list[Indices]:
        return clusters(self.prior.domain.pencil.pattern, self._loads, _CLUSTER)

    @cached_property
    def _cluster_of(self) -> Indices:
        owners = np.empty(self.sites.shape[1], np.int64)
        for number, nodes in enumerate(self._clusters):
            owners[nodes] = number
        return owners

    @cached_property
    def _coarse(self) -> RationalFilter:
        return self.prior.rational_filter(_PATCH_ACCURACY)

    @cached_property
    def _by_node(self) -> sparse.csr_array:
        return sparse.csr_array(self.sites.T)

    def _patch(self, cluster: int, halo: int) -> Patch:
        nodes = surroundings(self._coarse.pencil.pattern, self._clusters[cluster], self._loads, halo)
        touched, counts = np.unique(self._by_node[nodes].indices, return_counts=True)
        sites = touched[counts == self.sites.indptr[touched + 1] - self.sites.indptr[touched]]
        if len(sites) > _MOST_IN_A_PATCH:
            raise SolveError(
                f"{len(sites):,} sites lie within a few edges of each other, too many for this kernel. "
                'Use solver="dense", or a Matern kernel whose nu + d/2 is a whole number.'
            )
        return Patch(nodes, self._coarse.restricted(nodes), sites)

    def _factor(self, patch: Patch, sites: Indices) -> tuple[sparse.csr_array, Floats]:
        """Return some sites as readings on a patch, and the Cholesky factor of their covariance there."""
        readings = self._scaled_sites[sites][:, patch.nodes]
        return readings, noisy_cholesky(patch.filter.between(readings, readings), self._noise[sites])[0]

    @cached_property
    def _is_anchor(self) -> NDArray[np.bool_]:
        """Marks a thin sample of the sites that comes before all clusters, and carries the long scales."""
        count = len(self.noise)
        return np.random.default_rng(0).permutation(count) < min(_MOST_ANCHORS, count // 8 + 1)

    def _conditional(self, cluster: int) -> Conditional:
        patch = self._patch(cluster, _HALOS[0])
        owners = np.where(self._is_anchor[patch.sites], -1, self._cluster_of[self._homes[patch.sites]])
        earlier, own = patch.sites[owners < cluster], patch.sites[owners == cluster]
        sites = np.append(earlier, own)
        if not len(own):
            return Conditional(own, np.empty((0, 0)))
        inverse = linalg.lapack.dtrtri(self._factor(patch, sites)[1], lower=True)[0]
        return Conditional(sites, inverse[len(earlier) :].copy())

    @cached_property
    def _conditionals(self) -> list[Conditional]:
        anchors = np.flatnonzero(self._is_anchor)
        readings = self._scaled_sites[anchors]
        factor = noisy_cholesky(self._filter.between(readings, readings), self._noise[anchors])[0]
        first = Conditional(anchors, linalg.lapack.dtrtri(factor, lower=True)[0])
        _ = self._cluster_of, self._coarse
        return [first, *spread(self._conditional, range(len(self._clusters)), "Preparing the patches")]

    def _precondition(self, columns: Floats) -> Floats:
        result = np.zeros_like(columns)
        for sites, rows in self._conditionals:
            result[sites] += rows.T @ (rows @ columns[sites])
        return result

    def _weights(self, columns: Floats, accuracy: float = 1e-6) -> Floats:
        """Return C⁻¹ · columns, by preconditioned conjugate gradients on all columns at once."""
        weights, residuals = np.zeros_like(columns), columns.copy()
        directions = self._precondition(residuals)
        sizes = first = np.einsum("ij,ij->j", residuals, directions)
        for iteration in range(_MOST_ITERATIONS):
            if np.all(sizes <= accuracy**2 * first):
                self.approximations.setdefault("iterations", iteration)
                return weights
            announce("Solving")
            images = self._spread_out(self.sites, directions) + self._noise[:, None] * directions
            steps = sizes / (np.einsum("ij,ij->j", directions, images) + 1e-300)
            weights += steps * directions
            residuals -= steps * images
            following, before = self._precondition(residuals), sizes
            sizes = np.einsum("ij,ij->j", residuals, following)
            directions = following + sizes / (before + 1e-300) * directions
        raise SolveError(
            f"Conjugate gradients did not converge in {_MOST_ITERATIONS} steps. Raise noise_std, or lower nu."
        )

    def smooth(self, columns: Floats, accuracy: float) -> Smoothed:
        count = self.sites.shape[1]
        nodes = np.unique(np.random.default_rng(0).integers(count, size=_TRIALS))
        trials = sparse.eye_array(count, format="csr")[nodes]
        to_trials = self._to_sites(trials)
        weights = self._weights(np.hstack([columns, to_trials]), accuracy)
        explained = np.einsum("ij,ij->j", to_trials, weights[:, columns.shape[1] :])
        self._choose_halo(trials, self._filter.diagonal(self.prior.scaled(trials)) - explained)
        return self._from_weights(columns, weights[:, : columns.shape[1]])

    def smooth_again(self, columns: Floats, accuracy: float) -> Smoothed:
        return self._from_weights(columns, self._weights(columns, accuracy))

    def _choose_halo(self, trials: sparse.csr_array, exact: Floats) -> None:
        """Widen the halo until the error bars at some trial nodes are right."""
        floor = 10 * self.least_noise * self.prior.mean_variance
        for halo in _HALOS:
            self.approximations["neighbors"] = halo
            errors = np.sqrt(np.maximum(self.variance(trials), floor) / np.maximum(exact, floor)) - 1
            self.approximations["std_error"] = error = float(np.sqrt(np.mean(errors**2)))
            if error <= _STD_TOLERANCE:
                return

    def variance(self, x: sparse.csr_array) -> Floats:
        _ = self._scaled_sites, self._coarse
        owners, scaled = self._cluster_of[x.indices[x.indptr[:-1]]], self.prior.scaled(x)
        order, variance = np.argsort(owners, kind="stable"), np.empty(x.shape[0])

        def fill(rows: Indices) -> None:
            patch = self._patch(owners[rows[0]], self.approximations["neighbors"])
            targets = scaled[rows][:, patch.nodes]
            variance[rows] = patch.filter.diagonal(targets)
            if len(patch.sites):
                readings, factor = self._factor(patch, patch.sites)
                for piece in slices(len(rows), _ENTRIES_AT_ONCE // len(factor)):
                    to_sites = patch.filter.between(readings, targets[piece])
                    white = linalg.solve_triangular(factor, to_sites, lower=True, check_finite=False)
                    variance[rows[piece]] -= np.einsum("ij,ij->j", white, white)

        spread(fill, np.split(order, np.flatnonzero(np.diff(owners[order])) + 1), "Finding the error bars")
        return variance

    def inverse(self, columns: Floats, nodes: Floats) -> tuple[Floats, Floats]:
        _ = self._scaled_sites, self._coarse, self._by_node
        owners, solved, diagonal = (
            self._cluster_of[self._homes],
            np.empty_like(columns),
            np.empty(len(columns)),
        )

        def fill(cluster: int) -> None:
            patch = self._patch(cluster, self.approximations["neighbors"])
            others, own = (patch.sites[(owners[patch.sites] == cluster) == mine] for mine in (False, True))
            sites, last = np.append(others, own), slice(len(others), None)
            factor = self._factor(patch, sites)[1]
            white = linalg.solve_triangular(factor, columns[sites], lower=True, check_finite=False)
            whitener = np.tril(linalg.lapack.dtrtri(factor[last, last], lower=True)[0])
            solved[own], diagonal[own] = whitener.T @ white[last], np.einsum("ij,ij->j", whitener, whitener)

        spread(fill, np.unique(owners).tolist(), "Validating")
        return solved, diagonal

    def _to_sites(self, x: sparse.csr_array) -> Floats:
        return self._filter.between(self._scaled_sites, self.prior.scaled(x))

    def covariance(self, x: sparse.csr_array, y: sparse.csr_array) -> Floats:
        if x.shape[0] < y.shape[0]:
            return self.covariance(y, x).T
        pieces = slices(y.shape[0], _COLUMNS_AT_ONCE)
        explained = np.hstack(
            [self._spread_out(x, self._weights(self._to_sites(y[rows]))) for rows in pieces]
        )
        return self._filter.between(self.prior.scaled(x), self.prior.scaled(y)) - explained
