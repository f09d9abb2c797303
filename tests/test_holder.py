"""Hölder exponents, predicted and estimated."""

import pickle

import numpy as np
import pytest
import xarray as xr
from test_manual import run_examples

import besov as bv
from besov.analysis import holder_exponent
from besov.schauder import Basis, decompose

PLANE, EARTH_IN_TIME = bv.Euclidean(2), bv.Product(bv.Sphere(), bv.Euclidean(1))


def powered(alpha):
    return bv.PoweredExponential(alpha=alpha, length=1, variance=1)


def walk(*shape):
    return np.random.default_rng(0).standard_normal(shape).cumsum(axis=-1)


@pytest.mark.parametrize(
    ("kernel", "domain", "smoothness"),
    [
        (bv.Matern(nu=0.3), None, 0.3),
        (bv.Matern(nu=2.5), bv.Sphere(), 2.5),
        (powered(0.25), None, 0.25),
        (powered(1), None, np.inf),
        (bv.Besov(sigma=1.75), PLANE, 0.75),
        (bv.Besov(sigma=1.75, levels=4), PLANE, np.inf),
        (bv.MixedSobolev(s=1.25), PLANE, 0.75),
        (bv.MixedSobolev(s=1.25), EARTH_IN_TIME, 0.25),
        (bv.Matern(nu=1.5) + powered(0.4), None, 0.4),
        (bv.Matern(nu=0.2) * powered(0.4), None, 0.2),
        (bv.Separable(bv.Besov(sigma=1.75), bv.Besov(sigma=1.125)), EARTH_IN_TIME, 0.625),
        (bv.Spectral(lambda u: (1 + u**2) ** -1.3), PLANE, 0.3),
        (bv.Spectral(lambda u, p: 1 / (1 + (u / 500) ** p), p=12), PLANE, 5),
        (bv.Spectral(lambda u: np.exp(-u)), PLANE, np.inf),
        (bv.Spectral(lambda u: u < 9), bv.Sphere(), np.inf),
    ],
)
def test_predictions(kernel, domain, smoothness):
    exponent = pickle.loads(pickle.dumps(holder_exponent(kernel, domain)))
    assert (exponent, exponent.smoothness, exponent.std) == pytest.approx((min(smoothness, 1), smoothness, 0))


@pytest.mark.parametrize(
    "kernel",
    [
        bv.Besov(sigma=0.9, length=1, variance=1),
        bv.MixedSobolev(s=1.2, length=1, variance=1),
        bv.Matern(nu=1.4, length=1, variance=1),
        bv.Spectral(lambda u: (1 + u**2) ** -0.8, variance=1) * powered(0.9),
    ],
)
def test_draws_are_as_rough_as_predicted(kernel):
    estimate = holder_exponent(decompose(kernel, Basis(level=8)).draw(0, size=200))
    assert estimate.smoothness == pytest.approx(holder_exponent(kernel, bv.Euclidean(1)).smoothness, abs=0.02)


@pytest.mark.parametrize("alpha", [0.25, 0.5, 0.75])
def test_exponents_are_recovered_with_honest_errors(alpha):
    paths = decompose(powered(alpha), Basis(level=10)).draw(0, size=100).values
    estimates = [holder_exponent(path) for path in paths]
    assert np.mean(estimates) == pytest.approx(alpha, abs=0.012)
    assert np.mean([estimate.std for estimate in estimates]) == pytest.approx(np.std(estimates), rel=0.2)


def test_gaps_trends_and_units_do_not_matter():
    values = 1e-200 * (walk(30_000) + 5 * np.arange(30_000))
    values[np.random.default_rng(1).random(30_000) < 0.1] = values[2000:9000] = np.nan
    assert holder_exponent(values) == pytest.approx(0.5, abs=0.02)
    assert holder_exponent(np.linspace(3, 4, 100)) == 1
    assert holder_exponent(np.diff(walk(5000))) < 0.03


def test_the_roughest_direction_counts_even_if_its_steps_are_small():
    sheet = walk(300, 200).cumsum(axis=0)
    assert holder_exponent(sheet) == pytest.approx(0.5, abs=0.05)
    assert holder_exponent(sheet.cumsum(axis=0)) == pytest.approx(0.5, abs=0.1)


def test_realisations_are_pooled():
    paths = walk(50, 500)
    pooled = holder_exponent(paths, axis=1)
    assert abs(pooled - 0.5) < 3 * pooled.std < 0.03
    assert holder_exponent(xr.DataArray(paths, dims=["realization", "x"])) == pooled
    with pytest.raises(bv.InputError, match=r"pass axis=\(1,\)"):
        holder_exponent(paths)


def test_a_field_has_the_exponent_of_its_kernel():
    x = np.linspace(0, 1, 40)
    assert holder_exponent(bv.fit(bv.Euclidean(1), x, walk(40), kernel=powered(0.3), noise_std=0)) == 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((bv.Matern(),), "depends on nu"),
        ((bv.Besov(sigma=2),), "Give the domain"),
        ((bv.Besov(sigma=1), PLANE), "infinite variance"),
        ((powered(0.75), bv.Sphere()), "not positive definite"),
        ((walk(10),), "needs 32 values"),
        ((walk(100), walk(100)), "regular grid"),
        ((np.where(np.arange(100) % 2, walk(100), np.nan),), "too few runs"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(bv.InputError, match=message):
        holder_exponent(*arguments)


def test_the_manuals_page_runs():
    estimate = run_examples("rough-fields.md")["estimate"]
    assert abs(estimate - 0.25) < 3 * estimate.std < 0.1


def test_the_kernels_of_default_fits_have_an_exponent():
    rough, smooth = (bv.Matern(nu=nu, length=1, variance=1) for nu in (0.3, 1.7))
    for kernel in (
        bv.kernels.Adapted(rough, "linear"),
        bv.Coregional(rough),
        bv.Independent([smooth, rough]),
    ):
        assert bv.analysis.holder_exponent(kernel) == 0.3
    assert bv.analysis.holder_exponent(bv.CurlFree(smooth)) == pytest.approx(0.7)
    bands = bv.Multiscale(weights=(1, 1, 1))
    at_zero, near, nearer = bands.on(bv.Euclidean(1))([0], [0, 2e-5, 1e-5])[0]
    slope = np.log2((at_zero - near) / (at_zero - nearer)) / 2
    assert bv.analysis.holder_exponent(bands) == pytest.approx(slope, abs=0.01)
