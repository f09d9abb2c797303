"""How well predictions with error bars match measurements that they have not seen."""

import math
from typing import NamedTuple, Self

import numpy as np

from besov.arrays import Floats

STDS_OF_95 = 1.959963984540054
"""Half the width of a Gaussian's central 95% interval."""


class Scores(NamedTuple):
    """Averages over the measurements. All but the coverage are in the unit of the values."""

    rmse: float
    mae: float
    bias: float  # of prediction − measurement
    crps: float
    coverage: float  # of the central 95% intervals

    @classmethod
    def of(cls, errors: Floats, crps: Floats, z: Floats) -> Self:
        """Summarise each measurement − prediction, its CRPS, and its standard score."""
        return cls(
            rmse=math.sqrt(np.mean(errors**2)),
            mae=float(np.abs(errors).mean()),
            bias=-float(errors.mean()),
            crps=float(crps.mean()),
            coverage=float(np.mean(np.abs(z) <= STDS_OF_95)),
        )


def standard_scores(errors: Floats, stds: Floats) -> Floats:
    """Return errors / stds, where a prediction without doubt is either right or infinitely wrong."""
    certain = np.where(errors == 0, 0.0, np.copysign(np.inf, errors))
    return np.divide(errors, stds, out=certain, where=stds != 0)


def gaussian_crps(errors: Floats, stds: Floats) -> Floats:
    """Return each continuous ranked probability score, ∫ (F(t) − [t ≥ measurement])² dt. Less is better."""
    from scipy.special import erf

    z = standard_scores(errors, stds).clip(-40, 40) / math.sqrt(2)
    return errors * erf(z) + stds * (math.sqrt(2) * np.exp(-(z**2)) - 1) / math.sqrt(math.pi)
