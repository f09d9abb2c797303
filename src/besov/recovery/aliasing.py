"""The error of least squares from many sites, with no step over all their pairs.

The error is the tail of the field's series, less what the fit makes of that tail and of the noise. The next
terms of the tail are followed one by one. Those beyond them vary too fast to matter except as white noise.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.errors import InputError
from besov.progress import announce
from besov.recovery.posterior import LinearPosterior
from besov.recovery.projection import Projection, synthesise
from besov.recovery.tail import Tail
from besov.solvers import Problem, Sites
from besov.solvers.readings import Read, Reading
from besov.threads import serial_blas

MOST_IN_PAIRS = 3000
_DRAWS, _DRAWS_AT_ONCE, _MOST_FOLDS = 64, 8, 200


def posterior_of(problem: Problem, method: Projection, coefficients: Floats, tail: Tail) -> LinearPosterior:
    if len(method.positions) <= MOST_IN_PAIRS:
        return LinearPosterior(problem, method, coefficients, tail.covariance)
    kind = SimulatedAliasing if method.iterates else Aliasing
    return kind(problem, method, coefficients, tail.prior, tail)


@dataclass(eq=False)
class Aliasing(LinearPosterior):
    method: Projection
    tail: Tail

    @cached_property
    def _white_stds(self) -> Floats:
        return np.sqrt(self.tail.remainder(self.method.positions) + self._problem.noise)

    @cached_property
    def _responses(self) -> tuple[Floats, Floats]:
        """The fit to each of the next terms, and a root of the covariance of the fit to white noise."""
        method, size = self.method, len(self.method.basis)
        aliased, white = np.zeros((size, len(self.tail.larger) - size)), np.zeros((size, size))
        for rows in self.tail.larger.pieces(len(method.positions)):
            lift = method.weights[rows, None] * method.reduced(method.positions[rows])
            aliased += lift.T @ self.tail.terms(method.positions[rows])
            lift *= self._white_stds[rows, None]
            white += lift.T @ lift
        variances, directions = np.linalg.eigh(white)
        return aliased, directions * np.sqrt(np.maximum(variances, 0))

    def _loadings(self, x: Floats) -> Iterator[Floats]:
        """Yield blocks of columns L, such that the error is Σ L · (independent normals) + the remainder."""
        (aliased, white), reduced = self._responses, self.method.reduced(x)
        yield self.tail.terms(x) - reduced @ aliased
        yield reduced @ white

    def _pieces(self, count: int) -> list[slice]:
        return self.tail.larger.pieces(count)

    def variance(self, x: Floats, design: Floats) -> Floats:
        variance = self.tail.remainder(x)
        with serial_blas():
            for rows in self._pieces(len(x)):
                variance[rows] += sum(
                    np.einsum("ij,ij->i", block, block) for block in self._loadings(x[rows])
                )
        return variance

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        with serial_blas():
            matrix = self.tail.remainder_between(x, y)
            for rows, columns in zip(self._loadings(x), self._loadings(y), strict=True):
                matrix += rows @ columns.T
        return matrix

    def read(self, reading: Reading, design: Floats) -> Read:
        """The remainder is left to the prior, so the change is the errors' part less the listed terms'."""
        larger, change = self.tail.larger, np.zeros(len(reading))
        with serial_blas():
            for rows in self._pieces(len(reading)):
                for block in self._loadings(reading[rows].positions):
                    change[rows] += np.square(reading[rows].combine(block)).sum(axis=1)
            for rows in larger.pieces(len(reading)):
                terms = reading[rows].combine(larger.values(reading[rows].positions))
                change[rows] -= terms**2 @ self.tail.multipliers[larger.shell_of]
        return Read(reading.combine(self.mean(reading.positions, design)), change)

    def held_out(self, groups: Indices) -> tuple[Floats, Floats]:
        if groups.max() + 1 == len(groups):
            return self._left_out_singly()
        if groups.max() >= _MOST_FOLDS:
            raise InputError(
                f"Each fold is fitted anew, so there may be at most {_MOST_FOLDS}. Try folds=10."
            )
        problem, (errors, variances) = self._problem, np.empty((2, len(groups)))
        for group in np.unique(groups):
            announce("Validating", group / (groups.max() + 1))
            kept = groups != group
            method, rows = self.method.among(kept), ("values", "noise", "design")
            sites = Sites(problem.sites.domain, method.positions)
            rest = replace(problem, sites=sites, **{name: getattr(problem, name)[kept] for name in rows})
            posterior = posterior_of(rest, method, method.solve(rest.values[:, None]), self.tail)
            targets = problem.sites.positions[~kept], problem.design[~kept]
            errors[~kept] = problem.values[~kept] - posterior.mean(*targets)
            variances[~kept] = posterior.variance(*targets) + problem.noise[~kept]
        return errors, variances

    def _left_out_singly(self) -> tuple[Floats, Floats]:
        """Divide each residual by one less its leverage, which is the site's share in its own estimate."""
        method, problem, x = self.method, self._problem, self.method.positions
        with serial_blas():
            squares = [np.square(method.reduced(x[rows])).sum(axis=1) for rows in method.pieces(len(x))]
        leverages = method.weights * np.concatenate(squares)
        spare = np.where(leverages < 1 - 1e-9, 1 - leverages, np.nan)
        variances = self.variance(x, problem.design) + problem.noise - 2 * leverages * self._white_stds**2
        errors = (problem.values - self.mean(x, problem.design)) / spare
        return errors, np.where(variances > 0, variances, np.nan) / spare**2


class SimulatedAliasing(Aliasing):
    """For a basis too large to factorise: the errors of fits to a few random tails stand for them all."""

    @property
    def approximations(self) -> dict[str, float]:
        return {"std_error": 1 / math.sqrt(2 * _DRAWS)}

    @cached_property
    def _trials(self) -> list[Floats]:
        """Batches of the coefficients of random tails, less the fits to their noisy values."""
        rng, sites, trials = np.random.default_rng(0), self.method.positions, []
        stds = self.tail.stds[:, None] / math.sqrt(_DRAWS)
        for batch in slices(_DRAWS, _DRAWS_AT_ONCE):
            announce("Simulating errors", batch.start / _DRAWS)
            tails = stds * rng.standard_normal((len(stds), _DRAWS_AT_ONCE))
            noise = self._white_stds[:, None] * rng.standard_normal((len(sites), _DRAWS_AT_ONCE))
            values = synthesise(self.tail.larger, tails, sites) + noise / math.sqrt(_DRAWS)
            tails[: len(self.method.basis)] -= self.method.solve_roughly(values)
            trials.append(tails)
        return trials

    def _loadings(self, x: Floats) -> Iterator[Floats]:
        return (synthesise(self.tail.larger, errors, x) for errors in self._trials)

    def _pieces(self, count: int) -> list[slice]:
        return [slice(count)]

    def covariance_cost(self, targets: int) -> float:
        # Draws made from this covariance would all be mixtures of the same few trials.
        return math.inf
