"""The restricted likelihood of one group of sites under a sum of `Coregional` terms, and its slopes.

One inverse gives the gradient in every entry of every matrix, and the average of the observed and the
expected information stands for the Hessian (Gilmour, Thompson and Cullis, 1995).
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack, orth

from besov.arrays import Floats, Indices

# Of each variance. Below this, rounding decides the likelihood.
_LEAST_NOISE = 1e-11


class Product(NamedTuple):
    """One term: the scalar covariance of the sites times the covariance of the outputs."""

    scalar: Floats
    matrix: Floats


class Weighed(NamedTuple):
    cost: float  # the negative log likelihood
    factor: Floats
    white_trend: Floats  # orthonormal
    white_residuals: Floats


class Slopes(NamedTuple):
    """The parameters are each term's changes of its scalar and then of its matrix, and last each noise."""

    gradient: Floats
    information: Floats
    by_matrix: Floats  # the gradient in the entries of each term's matrix


class GappedGroup(NamedTuple):
    """Each array has a row for each measured value."""

    site: Indices
    output: Indices
    values: Floats
    errors: Floats  # the known variances
    trend: Floats  # orthonormal columns

    @classmethod
    def of(cls, values: Floats, errors: Floats, design: Floats) -> Self:
        site, output = np.nonzero(~np.isnan(values))
        trend = (np.eye(values.shape[1])[output, :, None] * design[site, None]).reshape(len(site), -1)
        return cls(
            site,
            output,
            values[site, output],
            errors[site, output],
            orth(trend, 1e-9) if trend.size else trend,
        )

    def weigh(self, terms: Sequence[Product], noise: Floats) -> Weighed | None:
        """Return None if the covariance is not positive definite."""
        covariance = self._lifted(terms[0])
        for term in terms[1:]:
            covariance += self._lifted(term)
        least = _LEAST_NOISE * (covariance.diagonal() + 1e-3)
        covariance[np.diag_indices_from(covariance)] += least + self.errors + noise[self.output]
        factor, failure = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failure:
            return None
        white = lapack.dtrtrs(factor, np.column_stack([self.trend, self.values]), lower=True)[0]
        trend, triangle = np.linalg.qr(white[:, :-1])
        residuals = white[:, -1] - trend @ (white[:, -1] @ trend)
        logs = np.log(factor.diagonal()).sum() + np.log(np.abs(triangle.diagonal())).sum()
        return Weighed(logs + residuals @ residuals / 2, factor, trend, residuals)

    def slopes(self, weighed: Weighed, terms: Sequence[Product], changes: Sequence[Product]) -> Slopes:
        """`changes` holds, for each term, a stack of slopes of its scalar and one of its matrix."""
        _, factor, trend, residuals = weighed
        back = lapack.dtrtrs(factor, np.column_stack([trend, residuals]), lower=True, trans=1)[0]
        inverse = lapack.dpotri(factor, lower=True)[0]
        by_entry = (inverse + np.tril(inverse, -1).T - back @ back.T) / 2
        is_output = np.eye(len(terms[0].matrix))[self.output]
        weights = np.zeros((len(terms[0].scalar), is_output.shape[1]))
        weights[self.site, self.output] = back[:, -1]
        # A parameter's move is the slope of the covariance times the weights.
        gradient, moves, by_matrix = [], [], []
        for (scalar, matrix), change in zip(terms, changes, strict=True):
            by_matrix.append(is_output.T @ (by_entry * _spread(scalar, self.site)) @ is_output)
            gradient += [np.vdot(by_entry, self._lifted(Product(slope, matrix))) for slope in change.scalar]
            gradient += list(np.tensordot(change.matrix, by_matrix[-1]))
            moves += [change.scalar @ (weights @ matrix), scalar @ weights @ change.matrix]
        moved = np.vstack([np.concatenate(moves)[:, self.site, self.output], is_output.T * back[:, -1]])
        white = lapack.dtrtrs(factor, moved.T, lower=True)[0]
        white -= trend @ (trend.T @ white)
        return Slopes(
            np.r_[gradient, by_entry.diagonal() @ is_output], white.T @ white / 2, np.array(by_matrix)
        )

    def _lifted(self, term: Product) -> Floats:
        """Return the covariance of the values under one term."""
        lifted = _spread(term.scalar, self.site)
        lifted *= _spread(term.matrix, self.output)
        return lifted


def _spread(matrix: Floats, rows: Indices) -> Floats:
    return matrix.take(rows, axis=1).take(rows, axis=0)
