"""Where vector fields are scalar ones: a position is a place, and the direction of a component."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains.base import Domain
from besov.domains.components import Components
from besov.domains.euclidean import Euclidean
from besov.domains.sphere import Sphere
from besov.domains.torus import Torus
from besov.errors import InputError


@dataclass(frozen=True, repr=False)
class Vectors(Components):
    """Vectors in flat space. A trend may diverge, or swirl, only if the field may."""

    diverges: bool = True
    swirls: bool = True

    @property
    def shares_noise(self) -> bool:
        return True

    def rays(self, position: Floats, distances: Floats) -> list[Floats]:
        places, size = self.base.ray(distances), np.linalg.norm(position[-self.width :])
        return [np.hstack([places, size * weights]) for weights in self.frames_at(places).swapaxes(0, 1)]

    def trend_terms(self, kind: str, positions: Floats, linear: Floats) -> Floats:
        weights = self.split(positions)[1]
        if kind != "linear":
            return weights
        axes = np.eye(self.width)
        pairs = [np.outer(first, second) for first, second in combinations(axes, 2)]
        shears = [pair + pair.T for pair in pairs] + [np.diag(axes[0] - axis) for axis in axes[1:]]
        jacobians = shears + [axes] * self.diverges + [pair - pair.T for pair in pairs] * self.swirls
        return np.hstack([weights, np.einsum("ni,kij,nj->nk", weights, jacobians, linear)])

    def joined(self, other: Components) -> Components:
        plain = super().joined(other)
        if not isinstance(other, Vectors):
            return plain
        return replace(self, diverges=self.diverges or other.diverges, swirls=self.swirls or other.swirls)


@dataclass(frozen=True, repr=False)
class Tangents(Vectors):
    """Vectors along a sphere, as (east, north). Weights are Cartesian, so the poles are ordinary places.

    At a pole, east and north are their limits along the meridian of the point's longitude.
    """

    @property
    def width(self) -> int:
        return 3

    @property
    def usual_trend(self) -> None:
        return None

    def frames(self, points: Floats) -> Floats:
        unit = Sphere()
        x, y, _ = unit.embed(points * [1, 0]).T
        ring, _, height = unit.embed(points * [0, 1]).T
        return np.column_stack([-y, x, 0 * x, -height * x, -height * y, ring]).reshape(-1, 2, 3)

    def channels(self, positions: Floats) -> Indices:
        return (self.split(positions)[1][:, 2] != 0).astype(np.int64)

    def settle(self, positions: Floats) -> Floats:
        places, weights = self.split(super().settle(positions))
        outwards = np.einsum("ij,ij->i", weights, places) / np.einsum("ij,ij->i", places, places)
        return np.hstack([places, weights - outwards[:, None] * places])

    def ray(self, distances: Floats) -> Floats:
        places = self.base.ray(distances)
        return np.hstack([places, self.frames_at(places)[:, 0]])

    def frames_at(self, places: Floats) -> Floats:
        x, y, z = places.T
        return self.frames(np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])))

    def moved(self, positions: Floats, places: Floats) -> Floats:
        frames = self.frames_at(places)
        return np.hstack([places, frames[np.arange(len(places)), self.channels(positions)]])

    def turned(self, positions: Floats) -> Floats:
        """Return the positions with their weights turned a right angle anticlockwise, seen from outside."""
        places, weights = self.split(positions)
        return np.hstack([places, np.cross(places, weights) * (np.pi / self.reach)])

    def trend_terms(self, kind: str, positions: Floats, linear: Floats) -> Floats:
        """A constant is a uniform flow through space, taken along the surface, or a rigid rotation."""
        if kind == "linear":
            raise InputError('A vector field on a sphere has no linear trend. Use trend="constant" or None.')
        flows, rotations = self.split(positions)[1], self.split(self.turned(positions))[1]
        return np.hstack([flows] * self.diverges + [rotations] * self.swirls)


def vectors_on(domain: Domain, diverges: bool = True, swirls: bool = True) -> Vectors:
    if isinstance(domain, Sphere):
        return Tangents(domain, 2, diverges, swirls)
    if isinstance(domain, Euclidean | Torus) and domain.dimension > 1:
        return Vectors(domain, domain.dimension, diverges, swirls)
    raise InputError(
        "CurlFree and DivergenceFree need a Sphere, or a Euclidean space or Torus of two or more "
        f"dimensions, not {domain!r}. Elsewhere, fit the components with besov.Coregional."
    )
