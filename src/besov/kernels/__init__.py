"""What users write: a kernel's parameters, and `.on(domain)` to bind them."""

from besov.kernels.base import Kernel
from besov.kernels.besov import Besov
from besov.kernels.composite import Constant, Separable, Sum, Times
from besov.kernels.matern import Matern

__all__ = ["Besov", "Constant", "Kernel", "Matern", "Separable", "Sum", "Times"]
