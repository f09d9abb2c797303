"""Each translation in docs/migrating.md gives what the other library gives."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator

import besov as bv

RNG = np.random.default_rng(0)
POINTS, TARGETS = RNG.uniform(0, 10, (40, 2)), RNG.uniform(0, 10, (25, 2))
VALUES = np.sin(POINTS[:, 0]) + 0.2 * POINTS[:, 1] + RNG.normal(0, 0.1, 40)
HEIGHT, TARGET_HEIGHT = RNG.normal(size=40), RNG.normal(size=25)
PLANE = bv.Euclidean(2)


def fit(kernel, **options):
    return bv.fit(PLANE, POINTS, VALUES, kernel=kernel, **{"noise_std": math.sqrt(0.05)} | options)


def turned(angle, lengths):
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) * lengths


def assert_same(field, mean, variance, atol=1e-5, **covariates):
    assert_allclose(field.mean(TARGETS, **covariates), mean, atol=atol)
    assert_allclose(field.std(TARGETS, noise=True, **covariates) ** 2, variance, atol=atol)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.2, math.inf])
def test_scikit_learn(nu):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    shape = kernels.RBF([2, 3]) if math.isinf(nu) else kernels.Matern([2, 3], nu=nu)
    alpha = np.linspace(0.01, 0.1, 40)
    peer = GaussianProcessRegressor(1.7 * shape + kernels.WhiteKernel(0.05), alpha=alpha, optimizer=None)
    mean, std = peer.fit(POINTS, VALUES).predict(TARGETS, return_std=True)
    field = fit(bv.Matern(nu=nu, length=(2, 3), variance=1.7), error_std=np.sqrt(alpha), trend=None)
    assert_allclose(field.mean(TARGETS), mean, atol=1e-5)
    assert_allclose(field.std(TARGETS, noise=True, error_std=0), std, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "degree", "kernel", "atol"),
    [
        *(
            ("gaussian", degree, bv.Matern(nu=math.inf, length=1 / (0.4 * 2**0.5), variance=1), 1e-5)
            for degree in (-1, 0, 1)
        ),
        ("linear", 0, bv.Matern(nu=0.5, length=1000, variance=1000), 5e-3),
        ("thin_plate_spline", 1, bv.Matern(nu=1, length=1000, variance=1000**2), 5e-3),
        ("cubic", 1, bv.Matern(nu=1.5, length=1000, variance=1000**3 / 3**0.5), 5e-3),
    ],
)
def test_scipy(name, degree, kernel, atol):
    epsilon = 0.4 if name == "gaussian" else 1
    peer = RBFInterpolator(POINTS, VALUES, kernel=name, epsilon=epsilon, degree=degree, smoothing=0.05)
    field = fit(kernel, trend=(None, "constant", "linear")[degree + 1])
    assert_allclose(field.mean(TARGETS), peer(TARGETS), atol=atol)


@pytest.mark.parametrize(
    ("model", "parameters", "kernel", "atol"),
    [
        ("exponential", {"psill": 2, "range": 6}, bv.Matern(nu=0.5, length=6 / 3, variance=2), 1e-5),
        ("exponential", {"sill": 2.05, "range": 6}, bv.Matern(nu=0.5, length=6 / 3, variance=2), 1e-5),
        (
            "gaussian",
            {"psill": 2, "range": 6},
            bv.Matern(nu=math.inf, length=6 * 8**0.5 / 7, variance=2),
            1e-5,
        ),
        ("linear", {"slope": 0.3}, bv.Matern(nu=0.5, length=1000, variance=0.3 * 1000), 5e-3),
        (
            "power",
            {"scale": 0.3, "exponent": 1.4},
            bv.PoweredExponential(alpha=0.7, length=1000, variance=2 * 0.3 * 1000**1.4),
            5e-3,
        ),
    ],
)
def test_pykrige_s_models(model, parameters, kernel, atol):
    peer = pytest.importorskip("pykrige").OrdinaryKriging(
        *POINTS.T, VALUES, model, parameters | {"nugget": 0.05}
    )
    assert_same(fit(kernel), *peer.execute("points", *TARGETS.T), atol=atol)


def test_pykrige_s_anisotropy_and_drifts():
    peer = pytest.importorskip("pykrige").UniversalKriging(
        *POINTS.T, VALUES, "exponential", [2.05, 6, 0.05], anisotropy_scaling=3, anisotropy_angle=30,
        drift_terms=["regional_linear", "specified"], specified_drift=[HEIGHT],
    )  # fmt: skip
    kernel = bv.Matern(nu=0.5, length=turned(math.radians(30), [2, 2 / 3]), variance=2)
    expected = peer.execute("points", *TARGETS.T, specified_drift_arrays=[TARGET_HEIGHT])
    assert_same(fit(kernel, trend="linear", covariates=HEIGHT), *expected, covariates=TARGET_HEIGHT)


def test_pykrige_on_the_globe():
    peer = pytest.importorskip("pykrige").OrdinaryKriging(
        *(8 * POINTS.T), VALUES, "exponential", [2.05, 60, 0.05], coordinates_type="geographic"
    )
    kernel = bv.PoweredExponential(alpha=0.5, length=60 / 6, variance=2)
    field = bv.fit(bv.Sphere(radius=180 / math.pi), 8 * POINTS, VALUES, kernel=kernel, noise_std=0.05**0.5)
    assert_allclose(field.mean(8 * TARGETS), peer.execute("points", *(8 * TARGETS.T))[0], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "parameters", "kernel"),
    [
        ("Exponential", {}, bv.Matern(nu=0.5, length=3, variance=2)),
        ("Gaussian", {}, bv.Matern(nu=math.inf, length=3 * (2 / math.pi) ** 0.5, variance=2)),
        ("Matern", {"nu": 1.3}, bv.Matern(nu=1.3, length=3 * 2**0.5, variance=2)),
        ("Stable", {"alpha": 1.4}, bv.PoweredExponential(alpha=0.7, length=3 / 2 ** (1 / 1.4), variance=2)),
        (
            "Exponential",
            {"anis": 0.4, "angles": 0.5},
            bv.Matern(nu=0.5, length=turned(0.5, [3, 1.2]), variance=2),
        ),
    ],
)
def test_gstools_models(model, parameters, kernel):
    gs = pytest.importorskip("gstools")
    peer = gs.krige.Ordinary(
        getattr(gs, model)(dim=2, var=2, len_scale=3, nugget=0.05, **parameters), POINTS.T, VALUES
    )
    assert_same(fit(kernel), *peer(TARGETS.T))


def test_gstools_kinds_of_kriging():
    gs = pytest.importorskip("gstools")
    given = gs.Exponential(dim=2, var=2, len_scale=3, nugget=0.05), POINTS.T, VALUES
    kernel = bv.Matern(nu=0.5, length=3, variance=2)
    assert_same(fit(kernel, trend=None), *gs.krige.Simple(*given, mean=0)(TARGETS.T))
    assert_same(fit(kernel, trend="linear"), *gs.krige.Universal(*given, "linear")(TARGETS.T))
    drifting = gs.krige.ExtDrift(*given, HEIGHT)(TARGETS.T, ext_drift=TARGET_HEIGHT)
    assert_same(fit(kernel, covariates=HEIGHT), *drifting, covariates=TARGET_HEIGHT)


def test_gstools_on_the_globe():
    gs = pytest.importorskip("gstools")
    model = gs.Exponential(latlon=True, geo_scale=gs.KM_SCALE, var=2, len_scale=300, nugget=0.05)
    mean, variance = gs.krige.Ordinary(model, POINTS.T[::-1], VALUES)(TARGETS.T[::-1])
    kernel = bv.Matern(nu=0.5, length=300, variance=2)
    field = bv.fit(bv.Sphere(radius=6371), POINTS, VALUES, kernel=kernel, noise_std=0.05**0.5)
    assert_same(field, mean, variance, atol=5e-3)
