"""With the parameters given, a field is the textbook posterior."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import globe_points, hills, matern, unit_vectors, universal_kriging
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import besov as bv

PLANE = bv.Euclidean(2)
KERNEL = bv.Matern(nu=1.5, length=0.3, variance=2)
TEXTBOOK = partial(matern, nu=1.5, length=0.3, variance=2)
RNG = np.random.default_rng(0)
SITES, TARGETS = RNG.random((80, 2)), 1.4 * RNG.random((25, 2)) - 0.2
VALUES = hills(SITES) + 0.1 * RNG.normal(size=80)


def fit(values=VALUES, sites=SITES, **options):
    return bv.fit(PLANE, sites, values, **{"kernel": KERNEL, "noise_std": 0.1, **options})


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("nu", [0.3, 0.5, 1.5, 2.5, np.inf])
def test_dense_equals_scikit_learn(d, nu):
    rng = np.random.default_rng(d)
    sites, targets, errors = rng.random((120, d)), rng.random((40, d)), rng.uniform(0, 0.2, 120)
    values = hills(sites) + 0.1 * rng.normal(size=120)
    peer = GaussianProcessRegressor(2 * kernels.Matern(0.3, nu=nu), alpha=0.05**2 + errors**2, optimizer=None)
    mean, covariance = peer.fit(sites, values).predict(targets, return_cov=True)
    kernel = bv.Matern(nu=nu, length=0.3, variance=2)
    options = {"noise_std": 0.05, "error_std": errors, "trend": None, "solver": "dense"}
    field = bv.fit(bv.Euclidean(d), sites, values, kernel=kernel, **options)
    assert_allclose(field.mean(targets), mean, rtol=0, atol=1e-6)
    assert_allclose(field.std(targets), np.sqrt(covariance.diagonal()), rtol=0, atol=1e-6)
    assert_allclose(field.covariance(targets), covariance, rtol=0, atol=1e-6)


@pytest.mark.parametrize("with_covariates", [False, True])
@pytest.mark.parametrize(("trend", "terms"), [(None, 0), ("auto", 1), ("constant", 1), ("linear", 3)])
def test_trend_and_covariates_are_universal_kriging(solver, trend, terms, with_covariates):
    points = np.vstack([SITES, TARGETS])
    extra = np.random.default_rng(1).normal([500, 0], [100, 1], size=(105, 2))[:, : 2 * with_covariates]
    design = np.column_stack([np.column_stack([np.ones(105), points])[:, :terms], extra])
    values = VALUES + design[:80] @ np.full(design.shape[1], 0.01)
    mean, covariance = universal_kriging(TEXTBOOK, SITES, values, 0.01, design[:80], TARGETS, design[80:])
    std = np.sqrt(covariance.diagonal())

    field = fit(values, trend=trend, covariates=extra[:80], solver=solver)
    allowed = 1e-6 if solver == "dense" else 0.05
    assert_allclose((field.mean(TARGETS, covariates=extra[80:]) - mean) / std, 0, atol=allowed)
    assert_allclose(field.std(TARGETS, covariates=extra[80:]), std, rtol=allowed)
    block = field.covariance(TARGETS[:5], TARGETS, covariates=extra[80:85], y_covariates=extra[80:])
    assert_allclose((block - covariance[:5]) / np.outer(std[:5], std), 0, atol=allowed)


def test_linear_trend_on_the_sphere_is_cartesian():
    points = globe_points(np.random.default_rng(2), 100)
    design = np.column_stack([np.ones(100), unit_vectors(points)])
    values = hills(design[:70, 1:])
    cov = KERNEL.on(bv.Sphere())
    mean, covariance = universal_kriging(
        cov, points[:70], values, 0.01, design[:70], points[70:], design[70:]
    )
    field = bv.fit(bv.Sphere(), points[:70], values, kernel=KERNEL, noise_std=0.1, trend="linear")
    assert_allclose(field.mean(points[70:]), mean, atol=1e-9)
    assert_allclose(field.covariance(points[70:]), covariance, atol=1e-9)


def test_without_noise_the_field_passes_through_the_data(solver):
    field = fit(noise_std=0, solver=solver)
    assert_allclose(field.mean(SITES), VALUES, atol=1e-6)
    assert field.std(SITES).max() < 1e-4


def test_std_of_a_new_measurement_adds_both_kinds_of_noise():
    errors = np.linspace(0, 0.4, 80)
    field = fit(error_std=errors)
    variance = field.std(TARGETS) ** 2 + 0.1**2
    assert_allclose(field.std(TARGETS, noise=True, error_std=0.3) ** 2, variance + 0.3**2)
    assert_allclose(field.std(TARGETS, noise=True) ** 2, variance + np.mean(errors**2))


def test_named_covariates_are_matched_by_name():
    table = pd.DataFrame(np.random.default_rng(3).normal(size=(80, 2)), columns=["height", "slope"])
    field = fit(VALUES + table.height, covariates=table)
    swapped = table[["slope", "height"]]
    assert_array_equal(field.mean(SITES, covariates=swapped), field.mean(SITES, covariates=table.to_numpy()))
    with pytest.raises(bv.InputError, match="2 covariates"):
        field.mean(SITES)


def test_grid_holds_the_field_at_its_coordinates(solver):
    field = fit(solver=solver)
    grid = field.grid((0.25, 0.1), bounds=[(0, 1), (0.2, 0.5)])
    assert grid["mean"].dims == ("y", "x")
    assert_allclose(grid.x, [0, 0.25, 0.5, 0.75, 1])
    assert_allclose(grid.y, [0.2, 0.3, 0.4, 0.5])
    cells = grid.to_dataframe().reset_index()
    assert_allclose(cells["mean"], field.mean(cells[["x", "y"]]), atol=1e-4)
    assert_allclose(cells["std"], field.std(cells[["x", "y"]]), rtol=1e-4)


def test_grid_of_the_globe_has_each_meridian_once():
    points = globe_points(np.random.default_rng(4), 60)
    field = bv.fit(bv.Sphere(), points, hills(unit_vectors(points)), kernel=KERNEL, noise_std=0.1)
    grid = field.grid(spacing=30)
    assert_array_equal(grid.lon, np.arange(-180, 180, 30))
    assert_array_equal(grid.lat, np.arange(-90, 91, 30))
    assert_allclose(grid["mean"].sel(lon=60, lat=-30), field.mean([60, -30])[0])
    assert np.ptp(grid["mean"].sel(lat=90).values) < 1e-12


def test_a_field_does_not_change_with_its_inputs(solver):
    sites, values = SITES.copy(), VALUES.copy()
    field = fit(values, sites, solver=solver)
    sites[:], values[:] = 0, 0
    assert_array_equal(field.mean(TARGETS), fit(solver=solver).mean(TARGETS))
    with pytest.raises(ValueError, match="read-only"):
        field.values[0] = 1


@given(st.permutations(range(80)))
def test_the_order_of_rows_does_not_matter(order):
    assert_allclose(fit(VALUES[order], SITES[order]).mean(TARGETS), fit().mean(TARGETS), atol=1e-10)


@given(st.integers(1, 79))
def test_more_data_never_widen_the_error_bars(count):
    assert np.all(fit().std(TARGETS) <= fit(VALUES[:count], SITES[:count]).std(TARGETS) + 1e-12)


@given(st.tuples(*[st.floats(-1e3, 1e3)] * 3))
def test_adding_a_trend_adds_it_to_the_mean(coefficients):
    offset, *slopes = coefficients
    tilted = fit(VALUES + offset + SITES @ slopes, trend="linear").mean(TARGETS)
    assert_allclose(tilted - offset - TARGETS @ slopes, fit(trend="linear").mean(TARGETS), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"kernel": "matern"}, "kernel"),
        ({"noise_std": -1}, "noise_std"),
        ({"noise_std": np.ones(80)}, "noise_std"),
        ({"error_std": np.r_[np.ones(79), -1]}, "error_std.*row 79"),
        ({"trend": "quadratic"}, "no trend 'quadratic'"),
        ({"covariates": np.r_[np.nan, np.arange(79)]}, "covariate.*row 0"),
        ({"solver": "fast"}, "no solver 'fast'"),
        ({"tolerance": 0}, "tolerance"),
        ({"values": VALUES + 1j}, "real numbers"),
        ({"values": VALUES * 1e-200}, "smaller unit"),
        ({"values": VALUES * np.nan}, "no values"),
        ({"sites": SITES.T}, "Transpose"),
    ],
)
def test_bad_arguments_are_named(options, culprit):
    with pytest.raises(bv.InputError, match=culprit):
        fit(**options)
