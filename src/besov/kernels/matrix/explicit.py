"""What the kernels share that a formula defines outright, with no other kernel inside."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from besov.arrays import as_number
from besov.covariances import Covariance
from besov.covariances.matrix.base import MatrixCovariance
from besov.covariances.matrix.mapped import sole_output
from besov.domains import Domain
from besov.domains.components import Components
from besov.domains.coordinates import points_at
from besov.domains.outputs import space_for
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, Survey
from besov.kernels.matrix.given import described


@dataclass(frozen=True, kw_only=True, repr=False)
class Explicit(Kernel):
    """Its formula is multiplied by `scale`, which `fit` estimates if it is `None`."""

    scale: float | None = 1.0

    __repr__ = described

    def __post_init__(self) -> None:
        if self.scale is not None:
            vars(self).update(scale=as_number(self.scale, f"{type(self).__name__}'s scale"))

    @property
    @abstractmethod
    def layout(self) -> tuple[int | None, bool]:
        """The number of outputs, or None for a scalar field, and whether they are complex."""

    @abstractmethod
    def _covariance(self, space: Components, scale: float) -> MatrixCovariance: ...

    def require(self, domain: Domain) -> None:
        """Refuse a domain on which the formula means nothing."""

    def _shape_searches(self, survey: Survey, stretch: float) -> dict[str, Search]:
        return {}

    def _shape(self, values: Mapping[str, float]) -> dict[str, Any]:
        """Return the parameters that the `_shape_searches` stand for."""
        return {}

    @property
    def is_scalar(self) -> bool:
        return self.layout == (None, False)

    def _components(self, domain: Domain) -> Components:
        outputs, is_complex = self.layout
        return space_for(domain, outputs or 1, is_complex)

    def space(self, domain: Domain) -> Domain:
        return domain if self.is_scalar else self._components(domain)

    @property
    def unknowns(self) -> tuple[str, ...]:
        return ("scale",) * (self.scale is None)

    @property
    def variance_is_open(self) -> bool:
        return self.scale is None

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        searches = self._shape_searches(survey, stretch)
        if self.scale is not None:
            return searches
        # Sums weigh their terms at unit variance, which the formula may be nowhere near.
        start = self.filled({name: search.start for name, search in searches.items()}).on(survey.domain)
        variance = float(start.diagonal(start.domain.embed(points_at(survey.domain, survey.sample))).mean())
        if not variance:
            raise InputError(
                f"{self!r} is zero at the sites, so they say nothing of its scale. Give a number."
            )
        return searches | {"unit": Search.at(variance)}

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        return replace(self, scale=self.scale or variance / values.get("unit", 1), **self._shape(values))

    def scaled(self, factor: float) -> Kernel:
        return replace(self, scale=self.scale and self.scale * factor)

    def _bind(self, domain: Domain) -> Covariance:
        assert self.scale is not None
        self.require(domain)
        covariance = self._covariance(self._components(domain), self.scale)
        return sole_output(covariance) if self.is_scalar else covariance
