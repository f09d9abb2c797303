"""What users write: a kernel's parameters, and `.on(domain)` to bind them."""

from besov.kernels.base import Kernel
from besov.kernels.besov import Besov
from besov.kernels.composite import Constant, Separable, Sum, Times
from besov.kernels.matern import Matern
from besov.kernels.matrix.coregional import Coregional
from besov.kernels.powered import PoweredExponential
from besov.kernels.sobolev import MixedSobolev
from besov.kernels.spectral import SampledSpectral, Spectral

__all__ = [
    "Besov",
    "Constant",
    "Coregional",
    "Kernel",
    "Matern",
    "MixedSobolev",
    "PoweredExponential",
    "SampledSpectral",
    "Separable",
    "Spectral",
    "Sum",
    "Times",
]
