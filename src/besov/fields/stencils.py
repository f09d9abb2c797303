"""Derivatives of a solved field, as central differences that are too short to differ from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.compiled import Compiled
from besov.covariances.matrix.parts import Keep, select
from besov.covariances.slopes import choose_steps, extrapolate
from besov.covariances.warped import Warped
from besov.domains import Box, Domain, Euclidean, Sphere, Torus
from besov.domains.components import Components, places_of
from besov.domains.directions import directions, factors
from besov.domains.vectors import Tangents
from besov.errors import InputError
from besov.solvers.readings import Reading

Term = tuple[float, int, int]
"""A sign, the output that is differentiated, and the axis along which."""

# Of a coordinate: a shorter step would be rounded.
_FINEST_STEP = 2.0**-44


def require_axes(domain: Domain) -> None:
    if not all(isinstance(part.domain, Euclidean | Torus | Box | Sphere) for part in factors(domain)):
        raise InputError(
            f"{domain!r} has no axes to differentiate along. Take differences of the draws of `sample`."
        )


@dataclass(frozen=True, eq=False)
class Derivative:
    """A sum of first derivatives of a field's outputs, at any points."""

    space: Domain
    terms: Sequence[Term]

    def reading(self, points: Floats, step: float, keep: Keep) -> Reading:
        domain = places_of(self.space)
        places, axes = domain.embed(points), _axes(domain, points)
        weights = (
            self.space.frames(points) if isinstance(self.space, Components) else np.empty((len(points), 1, 0))
        )
        stencil = [
            self._settled(np.hstack([places + side * step * axes[:, axis], weights[:, output]]))
            for _, output, axis in self.terms
            for side in (1, -1)
        ]
        coefficients = np.outer([sign for sign, _, _ in self.terms], [1, -1]).ravel() / (2 * step)
        return Reading(np.array(stencil), coefficients, partial(select, keep))

    def _settled(self, positions: Floats) -> Floats:
        """Return to a sphere. Past a wall or a period the covariance runs on smoothly."""
        if isinstance(self.space, Tangents):
            return self.space.settle(positions)
        for factor, columns in factors(places_of(self.space)):
            if isinstance(factor, Sphere):
                positions[:, columns] = factor.settle(positions[:, columns])
        return positions

    def along(self, points: Floats) -> Floats:
        """Return the coordinates of the positions that the steps change."""
        domain = places_of(self.space)
        return _axes(domain, points)[:, [axis for _, _, axis in self.terms]] @ domain.embed(points)[..., None]

    @property
    def reach(self) -> float:
        """The longest step that makes sense."""
        reaches = [line.reach for line, _ in directions(places_of(self.space)) for _ in line.axes]
        return min(reaches[axis] for _, _, axis in self.terms) / 8


@dataclass(frozen=True, eq=False)
class Differences:
    """How to take a derivative of the terms to `keep` of a field with the covariance `prior`."""

    derivative: Derivative
    prior: Covariance
    keep: Keep

    @cached_property
    def _part(self) -> Covariance:
        return select(self.keep, self.prior)

    @cached_property
    def _middle(self) -> Floats:
        """One point that is clear of any walls."""
        parts = [part.domain for part in factors(places_of(self.prior.domain))]
        middles = [
            np.mean(one.bounds, 1) if isinstance(one, Box) else np.zeros(len(one.axes)) for one in parts
        ]
        return np.concatenate(middles)[None]

    def _variances(self, points: Floats, step: float) -> Floats:
        return self.derivative.reading(points, step, self.keep).variances(lambda x: self._part.between(x, x))

    @cached_property
    def steps(self) -> Floats | None:
        """Ever shorter ones, or None if there is no such derivative."""
        x = self.prior.domain.embed(self._middle)
        variance = float(self._part.diagonal(x)[self.derivative.terms[0][1]]) or 1.0
        return choose_steps(
            lambda step: float(self._variances(self._middle, step)[0]) * step**2 / variance,
            _FINEST_STEP * float(np.abs(self.derivative.along(self._middle)).max()),
            self.derivative.reach,
        )

    def prior_variance(self, points: Floats) -> Floats:
        assert self.steps is not None
        inner = self._part.inner if isinstance(self._part, Warped) else self._part
        walls = any(isinstance(part.domain, Box) for part in factors(places_of(self.prior.domain)))
        points = self._middle if isinstance(inner, Compiled) and not walls else points
        return extrapolate(np.array([self._variances(points, step) for step in self.steps]))


def _axes(domain: Domain, points: Floats) -> Floats:
    """Return the unit vector of each coordinate among the positions: (n, coordinates, columns)."""
    axes, first = np.zeros((len(points), len(domain.axes), len(domain.wraps))), 0
    for factor, columns in factors(domain):
        own = slice(first, first := first + len(factor.axes))
        round_ = isinstance(factor, Sphere)
        axes[:, own, columns] = (
            Tangents(factor, 2).frames(points[:, own]) if round_ else np.eye(factor.dimension)
        )
    return axes
