"""The parts of a domain that stretch one by one: the factors of a product, and the axes of flat space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.domains.base import Domain
from besov.domains.box import Box
from besov.domains.euclidean import Euclidean
from besov.domains.product import Product
from besov.domains.torus import Torus


class Part(NamedTuple):
    domain: Domain
    columns: slice  # of the whole domain's positions


def side_by_side(domains: Sequence[Domain]) -> list[Part]:
    stops = np.cumsum([len(domain.wraps) for domain in domains]).tolist()
    return list(map(Part, domains, map(slice, [0, *stops], stops)))


def factors(domain: Domain) -> list[Part]:
    """Return the factors of a product, however it is nested. Any other domain is its own only factor."""
    return _split(domain, lambda factor: [factor])


def directions(domain: Domain) -> list[Part]:
    """Return the factors, with the flat ones cut into their axes."""
    return _split(domain, _lines)


def _split(domain: Domain, cut: Callable[[Domain], Sequence[Domain]]) -> list[Part]:
    if not isinstance(domain, Product):
        return side_by_side(cut(domain))
    return side_by_side([part.domain for half in (domain.first, domain.second) for part in _split(half, cut)])


def _lines(domain: Domain) -> Sequence[Domain]:
    if isinstance(domain, Euclidean):
        return [Euclidean(1)] * domain.d
    if isinstance(domain, Torus):
        return [type(domain)((period,)) for period in domain.periods]
    if isinstance(domain, Box):
        return [Box((side,), domain.boundary) for side in domain.bounds]
    return [domain]


def joined(lines: Sequence[Domain], scales: Floats) -> Domain | None:
    """Return the flat domain whose axes are these `directions`, each times its scale, if there is one."""
    if all(isinstance(line, Euclidean) for line in lines):
        return Euclidean(len(lines))
    periods = [line.periods[0] for line in lines if isinstance(line, Torus)]
    if len(periods) == len(lines):
        return Torus(tuple(periods * scales))
    boxes = [line for line in lines if isinstance(line, Box)]
    if len(boxes) == len(lines) and len({box.boundary for box in boxes}) == 1:
        return Box(np.outer([box.sides[0] for box in boxes] * scales, [0, 1]), boxes[0].boundary)
    return None


def per_column(domain: Domain, scales: Floats) -> Floats:
    """Spread a number for each of the `directions` over the columns of a position."""
    return np.repeat(scales, [len(part.domain.wraps) for part in directions(domain)])


@dataclass(frozen=True, eq=False)
class Stretched(Domain):
    """A domain with each of its `directions` scaled. It has positions only, for solvers to work on."""

    original: Domain
    scales: Floats

    @property
    def columns(self) -> Floats:
        """The factor on each column of a position."""
        return per_column(self.original, self.scales)

    @property
    def dimension(self) -> int:
        return self.original.dimension

    @property
    def wraps(self) -> Floats:
        return self.original.wraps * self.columns

    def settle(self, positions: Floats) -> Floats:
        return self.original.settle(positions / self.columns) * self.columns

    def ray(self, distances: Floats) -> Floats:
        """Return positions along the diagonal, where the roughest direction cannot be missed."""
        steps = distances / np.sqrt(len(self.scales))
        return np.hstack(
            [
                scale * part.domain.ray(np.minimum(steps / scale, part.domain.reach))
                for part, scale in zip(directions(self.original), self.scales, strict=True)
            ]
        )
