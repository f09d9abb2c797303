"""A kernel together with what a default fit learned beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from besov.arrays import Floats, as_floats, as_number
from besov.covariances import Covariance
from besov.covariances.local_scale import LocalScale
from besov.domains import Domain
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, Survey


@dataclass(frozen=True, repr=False, eq=False)
class Adapted(Kernel):
    """`kernel`, with the trend that `trend="auto"` then stands for, and with error bars that vary by place.

    A default `fit` returns one where either helps, so that fitting again with it gives the same field.
    It binds to the covariance of `kernel`, and has its parameters as attributes.
    """

    kernel: Kernel
    trend: str | None = None
    sites: Floats | None = None
    """The points at which `roughness` was measured."""
    roughness: Floats | None = None
    """The size of the error in predicting each of those, against what `kernel` expected."""
    reach: float = 1.0
    """The distance within which roughness is averaged; see `LocalScale`."""

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel) or self.kernel.unknowns or not self.kernel.is_scalar:
            raise InputError(
                f"Adapted needs a scalar kernel with every parameter given, not {self.kernel!r}."
            )
        object.__setattr__(self, "reach", as_number(self.reach, "Adapted's reach"))
        if self.sites is None and self.roughness is None:
            return
        for name in ("sites", "roughness"):
            array = as_floats(getattr(self, name), f"Adapted's {name}").copy()
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        if array.shape != np.asarray(self.sites).shape[:1] or not np.all(array >= 0):
            raise InputError("Adapted needs one roughness, of 0 or more, for each of its sites.")

    def __repr__(self) -> str:
        trend = f", trend={self.trend!r}" * bool(self.trend)
        roughness = "" if self.sites is None else f", roughness at {len(self.sites):,} sites"
        return f"Adapted({self.kernel!r}{trend}{roughness})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Adapted) and all(
            np.array_equal(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)
        )

    def __hash__(self) -> int:
        return hash((self.kernel, self.trend, self.reach))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "kernel":
            raise AttributeError(name)
        return getattr(self.kernel, name)

    @property
    def unknowns(self) -> tuple[str, ...]:
        return ()

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        return {}

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        return self

    def scaled(self, factor: float) -> Kernel:
        return replace(self, kernel=self.kernel.scaled(factor))

    def stored(self, domain: Domain) -> Kernel:
        return replace(self, kernel=self.kernel.stored(domain))

    def meaning_of(self, trend: str | None) -> str | None:
        return self.trend if self.trend and isinstance(trend, str) and trend == "auto" else trend

    def local_scale(self, domain: Domain) -> LocalScale | None:
        if self.sites is None or self.roughness is None:
            return None
        positions = domain.embed(domain.check(self.sites, "Adapted's sites"))
        return LocalScale(self.on(domain), positions, self.roughness, self.reach)

    def _bind(self, domain: Domain) -> Covariance:
        return self.kernel.on(domain)
