"""A matrix density that depends only on |p|, as a few scalar kernels. Slow tails then cost nothing."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.covariances.flat import flat_table
from besov.covariances.matrix.base import MatrixCovariance
from besov.covariances.matrix.features import entrywise
from besov.covariances.matrix.quadrature import UNRESOLVED, Density
from besov.domains import Euclidean
from besov.domains.components import Components
from besov.domains.outputs import on_space
from besov.errors import InputError
from besov.kernels.spectral import SampledSpectral, Spectral
from besov.spectra import SampledSpectrum

# Of the typical frequency: where the density is checked for being smooth.
_PROBES = 2.0 ** np.arange(-12, 12, 1 / 1024)
_DIFFERENCES, _SMOOTH, _UNSEEN = 12, 1e-11, 1e-2


class Isotropic(NamedTuple):
    """B(p) = Σ spectrumₗ(2π|p|) · matrixₗ, with spectra that are never negative."""

    kernels: list[SampledSpectral]  # with their variances in flat space
    matrices: Floats

    @classmethod
    def of(cls, density: Density) -> "Isotropic | None":
        """Return None if the density is not of this kind, or has a jump, a kink or no finite integral."""
        if not density.is_isotropic:
            return None
        dimension, u = density.dimension, 2 * np.pi * density.typical * _PROBES

        def along_axis(u: Floats) -> Floats:
            return density.at(np.outer(u / (2 * np.pi), np.eye(dimension)[0])).real

        masses = u**dimension * np.einsum("kii->ik", along_axis(u))
        is_rough = np.any(np.abs(np.diff(masses, _DIFFERENCES)).max(axis=1) > _SMOOTH * masses.sum(axis=1))
        peak = 2 * np.pi * np.linalg.norm([density.thinnest], axis=1)
        tops = peak**dimension * along_axis(peak)[0].diagonal()
        seen = np.array([np.interp(peak[0], u, own) for own in masses])
        if is_rough or np.any(tops - seen > _UNSEEN * masses.max(axis=1)):
            # Tables could step over so thin a peak, and so could sums of waves, except on a line.
            if dimension > 1:
                raise InputError(UNRESOLVED.format(dimension))
            return None
        stds = np.sqrt(masses.sum(axis=1))
        units = np.eye(len(stds))[stds > 0] / stds[stds > 0, None]
        # A cross term changes sign, but not once both of its outputs' own terms are added to it.
        pairs = combinations_with_replacement(units, 2)
        mixes = np.array([(np.outer(a + b, a + b) + np.outer(a, a) + np.outer(b, b)) / 2 for a, b in pairs])
        try:
            kernels = [
                _tabulated(lambda u, m=mix: np.tensordot(along_axis(u), m), dimension) for mix in mixes
            ]
        except InputError:
            return None
        scales = np.outer(stds, stds)
        duals = np.linalg.pinv((mixes * scales).reshape(len(mixes), -1)).T.reshape(mixes.shape)
        return cls(kernels, duals * scales)

    def on(self, space: Components, length: float, scale: float) -> MatrixCovariance:
        kernels = [replace(kernel, length=length) for kernel in self.kernels]
        if not isinstance(space.base, Euclidean):
            kernels = [replace(kernel, variance="spectral") for kernel in kernels]
            scale *= float(np.prod(length / space.base.wraps))
        scalars = tuple(kernel.on(space.base) for kernel in kernels)
        return entrywise(space, scalars, on_space(space, scale * self.matrices))


def _tabulated(function: Callable[..., Any], dimension: int) -> SampledSpectral:
    """Return the kernel of a spectrum, with the spectrum's integral as its variance."""
    kernel = Spectral(function, variance=1).stored(Euclidean(dimension))
    assert isinstance(kernel, SampledSpectral)
    kernel.on(Euclidean(dimension))  # for what it refuses
    spectrum = SampledSpectrum.of(kernel.edges, kernel.coefficients, dimension)
    log_variance = flat_table(spectrum, dimension)[1] + spectrum.log_scale(1)
    return replace(kernel, variance=math.exp(log_variance) * spectrum.unit**dimension)
