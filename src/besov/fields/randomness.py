"""The arguments and the results of a field's draws."""

from collections.abc import Sequence
from numbers import Integral
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats
from besov.errors import InputError

Seed = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None


class Draw(Protocol):
    """One realisation of a field."""

    def __call__(self, targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats: ...


def read_rng(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a whole number ≥ 0, a NumPy Generator or None, not {rng!r}.") from None


def read_size(size: object) -> int:
    if not isinstance(size, Integral) or int(size) < 0:
        raise InputError(f"size must be a whole number of draws, not {size!r}.")
    return int(size)
