"""What every kernel offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from besov.arrays import as_number
from besov.covariances import Covariance, bind
from besov.domains import Domain
from besov.errors import InputError
from besov.spectra import Spectrum


class Search(NamedTuple):
    """Where estimation looks for a parameter. It moves in log(value − origin), and the rest is that excess."""

    start: float
    low: float
    high: float
    origin: float = 0.0


@dataclass(frozen=True, kw_only=True, repr=False)
class Kernel(ABC):
    """A function of the spectrum, at a length and a variance. Parameters left as `None` are estimated by `fit`."""

    length: float | None = None
    variance: float | Literal["spectral"] | None = None

    def __post_init__(self) -> None:
        self._check("length")
        if not (isinstance(self.variance, str) and self.variance == "spectral"):
            self._check("variance")

    def _check(self, name: str, **limits: Any) -> None:
        if (value := getattr(self, name)) is not None:
            object.__setattr__(self, name, as_number(value, f"{type(self).__name__}'s {name}", **limits))

    def __repr__(self) -> str:
        shared = {field.name for field in fields(Kernel)}
        ordered = sorted(fields(self), key=lambda field: (field.default is not None, field.name in shared))
        given = {
            field.name: value for field in ordered if (value := getattr(self, field.name)) != field.default
        }
        shown = (
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in given.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    def unknowns(self) -> tuple[str, ...]:
        """The names of the parameters that are left to estimate."""
        return tuple(field.name for field in fields(self) if getattr(self, field.name) is None)

    @abstractmethod
    def spectrum(self, dimension: int) -> Spectrum:
        """Return the spectrum at unit length, or refuse a dimension in which it has no finite variance."""

    @abstractmethod
    def shape_searches(self, dimension: int) -> dict[str, Search]:
        """Return where to look for each parameter other than length and variance."""

    def on(self, domain: Domain) -> Covariance:
        """Bind the kernel to a domain. The result, called on two sets of points, gives their covariance matrix."""
        if self.length is None or self.variance is None or self.unknowns:
            raise InputError(
                f"{self!r} has no value for {', '.join(self.unknowns)}. "
                "Give every parameter, or let besov.fit estimate them and use field.kernel."
            )
        return bind(domain, self.spectrum(require_domain(domain).dimension), self.length, self.variance)


def require_domain(domain: object) -> Domain:
    if not isinstance(domain, Domain):
        raise InputError(
            f"The domain must be one such as besov.Sphere() or besov.Euclidean(2), not {type(domain).__name__}."
        )
    return domain
