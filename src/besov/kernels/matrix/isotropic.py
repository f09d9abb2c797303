"""A matrix density that depends only on |p|, as a few scalar kernels. Slow tails then cost nothing."""

import math
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.covariances import hankel
from besov.covariances.flat import log_sphere_area
from besov.covariances.matrix.features import Entrywise
from besov.covariances.matrix.quadrature import Density
from besov.domains import Euclidean
from besov.domains.components import Components
from besov.domains.outputs import on_space
from besov.errors import InputError
from besov.kernels.spectral import SampledSpectral, Spectral


class Isotropic(NamedTuple):
    """B(p) = Σ spectrumₗ(2π|p|) · matrixₗ, with spectra that are never negative."""

    kernels: list[SampledSpectral]  # with their variances in flat space
    matrices: Floats

    @classmethod
    def of(cls, density: Density) -> "Isotropic | None":
        """Return None if the density is not of this kind, or has a jump, a kink or no finite integral."""
        if not density.is_isotropic:
            return None
        dimension = density.dimension

        def along_axis(u: Floats) -> Floats:
            return density.at(np.outer(u / (2 * np.pi), np.eye(dimension)[0])).real

        u = 2 * np.pi * density.typical * hankel.frequencies(32)
        area = math.exp(log_sphere_area(dimension)) * hankel.log_step(u)
        masses = along_axis(u) * (area * (u / (2 * np.pi))[:, None, None] ** dimension)
        stds = np.sqrt(np.einsum("kii->i", masses))
        units = np.eye(len(stds))[stds > 0] / stds[stds > 0, None]
        # A cross term changes sign, but not once both of its outputs' own terms are added to it.
        mixes = np.array(
            [
                np.outer(a, a) + np.outer(b, b) + (np.outer(a, b) + np.outer(b, a)) / 2
                for a, b in combinations_with_replacement(units, 2)
            ]
        )
        kernels = []
        try:
            for mix in mixes:
                with np.errstate(divide="raise", invalid="raise"):
                    variance = hankel.total(np.tensordot(masses, mix))
                own = Spectral(lambda u, mix=mix: np.tensordot(along_axis(u), mix), variance=variance)
                kernels.append(own.stored(Euclidean(dimension)))
                kernels[-1].on(Euclidean(dimension))
        except (InputError, ArithmeticError):
            return None
        scales = np.outer(stds, stds)
        duals = np.linalg.pinv((mixes * scales).reshape(len(mixes), -1)).T.reshape(mixes.shape)
        return cls(kernels, duals * scales)  # type: ignore[arg-type]

    def on(self, space: Components, length: float, scale: float) -> Entrywise:
        kernels = [replace(kernel, length=length) for kernel in self.kernels]
        if not isinstance(space.base, Euclidean):
            kernels = [replace(kernel, variance="spectral") for kernel in kernels]
            scale *= float(np.prod(length / space.base.wraps))
        scalars = tuple(kernel.on(space.base) for kernel in kernels)
        return Entrywise(space, scalars, on_space(space, scale * self.matrices))
