"""Functions of the frequency u = √λ, with no geometry."""

from besov.spectra.base import Spectrum
from besov.spectra.besov import BesovSpectrum
from besov.spectra.matern import MaternSpectrum
from besov.spectra.multiscale import MultiscaleSpectrum
from besov.spectra.sampled import SampledSpectrum
from besov.spectra.sobolev import SobolevSpectrum

__all__ = [
    "BesovSpectrum",
    "MaternSpectrum",
    "MultiscaleSpectrum",
    "SampledSpectrum",
    "SobolevSpectrum",
    "Spectrum",
]
