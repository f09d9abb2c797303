"""What a field says of chance, beyond its mean and std."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats
from besov.errors import InputError


class Draw(Protocol):
    """One realisation of a field."""

    def __call__(self, targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats: ...


def normal_quantiles(probability: ArrayLike, mean: Floats, std: Floats) -> Floats:
    from scipy.special import ndtri

    chances = as_floats(probability, "probability")
    if chances.ndim > 1 or not np.all((chances > 0) & (chances < 1)):
        raise InputError(
            f"probability must be a number between 0 and 1, or a list of such, not {probability!r}."
        )
    return mean + np.multiply.outer(ndtri(chances), std)


def chance_above(
    threshold: ArrayLike, mean: Floats, std: Floats, transform: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    from scipy.special import ndtr

    level = as_floats(threshold, "threshold")
    if level.shape not in ((), mean.shape, mean.shape[1:]) or np.isnan(level).any():
        each = f"one for each of the {len(mean):,} targets"
        if mean.ndim > 1:
            each = f"one for each of the {mean.shape[1]} outputs, or an array of shape {mean.shape}"
        raise InputError(f"threshold must be a number, or {each}.")
    level = transform(level)
    return ndtr(np.divide(mean - level, std, out=np.where(mean > level, np.inf, -np.inf), where=std > 0))
