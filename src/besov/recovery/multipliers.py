"""A kernel's eigenvalues λ_k, in K(x, y) = Σ λ_k η_k(x) η_k(y)."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from besov.arrays import Floats
from besov.covariances.product import lengths_by_direction
from besov.domains import Domain
from besov.errors import InputError
from besov.kernels import Kernel, MixedSobolev, Spectral
from besov.kernels.base import Elementary, SpectralKernel
from besov.kernels.spectral import SampledSpectral
from besov.spectra import SampledSpectrum, SobolevSpectrum, Spectrum


def require_spectral(kernel: object) -> Elementary:
    if not isinstance(kernel, Elementary) or _formula.dispatch(type(kernel)) is _formula.dispatch(object):
        raise InputError(
            "kernel must be a single function of the spectrum, such as Matern() or MixedSobolev(), "
            f"not {kernel!r}."
        )
    return kernel


def multipliers(kernel: Elementary, domain: Domain, frequencies: Floats) -> Floats:
    """Return λ for each row of frequencies, which has one for each direction."""
    return _formula(kernel, domain, frequencies) * variance_ratio(
        kernel, replace(kernel, variance="spectral"), domain
    )


def variance_ratio(kernel: Elementary, other: Elementary, domain: Domain) -> float:
    """Return the factor between two kernels that differ only in their variance."""
    somewhere = domain.ray(np.array([0, domain.reach / 2]))
    return float(kernel.on(domain).diagonal(somewhere).sum() / other.on(domain).diagonal(somewhere).sum())


@singledispatch
def _formula(kernel: Kernel, domain: Domain, frequencies: Floats) -> Floats:
    """Return the multipliers under `variance="spectral"`."""
    raise TypeError(f"{kernel!r} has no spectrum")


@_formula.register
def _(kernel: SpectralKernel, domain: Domain, frequencies: Floats) -> Floats:
    return _radial(
        kernel.spectrum(domain.dimension), lengths_by_direction(domain, kernel.length), frequencies
    )


@_formula.register
def _(kernel: MixedSobolev, domain: Domain, frequencies: Floats) -> Floats:
    assert kernel.s is not None
    spectrum = SobolevSpectrum(kernel.s, norm_power(kernel))
    return np.exp(spectrum.log_shape(lengths_by_direction(domain, kernel.length) * frequencies).sum(axis=1))


@_formula.register
def _(kernel: Spectral, domain: Domain, frequencies: Floats) -> Floats:
    return _formula(kernel.stored(domain), domain, frequencies)


@_formula.register
def _(kernel: SampledSpectral, domain: Domain, frequencies: Floats) -> Floats:
    spectrum = SampledSpectrum.of(kernel.edges, kernel.coefficients, domain.dimension)
    lengths = lengths_by_direction(domain, kernel.length if kernel.applies_length else 1.0)
    return _radial(spectrum, lengths / spectrum.unit, frequencies)


def norm_power(kernel: MixedSobolev) -> int:
    """Return the p of the weight (1 + u^p)^(2s/p) along each axis."""
    return 1 if kernel.norm == "#" else 2


def _radial(spectrum: Spectrum, lengths: Floats, frequencies: Floats) -> Floats:
    u, common = np.linalg.norm(lengths * frequencies, axis=1), float(np.exp(np.log(lengths).mean()))
    return np.exp(spectrum.log_shape(u) + spectrum.log_scale(common)) * spectrum.kept(u)
