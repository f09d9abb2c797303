"""Kernels on the rotations, from their unitary representations."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from besov.arguments import as_count
from besov.arrays import Floats
from besov.covariances.matrix.base import MatrixCovariance
from besov.covariances.matrix.features import Featured
from besov.domains import Domain, Rotations
from besov.domains.components import Components
from besov.domains.coordinates import points_at
from besov.domains.outputs import Numbers
from besov.errors import InputError
from besov.kernels.matrix.explicit import Explicit
from besov.kernels.matrix.given import read_array

_HIGHEST_DEGREE = 50


@dataclass(frozen=True, repr=False)
class Representation(Explicit):
    """K(x, y) = scale · A π(x⁻¹y) A* on `Rotations`: the field A π(x)⁻¹ v, for a random vector v.

    π is block diagonal, with the real irreducible representation of each of the `degrees`. Degree l has
    2l + 1 rows and turns the real spherical harmonics, in the order cos lφ, sin lφ, …, cos φ, sin φ, 1.
    So degree 1 is the rotation matrix, and `Representation(1)` is a fixed vector as a turning body sees it.
    `matrix` is A, real or complex: a row per output, one bare row for a scalar field, or the identity.
    """

    degrees: Any
    matrix: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        degrees = tuple(as_count(one, "Each of Representation's degrees") for one in np.ravel(self.degrees))
        if not degrees or max(degrees) > _HIGHEST_DEGREE:
            raise InputError(f"Representation needs one or more degrees, of at most {_HIGHEST_DEGREE}.")
        vars(self).update(degrees=degrees)
        if self.matrix is not None:
            wanted = f"{self.rank} columns, 2l + 1 for each degree l, and a nonzero entry"
            vars(self).update(matrix=read_array(self.matrix, "Representation's matrix", (1, 2), wanted))
            if np.shape(self.matrix)[-1] != self.rank or not np.any(self.matrix):
                raise InputError(f"Representation's matrix has shape {np.shape(self.matrix)}. Give {wanted}.")

    @property
    def rank(self) -> int:
        return sum(2 * degree + 1 for degree in self.degrees)

    @property
    def layout(self) -> tuple[int | None, bool]:
        if self.matrix is None:
            return self.rank, False
        return len(self.matrix) if np.ndim(self.matrix) == 2 else None, np.iscomplexobj(self.matrix)

    def require(self, domain: Domain) -> None:
        if not isinstance(domain, Rotations):
            raise InputError(f"Representation lives on besov.Rotations(), not on {domain!r}.")

    def _covariance(self, space: Components, scale: float) -> MatrixCovariance:
        matrix = math.sqrt(scale) * (np.eye(self.rank) if self.matrix is None else np.atleast_2d(self.matrix))
        blocks = np.split(matrix, np.cumsum([2 * degree + 1 for degree in self.degrees[:-1]], dtype=int), 1)

        def features(places: Floats) -> Numbers:
            quaternions = points_at(space.base, places)
            return np.concatenate([_turned(block, quaternions) for block in blocks], axis=2)

        return Featured(space, features)


def _turned(rows: Numbers, quaternions: Floats) -> Numbers:
    """Return rows · π(x)⁻¹ for each rotation x, in the irreducible π that is as wide as the rows."""
    degree, (x, y, z, w) = rows.shape[1] // 2, quaternions.T
    # The Euler angles of x = Rz(α) Ry(β) Rz(γ), in a form that holds at the poles too.
    half_sum, half_difference = np.arctan2(z, w), np.arctan2(-x, y)
    beta = 2 * np.arctan2(np.hypot(x, y), np.hypot(z, w))
    alpha, gamma = half_sum + half_difference, half_sum - half_difference
    to_real, about_y = _bases(degree)
    turned = rows @ to_real
    for angles, basis in ((gamma, about_y), (beta, about_y.conj().T), (alpha, to_real.conj().T)):
        turned = turned * np.exp(1j * angles[:, None, None] * np.arange(-degree, degree + 1)) @ basis
    return turned if np.iscomplexobj(rows) else turned.real


@cache
def _bases(degree: int) -> tuple[Numbers, Numbers]:
    """Return the change from the eigenvectors of J_z to real harmonics, and the eigenvectors of J_y."""
    orders = np.arange(-degree, degree)
    raising = np.diag(np.sqrt(degree * (degree + 1) - orders * (orders + 1)), -1)
    to_real = np.zeros((2 * degree + 1,) * 2, complex)
    to_real[-1, degree] = 1
    for row, order in enumerate(range(degree, 0, -1)):
        pair = np.array([[1, (-1) ** order], [-1j, 1j * (-1) ** order]]) / np.sqrt(2)
        to_real[2 * row : 2 * row + 2, [degree - order, degree + order]] = pair
    return to_real, np.linalg.eigh((raising - raising.T) / 2j)[1]
