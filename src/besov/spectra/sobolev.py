"""The spectra of Sobolev spaces, of which the mixed ones take one per axis."""

from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats
from besov.spectra.base import Spectrum


@dataclass(frozen=True)
class SobolevSpectrum(Spectrum):
    """k(u) = (1 + u^p)^(−2s/p): the usual norm for p = 2, and the #-norm for p = 1."""

    s: float
    p: int

    def log_shape(self, u: Floats) -> Floats:
        return -2 * self.s / self.p * np.log1p(u**self.p)

    def log_scale(self, length: float) -> float:
        return 0.0
