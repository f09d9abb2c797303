"""The Matérn spectrum, and the heat kernel as its limit."""

import math
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats
from besov.spectra.base import Spectrum


@dataclass(frozen=True)
class MaternSpectrum(Spectrum):
    """k(u) = (2ν + u²)^−(ν + d/2), and exp(−u²/2) for ν = ∞."""

    nu: float
    dimension: int

    def log_shape(self, u: Floats) -> Floats:
        if math.isinf(self.nu):
            return -(u**2) / 2
        return -(self.nu + self.dimension / 2) * np.log1p(u**2 / (2 * self.nu))

    def log_scale(self, length: float) -> float:
        if math.isinf(self.nu):
            return 0.0
        return -(self.nu + self.dimension / 2) * math.log(2 * self.nu / length**2)
