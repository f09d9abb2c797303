"""A domain cut into ever finer cells, and a measure on them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import evaluated
from besov.arrays import Floats
from besov.domains import Box, Discrete, Domain, Jacobi, Sphere, Torus
from besov.domains.charts import all_tuples
from besov.domains.directions import factors
from besov.errors import InputError
from besov.fields.regions import masses

Density = Callable[[Floats], ArrayLike]
CellMeasure = Callable[[Floats, Floats], ArrayLike]

MOST_AXES = 6
# The rule has up to 2^24 nodes, and about 2^20 where it integrates the measure for the coarse levels.
_MOST_NODES, _USUAL_NODES, _FINEST_USUAL_LEVEL = 24, 20, 16
_GAUSS = (1 + np.array([-1, 1]) / math.sqrt(3)) / 2


class Cells(ABC):
    """Nested partitions, with a rule that integrates over each cell."""

    usual_level = finest_level = 0

    @abstractmethod
    def edges(self, level: int) -> list[Floats]:
        """Return the cells' edges along each coordinate."""

    @abstractmethod
    def nodes(self, level: int) -> Floats:
        """Return the points of the rule."""

    @abstractmethod
    def weights(self, level: int) -> Floats:
        """Return the weight of each node, as an array with one axis per coordinate."""

    @abstractmethod
    def totals(self, numbers: Floats) -> Floats:
        """Sum numbers at the nodes, or in the cells of the next level, over each cell."""


@dataclass(frozen=True)
class _Axis:
    """A coordinate with its share of the domain's measure, which unless overridden is length."""

    low: float
    high: float

    def below(self, x: Floats) -> Floats:
        """Return the measure below x, up to a constant."""
        return x

    def place(self, below: Floats) -> Floats:
        return below


@dataclass(frozen=True)
class _Latitude(_Axis):
    radius: float

    @property
    def _area_per_degree(self) -> float:
        return math.radians(self.radius**2)

    def below(self, x: Floats) -> Floats:
        return self._area_per_degree * np.sin(np.radians(x))

    def place(self, below: Floats) -> Floats:
        return np.degrees(np.arcsin(below / self._area_per_degree))


@dataclass(frozen=True)
class _Weighted(_Axis):
    """The weight (1 + x)^(a − 1) (1 − x)^(b − 1)."""

    a: float
    b: float

    @property
    def _total(self) -> float:
        return (
            2 ** (self.a + self.b - 1) * math.gamma(self.a) * math.gamma(self.b) / math.gamma(self.a + self.b)
        )

    def below(self, x: Floats) -> Floats:
        from scipy.special import betainc

        return self._total * betainc(self.a, self.b, (1 + x) / 2)

    def place(self, below: Floats) -> Floats:
        from scipy.special import betaincinv

        return 2 * betaincinv(self.a, self.b, np.minimum(below / self._total, 1)) - 1


def _axes(domain: Domain) -> list[_Axis]:
    match domain:
        case Box():
            return [_Axis(*bounds) for bounds in domain.bounds]
        case Torus():
            return [_Axis(0, period) for period in domain.periods]
        case Sphere():
            return [_Axis(-180, 180), _Latitude(-90, 90, domain.radius)]
        case Jacobi():
            return [_Weighted(-1, 1, domain.beta + 1, domain.alpha + 1)]
    raise InputError(
        f"{domain!r} cannot be cut into cells for white noise. Use a Box for flat space, a Torus, "
        "a Sphere, a Jacobi interval, a Product of those, or a graph or a mesh by itself."
    )


class Dyadic(Cells):
    """Level k cuts each coordinate into 2^k equal parts. The rule has two Gauss nodes along each."""

    def __init__(self, domain: Domain, density: Density | None, measure: CellMeasure | None) -> None:
        self._axes = [axis for factor in factors(domain) for axis in _axes(factor.domain)]
        self._density, self._measure = density, measure
        if (count := len(self._axes)) > MOST_AXES:
            raise InputError(f"White noise takes up to {MOST_AXES} coordinates, and {domain!r} has {count}.")
        self.usual_level = min(_USUAL_NODES // count - 1, _FINEST_USUAL_LEVEL)
        self.finest_level = _MOST_NODES // count - 1

    def edges(self, level: int) -> list[Floats]:
        return [np.linspace(axis.low, axis.high, 2**level + 1) for axis in self._axes]

    def _below(self, level: int) -> list[Floats]:
        return [axis.below(edges) for axis, edges in zip(self._axes, self.edges(level), strict=True)]

    def nodes(self, level: int) -> Floats:
        shares = [
            (below[:-1, None] + np.outer(np.diff(below), _GAUSS)).ravel() for below in self._below(level)
        ]
        return all_tuples([axis.place(share) for axis, share in zip(self._axes, shares, strict=True)])

    def weights(self, level: int) -> Floats:
        if self._measure is not None:
            measure, edges = self._measure, self.edges(level + 1)
            low, high = all_tuples([line[:-1] for line in edges]), all_tuples([line[1:] for line in edges])
            return _never_negative(lambda low: measure(low, high), low, "measure").reshape(
                [len(line) - 1 for line in edges]
            )
        halves = [np.repeat(np.maximum(np.diff(below), 0) / 2, 2) for below in self._below(level)]
        weights = reduce(np.multiply.outer, halves)
        if self._density is not None:
            weights *= _never_negative(self._density, self.nodes(level), "density").reshape(weights.shape)
        return weights

    def totals(self, numbers: Floats) -> Floats:
        for axis in range(-len(self._axes), 0):
            lines = np.moveaxis(numbers, axis, 0)
            numbers = np.moveaxis(lines[::2] + lines[1::2], 0, axis)
        return numbers


class Nodes(Cells):
    """A graph or a mesh has one level, whose cells are its nodes with their lumped masses."""

    def __init__(self, domain: Discrete, density: Density | None) -> None:
        self._domain, self._density = domain, density

    def edges(self, level: int) -> list[Floats]:
        raise InputError(
            f"The cells of {self._domain!r} have no edges: there is one per {self._domain.noun}."
        )

    def nodes(self, level: int) -> Floats:
        return np.arange(self._domain.size)  # type: ignore[return-value]

    def weights(self, level: int) -> Floats:
        indices, weights = self.nodes(level), masses(self._domain)
        return (
            weights if self._density is None else weights * _never_negative(self._density, indices, "density")
        )

    def totals(self, numbers: Floats) -> Floats:
        return numbers


def _never_negative(function: Density, points: Floats, name: str) -> Floats:
    values = evaluated(function, points, name)
    if values[worst := values.argmin()] < 0:
        raise InputError(f"{name} is {values[worst]:g} at {points[worst]}. It must never be negative.")
    return values
