"""What every spectrum offers."""

from abc import ABC, abstractmethod

from besov.arrays import Floats


class Spectrum(ABC):
    """The multiplier k(u) of a kernel of unit length. Spectra are immutable, so tables can be cached by them.

    They work in logarithms, since k spans hundreds of orders of magnitude over the frequencies that matter.
    """

    @abstractmethod
    def log_shape(self, u: Floats) -> Floats:
        """Return log k(u) before any truncation, up to a constant."""

    @abstractmethod
    def log_scale(self, length: float) -> float:
        """Return the constant that turns `log_shape(length * u)` into the kernel's defining formula."""

    def kept(self, u: Floats) -> Floats | float:
        """Return the share of k(u) that truncation keeps."""
        return 1.0

    @property
    def detail(self) -> int:
        """How many times finer than an analytic function k must be sampled: a power of two."""
        return 1
