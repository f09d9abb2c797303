"""Derivatives of a solved field, as central differences that are too short to differ from them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from besov.arrays import Floats, Indices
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
# Places share their steps if the variances of their differences are within this ratio.
_ALIKE = 8
# Of the field's variance: that of a difference is rounding below this.
_ROUNDING = 1e-11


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
    def _is_uniform(self) -> bool:
        """Whether the field is as rough everywhere as it is in the middle."""
        return isinstance(self._part.inner if isinstance(self._part, Warped) else self._part, Compiled)

    def _shares(self, points: Floats, step: float) -> Floats:
        """Return the variances of the differences over a step, as shares of the field's."""
        variances = self._part.diagonal(self.prior.domain.embed(points)).reshape(len(points), -1)
        own = variances[:, self.derivative.terms[0][1]]
        return self._variances(points, step) * step**2 / np.where(own > 0, own, 1)

    def _steps(self, point: Floats) -> Floats | None:
        def share(step: float) -> float:
            try:
                with np.errstate(all="ignore"):
                    return float(self._shares(point, step)[0])
            except InputError:  # the step has left the points on which a user's function is defined
                return np.inf

        size = float(np.abs(self.derivative.along(point)).max())
        most = self.derivative.reach if self._is_uniform else _last_growth(share, size, self.derivative.reach)
        return choose_steps(share, _FINEST_STEP * size, most)

    def groups(self, points: Floats) -> Iterator[tuple[Indices, Floats | None]]:
        """Yield rows that can share ever shorter steps, and these, or None if there is no such derivative."""
        left = np.arange(len(points))
        if self._is_uniform:
            yield left, self._steps(self._middle)
            return
        while len(left):
            alike, steps = np.arange(len(left)) == 0, self._steps(points[left[:1]])
            if steps is not None:
                with suppress(InputError), np.errstate(all="ignore"):
                    shares = np.array([self._shares(points[left], step) for step in steps[[0, -1]]])
                    alike |= np.all(
                        (shares <= _ALIKE * shares[:, :1]) & (_ALIKE * shares >= shares[:, :1]), 0
                    )
            yield left[alike], steps
            left = left[~alike]

    def prior_variance(self, points: Floats, steps: Floats) -> Floats:
        walls = any(isinstance(part.domain, Box) for part in factors(places_of(self.prior.domain)))
        points = self._middle if self._is_uniform and not walls else points
        return extrapolate(np.array([self._variances(points, step) for step in steps]))


def _last_growth(share: Callable[[float], float], size: float, reach: float) -> float:
    """Return the step up to which differences grow, at a coordinate of this size. A wave levels out again."""
    step, previous = _FINEST_STEP * max(size, _FINEST_STEP), 0.0
    while step < min(reach, _FINEST_STEP**-2) and previous < np.inf:
        if (current := share(step)) < 2 * previous and previous > _ROUNDING:
            break
        step, previous = 2 * step, current
    return step / 4 if previous > _ROUNDING else min(step / 4, (size or 1.0) / 256)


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
