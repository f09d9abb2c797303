"""Which transform serves a domain, or a part of it."""

import math

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.breakup import support
from besov.covariances.fast.base import Transform
from besov.covariances.fast.harmonics import HarmonicTransform
from besov.covariances.fast.waves import PaddedTransform, PeriodicTransform
from besov.domains import Euclidean, Sphere, Torus


def has_transform(covariance: Covariance) -> bool:
    domain = covariance.domain
    flat = isinstance(domain, Euclidean | Torus) and domain.dimension <= 3
    return covariance.radial is not None and (flat or isinstance(domain, Sphere))


def whole_transform(covariance: Covariance, error: float) -> Transform | None:
    """Return the transform of the whole domain, if it is bounded."""
    domain = covariance.domain
    if isinstance(domain, Sphere):
        return HarmonicTransform(covariance, error, domain.radius)
    return (
        PeriodicTransform(covariance, error, np.zeros(domain.dimension))
        if isinstance(domain, Torus)
        else None
    )


def local_transform(
    covariance: Covariance, error: float, centre: Floats, half_sides: Floats, margin: float
) -> Transform:
    """Return a transform from sources in a box to targets within `margin` of it along each axis."""
    assert covariance.radial is not None
    domain, frame, spans = covariance.domain, None, 2 * half_sides + margin
    if isinstance(domain, Sphere):
        # In axes that lie along the surface, a patch of the sphere is a thin slab.
        normal = domain.settle(centre[None])[0] / domain.radius
        frame = np.linalg.qr(normal[:, None], mode="complete")[0][:, ::-1]
        radius = float(np.linalg.norm(half_sides))
        spans = 2 * np.minimum(half_sides @ np.abs(frame), radius) + math.sqrt(3) * margin
        farthest = radius + math.sqrt(3) * margin + abs(float(np.linalg.norm(centre)) - domain.radius)
        spans[2] = min(spans[2], farthest**2 / (2 * domain.radius))
    reach = support(covariance.radial, error, 8 * float(np.linalg.norm(spans)))
    return PaddedTransform(covariance, error, centre, frame, spans, reach)
