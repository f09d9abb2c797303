"""From positions back to points, for kernels that call a user's function of the coordinates."""

from functools import singledispatch

import numpy as np

from besov.arrays import Floats
from besov.domains import Box, Discrete, Domain, Jacobi, Product, Rotations, Sphere
from besov.domains.directions import factors
from besov.domains.rotations import quaternions_at
from besov.errors import InputError


@singledispatch
def points_at(domain: Domain, positions: Floats) -> Floats:
    """Return points that `domain.embed` takes to the positions. Of a place's several names, it picks one."""
    if positions.shape[1] != len(domain.axes) or not np.allclose(domain.embed(positions), positions):
        raise InputError(
            f"The points of {domain!r} cannot be found from its positions. "
            "Register it with besov.domains.coordinates.points_at."
        )
    return positions


@points_at.register
def _(domain: Sphere, positions: Floats) -> Floats:
    # Adding zero turns −0 into 0, so that a pole has one longitude.
    x, y, z = positions.T + 0.0
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


@points_at.register
def _(domain: Box, positions: Floats) -> Floats:
    return positions + np.transpose(domain.bounds)[0]


@points_at.register
def _(domain: Jacobi, positions: Floats) -> Floats:
    return np.sin(positions)


@points_at.register
def _(domain: Rotations, positions: Floats) -> Floats:
    return quaternions_at(positions)


@points_at.register
def _(domain: Discrete, positions: Floats) -> Floats:
    nodes, weights = positions[:, :3], positions[:, 3:]
    if np.any(weights.max(axis=1) < 1):
        raise InputError(
            "This kernel calls a function of indices, so it has no value between them. Give indices."
        )
    return np.take_along_axis(nodes, weights.argmax(axis=1)[:, None], axis=1)


@points_at.register
def _(domain: Product, positions: Floats) -> Floats:
    return np.hstack([points_at(part.domain, positions[:, part.columns]) for part in factors(domain)])
