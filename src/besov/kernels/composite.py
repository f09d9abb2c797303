"""Kernels made of other kernels: sums, products, and tensor products over the factors of a domain."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import ClassVar, Self

from besov.arrays import Floats, as_number
from besov.covariances import Covariance
from besov.covariances.combined import combine, constant, tensor_product
from besov.covariances.matrix import algebra
from besov.domains import Domain, Product
from besov.domains.components import Components
from besov.domains.directions import Part, side_by_side
from besov.errors import InputError
from besov.kernels.base import Kernel
from besov.kernels.survey import Search, Survey

# A variance against that of the values, or of another term.
_LEAST_SHARE, _MOST_SHARE = 1e-10, 1e6


def named_under(prefix: str, values: Mapping[str, float]) -> dict[str, float]:
    """Return the values that belong to one part of a kernel, under the names that the part knows."""
    return {name.removeprefix(prefix): value for name, value in values.items() if name.startswith(prefix)}


@dataclass(frozen=True, kw_only=True, repr=False)
class Constant(Kernel):
    """The covariance of a field that is the same everywhere."""

    variance: float | None = None

    def __post_init__(self) -> None:
        if self.variance is not None:
            object.__setattr__(self, "variance", as_number(self.variance, "Constant's variance"))

    @property
    def unknowns(self) -> tuple[str, ...]:
        return ("variance",) * (self.variance is None)

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        return {}

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        return replace(self, variance=self.variance or variance)

    def _bind(self, domain: Domain) -> Covariance:
        assert self.variance is not None
        return constant(domain, self.variance)


@dataclass(frozen=True, repr=False)
class Composite(Kernel):
    """Its parameters are those of its `parts`, each named after the part's number."""

    @property
    @abstractmethod
    def _parts(self) -> tuple[Kernel, ...]: ...

    @abstractmethod
    def _with(self, parts: Sequence[Kernel]) -> Self: ...

    def places(self, domain: Domain) -> list[Part]:
        """Return what each part lives on."""
        return [Part(domain, slice(None))] * len(self._parts)

    def _surveys(self, survey: Survey) -> list[Survey]:
        return [survey] * len(self._parts)

    def _stretches(self, stretch: float) -> list[float]:
        # Parts that started alike would stay alike, so they start from long lengths to short ones.
        last = len(self._parts) - 1
        return [min(max(stretch + 0.25 - 0.5 * index / last, 0), 1) for index in range(last + 1)]

    def _variances(self, values: Mapping[str, float], variance: float) -> list[float]:
        """Return the variance to give each part if it is open. Of a product's, only the first can be told."""
        first = next((index for index, part in enumerate(self._parts) if part.variance_is_open), None)
        return [variance if index == first else 1.0 for index in range(len(self._parts))]

    def __post_init__(self) -> None:
        for part in self._parts:
            if not isinstance(part, Kernel):
                raise InputError(f"{type(self).__name__} needs kernels such as besov.Matern(), not {part!r}.")

    @property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(f"{name}[{index}]" for index, part in enumerate(self._parts) for name in part.unknowns)

    @property
    def variance_is_open(self) -> bool:
        return any(part.variance_is_open for part in self._parts)

    @property
    def reads_points(self) -> bool:
        return any(part.reads_points for part in self._parts)

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        settings = zip(self._parts, self._surveys(survey), self._stretches(stretch), strict=True)
        return {
            f"{index}.{name}": search
            for index, (part, own_survey, own_stretch) in enumerate(settings)
            for name, search in part.searches(own_survey, own_stretch).items()
        }

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        variances = self._variances(values, variance)
        return self._with(
            [part.filled(named_under(f"{i}.", values), variances[i]) for i, part in enumerate(self._parts)]
        )

    def scaled(self, factor: float) -> Kernel:
        return (
            self if self.variance_is_open else self._with([self._parts[0].scaled(factor), *self._parts[1:]])
        )

    def coupled(self, estimate: Self, domain: Domain, positions: Floats) -> Self:
        pairs = zip(self._parts, estimate._parts, self.places(domain), strict=True)
        return self._with([part.coupled(own, on.domain, positions[:, on.columns]) for part, own, on in pairs])

    def stored(self, domain: Domain) -> Kernel:
        places = zip(self._parts, self.places(domain), strict=True)
        return self._with([part.stored(place.domain) for part, place in places])


@dataclass(frozen=True, repr=False)
class _Chain(Composite):
    parts: tuple[Kernel, ...]

    _multiply: ClassVar[bool]

    def __post_init__(self) -> None:
        super().__post_init__()
        chains = [part.parts if isinstance(part, type(self)) else (part,) for part in self.parts]
        object.__setattr__(self, "parts", tuple(part for chain in chains for part in chain))

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return self.parts

    def _with(self, parts: Sequence[Kernel]) -> Self:
        return type(self)(tuple(parts))

    @property
    def is_scalar(self) -> bool:
        return all(part.is_scalar for part in self.parts)

    def space(self, domain: Domain) -> Domain:
        spaces = [space for part in self.parts if isinstance(space := part.space(domain), Components)]
        return reduce(lambda first, second: first.joined(second), spaces) if spaces else domain

    def for_values(self, covariance: Floats) -> Self:
        return self._with([part.for_values(covariance) for part in self.parts])

    def _bind(self, domain: Domain) -> Covariance:
        bound, space = [part.on(domain) for part in self.parts], self.space(domain)
        if not isinstance(space, Components):
            return reduce(partial(combine, multiply=self._multiply), bound)
        if not self._multiply:
            return algebra.add(space, bound)
        matrix = bound.pop([part.is_scalar for part in self.parts].index(False))
        return algebra.multiply(space, bound, matrix)


@dataclass(frozen=True, repr=False)
class Sum(_Chain):
    """`k1 + k2`: the kernel of the sum of independent fields. `parts` holds the terms."""

    _multiply = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({part.is_scalar for part in self.parts}) > 1:
            raise InputError(
                f"In {self!r}, only some terms have several outputs. Put the others in besov.Coregional."
            )

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))

    @property
    def variance_is_open(self) -> bool:
        return all(part.variance_is_open for part in self.parts)

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        # If the whole is open, the first term's variance is the unit of the others.
        unit, first = (1.0, 1) if self.variance_is_open else (survey.variance, 0)
        return super().searches(survey, stretch) | {
            f"variance {index}": Search(0.3 * unit, _LEAST_SHARE * unit, _MOST_SHARE * unit)
            for index, part in enumerate(self.parts)
            if part.variance_is_open and index >= first
        }

    def _variances(self, values: Mapping[str, float], variance: float) -> list[float]:
        shares = [values.get(f"variance {index}", 1.0) for index in range(len(self.parts))]
        return [variance * share / sum(shares) for share in shares] if self.variance_is_open else shares

    def scaled(self, factor: float) -> Kernel:
        return self._with([part.scaled(factor) for part in self.parts])


@dataclass(frozen=True, repr=False)
class Times(_Chain):
    """`k1 * k2`: the product of covariances, point by point. `parts` holds the factors."""

    _multiply = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(not part.is_scalar for part in self.parts) > 1:
            raise InputError(f"In {self!r}, two factors have several outputs. All but one must be scalar.")

    def separated(self) -> tuple[Kernel, Floats] | None:
        for part in self.parts:
            if pair := part.separated():
                return Times(tuple(pair[0] if each is part else each for each in self.parts)), pair[1]
        return None

    def __repr__(self) -> str:
        return " * ".join(f"({part!r})" if isinstance(part, Sum) else repr(part) for part in self.parts)


@dataclass(frozen=True, repr=False)
class Separable(Composite):
    """On `Product(a, b)`, the covariance of `first` on a times that of `second` on b.

    Only the product of the two variances matters, so if both are `None` the second is set to 1.
    """

    first: Kernel
    second: Kernel

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.first.is_scalar and self.second.is_scalar):
            raise InputError("Separable needs kernels with one output. Put it inside besov.Coregional.")

    def __repr__(self) -> str:
        return f"Separable({self.first!r}, {self.second!r})"

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return self.first, self.second

    def _with(self, parts: Sequence[Kernel]) -> Self:
        return type(self)(*parts)

    def places(self, domain: Domain) -> list[Part]:
        if not isinstance(domain, Product):
            raise InputError(
                f"Separable needs a domain with two factors, not {domain!r}. Use besov.Product(a, b), "
                "or multiply kernels on one domain with *."
            )
        return side_by_side([domain.first, domain.second])

    def _surveys(self, survey: Survey) -> list[Survey]:
        return survey.split(self.places(survey.domain))

    def _stretches(self, stretch: float) -> list[float]:
        return [stretch, stretch]

    def _bind(self, domain: Domain) -> Covariance:
        places = self.places(domain)
        own = [part.on(place.domain) for part, place in zip(self._parts, places, strict=True)]
        return tensor_product(domain, places, own)
