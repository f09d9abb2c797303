"""Multiscale has the variance that its weights say, and learns them."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from reference import draw, matern
from scipy.integrate import quad
from scipy.special import eval_legendre

import besov as bv
from besov.plot.scales import plot_scales, variance_by_scale

PLANE = bv.Euclidean(2)
UNEVEN = bv.Multiscale(weights=(1.0, 0.2, 0.05, 0.3, 0.1, 0.002))


@pytest.mark.parametrize(("dimension", "b"), [(1, 2), (2, 3), (3, 1.5)])
def test_weights_in_a_steady_ratio_are_a_matern_kernel(dimension, b):
    ratio, points = b**-3.0, np.random.default_rng(0).random((30, dimension))
    weights = np.append((1 - ratio) * ratio ** np.arange(4), ratio**4)
    covariance = bv.Multiscale(weights=2 * weights, b=b, length=0.3).on(bv.Euclidean(dimension))
    assert_allclose(covariance(points), matern(points, points, 1.5, 0.3 * 3**0.5, 2), atol=1e-7)


def test_each_band_holds_about_its_weight():
    def density(u):
        return u * np.exp(UNEVEN.spectrum(2).log_shape(np.array([u])))[0]

    edges = np.sqrt(4.0 ** np.array([0, 1, 2, 3, 4, 5, 9]) - 1)
    masses = np.array([quad(density, *band)[0] for band in pairwise(edges)])
    assert_allclose(np.log(masses / masses.sum() * UNEVEN.variance / UNEVEN.weights), 0, atol=np.log(2.5))


def test_on_the_sphere_it_is_its_series():
    degrees, angles = np.arange(3000), np.array([0, 0.5, 3, 20, 100, 180])
    masses = (2 * degrees + 1) * np.exp(UNEVEN.spectrum(2).log_shape(np.sqrt(degrees * (degrees + 1.0))))
    series = masses @ eval_legendre(degrees[:, None], np.cos(np.radians(angles))) / masses.sum()
    covariances = UNEVEN.on(bv.Sphere())([[0, 0]], np.column_stack([angles, 0 * angles]))[0]
    assert_allclose(covariances, sum(UNEVEN.weights) * series, atol=1e-7)


@pytest.mark.parametrize("weights", [(1.0,), (1, 0), (1, -1), (1, np.nan), [[1, 2]], 3])
def test_bad_weights_are_refused(weights):
    with pytest.raises(bv.InputError, match="weights"):
        bv.Multiscale(weights=weights)


def test_it_finds_two_scales_and_plots_them():
    rng = np.random.default_rng(0)
    sites = rng.random((400, 1))
    hills, ripples = draw(rng, sites, 2.5, 0.3), draw(rng, sites, 2.5, 0.005) / 2
    values = hills + ripples + 0.02 * rng.normal(size=400)
    field = bv.fit(bv.Euclidean(1), sites, values, kernel=bv.Multiscale())
    distances, variances = variance_by_scale(field)
    fine, between = distances[1:] < 0.02, (distances[1:] > 0.02) & (distances[1:] < 0.08)
    assert variances[fine].sum() == pytest.approx(ripples.var(), rel=0.25)
    assert variances[between].max() < variances[fine].max()
    figure = plot_scales(field)
    assert_allclose([bar.get_height() for bar in figure.axes[0].patches], variances)
    pyplot.close(figure)
    with pytest.raises(bv.InputError, match="fitted to some sites"):
        plot_scales(bv.prior(PLANE, UNEVEN))
