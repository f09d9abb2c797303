"""Outputs that have nothing to do with each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from besov.covariances import Covariance
from besov.domains import Domain
from besov.domains.components import Components
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, Survey
from besov.kernels.composite import Composite, Sum
from besov.kernels.matrix.coregional import Coregional

_MOST_SHOWN = 4


@dataclass(frozen=True, repr=False)
class Independent(Composite):
    """A scalar kernel for each output, in a list. A fit is then that of each output alone."""

    parts: tuple[Kernel, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.parts, Sequence) or not self.parts:
            raise InputError(f"Independent needs a list with a kernel for each output, not {self.parts!r}.")
        object.__setattr__(self, "parts", tuple(self.parts))
        super().__post_init__()
        if not all(part.is_scalar for part in self.parts):
            raise InputError("Each kernel in Independent is for one output, so it must be scalar.")

    def __repr__(self) -> str:
        more = f", and {len(self.parts) - _MOST_SHOWN} more" * (len(self.parts) > _MOST_SHOWN)
        return f"Independent([{', '.join(map(repr, self.parts[:_MOST_SHOWN]))}{more}])"

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return self.parts

    def _with(self, parts: Sequence[Kernel]) -> Self:
        return type(self)(tuple(parts))

    @property
    def is_scalar(self) -> bool:
        return False

    def space(self, domain: Domain) -> Components:
        return Components(domain, len(self.parts))

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        if self.unknowns:
            raise InputError(f"Within another kernel, {self!r} needs every parameter. Or use Coregional.")
        return {}

    def scaled(self, factor: float) -> Kernel:
        return self._with([part.scaled(factor) for part in self.parts])

    def as_sum(self) -> Kernel:
        """Return the same kernel with one term for each output."""
        units = np.eye(len(self.parts))
        terms = [Coregional(part, np.diag(unit)) for part, unit in zip(self.parts, units, strict=True)]
        return Sum(tuple(terms)) if len(terms) > 1 else terms[0]

    def _bind(self, domain: Domain) -> Covariance:
        return self.as_sum().on(domain)
