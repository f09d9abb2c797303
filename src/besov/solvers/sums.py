"""The prior variance of a weighted sum of a field's values, without their covariance matrix."""

from contextlib import suppress

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances import Covariance
from besov.covariances.combined import Combined
from besov.covariances.warped import Warped
from besov.domains import Discrete
from besov.errors import InputError, SolveError
from besov.threads import spread

PRODUCT_ERROR = 1e-10
"""Of the variance. What the data leave of an average's variance can be a millionth of it."""
_FEW, _MOST_IN_PAIRS = 6000, 200_000
_ENTRIES_PER_PIECE = 2**21


def sums_quickly(covariance: Covariance) -> bool:
    """Whether `variance_of_sum` takes about linear time."""
    from besov.covariances.fast import has_transform

    if isinstance(covariance, Warped):
        return sums_quickly(covariance.inner)
    if isinstance(covariance, Combined):
        return not covariance.multiply and sums_quickly(covariance.first) and sums_quickly(covariance.second)
    return has_transform(covariance)


def variance_of_sum(covariance: Covariance, x: Floats, weights: Floats) -> float:
    if isinstance(covariance, Warped):
        return variance_of_sum(covariance.inner, covariance.warp(x), weights)
    if isinstance(covariance, Combined) and not covariance.multiply:
        return variance_of_sum(covariance.first, x, weights) + variance_of_sum(covariance.second, x, weights)
    if isinstance(covariance.domain, Discrete):
        from scipy.sparse import csr_array

        from besov.covariances.discrete.nodal import Nodal

        if isinstance(covariance, Nodal):
            row = covariance.scaled(csr_array((weights @ covariance.domain.reading(x))[None]))
            return float(covariance.filter.between(row, row)[0, 0])
    if len(x) > _FEW and sums_quickly(covariance):
        with suppress(SolveError):
            return float(weights @ covariance_with_sum(covariance, x, weights))
    if len(x) > _MOST_IN_PAIRS:
        raise InputError(
            f"An average with this kernel on {covariance.domain!r} visits all pairs of {len(x):,} sites and "
            f"targets, and the limit is {_MOST_IN_PAIRS:,}. Use fewer, or average the draws of `sample`."
        )

    def strip(rows: slice) -> float:
        sums, own = weights[rows] @ covariance.between(x[rows], x[rows.start :]), weights[rows]
        return float(2 * sums @ weights[rows.start :] - sums[: len(own)] @ own)

    return sum(spread(strip, slices(len(x), _ENTRIES_PER_PIECE // len(x))))


def covariance_with_sum(covariance: Covariance, x: Floats, weights: Floats) -> Floats:
    """Return the covariance of each value with the sum, for a covariance that has a fast transform."""
    from besov.solvers.iterative.product import FastProduct
    from besov.solvers.local.tree import tree_on

    tree, sums = tree_on(covariance.domain, x), np.empty(len(x))
    sums[tree.order] = FastProduct(covariance, tree, PRODUCT_ERROR).at_sites(weights[tree.order])
    return sums
