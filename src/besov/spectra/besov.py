"""The multiscale spectrum of Griebel, Rieger and Zwicknagl."""

import math
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats
from besov.spectra.base import Spectrum


def cutoff(u: Floats, b: float) -> Floats:
    """Return φ(u), which falls smoothly from 1 at u = 1 to 0 at u = b."""
    t = np.clip((u - 1) / (b - 1), 0, 1)
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / (1 + np.exp(1 / (1 - t) - 1 / t))


@dataclass(frozen=True)
class BesovSpectrum(Spectrum):
    """k(u) = 1/(u^2σ + (b^2σ − u^2σ) φ(u)²), of which bands 0…L keep the share φ(u/b^L)."""

    sigma: float
    b: float
    levels: float

    def log_shape(self, u: Floats) -> Floats:
        power = (np.minimum(u, self.b) / self.b) ** (2 * self.sigma)
        shoulder = np.log(power + (1 - power) * cutoff(u, self.b) ** 2)
        return -shoulder - 2 * self.sigma * np.log(np.maximum(u, self.b) / self.b)

    def log_scale(self, length: float) -> float:
        return -2 * self.sigma * math.log(self.b)

    def kept(self, u: Floats) -> Floats | float:
        return 1.0 if math.isinf(self.levels) else cutoff(u * self.b**-self.levels, self.b)

    @property
    def detail(self) -> int:
        # The cutoff is smooth but not analytic. It steepens as b nears 1, and k with it as σ grows.
        return 2 ** math.ceil(math.log2(4 / (1 - 1 / self.b)) + (self.sigma > 5))
