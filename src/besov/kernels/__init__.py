"""What users write: a kernel's parameters, and `.on(domain)` to bind them."""

from besov.kernels.adapted import Adapted
from besov.kernels.base import Kernel
from besov.kernels.besov import Besov
from besov.kernels.composite import Constant, Separable, Sum, Times
from besov.kernels.matern import Matern
from besov.kernels.matrix.bochner import Bochner
from besov.kernels.matrix.convolved import Convolved
from besov.kernels.matrix.coregional import Coregional
from besov.kernels.matrix.curves import Curves
from besov.kernels.matrix.features import Features
from besov.kernels.matrix.helmholtz import CurlFree, DivergenceFree
from besov.kernels.matrix.independent import Independent
from besov.kernels.matrix.mapped import Mapped
from besov.kernels.matrix.representation import Representation
from besov.kernels.multiscale import Multiscale
from besov.kernels.powered import PoweredExponential
from besov.kernels.sobolev import MixedSobolev
from besov.kernels.spectral import SampledSpectral, Spectral

__all__ = [
    "Adapted",
    "Besov",
    "Bochner",
    "Constant",
    "Convolved",
    "Coregional",
    "CurlFree",
    "Curves",
    "DivergenceFree",
    "Features",
    "Independent",
    "Kernel",
    "Mapped",
    "Matern",
    "MixedSobolev",
    "Multiscale",
    "PoweredExponential",
    "Representation",
    "SampledSpectral",
    "Separable",
    "Spectral",
    "Sum",
    "Times",
]
