"""Sites for the tests of the large solvers."""

import numpy as np

import besov as bv


def scatter(domain, count, clustered=False, seed=0):
    """Return even points, or ones of which 80% lie in a dozen clusters."""
    rng = np.random.default_rng(seed)
    unit = rng.random((count, len(domain.axes)))
    if clustered:
        crowd = rng.random(count) < 0.8
        clusters = unit[rng.integers(12, size=count)] + rng.normal(0, 0.012, unit.shape)
        unit[crowd] = clusters[crowd] % 1
    if isinstance(domain, bv.Sphere):
        return np.column_stack([360 * unit[:, 0] - 180, np.degrees(np.arcsin(2 * unit[:, 1] - 1))])
    return unit * np.where(domain.wraps, domain.wraps, 1)
