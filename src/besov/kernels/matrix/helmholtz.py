"""Kernels of vector fields that are curl-free or divergence-free."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import block_diag

from besov.covariances import Covariance
from besov.covariances.heat_times import HEAT
from besov.covariances.matrix.algebra import add
from besov.covariances.matrix.helmholtz import Potential, bind_helmholtz
from besov.covariances.product import flattened
from besov.covariances.warped import Warped
from besov.domains import Domain
from besov.domains.vectors import Vectors, vectors_on
from besov.errors import InputError
from besov.kernels.adapted import Adapted
from besov.kernels.base import Kernel, Search, SpectralKernel, Survey
from besov.kernels.composite import Sum
from besov.kernels.matrix.base import Derived
from besov.kernels.multiscale import Multiscale
from besov.kernels.powered import PoweredExponential
from besov.kernels.spectral import SampledSpectral, Spectral

# The parameters that count derivatives, of which the potential needs one more than its field.
_ORDERS = ("nu", "sigma")


@dataclass(frozen=True, repr=False)
class _OfPotential(Derived):
    _diverges: ClassVar[bool]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.kernel.is_scalar:
            raise InputError(f"{type(self).__name__} needs a kernel with one output, not {self.kernel!r}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.kernel!r})"

    def space(self, domain: Domain) -> Vectors:
        return vectors_on(domain, self._diverges, not self._diverges)

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        return {
            name: search._replace(origin=search.origin + (name.rpartition(".")[2] in _ORDERS))
            for name, search in super().searches(survey, stretch).items()
        }

    def _bind(self, domain: Domain) -> Covariance:
        space = self.space(domain)
        self.kernel.on(domain)  # for what it refuses
        return add(space, [self._of(domain, potential) for potential in _potentials(self.kernel, domain)])

    def _of(self, domain: Domain, potential: Potential) -> Covariance:
        if not potential.has_gradient(domain.dimension):
            raise InputError(
                f"In {self!r} the potential is too rough to have a gradient. It needs nu above 1, or sigma "
                f"above {domain.dimension / 2 + 1:g}: the vector field is one order rougher."
            )
        flat = None if isinstance(potential.length, float) else flattened(domain, potential.length)
        if flat is None:
            length = float(np.squeeze(potential.length))
            return bind_helmholtz(domain, self.space(domain), potential._replace(length=length))
        # A gradient transforms as the places do, and a flux by the inverse, since the warp keeps volumes.
        warp, inner, length = flat
        matrix = block_diag(warp, warp if self._diverges else np.linalg.inv(warp).T)
        return Warped(self.space(domain), matrix, self._of(inner, potential._replace(length=length)))


@dataclass(frozen=True, repr=False)
class CurlFree(_OfPotential):
    """The kernel of the gradient of a potential that has the scalar `kernel`: −∇∇ᵀk.

    It is for `Euclidean` spaces, tori and the `Sphere`, where vectors are (east, north). The field is one
    order rougher than its potential, so a Matérn's ν must be above 1.
    """

    _diverges = True


@dataclass(frozen=True, repr=False)
class DivergenceFree(_OfPotential):
    """The kernel of the curl of a stream function or vector potential that has `kernel`: (∇∇ᵀ − Δ)k.

    It works where `CurlFree` does, and the sum of the two holds any vector field.
    """

    _diverges = False


@singledispatch
def _potentials(kernel: Kernel, domain: Domain) -> Iterator[Potential]:
    """Yield the spectrum, the length of any form and the variance of each term of a kernel."""
    raise InputError(
        f"{kernel!r} cannot be a potential. Use Matern, Besov, Multiscale, Spectral or a sum of them."
    )


@_potentials.register
def _(kernel: SpectralKernel | Multiscale, domain: Domain) -> Iterator[Potential]:
    given: Any = kernel.length, kernel.variance
    yield Potential(kernel.spectrum(domain.dimension), *given)


@_potentials.register
def _(kernel: SampledSpectral, domain: Domain) -> Iterator[Potential]:
    given: Any = *kernel.spectrum_and_length(domain.dimension), kernel.variance
    yield Potential(*given)


@_potentials.register
def _(kernel: Adapted, domain: Domain) -> Iterator[Potential]:
    return _potentials(kernel.kernel, domain)


@_potentials.register
def _(kernel: Spectral, domain: Domain) -> Iterator[Potential]:
    return _potentials(kernel.stored(domain), domain)


@_potentials.register
def _(kernel: PoweredExponential, domain: Domain) -> Iterator[Potential]:
    if kernel.alpha != 1:
        raise InputError(
            f"{kernel!r} is too rough to be a potential. Use alpha=1, or Matern with nu above 1."
        )
    given: Any = kernel.length, kernel.variance
    yield Potential(HEAT, *given)


@_potentials.register
def _(kernel: Sum, domain: Domain) -> Iterator[Potential]:
    for part in kernel.parts:
        yield from _potentials(part, domain)
