"""The maps Ψ that take a kernel's points to those of another domain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from besov.arrays import Floats
from besov.domains import Box, Discrete, Domain, Euclidean, Hypersphere, Jacobi, Sphere, Torus
from besov.domains.coordinates import points_at
from besov.domains.cyclic import Cyclic
from besov.errors import InputError
from besov.kernels.matrix.given import called, require_finite


@dataclass(frozen=True, eq=False)
class InputMap:
    """From positions on `source` to `target`: by a function, or as matrix · x + shift, or by inclusion."""

    source: Domain
    target: Domain
    function: Callable[[Floats], Any] | None = None
    matrix: Floats | None = None
    shift: Floats | None = None

    def __post_init__(self) -> None:
        given, wanted = len(self.source.axes), len(self.target.axes)
        if self.matrix is not None and not isinstance(self.source, Euclidean | Box):
            raise InputError(f"A matrix cannot map the points of {self.source!r}. Give a function.")
        if self.matrix is not None and self.matrix.shape != (wanted, given):
            raise InputError(
                f"Mapped's inputs has shape {self.matrix.shape}, but from {self.source!r} into "
                f"{self.target!r} it must be ({wanted}, {given})."
            )
        if self.shift is not None and len(self.shift) != wanted:
            raise InputError(f"On {self.target!r}, Mapped's shifts need {wanted} entries per output.")
        if self.is_inclusion and not _is_subset(self.source, self.target):
            raise InputError(
                f"{self.source!r} is not a part of {self.target!r}. Give the map between them as inputs."
            )

    @property
    def is_inclusion(self) -> bool:
        """Whether every place stays where it is, short of the shift."""
        return self.function is None and self.matrix is None

    def points(self, positions: Floats) -> Floats:
        """Return the points of the target that the positions go to."""
        if not len(positions):
            return np.empty((0, len(self.target.axes)))
        points = self._unshifted(positions)
        try:
            points = self.target.shaped(points, "the result")
            return self.target.check(points if self.shift is None else points + self.shift, "the result")
        except InputError as error:
            # Its rows are those of a batch, which the user never saw.
            culprit = f"the point {points[error.rows[0]]}" if error.rows else ""
            raise InputError(
                f"Mapped's inputs and shifts must lead into {self.target!r}; name any other domain with "
                f"`into`. {error.template.replace('{rows} of the result', culprit)}"
            ) from None

    def __call__(self, positions: Floats) -> Floats:
        return self.target.embed(self.points(positions))

    def _unshifted(self, positions: Floats) -> Any:
        if self.is_inclusion and self.source != self.target:
            if isinstance(self.source, Discrete):
                return self.source.reading(positions) @ self.source.node_coordinates
            if isinstance(self.source, Sphere):
                return positions
        points = points_at(self.source, positions)
        if self.function is not None:
            require_finite(
                images := called(self.function, points, "Mapped's inputs"), points, "Mapped's inputs"
            )
            return images.reshape(len(points), -1)
        # BLAS can round two equal rows differently, and rough kernels would notice.
        return points if self.matrix is None else (points[:, None] * self.matrix).sum(axis=2)


def _is_subset(part: Domain, whole: Domain) -> bool:
    if isinstance(part, Cyclic) and whole == Torus(part.periods):
        return True
    if isinstance(part, Discrete) and part.node_coordinates is not None:
        return whole in (part, Euclidean(part.node_coordinates.shape[1]))
    if isinstance(part, Box | Jacobi | Sphere | Hypersphere):
        return whole in (part, Euclidean(len(part.wraps)))
    return part == whole
