"""Vectors measured at a pole, where east and north depend on the longitude that the pole is given."""

from dataclasses import replace

import numpy as np

from besov.domains import Domain, Sphere
from besov.domains.vectors import Tangents
from besov.fields.measurements import Measurements
from besov.kernels import Kernel


def in_one_frame(domain: Domain, kernel: Kernel | None, measurements: Measurements) -> Measurements:
    """Return the measurements with any whole vectors at a pole as seen from longitude 0, fit to compare."""
    if kernel is None or not isinstance(domain, Sphere) or measurements.values.shape[1:] != (2,):
        return measurements
    space = kernel.for_values(np.eye(2)).space(domain)
    if not isinstance(space, Tangents):
        return measurements
    points, values = measurements.points.copy(), measurements.values.copy()
    rows = (np.abs(points[:, 1]) == 90) & measurements.observed.all(axis=1)
    given = space.frames(points[rows])
    points[rows, 0] = 0
    values[rows] = np.einsum("nak,nbk,nb->na", space.frames(points[rows]), given, values[rows])
    return replace(measurements, points=points, values=values)
