"""The grid that stands in for many weighted sites on the sphere."""

import numpy as np
from numpy.testing import assert_allclose

import besov as bv
from besov.covariances.fast import whole_transform


def test_the_grid_gives_the_product_at_the_sites():
    rng, covariance = np.random.default_rng(0), bv.Matern(nu=1, length=1, variance=1).on(bv.Sphere())
    positions, weights = covariance.domain.settle(rng.normal(0.5, 1, (2000, 3))), rng.random(2000)
    modes = whole_transform(covariance, 1e-11).modes(15)
    sites = modes.at(positions)
    coefficients = sites.analyse(rng.normal(size=2000))
    expected = sites.analyse(weights * sites.synthesise(coefficients))
    assert_allclose(
        modes.gram(positions, weights)(coefficients), expected, atol=1e-9 * np.abs(expected).max()
    )
