"""Problems with one covariance and one set of sites. The dense solver shares its work among them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from besov.arrays import Floats
from besov.solvers.base import Posterior, Problem
from besov.solvers.dense import DensePosterior

# Further factors are made again when they are needed.
_MOST_KEPT_ENTRIES = 2**26
# From this many noises on, one eigendecomposition beats a triangular solve for each.
_MANY_NOISES = 8
# Of the largest eigenvalue: with less noise, the rounding in the small ones would show.
_LEAST_NOISE = 1e-9


def solve_siblings(problems: Sequence[Problem], solve: Callable[[Problem], Posterior]) -> list[Posterior]:
    """Solve problems that differ in their values and noise. Those of equal noise should be adjacent."""
    posteriors: list[Posterior] = []
    for count, run in enumerate(_runs(problems)):
        first, others = solve(problems[run.start]), problems[run.start + 1 : run.stop]
        if others and isinstance(first, DensePosterior):
            posteriors += [first, *first.with_values(others)]
        else:
            posteriors += [first, *map(solve, others)]
        _release(posteriors[run], count)
    return posteriors


@dataclass(frozen=True, eq=False)
class Siblings:
    """What `solve_siblings` gave. Results have a column for each problem."""

    problems: Sequence[Problem]
    posteriors: Sequence[Posterior]

    @cached_property
    def _dense(self) -> list[DensePosterior]:
        """All the posteriors if they are dense, or else none."""
        dense = [each for each in self.posteriors if isinstance(each, DensePosterior)]
        return dense if len(dense) == len(self.posteriors) else []

    def means(self, x: Floats, design: Floats, lines: list[Floats] | None = None) -> Floats:
        """Return the means at `x`, which with `lines` is their grid."""
        if dense := self._dense:
            fields = dense[0].expanded(x, np.column_stack([each.weights for each in dense]))
            return fields + design @ np.column_stack([each.trend.coefficients for each in dense])
        return np.column_stack(
            [each.grid_mean(lines, x, design) if lines else each.mean(x, design) for each in self.posteriors]
        )

    def variances(self, x: Floats, design: Floats) -> Floats:
        if self._spectrum is not None:
            return self._by_spectrum(x, design, *self._spectrum)
        return self.by_noise(lambda posterior: posterior.variance(x, design))

    def by_noise(self, quantity: Callable[[Posterior], Floats | float]) -> Floats:
        """Return, along a last axis, what does not depend on the values."""
        runs, found = self._runs, []
        for count, run in enumerate(runs):
            found.append(quantity(self.posteriors[run.start]))
            _release(self.posteriors[run], count)
        return np.repeat(np.stack(found, axis=-1), [run.stop - run.start for run in runs], axis=-1)

    @cached_property
    def _runs(self) -> list[slice]:
        return list(_runs(self.problems))

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats] | None:
        """The eigenvectors of the sites' covariance, and each problem's inverse eigenvalues, if they pay."""
        first = self.problems[0]
        if (
            not self._dense
            or len(self._runs) < _MANY_NOISES
            or any(np.ptp(each.noise) for each in self.problems)
        ):
            return None
        sizes, vectors = np.linalg.eigh(
            first.covariance.between(first.sites.positions, first.sites.positions)
        )
        noises = np.array(
            [own.noise[0] + each.jitter for own, each in zip(self.problems, self._dense, strict=True)]
        )
        return (vectors, 1 / (sizes[:, None] + noises)) if noises.min() > _LEAST_NOISE * sizes[-1] else None

    def _by_spectrum(self, x: Floats, design: Floats, vectors: Floats, inverses: Floats) -> Floats:
        first = self._dense[0]
        variances = np.repeat(first.prior.diagonal(x)[:, None], len(self._dense), axis=1)
        roots = np.array([each.trend.root for each in self._dense])
        terms = (vectors.T @ self.problems[0].design)[:, None] * inverses[:, :, None]
        for rows in first.pieces(x):
            turned = first.to_sites(x[rows]) @ vectors
            by_trend = np.einsum("iqp,qpr->iqr", design[rows, None] - np.tensordot(turned, terms, 1), roots)
            variances[rows] += np.sum(by_trend**2, axis=2) - turned**2 @ inverses
        return variances


def _runs(problems: Sequence[Problem]) -> Iterator[slice]:
    """Yield each stretch of problems that have the same noise."""
    changes = [not np.array_equal(before.noise, after.noise) for before, after in pairwise(problems)]
    for start, stop in pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(problems)]):
        yield slice(start, stop)


def _release(posteriors: Sequence[Posterior], earlier: int) -> None:
    """Drop a dense factor if the `earlier` ones take all the room."""
    for each in posteriors:
        if isinstance(each, DensePosterior) and earlier * len(each.weights) ** 2 > _MOST_KEPT_ENTRIES:
            each.release()
