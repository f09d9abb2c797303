"""Which Box–Cox transform a fit uses."""

from numbers import Real

import numpy as np

from besov.arrays import Floats
from besov.domains import Domain
from besov.errors import InputError
from besov.fields.box_cox import BoxCox
from besov.fields.folds import layout
from besov.fields.measurements import Measurements

# Below 0 the values would have no mean, and above 1 they are not skewed to the right.
_POWERS = np.arange(21) / 20
# A smaller power would put zeros so far below the other values that they alone would decide the kernel.
_LEAST_WITH_ZEROS = 0.3
_MOST_SITES, _NEIGHBORS, _SITES_PER_CLASS, _MOST_CLASSES = 10_000, 4, 50, 8


def read_transform(transform: object, domain: Domain, measurements: Measurements) -> BoxCox:
    """Return the transform that `fit` was asked for, with the power estimated if it is "boxcox"."""
    named = isinstance(transform, str) and transform in ("log", "boxcox")
    is_power = isinstance(transform, Real) and not isinstance(transform, bool) and 0 <= float(transform) <= 1
    if not (named or is_power):
        raise InputError(f'There is no transform {transform!r}. Use "log", "boxcox" or a power from 0 to 1.')
    powers, scales = [], []
    for values in measurements.values.reshape(len(measurements), -1).T:
        # The geometric mean as the unit keeps the result free of the user's, and the digits of tiny values.
        scale = float(np.exp(np.log(values[values > 0]).mean())) if np.any(values > 0) else 1.0
        if transform == "boxcox":
            power = _estimate_power(domain, measurements, values / scale)
        else:
            power = float(transform) if isinstance(transform, Real) else 0.0
        powers.append(power)
        scales.append(scale if power else 1.0)
    several = measurements.values.ndim > 1
    return BoxCox(tuple(powers), tuple(scales)) if several else BoxCox(powers[0], scales[0])


def require_in_range(measurements: Measurements, allows_zero: bool | Floats) -> None:
    values = measurements.values.reshape(len(measurements), -1)
    if (negative := (values < 0).any(axis=1)).any():
        message = "The value is negative in {rows}, which cannot be transformed. Fix it, or use no transform."
        raise InputError(message, measurements.rows[negative])
    if (zero := ((values == 0) & np.logical_not(allows_zero)).any(axis=1)).any():
        message = (
            'The value is 0 in {rows}, which has no log. Use the transform "boxcox", or a power above 0.'
        )
        raise InputError(message, measurements.rows[zero])


def _estimate_power(domain: Domain, measurements: Measurements, values: Floats) -> float:
    """Return the power under which each positive value is likeliest, given its nearest neighbours.

    A histogram would show the shape of the trend and of the few largest features, not that of the errors.
    """
    from scipy.spatial import KDTree
    from scipy.special import boxcox

    powers = _POWERS[_POWERS >= _LEAST_WITH_ZEROS] if np.any(values == 0) else _POWERS
    rows = np.random.default_rng(0).permutation(np.flatnonzero(values >= 0))[:_MOST_SITES]
    values, covariates = values[rows], measurements.covariates[rows]
    positive = np.flatnonzero(values > 0)
    if len(positive) < 10 + covariates.shape[1] or np.ptp(values[positive]) == 0:
        return float(powers[0])
    places, count = (
        layout(domain, domain.embed(measurements.points[rows])),
        min(len(positive) // 10, _NEIGHBORS),
    )
    distances, nearest = KDTree(places).query(places[positive], count + 1)
    # Among replicates a site need not come first in its own list.
    others = np.argsort(nearest == positive[:, None], axis=1, kind="stable")[:, :count]
    nearest = np.take_along_axis(nearest, others, axis=1)
    # Sites whose neighbours are about as far share a regression on them, and its variance.
    classes = min(max(len(positive) // _SITES_PER_CLASS, 1), _MOST_CLASSES)
    groups = np.array_split(np.argsort(distances[:, 1], kind="stable"), classes)
    contrasts = covariates[positive] - covariates[nearest].mean(axis=1)
    contrasts /= np.maximum(np.abs(contrasts).max(axis=0), 1e-300)

    def cost(power: float) -> float:
        z = boxcox(values, power)
        total = (1 - power) * np.log(values[positive]).sum()
        for group in groups:
            terms = np.column_stack([np.ones(len(group)), z[nearest[group]], contrasts[group]])
            errors = z[positive[group]] - terms @ np.linalg.lstsq(terms, z[positive[group]])[0]
            total += len(group) * np.log(errors @ errors + 1e-300) / 2
        return total

    return float(min(powers, key=cost))
