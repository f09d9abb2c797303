"""The door for a kernel that must describe one real output."""

from besov.errors import InputError
from besov.kernels.base import Kernel


def require_scalar(kernel: object) -> Kernel:
    if not isinstance(kernel, Kernel) or not kernel.is_scalar:
        raise InputError(f"kernel must be one for a single output, such as besov.Matern(), not {kernel!r}.")
    return kernel
