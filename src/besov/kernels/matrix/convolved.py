"""Outputs that blur shared white noise, each to its own width."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from besov.arrays import as_number
from besov.covariances.matrix.base import MatrixCovariance
from besov.covariances.matrix.features import entrywise
from besov.domains import Domain, Euclidean
from besov.domains.components import Components
from besov.domains.outputs import Numbers, on_space
from besov.errors import InputError
from besov.kernels.base import Search, Survey
from besov.kernels.matern import Matern
from besov.kernels.matrix.explicit import Explicit
from besov.kernels.matrix.given import read_array

# The width at which an output's own covariance is the Gaussian of unit length.
_UNIT_WIDTH = math.sqrt(2) * math.pi


@dataclass(frozen=True, repr=False)
class Convolved(Explicit):
    """Kᵢⱼ(x, y) = scale · S^(−d/2) exp(−2π²|x − y|²/S) ⟨vⱼ, vᵢ⟩ with S = σᵢ² + σⱼ², in Euclidean space.

    Output i has the width σᵢ = `widths[i]`, which is a length of σᵢ/(π√2), and the vector vᵢ = `vectors[i]`,
    real or complex. Widths and a scale that are `None` are estimated.
    """

    widths: Any
    vectors: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        vectors = read_array(self.vectors, "Convolved's vectors", (2,), "a row per output")
        widths = np.array([None] * len(vectors) if self.widths is None else self.widths, dtype=object)
        if widths.shape != (len(vectors),) or not np.any(vectors):
            raise InputError(
                f"Convolved needs a width for each of its {len(vectors)} vectors, and a nonzero one."
            )
        read = [None if width is None else as_number(width, "Each of Convolved's widths") for width in widths]
        vars(self).update(vectors=vectors, widths=tuple(read))

    @property
    def layout(self) -> tuple[int | None, bool]:
        return len(self.vectors), np.iscomplexobj(self.vectors)

    @property
    def gram(self) -> Numbers:
        return np.conj(self.vectors) @ np.transpose(self.vectors)

    @property
    def unknowns(self) -> tuple[str, ...]:
        return ("widths",) * (None in self.widths) + super().unknowns

    def _shape_searches(self, survey: Survey, stretch: float) -> dict[str, Search]:
        start, low, high = _UNIT_WIDTH * np.array(survey.spans.lengths(stretch)[:3])
        return {
            f"width {i}": Search(start, low, high) for i, width in enumerate(self.widths) if width is None
        }

    def _shape(self, values: Mapping[str, float]) -> dict[str, Any]:
        return {"widths": [width or values[f"width {i}"] for i, width in enumerate(self.widths)]}

    def require(self, domain: Domain) -> None:
        if not isinstance(domain, Euclidean):
            raise InputError(
                f"Convolved lives in Euclidean space, not on {domain!r}. Restrict it with Mapped."
            )

    def _covariance(self, space: Components, scale: float) -> MatrixCovariance:
        squares, gram = np.add.outer(*[np.square(self.widths)] * 2), scale * self.gram
        distinct = np.unique(squares)
        gaussians = [Matern(nu=math.inf, length=math.sqrt(s) / (2 * math.pi), variance=1) for s in distinct]
        matrices = np.array([np.where(squares == s, gram, 0) * s ** (-space.dimension / 2) for s in distinct])
        return entrywise(space, [one.on(space.base) for one in gaussians], on_space(space, matrices))
