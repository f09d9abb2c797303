"""Eigenfunctions in one dimension: waves on a circle or between walls, and Jacobi polynomials."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln

from besov.arrays import Floats
from besov.covariances.jacobi import polynomials
from besov.domains import Box, Jacobi, Torus
from besov.domains.cyclic import Cyclic
from besov.recovery.families.base import Family, family_of

# The weighted squares of Jacobi polynomials have settled to their limit long before this degree.
_SETTLED_DEGREE, _ANGLES, _MARGIN = 256, 4096, 1.1


def circle_waves(angles: Floats, count: int) -> Floats:
    """Return the rows 1, √2 cos θ, √2 sin θ, √2 cos 2θ, … up to the frequency count − 1."""
    phases, waves = np.outer(np.arange(1, count), angles), np.ones((2 * count - 1, len(angles)))
    waves[1::2], waves[2::2] = math.sqrt(2) * np.cos(phases), math.sqrt(2) * np.sin(phases)
    return waves


@dataclass(frozen=True)
class Circle(Family):
    domain: Torus
    homogeneous = True

    def frequencies(self, count: int) -> Floats:
        return 2 * np.pi / self.domain.periods[0] * np.arange(count)

    def multiplicity(self, degree: int) -> int:
        return 2 if degree else 1

    def values(self, positions: Floats, count: int) -> Floats:
        return circle_waves(2 * np.pi / self.domain.periods[0] * positions[:, 0], count)

    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(0, self.domain.periods[0], (size, 1))


class WholeSteps(Circle):
    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        return np.floor(super().uniform(size, rng))


@dataclass(frozen=True)
class Interval(Family):
    """Cosines between level walls, and sines between walls at zero."""

    domain: Box

    @property
    def has_sines(self) -> bool:
        return self.domain.boundary == "dirichlet"

    def frequencies(self, count: int) -> Floats:
        return np.pi / self.domain.sides[0] * (np.arange(count) + self.has_sines)

    def values(self, positions: Floats, count: int) -> Floats:
        frequencies, wave = self.frequencies(count)[:, None], np.sin if self.has_sines else np.cos
        return np.where(frequencies > 0, math.sqrt(2), 1) * wave(frequencies * positions[:, 0])

    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(*self.domain.bounds[0], (size, 1))

    @property
    def bound(self) -> float:
        return 2.0


@dataclass(frozen=True)
class Polynomials(Family):
    domain: Jacobi

    def frequencies(self, count: int) -> Floats:
        degrees = np.arange(count)
        return np.sqrt(np.abs(degrees * (degrees + self.domain.alpha + self.domain.beta + 1)))

    def values(self, positions: Floats, count: int) -> Floats:
        return polynomials(self.domain, np.sin(positions[:, 0]), count).T

    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        return 2 * rng.beta(self.domain.beta + 1, self.domain.alpha + 1, (size, 1)) - 1

    @cached_property
    def _envelope(self) -> Jacobi:
        """Chebyshev's weight, which high degrees tend to, unless the domain's own is more singular."""
        return Jacobi(min(self.domain.alpha, -0.5), min(self.domain.beta, -0.5))

    def _thinness(self, x: Floats) -> Floats:
        own, envelope = self.domain, self._envelope
        ratio = math.exp(betaln(envelope.alpha + 1, envelope.beta + 1) - betaln(own.alpha + 1, own.beta + 1))
        return (
            ratio
            * ((1 - x) / 2) ** (own.alpha - envelope.alpha)
            * ((1 + x) / 2) ** (own.beta - envelope.beta)
        )

    @cached_property
    def bound(self) -> float:
        x = np.cos(np.linspace(0, np.pi, _ANGLES))
        squares = polynomials(self.domain, x, _SETTLED_DEGREE) ** 2
        return _MARGIN * float(np.max(squares.max(axis=1) * self._thinness(x)))

    def proposals(self, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        points = Polynomials(self._envelope).uniform(size, rng)
        return points, self._thinness(points[:, 0])


family_of.register(Torus, lambda domain, count: Circle(domain))
family_of.register(Cyclic, lambda domain, count: WholeSteps(domain))
family_of.register(Box, lambda domain, count: Interval(domain))
family_of.register(Jacobi, lambda domain, count: Polynomials(domain))
