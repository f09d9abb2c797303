"""Cholesky's factorisation of a posterior covariance, pivoting on the largest variance among candidates.

A measurement never raises a variance, so an old variance bounds the new one. Only candidates whose bounds
reach the top are brought up to date, many at a time. The pivots are those of the plain algorithm, but the
work is in matrix products and nothing of size candidates × pivots is stored.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from besov.arrays import Floats, Indices, slices
from besov.domains import Domain
from besov.fields.solution import Solution
from besov.progress import announce
from besov.threads import serial_blas

# The second is for the solvers that search a neighbourhood for each candidate, in every call.
_SHORTLIST, _LOCAL_SHORTLIST = 2048, 256
# Variances this close count as equal. It is a little over the precision in which they are ranked.
_TIE = 1 - 3e-7
# Of the prior variance: the least noise, which keeps pivots clear of the covariance's rounding errors.
_LEAST_NOISE = 1e-11


class Shortlist(NamedTuple):
    rows: Indices
    variances: Floats
    explained: Floats  # each row's entries in the factor
    level: float  # no other candidate has a larger variance


class Outcome(NamedTuple):
    rows: Indices  # of the candidates that were chosen
    largest: Floats  # variance among all of them, before the first and after each
    factor: Floats  # Cholesky's, of the covariance of the new measurements


class Pivots:
    """Chooses `count` of the positions, to be measured each with a noise of the given variance."""

    def __init__(self, solution: Solution, x: Floats, design: Floats, noise: Floats, count: int) -> None:
        self._solution, self._x, self._design = solution, x, design
        self._initial = np.maximum(solution.variance(x, design), 0)
        self._bounds, self._unit = self._initial.copy(), float(self._initial.max()) or 1.0
        self._is_noisy = bool(noise.any())
        self._noise = np.maximum(noise, _LEAST_NOISE * solution.prior.diagonal(x).max() + 1e-300)
        # Equal candidates are met in a scattered order, so that a shortlist of them covers the region.
        self._scattered = np.append(0, 1 + np.random.default_rng(0).permutation(len(x) - 1))
        self._size = _LOCAL_SHORTLIST if solution.posterior.name in ("neighbors", "iterative") else _SHORTLIST
        self._factor = np.zeros((count, count))
        self._chosen: list[int] = []
        self._largest: list[float] = []

    def choose(self) -> Outcome:
        count = len(self._factor)
        while len(self._chosen) < count:
            announce("Choosing sites", len(self._chosen) / count)
            self._take_from(shortlist := self._shortlist())
        if (left := self._bounds[shortlist.rows].max(initial=0)) < _TIE * shortlist.level:
            left = self._shortlist().variances.max(initial=0)
        largest = np.maximum([*self._largest, left], self._largest_at_chosen())
        return Outcome(np.array(self._chosen), largest, self._factor)

    def _covariance(self, rows: Indices, columns: Indices) -> Floats:
        x, design = self._x[rows], self._design[rows]
        y, y_design = (x, design) if columns is rows else (self._x[columns], self._design[columns])
        return self._solution.covariance(x, design, y, y_design)

    def _refresh(self, rows: Indices) -> Floats:
        """Bring the bounds of some candidates up to date, and return their rows of the factor."""
        if not (done := len(self._chosen)):
            return np.empty((len(rows), 0))
        shared = self._covariance(rows, np.array(self._chosen)).T
        explained = solve_triangular(
            self._factor[:done, :done], shared, lower=True, overwrite_b=True, check_finite=False
        ).T
        self._bounds[rows] = np.maximum(self._initial[rows] - np.einsum("ij,ij->i", explained, explained), 0)
        return explained

    def _ranked(self, rows: Indices) -> Indices:
        """Return the order of falling bounds, which leaves as they stand those that rounding alone parts."""
        return np.argsort(-(self._bounds[rows] / self._unit).astype(np.float32), kind="stable")

    def _shortlist(self) -> Shortlist:
        waiting = self._scattered[self._ranked(self._scattered)][: len(self._x) - len(self._chosen)]
        rows, explained, level = waiting[:0], np.empty((0, len(self._chosen))), 0.0
        for piece in slices(len(waiting), self._size):
            if len(rows) and _TIE * self._bounds[waiting[piece.start]] <= np.median(self._bounds[rows]):
                level = max(level, self._bounds[waiting[piece.start]])
                break
            explained = np.vstack([explained, self._refresh(waiting[piece])])
            rows = np.append(rows, waiting[piece])
            kept, dropped = np.split(self._ranked(rows), [self._size])
            level = self._bounds[rows[dropped]].max(initial=level)
            rows, explained = rows[kept], explained[kept]
        return Shortlist(rows, self._bounds[rows], explained, level)

    def _columns(self, rows: Indices) -> Callable[[int], Floats]:
        # The dense solver does as much work for one column as for all; the others work column by column.
        if self._solution.posterior.name == "dense":
            return self._covariance(rows, rows).__getitem__
        return lambda index: self._covariance(rows[[index]], rows)[0]

    def _take_from(self, shortlist: Shortlist) -> None:
        """Choose from the shortlist for as long as it holds the largest variance."""
        rows, variances, earlier, level = shortlist
        first, column_of = len(self._chosen), self._columns(rows)
        later = np.empty((min(len(self._factor) - first, len(rows)), len(rows)))
        apart = _Spacing(self._solution.prior.domain, self._x, rows)
        with serial_blas():
            for step in range(len(later)):
                if step and variances.max() < _TIE * level:
                    break
                best = apart.farthest(np.flatnonzero(variances >= _TIE * variances.max()), self._chosen)
                self._largest.append(variances[best])
                pivot = np.sqrt(variances[best] + self._noise[rows[best]])
                self._factor[first + step, : first + step + 1] = np.r_[
                    earlier[best], later[:step, best], pivot
                ]
                self._chosen.append(int(rows[best]))
                column = column_of(best) - earlier @ earlier[best] - later[:step, best] @ later[:step]
                later[step] = column / pivot
                np.maximum(variances - later[step] ** 2, 0, out=variances, where=variances >= 0)
                variances[best] = -1
        self._bounds[rows] = variances

    def _largest_at_chosen(self) -> Floats:
        """Return the largest variance that noise leaves at the sites chosen so far, after each step."""
        if not self._is_noisy:
            return np.zeros(len(self._factor) + 1)
        noise = self._noise[self._chosen]
        inverse = solve_triangular(self._factor, np.eye(len(self._factor)), lower=True)
        return np.append(0, np.tril(noise - np.cumsum((noise * inverse) ** 2, axis=0)).max(axis=1))


class _Spacing:
    """Settles ties, as where sites are too far apart to tell each other anything, in favour of even cover."""

    def __init__(self, domain: Domain, x: Floats, rows: Indices) -> None:
        self._domain, self._x, self._own = domain, x, x[rows]
        self._distances, self._counted = np.full(len(rows), np.inf), 0

    def farthest(self, tied: Indices, chosen: list[int]) -> int:
        if len(tied) > 1 and len(chosen) > self._counted:
            distances = self._domain.chords(self._x[chosen[self._counted :]], self._own).min(axis=0)
            self._distances, self._counted = np.minimum(self._distances, distances), len(chosen)
        return int(tied[self._distances[tied].argmax()])
