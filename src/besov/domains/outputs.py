"""Outputs that share one noise, and complex ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.domains.base import Domain
from besov.domains.components import Components
from besov.errors import InputError

Numbers = NDArray[np.inexact[Any]]
"""Real or complex."""


@dataclass(frozen=True, repr=False)
class AlikeComponents(Components):
    """Outputs that are measured alike, such as the samples of one curve."""

    @property
    def shares_noise(self) -> bool:
        return True


@dataclass(frozen=True, repr=False)
class ComplexComponents(Components):
    """Complex outputs, each as its real part followed by its imaginary one. `outputs` counts both.

    The field is circular: K = E f f* describes it, and each part has half of the variance.
    """

    @property
    def shares_noise(self) -> bool:
        return self.outputs == 2

    def joined(self, other: Components) -> Components:
        if other != self:
            raise InputError(
                "A complex kernel can be added only to a complex one with as many outputs. "
                "Make a real one complex with besov.Mapped(kernel, numpy.eye(outputs, dtype=complex))."
            )
        return self


def space_for(domain: Domain, outputs: int, is_complex: bool) -> Components:
    return ComplexComponents(domain, 2 * outputs) if is_complex else Components(domain, outputs)


def outputs_of(space: Domain) -> int:
    """Return how many numbers, real or complex, a field on the space has at a point."""
    return space.outputs // (1 + isinstance(space, ComplexComponents)) if isinstance(space, Components) else 1


def real_form(matrices: Numbers) -> Floats:
    """Return the real matrices that act on (real, imaginary) pairs as these do on complex numbers."""
    return np.kron(matrices.real, np.eye(2)) + np.kron(matrices.imag, np.array([[0, -1], [1, 0]]))


def on_space(space: Components, matrices: Numbers) -> Floats:
    """Return the covariance of a space's real outputs, given values of K in the last two axes."""
    return real_form(matrices) / 2 if isinstance(space, ComplexComponents) else matrices.real


def weights_on(space: Components, weights: Floats) -> Numbers:
    """Return the c with which the covariance of two positions is the real part of c K c′*."""
    if isinstance(space, ComplexComponents):
        return (weights[:, ::2] - 1j * weights[:, 1::2]) / np.sqrt(2)
    return weights


def holds_complex(data: Any, name: str) -> bool:
    try:
        return np.iscomplexobj(data)
    except ValueError:
        raise InputError(f"{name} must be an array of numbers, with rows of one length.") from None


def as_pairs(values: Any) -> Floats:
    """Return complex values with two real columns for each. Where one part is missing, both are."""
    array: Numbers = np.ma.filled(np.ma.asarray(values, complex), np.nan)
    array = np.ascontiguousarray(np.where(np.isnan(array), complex(np.nan, np.nan), array))
    return (array[:, None] if array.ndim == 1 else array).view(float)


def as_kernel_matrix(space: Domain, matrix: Floats) -> Any:
    """Return K, given the covariance of a space's real outputs."""
    if isinstance(space, ComplexComponents):
        return 2 * (matrix[::2, ::2] + 1j * matrix[1::2, ::2])
    return matrix
