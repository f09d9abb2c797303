"""The check that jitter and rounding have not pulled a solution away from the data."""

import numpy as np

from besov.arrays import Floats
from besov.errors import SolveError
from besov.solvers.base import Problem

_LARGEST_MISFIT = 1e-3


def require_small_misfit(misfit: Floats, problem: Problem) -> float:
    """Return the RMS of the equations' residual over the values' spread, or raise if it is too large."""
    rms, spread = float(np.sqrt(np.mean(misfit**2))), float(np.sqrt(np.mean(problem.values**2)))
    if spread == 0:
        return 0.0
    if not rms <= (problem.tolerance or _LARGEST_MISFIT * spread):
        raise SolveError(
            f"The field misses the data by {rms / spread:.2g} of their spread: the kernel is too "
            "smooth to pass through them in double precision. Raise noise_std, or lower nu or length."
        )
    return rms / spread
