"""Real spherical harmonics in any dimension. The even ones of the 3-sphere are those of the rotations."""

import math
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats
from besov.domains import Domain, Hypersphere, Rotations, Sphere
from besov.domains.hypersphere import normalised
from besov.domains.rotations import quaternions_at
from besov.recovery.families.base import Family, family_of
from besov.recovery.families.lines import circle_waves


def harmonics_of_degree(degree: int, dimension: int) -> int:
    """Return how many harmonics of this degree the sphere of this dimension has."""
    return math.comb(degree + dimension, dimension) - math.comb(max(degree + dimension - 2, 0), dimension)


def harmonics(units: Floats, count: int) -> Floats:
    """Return a row for each harmonic of the first `count` degrees, at unit vectors.

    Those of degree l are each harmonic of the equator with a degree m ≤ l, times a function of the height.
    """
    dimension = units.shape[1] - 1
    if dimension == 1:
        return circle_waves(np.arctan2(units[:, 1], units[:, 0]), count)
    height, ring = units[:, -1], np.linalg.norm(units[:, :-1], axis=1)
    equator, orders = harmonics(normalised(units[:, :-1]), count), np.arange(count)
    order_of = np.repeat(orders, [harmonics_of_degree(order, dimension - 1) for order in range(count)])
    ends = np.cumsum([0, *(harmonics_of_degree(degree, dimension) for degree in range(count))])
    values = np.empty((ends[-1], len(units)))
    # Row m holds ringᵐ times Gegenbauer's orthonormal polynomial of degree l − m and index m + (d − 1)/2.
    current, previous = np.zeros((2, count, len(units)))
    current[0], values[0], steps_before = 1, 1, np.zeros((count, 1))
    for degree in range(1, count):
        rank, index = degree - orders[:degree, None], orders[:degree, None] + (dimension - 1) / 2
        steps = np.sqrt(rank * (rank + 2 * index - 1) / (4 * (rank + index) * (rank + index - 1)))
        previous[:degree] = (height * current[:degree] - steps_before[:degree] * previous[:degree]) / steps
        growth = math.sqrt((2 * degree + dimension - 1) / (2 * degree + dimension - 2))
        previous[degree] = growth * ring * current[degree - 1]
        current, previous, steps_before[:degree] = previous, current, steps
        rows = values[ends[degree] : ends[degree + 1]]
        np.multiply(current[order_of[: len(rows)]], equator[: len(rows)], out=rows)
    return values


@dataclass(frozen=True)
class Harmonics(Family):
    domain: Domain
    homogeneous = True

    def frequencies(self, count: int) -> Floats:
        degrees = np.arange(count)
        return np.sqrt(degrees * (degrees + self.domain.dimension - 1)) * np.pi / self.domain.reach

    def multiplicity(self, degree: int) -> int:
        return harmonics_of_degree(degree, self.domain.dimension)

    def values(self, positions: Floats, count: int) -> Floats:
        return harmonics(normalised(positions), count)

    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        return normalised(rng.standard_normal((size, len(self.domain.axes))))


class GlobeHarmonics(Harmonics):
    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        return np.column_stack(
            [rng.uniform(-180, 180, size), np.degrees(np.arcsin(rng.uniform(-1, 1, size)))]
        )


class RotationHarmonics(Harmonics):
    def frequencies(self, count: int) -> Floats:
        return super().frequencies(2 * count)[::2] / 2

    def multiplicity(self, degree: int) -> int:
        return super().multiplicity(2 * degree)

    def values(self, positions: Floats, count: int) -> Floats:
        degrees = np.arange(2 * count - 1)
        is_even = np.repeat(degrees % 2 == 0, (degrees + 1) ** 2)
        return harmonics(quaternions_at(positions), len(degrees))[is_even]


family_of.register(Sphere, lambda domain, count: GlobeHarmonics(domain))
family_of.register(Hypersphere, lambda domain, count: Harmonics(domain))
family_of.register(Rotations, lambda domain, count: RotationHarmonics(domain))
