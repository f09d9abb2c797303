"""Draws of any covariance, each position given those before it."""

import threading
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.covariances.compiled import Compiled
from besov.covariances.matrix.mapped import Pulled
from besov.covariances.warped import Warped
from besov.errors import InputError, SolveError
from besov.solvers.base import Problem, Sites
from besov.solvers.dense import whiten

Joint = Callable[[np.random.Generator, int], Floats]
"""Makes some draws at fixed positions, as columns."""

MOST_EXACT = 5000
"""The most positions for one factorisation, if there is another way."""
_MOST_DENSE = 20_000
# As fractions of the variance.
_JITTERS = (1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5)
_KNOWN, _MEMORY_JITTER = 3e-12, 1e-10
_LEVEL = 2


def distinct(rows: Floats) -> tuple[Indices, Indices]:
    """Return where each distinct row first stands, in order, and which of those each row is."""
    keys = np.ascontiguousarray(rows + 0.0).view(np.dtype((np.void, 8 * rows.shape[1]))).ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[which]


def root_of(matrix: Floats, scales: Floats, least_jitter: float = 0.0) -> Floats:
    """Return the lower factor of a semidefinite matrix whose rounding errors are relative to `scales`."""
    for jitter in (jitter for jitter in _JITTERS if jitter >= least_jitter):
        lifted = np.array(matrix, order="F")
        lifted[np.diag_indices_from(lifted)] += jitter * np.maximum(scales, 1e-3 * scales.mean()) + 1e-300
        factor, failure = lapack.dpotrf(lifted, lower=True, overwrite_a=True)
        if not failure:
            return factor
    raise SolveError("The covariance of the targets is not positive definite. Raise noise_std, or lower nu.")


def by_factor(matrix: Floats, scales: Floats) -> Joint:
    """Draw exactly from a covariance matrix. What it leaves no doubt about stays zero."""
    free = matrix.diagonal() > _KNOWN * np.maximum(scales, 1e-3 * scales.mean())
    root: Floats = np.zeros((len(free), free.sum()))
    if free.any():
        root[free] = root_of(matrix[np.ix_(free, free)], scales[free])
    return lambda rng, count: root @ rng.standard_normal((count, root.shape[1])).T


def in_sequence(covariance: Covariance, positions: Floats) -> Joint:
    """Draw by one factorisation, or for many positions from coarse to fine, each given its neighbours."""
    covariance, warp = _unwarped(covariance)
    first, which = distinct(positions)
    places = warp(positions[first])
    if isinstance(covariance, Compiled) and len(places) > MOST_EXACT:
        from besov.solvers.sampling.colouring import by_neighbors

        joint = by_neighbors(covariance, places)
    else:
        _require_few(covariance, len(places))
        joint = by_factor(covariance.between(places, places), covariance.diagonal(places))
    return lambda rng, count: joint(rng, count)[which]


class Remembering:
    """A realisation that is drawn where it is asked for, given all that it has answered so far."""

    def __init__(self, covariance: Covariance, rng: np.random.Generator) -> None:
        self._covariance, self._warp = _unwarped(covariance)
        self._rng, self._lock = rng, threading.Lock()
        self._places: Floats = np.empty((0, len(self._covariance.domain.wraps)))
        self._values: Floats = np.empty(0)
        self._factor, self._white = np.empty((0, 0)), np.empty(0)

    def __call__(self, positions: Floats) -> Floats:
        with self._lock:
            known, places = len(self._places), np.concatenate([self._places, self._warp(positions)])
            first, which = distinct(places)
            if len(first) > known:
                large = isinstance(self._covariance, Compiled) and len(first) > MOST_EXACT
                values = (self._by_neighbors if large else self._exactly)(places[first[known:]])
                self._places, self._values = places[first], np.append(self._values, values)
            return self._values[which[known:]]

    def _exactly(self, new: Floats) -> Floats:
        covariance, known = self._covariance, len(self._places)
        _require_few(covariance, known + len(new))
        shared = (
            whiten(self._factor, covariance.between(self._places, new)) if known else np.empty((0, len(new)))
        )
        scales = covariance.diagonal(new)
        own = root_of(covariance.between(new, new) - shared.T @ shared, scales, _MEMORY_JITTER)
        self._factor = np.block([[self._factor, np.zeros(shared.shape)], [shared.T, own]])
        self._white = np.append(self._white, self._rng.standard_normal(len(new)))
        return self._factor[known:] @ self._white

    def _by_neighbors(self, new: Floats) -> Floats:
        """Draw everything afresh, and correct that by kriging its departure from what is known."""
        from besov.solvers.local.sorted_problem import SortedProblem
        from besov.solvers.local.trials import LEVELS

        covariance, known = self._covariance, len(self._places)
        fresh = in_sequence(covariance, np.concatenate([self._places, new]))(self._rng, 1)[:, 0]
        if not known:
            return fresh
        assert isinstance(covariance, Compiled)
        variances = covariance.diagonal(self._places)
        noise = 2 * _MEMORY_JITTER * np.maximum(variances, 1e-3 * variances.mean())
        sites, departures = Sites(covariance.domain, self._places), self._values - fresh[:known]
        problem = SortedProblem(Problem(covariance, sites, departures, noise, np.empty((known, 0)), None))
        return fresh[known:] + problem.kriging(LEVELS[_LEVEL])(new).columns[:, 0]


def _unwarped(covariance: Covariance) -> tuple[Covariance, Callable[[Floats], Floats]]:
    if isinstance(covariance, Warped | Pulled):
        inner, warp = _unwarped(covariance.inner)
        return inner, lambda positions: warp(covariance.warp(positions))
    return covariance, np.ascontiguousarray


def _require_few(covariance: Covariance, count: int) -> None:
    if count > _MOST_DENSE:
        raise InputError(
            f"Draws of this kernel on {covariance.domain!r} need a dense factor, of at most "
            f"{_MOST_DENSE:,} distinct sites and targets, not {count:,}. Ask for fewer targets."
        )
