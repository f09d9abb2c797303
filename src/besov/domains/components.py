"""The domain on which a field with several outputs is a scalar one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, Indices
from besov.domains.base import Domain
from besov.errors import InputError


@dataclass(frozen=True)
class Components(Domain):
    """A position is a place x on `base` followed by weights a, and stands for the number a · f(x).

    So a matrix kernel K is the scalar kernel aᵀ K(x, y) b here, and solvers need know nothing of outputs.
    A point has one position for each output, and they follow each other.
    """

    base: Domain
    outputs: int

    def __repr__(self) -> str:
        return repr(self.base)

    @property
    def width(self) -> int:
        """The number of weights. It exceeds `outputs` where these are taken in a frame that turns."""
        return self.outputs

    @property
    def shares_noise(self) -> bool:
        """Whether the outputs have one noise, as the components of a vector do."""
        return False

    @property
    def dimension(self) -> int:
        return self.base.dimension

    @property
    def axes(self) -> tuple[str, ...]:
        return self.base.axes

    @property
    def wraps(self) -> Floats:
        return np.append(self.base.wraps, np.zeros(self.width))

    @property
    def reach(self) -> float:
        return self.base.reach

    @property
    def usual_trend(self) -> str | None:
        return self.base.usual_trend

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        return self.base.check(points, name)

    def frames(self, points: Floats) -> Floats:
        """Return the weights of each output at each point, as (n, outputs, width)."""
        return np.broadcast_to(np.eye(self.outputs), (len(points), self.outputs, self.outputs))

    def frames_at(self, places: Floats) -> Floats:
        """Return the `frames` at positions on `base`."""
        return self.frames(places)

    def channels(self, positions: Floats) -> Indices:
        """Return which output each position is. Those of one channel may be averaged, if they are close."""
        weights = self.split(positions)[1]
        return np.unique(weights @ np.sqrt(np.arange(self.width) + np.pi), return_inverse=True)[1]

    def embed(self, points: Floats) -> Floats:
        places = np.repeat(self.base.embed(points), self.outputs, axis=0)
        return np.hstack([places, self.frames(points).reshape(-1, self.width)])

    def split(self, positions: Floats) -> tuple[Floats, Floats]:
        """Return the positions on `base`, and the weights."""
        return np.ascontiguousarray(positions[:, : -self.width]), positions[:, -self.width :]

    def settle(self, positions: Floats) -> Floats:
        places, weights = self.split(positions)
        return np.hstack([self.base.settle(places), weights])

    def ray(self, distances: Floats) -> Floats:
        weights = np.broadcast_to(np.eye(self.width)[0], (len(distances), self.width))
        return np.hstack([self.base.ray(distances), weights])

    def moved(self, positions: Floats, places: Floats) -> Floats:
        """Return the position of the same channel at another place, row by row."""
        return np.hstack([places, self.split(positions)[1]])

    def rays(self, position: Floats, distances: Floats) -> list[Floats]:
        """Return a `ray` for a position's channel, and more if its roughness depends on the direction."""
        return [moved_to(self, position[None], self.base.ray(distances))]

    def noise_at(self, positions: Floats, variance: float | Floats) -> float | Floats:
        return self.split(positions)[1] ** 2 @ variance if np.ndim(variance) else variance

    def trend_terms(self, kind: str, positions: Floats, linear: Floats) -> Floats:
        """Return the columns of a "constant" or "linear" trend. `linear` has the base's terms, centred."""
        ones = np.ones((len(positions), 1))
        return self.for_each_weight(positions, np.hstack([ones, linear]) if kind == "linear" else ones)

    def for_each_weight(self, positions: Floats, terms: Floats) -> Floats:
        """Return the columns that give each output its own coefficient of each term."""
        products = self.split(positions)[1][:, :, None] * terms[:, None]
        return products.reshape(len(positions), self.width * terms.shape[1])

    def joined(self, other: "Components") -> "Components":
        """Return where the sum of a kernel that lives here and one that lives on `other` does."""
        if (self.outputs, self.width) != (other.outputs, other.width):
            raise InputError(
                f"One term has {self.outputs} outputs and another {other.outputs}, or only one is a tangent "
                "field. Combine kernels whose outputs match."
            )
        return self if self == other else Components(self.base, self.outputs)


def places_of(domain: Domain) -> Domain:
    """Return the domain that the places lie on, whether or not its positions also hold weights."""
    return domain.base if isinstance(domain, Components) else domain


def channels_of(domain: Domain, positions: Floats) -> Indices:
    return (
        domain.channels(positions) if isinstance(domain, Components) else np.zeros(len(positions), np.int64)
    )


def rays_like(domain: Domain, position: Floats, distances: Floats) -> list[Floats]:
    return domain.rays(position, distances) if isinstance(domain, Components) else [domain.ray(distances)]


def moved_to(domain: Domain, examples: Floats, places: Floats) -> Floats:
    """Return a position at each place, in the channel of each of the examples by turns."""
    if not isinstance(domain, Components):
        return places
    return domain.moved(examples[np.arange(len(places)) % len(examples)], places)
