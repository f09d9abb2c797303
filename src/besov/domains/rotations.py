"""The orientations of a rigid body: the group SO(3)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats
from besov.domains.hypersphere import Directions, normalised

# A position holds the upper triangle of q qᵀ, which is the same for q and −q. With these factors two
# rotations that differ by an angle θ lie 2 sin(θ/2) apart, as they would on a unit circle.
_ROWS, _COLUMNS = np.triu_indices(4)
_FACTORS = np.where(_ROWS == _COLUMNS, np.sqrt(2), 2.0)


def _products(positions: Floats) -> Floats:
    matrices = np.empty((len(positions), 4, 4))
    matrices[:, _ROWS, _COLUMNS] = matrices[:, _COLUMNS, _ROWS] = positions / _FACTORS
    return matrices


def quaternions_at(positions: Floats) -> Floats:
    """Return q or −q, from the largest row of q qᵀ."""
    matrices = _products(positions)
    return normalised(matrices[np.arange(len(positions)), np.einsum("nii->ni", matrices).argmax(axis=1)])


@dataclass(frozen=True)
class Rotations(Directions):
    """Rotations in three dimensions. Points are (n, 4) unit quaternions x, y, z, w, or a SciPy `Rotation`.

    The distance between two of them is the angle in radians that turns one into the other.
    """

    @property
    def dimension(self) -> int:
        return 3

    @property
    def axes(self) -> tuple[str, ...]:
        return ("x", "y", "z", "w")

    @property
    def wraps(self) -> Floats:
        return np.zeros(len(_FACTORS))

    def shaped(self, points: ArrayLike, name: str) -> Floats:
        return super().shaped(points.as_quat() if hasattr(points, "as_quat") else points, name)

    def embed(self, points: Floats) -> Floats:
        quaternions = normalised(np.ascontiguousarray(points))
        return np.multiply(quaternions[:, _ROWS], quaternions[:, _COLUMNS], order="C") * _FACTORS

    def settle(self, positions: Floats) -> Floats:
        # The nearest q is the leading eigenvector. Close to the domain, a few power steps find it.
        matrices = _products(positions)
        quaternions = np.eye(4)[np.einsum("nii->ni", matrices).argmax(axis=1)]
        for _ in range(3):
            quaternions = np.einsum("nij,nj->ni", matrices, quaternions)
        return self.embed(quaternions)

    def ray(self, distances: Floats) -> Floats:
        zeros = np.zeros_like(distances)
        return self.embed(np.column_stack([np.sin(distances / 2), zeros, zeros, np.cos(distances / 2)]))

    def linear_terms(self, positions: Floats) -> dict[str, Floats]:
        """Return nine columns that, with a constant, span the entries of the rotation matrix."""
        names = [self.axes[row] + self.axes[column] for row, column in zip(_ROWS, _COLUMNS, strict=True)]
        return dict(zip(names[:-1], positions.T[:-1], strict=True))
