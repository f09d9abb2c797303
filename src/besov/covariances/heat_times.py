"""The Matérn spectrum as a mixture of heat kernels, which factorise on a product of domains.

(2ν + λ)^−(ν + d/2) is proportional to ∫ τ^(ν + d/2) e^(−2ντ) e^(−τλ) d log τ, and the trapezoidal rule
in log τ converges geometrically.
"""

import math

import numpy as np

from besov.arrays import Floats
from besov.spectra import MaternSpectrum

HEAT = MaternSpectrum(math.inf, 0)
_STEPS_PER_OCTAVE = 3
_NEGLIGIBLE = 1e-16


def heat_times(nu: float, length: float, shortest: float) -> tuple[Floats, Floats]:
    """Return times τ ≥ `shortest` and the weights with which e^(−r²/4τ) sum to the flat Matérn correlation.

    The times lie on one grid for all the usual ν and every length, so their heat kernels can be cached.
    """
    if math.isinf(nu):
        times, weights = np.array([length**2 / 2]), np.ones(1)
        return times[times >= shortest], weights[times >= shortest]
    steps = _STEPS_PER_OCTAVE * 2 ** max(math.ceil(math.log2(nu / 8.5) / 2), 0)
    # In x = τ/(length²/2) the density is that of a Gamma variable with mean 1.
    spread = math.sqrt(-2 * math.log(_NEGLIGIBLE) / nu)
    low, high = -spread - spread**2 / 2, math.log(1 + spread + spread**2 / 2)
    first = max(low / math.log(2) + math.log2(length**2 / 2), math.log2(shortest))
    last = high / math.log(2) + math.log2(length**2 / 2)
    times = 2.0 ** (np.arange(math.ceil(steps * first), math.ceil(steps * last) + 1) / steps)
    x = 2 * times / length**2
    log_peak = nu * (math.log(nu) - 1) - math.lgamma(nu) if nu < 1e5 else math.log(nu / (2 * math.pi)) / 2
    return times, np.exp(nu * (np.log(x) - (x - 1)) + log_peak) * math.log(2) / steps
