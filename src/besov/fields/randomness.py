"""What a field says of chance, beyond its mean and std."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats
from besov.errors import InputError


class Draw(Protocol):
    """One realisation of a field."""

    def __call__(self, targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats: ...


def chance_above(threshold: ArrayLike, mean: Floats, std: Floats) -> Floats:
    from scipy.special import ndtr

    level = as_floats(threshold, "threshold")
    if level.shape not in ((), mean.shape, mean.shape[1:]) or np.isnan(level).any():
        each = f"one for each of the {len(mean):,} targets"
        if mean.ndim > 1:
            each = f"one for each of the {mean.shape[1]} outputs, or an array of shape {mean.shape}"
        raise InputError(f"threshold must be a number, or {each}.")
    return ndtr(np.divide(mean - level, std, out=np.where(mean > level, np.inf, -np.inf), where=std > 0))
