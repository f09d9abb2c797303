"""Functions of the frequency u = √λ, with no geometry."""

from besov.spectra.base import Spectrum
from besov.spectra.besov import BesovSpectrum
from besov.spectra.matern import MaternSpectrum

__all__ = ["BesovSpectrum", "MaternSpectrum", "Spectrum"]
