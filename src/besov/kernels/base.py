"""What every kernel offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Literal, Self

from besov.arrays import Floats, as_number
from besov.covariances import Covariance, bind
from besov.covariances.local_scale import LocalScale
from besov.covariances.product import bind_anisotropic
from besov.domains import Domain
from besov.domains.base import require_domain
from besov.errors import InputError
from besov.kernels import lengths
from besov.kernels.survey import Search, Spans, Survey
from besov.spectra import Spectrum

__all__ = [
    "Elementary",
    "Kernel",
    "Search",
    "Spans",
    "SpectralKernel",
    "Survey",
    "bind_spectrum",
    "require_domain",
    "shown",
]


@dataclass(frozen=True, repr=False)
class Kernel(ABC):
    """A family of covariances. Parameters left as `None` are estimated by `fit`."""

    def __repr__(self) -> str:
        last = ("length", "variance")
        ordered = sorted(fields(self), key=lambda field: (field.default is not None, field.name in last))
        given = [field.name for field in ordered if getattr(self, field.name) != field.default]
        return f"{type(self).__name__}({', '.join(f'{name}={shown(getattr(self, name))}' for name in given)})"

    def __add__(self, other: "Kernel") -> "Kernel":
        from besov.kernels.composite import Sum

        return Sum((self, other)) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from besov.kernels.composite import Times

        if isinstance(other, Real):
            return self.scaled(as_number(other, "A kernel's factor"))
        return Times((self, other)) if isinstance(other, Kernel) else NotImplemented

    __rmul__ = __mul__

    def scaled(self, factor: float) -> "Kernel":
        """Return the kernel times a positive number. An open variance absorbs it."""
        from besov.kernels.composite import Constant

        return self if self.variance_is_open else Constant(variance=factor) * self

    @property
    @abstractmethod
    def unknowns(self) -> tuple[str, ...]:
        """The names of the parameters that are left to estimate."""

    @property
    def variance_is_open(self) -> bool:
        """Whether estimation may multiply the whole kernel by any factor."""
        return "variance" in self.unknowns

    @property
    def is_scalar(self) -> bool:
        """Whether the field has one real value at a point."""
        return True

    @property
    def reads_points(self) -> bool:
        """Whether it is a function of the points' coordinates, which may have no value far from the sites."""
        return False

    def space(self, domain: Domain) -> Domain:
        """Return the domain of the covariance: this one, or its `Components` for several outputs."""
        return domain

    def separated(self) -> "tuple[Kernel, Floats] | None":
        """Return a scalar kernel and a matrix, if this filled kernel is their product."""
        return None

    def for_values(self, covariance: Floats) -> Self:
        """Return the kernel ready to be estimated from outputs with about this (q, q) covariance."""
        return self

    @abstractmethod
    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        """Return where to look for each unknown but the open variance. `stretch` is as in `Spans.lengths`."""

    @abstractmethod
    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        """Return the kernel with a value for each of its `searches`, and with `variance` if that is open."""

    def coupled(self, estimate: Self, domain: Domain, positions: Floats) -> Self:
        """Return the `filled` estimate, with the unknowns that follow from the sites alone."""
        return estimate

    def meaning_of(self, trend: str | None) -> str | None:
        """Return the trend to fit when asked for this one. A kernel from a default fit has its own "auto"."""
        return trend

    def local_scale(self, domain: Domain) -> LocalScale | None:
        """Return the factor by which the error bars vary from place to place, if they do."""
        return None

    def stored(self, domain: Domain) -> "Kernel":
        """Return a kernel that binds to the same covariance and holds nothing but numbers and text."""
        return self

    def on(self, domain: Domain) -> Covariance:
        """Bind the kernel to a domain. Call the result on two sets of points for their covariance matrix."""
        if self.unknowns:
            raise InputError(
                f"{self!r} has no value for {', '.join(self.unknowns)}. "
                "Give every parameter, or let besov.fit estimate them and use field.kernel."
            )
        return self._bind(require_domain(domain))

    @abstractmethod
    def _bind(self, domain: Domain) -> Covariance: ...


@dataclass(frozen=True, kw_only=True, repr=False)
class Elementary(Kernel):
    """A shape at a length and a variance. The length is a number, one per axis or factor, or a matrix."""

    length: lengths.OpenLength = None
    variance: float | Literal["spectral"] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", lengths.read(self.length, f"{type(self).__name__}'s length"))
        if not (isinstance(self.variance, str) and self.variance == "spectral"):
            self._check("variance")

    def _check(self, name: str, **limits: Any) -> None:
        if (value := getattr(self, name)) is not None:
            object.__setattr__(self, name, as_number(value, f"{type(self).__name__}'s {name}", **limits))

    @property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(field.name for field in fields(self) if lengths.is_open(getattr(self, field.name)))

    @abstractmethod
    def shape_searches(self, domain: Domain) -> dict[str, Search]:
        """Return where to look for each parameter other than length and variance."""

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        shape = {
            name: search
            for name, search in self.shape_searches(survey.domain).items()
            if name in self.unknowns
        }
        return shape | lengths.searches(self.length, survey, stretch)

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        known: dict[str, Any] = {
            **values,
            "length": lengths.filled(self.length, values),
            "variance": variance,
        }
        return replace(self, **{name: known[name] for name in self.unknowns})

    def scaled(self, factor: float) -> Kernel:
        if isinstance(self.variance, float):
            return replace(self, variance=factor * self.variance)
        return super().scaled(factor)


@dataclass(frozen=True, kw_only=True, repr=False)
class SpectralKernel(Elementary):
    """A function of the spectrum, at a length and a variance."""

    @abstractmethod
    def spectrum(self, dimension: int) -> Spectrum:
        """Return the spectrum at unit length, or refuse a dimension in which it has no finite variance."""

    def _bind(self, domain: Domain) -> Covariance:
        return bind_spectrum(domain, self.spectrum(domain.dimension), self.length, self.variance)


def bind_spectrum(domain: Domain, spectrum: Spectrum, length: Any, variance: Any) -> Covariance:
    """Return the covariance for a length of any form, which like the variance must be filled in."""
    return (bind if isinstance(length, float) else bind_anisotropic)(domain, spectrum, length, variance)


def shown(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(shown, value))}{',' * (len(value) == 1)})"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
