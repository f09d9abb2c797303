"""A spectrum that gives each frequency band its own share of the variance."""

import math
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats
from besov.spectra.base import Spectrum

# In bands. Sharper bends would make the covariance ring, and need finer tables.
_ROUNDING = 0.36


@dataclass(frozen=True)
class MultiscaleSpectrum(Spectrum):
    """k(u) = w(t) (1 + u²)^(−d/2), where band l spans l ≤ t < l + 1 in t = log_b √(1 + u²).

    log w runs through the middle of each band in straight lines with rounded corners, and straight on beyond.
    """

    slopes: tuple[float, ...]  # of log w, from each band to the next
    b: float
    dimension: int

    def log_shape(self, u: Floats) -> Floats:
        log_root = np.log1p(u**2) / 2
        t = log_root / math.log(self.b)
        logs = self.slopes[0] * t - self.dimension * log_root
        for band, bend in enumerate(np.diff(self.slopes), 1):
            past = (t - band - 0.5) / _ROUNDING
            logs += bend * _ROUNDING * (np.maximum(past, 0) + np.log1p(np.exp(-np.abs(past).clip(max=40))))
        return logs

    def log_scale(self, length: float) -> float:
        return 0.0

    @property
    def detail(self) -> int:
        sharpness = math.sqrt(max(np.abs(np.diff(self.slopes)).max(initial=0) / 3, 1)) / math.log2(self.b)
        return 2 ** max(math.ceil(math.log2(sharpness)), 0)
