"""Features used together, against the same answer reached another way."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import besov as bv
from besov.kernels import Adapted

PLANE, GLOBE = bv.Euclidean(2), bv.Sphere()
KERNEL = bv.Matern(nu=2.5, length=0.5, variance=1)

_rng = np.random.default_rng(0)
SITES, TARGETS, HEIGHTS = _rng.random((40, 2)), _rng.random((4, 2)), _rng.normal(size=44)
VALUES = np.sin(4 * SITES) + _rng.normal(0, 0.1, (40, 2))
ERRORS = _rng.uniform(0, 0.1, (40, 2))
ADAPTED = Adapted(KERNEL, "linear", SITES, 0.3 + SITES[:, 0], 0.3)
SEVERAL = {
    "independent": bv.Independent([KERNEL, bv.Multiscale(weights=(0.5, 0.3, 0.1), length=0.5)]),
    "two scales": bv.Coregional(KERNEL, [[1, 0.8], [0.8, 2]])
    + bv.Coregional(bv.Matern(nu=0.5, length=0.2, variance=1), [[0.1, 0], [0, 0.3]]),
    "wind": bv.CurlFree(0.02 * KERNEL) + bv.DivergenceFree(0.05 * KERNEL),
}


@pytest.mark.parametrize("kernel", SEVERAL.values(), ids=SEVERAL)
def test_gaps_with_errors_covariates_and_a_transform_give_lognormal_kriging(kernel, tmp_path):
    logs = np.where(np.arange(80).reshape(40, 2) % 7, VALUES, np.nan)
    field = bv.fit(
        PLANE,
        SITES,
        np.exp(logs),
        kernel=kernel,
        noise_std=0.1,
        error_std=np.sinh(ERRORS) * np.exp(VALUES),  # whose logs have the errors ERRORS
        covariates=HEIGHTS[:40],
        trend="constant",
        transform="log",
    )

    seen, new = np.flatnonzero(~np.isnan(logs)), np.arange(80, 88)
    prior = kernel.on(PLANE)(np.vstack([SITES, TARGETS]), np.vstack([SITES, TARGETS]))
    trend = np.kron(np.column_stack([np.ones(44), HEIGHTS]), np.eye(2))
    among = prior[np.ix_(seen, seen)] + np.diag(0.01 + ERRORS.flat[seen] ** 2)
    system = np.block([[among, trend[seen]], [trend[seen].T, np.zeros((4, 4))]])
    sides = np.vstack([prior[np.ix_(seen, new)], trend[new].T])
    weights = np.linalg.solve(system, sides)
    covariance = prior[np.ix_(new, new)] - sides.T @ weights
    mean = np.exp(logs.flat[seen] @ weights[: len(seen)] + covariance.diagonal() / 2)

    field.save(tmp_path / "field.besov")
    for each in field, bv.load(tmp_path / "field.besov"), pickle.loads(pickle.dumps(field)):
        assert_allclose(each.mean(TARGETS, covariates=HEIGHTS[40:]).ravel(), mean, rtol=1e-5)
        found = each.covariance(TARGETS, covariates=HEIGHTS[40:])
        assert_allclose(found, np.outer(mean, mean) * np.expm1(covariance), atol=1e-5)


def test_longitude_and_latitude_are_found_by_name_wherever_points_are_taken():
    points = 80 * SITES
    table = pd.DataFrame({"Latitude": points[:, 1], "lon": points[:, 0]})
    field = bv.fit(GLOBE, points[:20], VALUES[:20, 0], kernel=KERNEL, noise_std=0.1)
    for result in (
        lambda given: KERNEL.on(GLOBE)(given, points),
        lambda given: bv.design.greedy(field, 3, candidates=given).points,
        lambda given: bv.design.greedy(GLOBE, 3, sites=given[:9], candidates=points).points,
        lambda given: bv.analysis.worst_case_error(field, given),
        lambda given: bv.analysis.stability(GLOBE, given, KERNEL).condition,
    ):
        assert_allclose(result(table), result(points))
    through_time = bv.Product(GLOBE, bv.Euclidean(1))
    assert_allclose(through_time.check(table.assign(day=3)), np.column_stack([points, np.full(40, 3)]))


def test_an_adapted_kernel_keeps_its_trend_and_roughness_for_each_of_several_outputs():
    both = bv.fit(PLANE, SITES, VALUES, kernel=ADAPTED, noise_std=0.1)
    alone = bv.fit(PLANE, SITES, VALUES[:, 1], kernel=ADAPTED, noise_std=0.1)
    assert_allclose(both.mean(TARGETS)[:, 1], alone.mean(TARGETS))
    assert_allclose(both.std(TARGETS)[:, 1], alone.std(TARGETS))


def test_a_gradient_takes_the_covariates_and_holds_them_fixed():
    field = bv.fit(PLANE, SITES, VALUES[:, 0], kernel=ADAPTED, noise_std=0.1, covariates=HEIGHTS[:40])
    ahead, behind = (
        field.mean(np.add(TARGETS, [step, 0]), covariates=HEIGHTS[40:]) for step in (1e-5, -1e-5)
    )
    slope = field.gradient(TARGETS, covariates=HEIGHTS[40:]).mean[:, 0]
    assert_allclose(slope, (ahead - behind) / 2e-5, atol=1e-3)


def test_a_list_of_kernels_is_pointed_to_independent():
    with pytest.raises(bv.InputError, match="Independent"):
        bv.fit(PLANE, SITES, VALUES, kernel=[KERNEL, KERNEL])


def test_the_sparse_solver_says_which_fits_of_several_outputs_it_takes():
    path = bv.Graph(sparse.diags_array([np.ones(39)] * 2, offsets=[1, -1]))
    with pytest.raises(bv.InputError, match="one Coregional term"):
        bv.fit(path, np.arange(40), VALUES, kernel=SEVERAL["two scales"], noise_std=0.1, solver="sparse")


def test_complex_values_in_a_list_are_fitted_by_the_kernel_that_the_refusal_names():
    values = VALUES @ [1, 1j]
    with pytest.raises(bv.InputError, match="Mapped"):
        bv.fit(PLANE, SITES, values.tolist())
    field = bv.fit(PLANE, SITES, values.tolist(), kernel=bv.Mapped(KERNEL, [[1 + 0j]]), noise_std=0)
    assert_allclose(field.mean(SITES), VALUES, atol=1e-5)


def test_an_output_with_one_value_leaves_the_other_as_it_is_alone():
    values = VALUES.copy()
    values[1:, 1] = np.nan
    with pytest.warns(bv.FitWarning, match="Output 1: There are too few"):
        both = bv.fit(PLANE, SITES, values)
    assert_allclose(both.std(TARGETS)[:, 0], bv.fit(PLANE, SITES, values[:, 0]).std(TARGETS))


@pytest.mark.parametrize("seed", range(4))
def test_several_outputs_of_pure_noise_get_the_warning_and_the_map_of_each_alone(seed):
    rng = np.random.default_rng(seed)
    sites, values = rng.random((50, 2)), rng.normal(size=(50, 2))
    with pytest.warns(bv.FitWarning, match="No spatial structure"):
        both = bv.fit(PLANE, sites, values)
    with pytest.warns(bv.FitWarning, match="No spatial structure"):
        alone = bv.fit(PLANE, sites, values[:, 0])
    assert_allclose(both.mean(TARGETS)[:, 0], alone.mean(TARGETS))


def test_rough_exact_outputs_that_differ_by_a_smooth_function_are_interpolated():
    rng = np.random.default_rng(0)
    sites = rng.random((60, 2))
    rough = np.sin(5 * sites[:, 0]) + rng.normal(0, 0.05, 60)
    values = np.column_stack([rough, rough + sites[:, 0] ** 2])
    assert_allclose(bv.fit(PLANE, sites, values, noise_std=0).mean(sites), values, atol=1e-5)
