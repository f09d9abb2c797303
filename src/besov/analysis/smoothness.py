"""How smooth a kernel's draws are: a spectrum that falls as u^−p gives them (p − d)/2 derivatives."""

import math
from functools import singledispatch

import numpy as np

from besov.covariances.powered import largest_exponent
from besov.domains import Domain, Euclidean
from besov.domains.directions import directions
from besov.errors import InputError
from besov.kernels import (
    Adapted,
    Besov,
    Constant,
    Coregional,
    Independent,
    Kernel,
    Matern,
    MixedSobolev,
    Multiscale,
    PoweredExponential,
    SampledSpectral,
    Separable,
    Spectral,
    Sum,
    Times,
)
from besov.kernels.matrix.curves import Curves
from besov.kernels.matrix.helmholtz import CurlFree, DivergenceFree
from besov.spectra import SampledSpectrum

# A sampled spectrum is accurate over this many octaves, and down to this many halvings of its peak.
_OCTAVES, _HALVINGS = 70, 260
# A slope that grows by this factor in an octave belongs to no power law.
_STEEPENING = 1.1


def kernel_smoothness(kernel: Kernel, domain: Domain | None) -> float:
    """Return the number of derivatives, whole or not, that the kernel's draws just fail to have."""
    if domain is not None and not domain.dimension:
        raise InputError(f"{domain!r} has no short distances, so its fields have no Hölder exponent.")
    if (smoothness := _smoothness(kernel, domain)) <= 0:
        raise InputError(f"{kernel!r} has infinite variance, so it has no draws. Use a smoother kernel.")
    return smoothness


@singledispatch
def _smoothness(kernel: Kernel, domain: Domain | None) -> float:
    raise InputError(f"The smoothness of {kernel!r} is not known. Estimate it from a draw on a grid.")


@_smoothness.register
def _(kernel: Constant, domain: Domain | None) -> float:
    return math.inf


@_smoothness.register
def _(kernel: Matern, domain: Domain | None) -> float:
    return _given(kernel, "nu")


@_smoothness.register
def _(kernel: PoweredExponential, domain: Domain | None) -> float:
    alpha = _given(kernel, "alpha")
    if domain is not None and alpha > (largest := largest_exponent(domain)):
        raise InputError(f"{kernel!r} is not positive definite on {domain!r}. Use alpha ≤ {largest:g}.")
    # At α = 1 it is the Gaussian kernel.
    return alpha if alpha < 1 else math.inf


@_smoothness.register
def _(kernel: Besov, domain: Domain | None) -> float:
    if math.isfinite(_given(kernel, "levels")):
        return math.inf
    return _given(kernel, "sigma") - _needed(kernel, domain).dimension / 2


@_smoothness.register
def _(kernel: MixedSobolev, domain: Domain | None) -> float:
    return _given(kernel, "s") - max(part.domain.dimension for part in directions(domain or Euclidean(1))) / 2


@_smoothness.register
def _(kernel: Multiscale, domain: Domain | None) -> float:
    _given(kernel, "weights")
    # The variance of the finest bands falls as u^−2ν, in any dimension.
    return -kernel.spectrum(1).slopes[-1] / (2 * math.log(kernel.b))


@_smoothness.register
def _(kernel: Adapted | Coregional | Curves, domain: Domain | None) -> float:
    return _smoothness(kernel.kernel, domain)


@_smoothness.register
def _(kernel: CurlFree | DivergenceFree, domain: Domain | None) -> float:
    return _smoothness(kernel.kernel, domain) - 1


@_smoothness.register
def _(kernel: Sum | Times | Independent, domain: Domain | None) -> float:
    # Near zero a product's departure from its variance is the sum of its factors', so the roughest wins.
    return min(kernel_smoothness(part, domain) for part in kernel.parts)


@_smoothness.register
def _(kernel: Separable, domain: Domain | None) -> float:
    if domain is None:
        return min(kernel_smoothness(kernel.first, None), kernel_smoothness(kernel.second, None))
    halves = zip((kernel.first, kernel.second), kernel.places(domain), strict=True)
    return min(kernel_smoothness(part, place.domain) for part, place in halves if place.domain.dimension)


@_smoothness.register
def _(kernel: Spectral, domain: Domain | None) -> float:
    for name in kernel.parameters:
        _given(kernel, name)
    return _smoothness(kernel.stored(_needed(kernel, domain)), domain)


@_smoothness.register
def _(kernel: SampledSpectral, domain: Domain | None) -> float:
    dimension = _needed(kernel, domain).dimension
    spectrum = SampledSpectrum.of(kernel.edges, kernel.coefficients, dimension)
    halvings = -spectrum.log_shape(2.0 ** np.arange(-3, _OCTAVES)) / math.log(2)
    tail = halvings[: np.flatnonzero(halvings < _HALVINGS).max(initial=0) + 2]
    if tail[-1] < _HALVINGS:
        # Over many octaves, ripples in the tail average out.
        power = (tail[-1] - tail[-1 - _OCTAVES // 2]) / (_OCTAVES // 2)
    elif len(tail) < 3 or math.isinf(tail[-1]) or tail[-1] - tail[-2] > _STEEPENING * (tail[-2] - tail[-3]):
        return math.inf
    else:
        power = tail[-1] - tail[-2]
    return round(float(power - dimension) / 2, 6)


def _given(kernel: Kernel, name: str) -> float:
    if name in kernel.unknowns:
        raise InputError(f"The smoothness of {kernel!r} depends on {name}. Give it, or use a fitted field.")
    return getattr(kernel, name)


def _needed(kernel: Kernel, domain: Domain | None) -> Domain:
    if domain is None:
        raise InputError(f"The smoothness of {kernel!r} depends on the dimension. Give the domain too.")
    return domain
