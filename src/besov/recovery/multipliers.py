"""A kernel's eigenvalues λ_k, in K(x, y) = Σ λ_k η_k(x) η_k(y)."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.product import lengths_by_direction
from besov.domains import Domain
from besov.errors import InputError
from besov.kernels import Adapted, Kernel, MixedSobolev, Multiscale, Spectral
from besov.kernels.base import SpectralKernel, bind_spectrum
from besov.kernels.spectral import SampledSpectral
from besov.spectra import SobolevSpectrum, Spectrum


def require_spectral(kernel: Kernel) -> Kernel:
    """Return the function of the spectrum that a kernel is, without what a fit has learned beside it."""
    kernel = kernel.kernel if isinstance(kernel, Adapted) else kernel
    if _unscaled.dispatch(type(kernel)) is _unscaled.dispatch(object):
        raise InputError(
            "kernel must be a single function of the spectrum, such as Matern() or MixedSobolev(), "
            f"not {kernel!r}."
        )
    return kernel


def multipliers(kernel: Kernel, domain: Domain, frequencies: Floats) -> Floats:
    """Return λ for each row of frequencies, which has one for each direction."""
    formula, unscaled = _unscaled(require_spectral(kernel), domain, frequencies)
    somewhere = domain.ray(np.array([0, domain.reach / 2]))
    return formula * (kernel.on(domain).diagonal(somewhere).sum() / unscaled.diagonal(somewhere).sum())


@singledispatch
def _unscaled(kernel: Kernel, domain: Domain, frequencies: Floats) -> tuple[Floats, Covariance]:
    """Return the multipliers and the covariance under `variance="spectral"`."""
    raise TypeError(f"{kernel!r} has no spectrum")


@_unscaled.register
def _(kernel: SpectralKernel | Multiscale, domain: Domain, frequencies: Floats) -> tuple[Floats, Covariance]:
    return _radial(kernel.spectrum(domain.dimension), kernel.length, domain, frequencies)


@_unscaled.register
def _(kernel: MixedSobolev, domain: Domain, frequencies: Floats) -> tuple[Floats, Covariance]:
    assert kernel.s is not None
    u = lengths_by_direction(domain, kernel.length) * frequencies
    logs = SobolevSpectrum(kernel.s, kernel.power).log_shape(u)
    return np.exp(logs.sum(axis=1)), replace(kernel, variance="spectral").on(domain)


@_unscaled.register
def _(kernel: Spectral, domain: Domain, frequencies: Floats) -> tuple[Floats, Covariance]:
    return _unscaled(kernel.stored(domain), domain, frequencies)


@_unscaled.register
def _(kernel: SampledSpectral, domain: Domain, frequencies: Floats) -> tuple[Floats, Covariance]:
    return _radial(*kernel.spectrum_and_length(domain.dimension), domain, frequencies)


def _radial(
    spectrum: Spectrum, length: object, domain: Domain, frequencies: Floats
) -> tuple[Floats, Covariance]:
    lengths = lengths_by_direction(domain, length)
    u, common = np.linalg.norm(lengths * frequencies, axis=1), float(np.exp(np.log(lengths).mean()))
    formula = np.exp(spectrum.log_shape(u) + spectrum.log_scale(common)) * spectrum.kept(u)
    return formula, bind_spectrum(domain, spectrum, length, "spectral")
