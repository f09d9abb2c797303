"""What every series offers."""

from abc import ABC, abstractmethod

import numpy as np

from besov.arrays import Floats
from besov.linalg.cg import Operator

# The sites' density is blurred by a Gaussian of this share of the bandwidth, and kept above this share of
# its mean, before its reciprocal serves as a preconditioner.
BLUR, _LEAST_DENSITY = 0.8, 0.01


class Series(ABC):
    """The matrix Φ of some functions at any positions. It runs on one thread, so that its bits never vary."""

    @abstractmethod
    def synthesise(self, coefficients: Floats, positions: Floats) -> Floats:
        """Return Φ · coefficients."""

    @abstractmethod
    def analyse(self, values: Floats, positions: Floats) -> Floats:
        """Return Φᵀ · values."""

    def gram(self, weights: Floats, positions: Floats) -> tuple[Operator, Operator]:
        """Return ΦᵀWΦ and a multiple of a rough inverse, whose costs do not grow with the positions.

        A product of two functions has at most twice their bandwidth, so it sees only that much of the
        weighted sites. That density is put on a grid once, and the grid then stands in for the sites.
        """
        density, blurred = self._densities(weights, positions)
        reciprocal = 1 / np.maximum(blurred, _LEAST_DENSITY * blurred.mean())
        return self._multiplication(density), self._multiplication(reciprocal)

    @abstractmethod
    def _densities(self, weights: Floats, positions: Floats) -> tuple[Floats, Floats]:
        """Return the density of the weights on the grid, as it is and blurred."""

    @abstractmethod
    def _multiplication(self, factor: Floats) -> Operator:
        """Return the map that multiplies a series by a function on the grid, and projects it back."""
