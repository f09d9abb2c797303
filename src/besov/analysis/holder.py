"""The Hölder exponent of a random field."""

from collections.abc import Sequence
from typing import Self

from numpy.typing import ArrayLike

from besov.analysis.roughness import measured_smoothness
from besov.analysis.smoothness import kernel_smoothness
from besov.covariances import Covariance
from besov.domains import Domain
from besov.errors import InputError
from besov.fields import Field
from besov.kernels import Kernel
from besov.kernels.base import require_domain
from besov.schauder import Draw


class Exponent(float):
    """A Hölder exponent α between 0 and 1: the field is γ-Hölder for every γ < α.

    `smoothness` is the same number before it is held to that range, so it counts derivatives as Matérn's ν
    does. `std` is its standard error, and 0 for a prediction.
    """

    smoothness: float
    std: float

    def __new__(cls, smoothness: float, std: float = 0.0) -> Self:
        exponent = super().__new__(cls, min(max(smoothness, 0), 1))
        exponent.smoothness, exponent.std = float(smoothness), float(std)
        return exponent

    def __repr__(self) -> str:
        error = f" ± {self.std:.2g}" if self.std else ""
        if self.smoothness == self:
            return f"{self:.3g}{error}"
        return f"{self:.3g} (smoothness {self.smoothness:.3g}{error})"


def holder_exponent(
    source: Kernel | Field | Draw | ArrayLike,
    domain: Domain | None = None,
    *,
    axis: int | Sequence[int] | None = None,
) -> Exponent:
    """Predict the exponent of the draws of a kernel or a field, or estimate that of a sample.

    A kernel needs its `domain` if its smoothness depends on the dimension. A sample is a Schauder draw, or
    values on a regular grid with NaN for gaps. `axis` names the grid's axes if others hold realisations.
    """
    if isinstance(source, Covariance):
        raise InputError("holder_exponent takes the kernel and the domain, not kernel.on(domain).")
    if isinstance(source, Field):
        return holder_exponent(source.kernel, source.domain if domain is None else domain, axis=axis)
    if isinstance(source, Kernel):
        if axis is not None:
            raise InputError("axis is for a sample. Leave it out for a kernel or a field.")
        return Exponent(kernel_smoothness(source, None if domain is None else require_domain(domain)))
    if domain is not None:
        raise InputError(
            "A sample is one array of values on a regular grid, with no domain or points. "
            "For scattered measurements use holder_exponent(besov.fit(domain, points, values))."
        )
    if isinstance(source, Draw):
        return holder_exponent(
            source.values, axis=range(-source.basis.dimension, 0) if axis is None else axis
        )
    return Exponent(*measured_smoothness(source, axis))
