"""Which transform serves a domain, or a part of it."""

import math

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.breakup import support
from besov.covariances.compiled import Compiled
from besov.covariances.fast.base import PlainTransform, Transform, profile_of
from besov.covariances.fast.harmonics import HarmonicTransform
from besov.covariances.fast.outputs import MatrixTransform
from besov.covariances.fast.tangents import TangentTransform
from besov.covariances.fast.waves import PaddedTransform, PeriodicTransform
from besov.covariances.matrix.table import Profile
from besov.covariances.matrix.tabulated import Tabulated
from besov.covariances.stationary import Stationary
from besov.covariances.table import RadialTable
from besov.domains import Domain, Euclidean, Sphere, Torus
from besov.domains.components import Components, places_of
from besov.domains.vectors import Tangents


def has_transform(covariance: Covariance) -> bool:
    domain = places_of(covariance.domain)
    flat = isinstance(domain, Euclidean | Torus) and domain.dimension <= 3
    return profile_of(covariance) is not None and (flat or isinstance(domain, Sphere))


def whole_transform(covariance: Covariance, error: float) -> Transform | None:
    """Return the transform of the whole domain, if it is bounded."""
    domain = places_of(covariance.domain)
    if isinstance(covariance.domain, Tangents):
        return TangentTransform(covariance, error, domain.reach / math.pi)
    if isinstance(domain, Sphere):
        return _for_outputs(HarmonicTransform(covariance, error, domain.radius))
    if isinstance(domain, Torus):
        return _for_outputs(PeriodicTransform(covariance, error, np.zeros(domain.dimension)))
    return None


def local_transform(
    covariance: Covariance, error: float, centre: Floats, half_sides: Floats, margin: float
) -> Transform:
    """Return a transform from sources in a box to targets within `margin` of it along each axis."""
    profile = profile_of(covariance)
    assert profile is not None
    domain, frame, spans = places_of(covariance.domain), None, 2 * half_sides + margin
    if isinstance(domain, Sphere):
        # In axes that lie along the surface, a patch of the sphere is a thin slab.
        normal = domain.settle(centre[None])[0] / domain.radius
        frame = np.linalg.qr(normal[:, None], mode="complete")[0][:, ::-1]
        radius = float(np.linalg.norm(half_sides))
        spans = 2 * np.minimum(half_sides @ np.abs(frame), radius) + math.sqrt(3) * margin
        farthest = radius + math.sqrt(3) * margin + abs(float(np.linalg.norm(centre)) - domain.radius)
        spans[2] = min(spans[2], farthest**2 / (2 * domain.radius))
    reach = support(profile, error, 8 * float(np.linalg.norm(spans)))
    return _for_outputs(PaddedTransform(covariance, error, centre, frame, spans, reach))


def with_profile(domain: Domain, profile: Profile) -> Compiled:
    """Return the covariance that is nothing but a profile."""
    if isinstance(profile, RadialTable):
        return Stationary(domain, profile)
    assert isinstance(domain, Components)
    return Tabulated(domain, profile)


def _for_outputs(plain: PlainTransform) -> Transform:
    return MatrixTransform(plain) if isinstance(plain.covariance.domain, Components) else plain
