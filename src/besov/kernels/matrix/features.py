"""The kernel of a finite feature map."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from besov.arguments import as_count
from besov.arrays import Floats
from besov.covariances.matrix.base import MatrixCovariance
from besov.covariances.matrix.features import Featured
from besov.domains.components import Components
from besov.domains.coordinates import points_at
from besov.domains.outputs import Numbers
from besov.errors import InputError
from besov.kernels.matrix.explicit import Explicit
from besov.kernels.matrix.given import called, read_facts, require_finite


@dataclass(frozen=True, repr=False)
class Features(Explicit):
    """K(x, y) = scale · Φ(x) Φ(y)*: the field is a sum of given functions with random coefficients.

    `function` takes (n, d) points to Φ: (n, rank) for a scalar field, or (n, outputs, rank).
    It may return complex numbers if `is_complex` is set. `scale=None` is estimated.
    `assume` tells `universality` which of "continuous", "bounded" and "nonzero" hold of Φ everywhere.
    """

    function: Callable[[Floats], Any]
    _: KW_ONLY
    outputs: int | None = None
    is_complex: bool = False
    assume: Any = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise InputError(
                f"Features needs a function of points, such as numpy.cos, not {self.function!r}."
            )
        vars(self).update(assume=read_facts(self.assume, "Features", ("continuous", "bounded", "nonzero")))
        if self.outputs is not None:
            vars(self).update(outputs=as_count(self.outputs, "Features' outputs", 1))

    @property
    def layout(self) -> tuple[int | None, bool]:
        return self.outputs, bool(self.is_complex)

    @property
    def reads_points(self) -> bool:
        return True

    def at(self, points: Floats) -> Numbers:
        """Return Φ at checked points, as (n, outputs, rank)."""
        values = called(self.function, points, "Features' function")
        require_finite(values, points, "Features' function")
        if np.iscomplexobj(values) and not self.is_complex:
            raise InputError("Features' function gave complex numbers. Pass is_complex=True.")
        if self.outputs is None and values.ndim <= 2:
            return values.reshape(len(points), 1, -1)
        if values.ndim != 3 or values.shape[1] != self.outputs:
            raise InputError(
                f"Features' function gave shape {values.shape}, with outputs={self.outputs}. "
                "Return (n, rank), or (n, outputs, rank) and pass the number of outputs."
            )
        return values

    def _covariance(self, space: Components, scale: float) -> MatrixCovariance:
        return Featured(space, lambda places: math.sqrt(scale) * self.at(points_at(space.base, places)))
