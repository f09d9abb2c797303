"""What every kernel offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple, Self

from besov.arrays import Floats, as_number
from besov.covariances import Covariance, bind
from besov.domains import Domain
from besov.errors import InputError
from besov.spectra import Spectrum


class Search(NamedTuple):
    """Where estimation looks for a parameter: in log(value − origin). The other three are that excess."""

    start: float
    low: float
    high: float
    origin: float = 0.0


class Spans(NamedTuple):
    """Rough distances among some sites."""

    spacing: float  # between neighbours
    extent: float  # across them all

    def lengths(self, stretch: float) -> Search:
        """Return the lengths that the sites can tell apart, starting short at `stretch` 0 and long at 1."""
        short, long = 2 * self.spacing, max(self.extent / 2, 2 * self.spacing)
        return Search(short ** (1 - stretch) * long**stretch, self.spacing / 10, 10 * self.extent)


@dataclass(frozen=True, repr=False)
class Kernel(ABC):
    """A family of covariances. Parameters left as `None` are estimated by `fit`."""

    def __repr__(self) -> str:
        last = ("length", "variance")
        ordered = sorted(fields(self), key=lambda field: (field.default is not None, field.name in last))
        given = [field.name for field in ordered if getattr(self, field.name) != field.default]
        return (
            f"{type(self).__name__}({', '.join(f'{name}={_shown(getattr(self, name))}' for name in given)})"
        )

    @property
    @abstractmethod
    def unknowns(self) -> tuple[str, ...]:
        """The names of the parameters that are left to estimate."""

    @property
    def variance_is_open(self) -> bool:
        """Whether estimation may multiply the whole kernel by any factor."""
        return "variance" in self.unknowns

    @abstractmethod
    def searches(self, survey: "Survey", stretch: float = 0.5) -> dict[str, Search]:
        """Return where to look for each unknown but the open variance. `stretch` is as in `Spans.lengths`."""

    @abstractmethod
    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        """Return the kernel with a value for each of its `searches`, and with `variance` if that is open."""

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


class Survey(NamedTuple):
    """What estimation tells a kernel about the data."""

    domain: Domain
    sample: Floats  # the positions of at most a thousand sites
    sites: int
    spans: Spans
    variance: float  # of the values about their trend


@dataclass(frozen=True, kw_only=True, repr=False)
class SpectralKernel(Kernel):
    """A function of the spectrum, at a length and a variance."""

    length: float | None = None
    variance: float | Literal["spectral"] | None = None

    def __post_init__(self) -> None:
        self._check("length")
        if not (isinstance(self.variance, str) and self.variance == "spectral"):
            self._check("variance")

    def _check(self, name: str, **limits: Any) -> None:
        if (value := getattr(self, name)) is not None:
            object.__setattr__(self, name, as_number(value, f"{type(self).__name__}'s {name}", **limits))

    @property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(field.name for field in fields(self) if getattr(self, field.name) is None)

    @abstractmethod
    def spectrum(self, dimension: int) -> Spectrum:
        """Return the spectrum at unit length, or refuse a dimension in which it has no finite variance."""

    @abstractmethod
    def shape_searches(self, dimension: int) -> dict[str, Search]:
        """Return where to look for each parameter other than length and variance."""

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        searches = {**self.shape_searches(survey.domain.dimension), "length": survey.spans.lengths(stretch)}
        return {name: search for name, search in searches.items() if name in self.unknowns}

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        known: dict[str, Any] = {**values, "variance": variance}
        return replace(self, **{name: known[name] for name in self.unknowns})

    def _bind(self, domain: Domain) -> Covariance:
        assert self.length is not None
        assert self.variance is not None
        return bind(domain, self.spectrum(domain.dimension), self.length, self.variance)


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


def require_domain(domain: object) -> Domain:
    if not isinstance(domain, Domain):
        raise InputError(
            "The domain must be one such as besov.Sphere() or besov.Euclidean(2), "
            f"not {type(domain).__name__}."
        )
    return domain
