"""What goes wrong for users of other tools, on the sphere and the plane, with every solver."""

import math
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import coverage, degrees, globe_points, hills, rms, unit_vectors
from scipy.spatial.transform import Rotation

import besov as bv

PLANE, SPHERE = bv.Euclidean(2), bv.Sphere()
RNG = np.random.default_rng(0)
# Coordinates that suit both domains: as degrees, they span about one radius.
SITES, TARGETS = 60 * RNG.random((90, 2)), 60 * RNG.random((40, 2))
VALUES = hills(SITES / 60) + 0.1 * RNG.normal(size=90)
GLOBE = globe_points(RNG, 200)


@pytest.fixture(params=[PLANE, SPHERE], ids=["plane", "sphere"])
def domain(request):
    return request.param


def kernel_for(domain, nu=1.5):
    return bv.Matern(nu=nu, length=20 if domain == PLANE else 0.35, variance=1)


@pytest.fixture
def fit(domain, solver):
    """Fit with everything given, unless the options say otherwise."""

    def run(sites=SITES, values=VALUES, **options):
        given = {"kernel": kernel_for(domain), "noise_std": 0.1, "solver": solver}
        return bv.fit(domain, sites, values, **{**given, **options})

    return run


def answer(field, targets=TARGETS):
    return np.array([field.mean(targets), field.std(targets)])


@cache
def default_fit(domain, solver, **options):
    return bv.fit(domain, SITES, VALUES, solver=solver, tolerance=1e-5, **options)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_grows_with_the_targets_only_by_the_output(solver, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    field = bv.fit(PLANE, SITES[:8], VALUES[:8], kernel=kernel_for(PLANE), noise_std=0.1, solver=solver)
    targets = 60 * np.random.default_rng(1).random((3 * 2**18, 2))
    answer(field)
    fewer, more = (peak_bytes(lambda n=n: field.std(targets[:n])) for n in (2**19, len(targets)))
    assert more - fewer < 12 * 2**18


def test_many_sites_need_no_all_pairs_step(domain):
    rng = np.random.default_rng(2)
    sites = 60 * rng.random((40_000, 2))
    values = hills(sites / 60) + 0.1 * rng.normal(size=len(sites))
    kernel = bv.Matern(nu=0.5)
    assert peak_bytes(lambda: bv.fit(domain, sites, values, kernel=kernel).std(TARGETS)) < 4000 * len(sites)


def test_dense_refuses_a_million_sites(domain):
    sites = np.random.default_rng(3).random((1_000_000, 2))
    with pytest.raises(bv.InputError, match=r"8,000,000,000,000 bytes.*\"auto\""):
        bv.fit(domain, sites, sites[:, 0], solver="dense")


def test_the_mean_does_no_variance_work(fit, monkeypatch):
    field = fit()
    monkeypatch.setattr(type(field._solution), "variance", lambda *_: pytest.fail("computed a variance"))
    assert rms(field.mean(TARGETS) - hills(TARGETS / 60)) < 0.1


@pytest.mark.parametrize(("factor", "offset"), [(1e6, 0), (1e-6, 0), (1, 5e6)])
def test_units_and_origin_of_the_plane_do_not_matter(solver, factor, offset):
    plain = default_fit(PLANE, solver, trend="linear")
    moved = bv.fit(PLANE, factor * SITES + offset, VALUES, trend="linear", solver=solver, tolerance=1e-5)
    assert_allclose(answer(moved, factor * TARGETS + offset), answer(plain), atol=1e-4)


def test_the_radius_does_not_matter(solver):
    unit, metres = default_fit(SPHERE, solver), default_fit(bv.Sphere(6.371e6), solver)
    assert_allclose(answer(metres), answer(unit), atol=1e-4)
    assert metres.kernel.length == pytest.approx(6.371e6 * unit.kernel.length, rel=1e-3)


@pytest.mark.parametrize(("factor", "offset"), [(1e12, 0), (1e-12, 0), (1, 1e6)])
def test_units_and_origin_of_the_values_do_not_matter(domain, solver, factor, offset):
    plain = default_fit(domain, solver)
    moved = bv.fit(domain, SITES, factor * VALUES + offset, solver=solver, tolerance=1e-5)
    assert_allclose((answer(moved) - [[offset], [0]]) / factor, answer(plain), atol=1e-4)


@pytest.mark.parametrize(
    "convert",
    [
        lambda array: array.astype(np.int16),
        lambda array: array.astype(np.float32),
        np.ndarray.tolist,
        np.asfortranarray,
        lambda array: pd.DataFrame(array, index=np.arange(len(array))[::-1]).squeeze(),
        lambda array: pd.DataFrame(array).astype("Int64").squeeze(),
    ],
    ids=["int16", "float32", "list", "fortran", "pandas", "nullable"],
)
def test_any_container_gives_the_float64_result(fit, convert):
    sites, values, targets = np.round(SITES), np.round(10 * VALUES), np.round(TARGETS)
    result = answer(fit(convert(sites), convert(values)), convert(targets))
    assert result.dtype == np.float64
    assert_array_equal(result, answer(fit(sites, values), targets))


def test_one_target_or_none(fit):
    field = fit()
    assert_allclose(answer(field, tuple(TARGETS[0])), answer(field)[:, :1], atol=1e-3, strict=True)
    assert answer(field, []).shape == answer(field, TARGETS[:0]).shape == (2, 0)
    assert field.covariance([], TARGETS).shape == (0, 40)


@pytest.mark.parametrize(
    "hide",
    [
        lambda values, missing: np.where(missing, np.nan, values),
        lambda values, missing: np.ma.array(values, mask=missing),
        lambda values, missing: pd.Series(values, dtype="Float64").mask(missing),
        lambda values, missing: pd.Series(values, dtype="Float64").mask(missing).tolist(),
        lambda values, missing: np.where(missing, None, values),
    ],
    ids=["nan", "masked", "nullable", "list of NA", "None"],
)
def test_missing_values_are_left_out_with_one_warning(fit, hide):
    missing = np.isin(np.arange(90), [0, 7, 89])
    with pytest.warns(bv.FitWarning, match="3 rows") as warned:
        field = fit(values=hide(VALUES, missing))
    assert len(warned) == 1
    assert_array_equal(field.report.dropped, [0, 7, 89])
    assert_array_equal(answer(field), answer(fit(SITES[~missing], VALUES[~missing])))


def spoilt(array, bad):
    array = array.copy()
    array[[4, 19]] = bad
    return array


def test_bad_rows_are_named(fit):
    for bad in (np.nan, np.inf):
        with pytest.raises(bv.InputError, match="rows 4, 19 of points"):
            fit(spoilt(SITES, bad))
        with pytest.raises(bv.InputError, match="rows 4, 19 of targets"):
            fit().mean(spoilt(TARGETS, bad))
    with pytest.raises(bv.InputError, match=r"infinite.*rows 4, 19"):
        fit(values=spoilt(VALUES, -np.inf))
    with pytest.raises(bv.InputError, match=r"88 rows for 90 points.*rows 88, 89"):
        fit(values=VALUES[:88])


@pytest.mark.parametrize("apart", [0, 1e-9])
def test_different_values_at_one_site_are_replicates(fit, apart):
    sites, values = np.vstack([SITES, SITES[4] + apart]), np.append(VALUES, VALUES[4] + 0.3)
    averaged, errors = VALUES + 0.15 * (np.arange(90) == 4), np.where(np.arange(90) == 4, 0.1 / 2**0.5, 0.1)
    expected = answer(fit(values=averaged, noise_std=0, error_std=errors))
    assert_allclose(answer(fit(sites, values)), expected, atol=2e-3)
    with pytest.raises(bv.InputError, match="rows 4, 90 share a site"):
        fit(sites, values, noise_std=0)


@pytest.mark.parametrize("apart", [0, 1e-9])
def test_one_exact_value_twice_is_merged(fit, apart):
    field = fit(np.vstack([SITES, SITES[4] + apart]), np.append(VALUES, VALUES[4]), noise_std=0)
    assert_array_equal(field.report.merged, [90])
    assert_array_equal(answer(field), answer(fit(noise_std=0)))


@pytest.mark.parametrize("constant", [0, 0.1, -3e8])
def test_constant_values_give_the_constant(fit, constant):
    with pytest.warns(bv.FitWarning, match="constant"):
        field = fit(values=np.full(90, constant), kernel=None, noise_std=None)
    assert_allclose(field.mean(TARGETS), constant, rtol=1e-14)
    assert np.isfinite(field.std(TARGETS)).all()


@pytest.mark.parametrize("noise_std", [None, 0])
@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_sites_give_wide_error_bars(fit, count, noise_std):
    with pytest.warns(bv.FitWarning, match="too few"):
        field = fit(SITES[:count], 5 + VALUES[:count], kernel=None, noise_std=noise_std)
    assert coverage(field.mean(TARGETS) - 5 - hills(TARGETS / 60), field.std(TARGETS)) == 1


@pytest.mark.parametrize("noise_std", [None, 1])
@pytest.mark.parametrize("count", [20, 300, 20_000])
def test_pure_noise_gives_a_flat_map_and_a_warning(domain, count, noise_std):
    rng = np.random.default_rng(count)
    sites, values = 60 * rng.random((count, 2)), rng.normal(size=count)
    with pytest.warns(bv.FitWarning, match="No spatial structure"):
        field = bv.fit(domain, sites, values, noise_std=noise_std)
    mean, std = answer(field)
    # The map varies by less than the values' own average is uncertain.
    assert mean.std() < 1.96 / math.sqrt(count)
    assert coverage(mean, std) > 0.9
    assert_allclose(field.std(TARGETS, noise=True), 1, atol=2 / math.sqrt(count))


def test_a_redundant_column_of_the_trend_is_named(fit):
    with pytest.raises(bv.InputError, match=r"linear trend.*column [yz]"):
        fit(SITES * [1, 0] + [0, 30], trend="linear")
    with pytest.raises(bv.InputError, match="Covariate column 1 is constant"):
        fit(covariates=np.column_stack([SITES[:, 0], np.full(90, 0.1)]))
    with pytest.raises(bv.InputError, match="Covariate 'feet'"):
        fit(covariates=pd.DataFrame({"metres": SITES[:, 0], "feet": SITES[:, 0] / 0.3048}))


@pytest.mark.parametrize("nu", [8, math.inf])
def test_a_very_smooth_kernel_through_dense_exact_data(fit, domain, solver, nu, request):
    if (domain, solver, nu) == (SPHERE, "iterative", math.inf):
        reason = "rounding in the fast product exceeds the error allowed"
        request.applymarker(pytest.mark.xfail(raises=bv.SolveError, reason=reason))
    sites = 60 * np.random.default_rng(4).random((500, 2))
    field = fit(sites, hills(sites / 60), kernel=kernel_for(domain, nu), noise_std=0)
    assert field.report.residual < 1e-4
    assert field.report.jitter > 0 or nu == 8
    assert_allclose(field.mean(TARGETS), hills(TARGETS / 60), atol=1e-3)
    assert (field.std(np.vstack([TARGETS, sites])) >= 0).all()


def test_a_kernel_too_smooth_for_exact_data_fails_loudly(fit, domain):
    rng = np.random.default_rng(5)
    with pytest.raises(bv.SolveError, match="noise_std"):
        fit(60 * rng.random((500, 2)), rng.normal(size=500), kernel=kernel_for(domain, math.inf), noise_std=0)


@pytest.mark.parametrize("west", [0, 20, -360])
def test_conventions_of_longitude_agree(solver, west):
    def renamed(points):
        return np.column_stack([(points[:, 0] - west) % 360 + west, points[:, 1]])

    sites, targets, values = GLOBE[:150], GLOBE[150:], hills(unit_vectors(GLOBE[:150]))
    options = {"kernel": kernel_for(SPHERE), "noise_std": 0.1, "solver": solver}
    usual, other = (bv.fit(SPHERE, points, values, **options) for points in (sites, renamed(sites)))
    assert_allclose(answer(other, targets), answer(usual, renamed(targets)), atol=1e-6)


@pytest.mark.parametrize("turn", [("z", 150), ("y", -70)], ids=["date line", "pole"])
def test_rotating_the_sites_rotates_the_field(solver, turn):
    def turned(points):
        return degrees(Rotation.from_euler(*turn, degrees=True).apply(unit_vectors(points)))

    here = default_fit(SPHERE, solver)
    there = bv.fit(SPHERE, turned(SITES), VALUES, solver=solver, tolerance=1e-5)
    assert_allclose(there.mean(turned(TARGETS)), here.mean(TARGETS), atol=1e-4)
    assert_allclose(there.std(turned(TARGETS)), here.std(TARGETS), rtol=1e-4 if solver == "dense" else 0.05)


def test_a_pole_is_one_site_at_any_longitude(solver):
    poles = [[0, 90], [77, 90], [-180, 90]]
    options = {"kernel": kernel_for(SPHERE, nu=0.2), "noise_std": 0, "solver": solver}
    field = bv.fit(SPHERE, np.vstack([poles, SITES]), np.r_[2, 2, 2, VALUES], **options)
    assert_array_equal(field.report.merged, [1, 2])
    assert_allclose(field.mean([[123, 90], [360, 90]]), 2, atol=1e-5)


def test_coordinates_that_are_not_degrees():
    with pytest.raises(bv.InputError, match=r"rows 4, 19.*swapped"):
        bv.fit(SPHERE, spoilt(SITES, [40, 95]), VALUES)
    with pytest.raises(bv.InputError, match="use the plane"):
        bv.fit(SPHERE, 1000 * SITES + 5e5, VALUES)


@pytest.mark.parametrize("length", [1e-3, 10])
def test_very_short_and_very_long_kernels_on_the_sphere(solver, length):
    kernel = bv.Matern(nu=0.5, length=length, variance=1)
    targets = np.column_stack([np.degrees(np.geomspace(1e-5, 3, 20)), np.zeros(20)])
    field = bv.fit(SPHERE, [0, 0], [1], kernel=kernel, noise_std=0, trend=None, solver=solver)
    assert_allclose(field.mean(targets), kernel.on(SPHERE)([0, 0], targets)[0], atol=1e-5)


def test_a_smooth_long_kernel_is_positive_on_the_sphere():
    # The planar formula on great-circle distances has eigenvalues of about −1 here.
    assert np.linalg.eigvalsh(bv.Matern(nu=2.5, length=2, variance=1).on(SPHERE)(GLOBE)).min() > -1e-10


def test_errors_on_both_sides_of_an_exact_datum_are_opposite(fit, domain):
    field = fit([[30, 30]], [1], kernel=kernel_for(domain, nu=2.5), noise_std=0)
    covariance = field.covariance([[29.9, 30], [30.1, 30]])
    assert covariance[0, 1] / covariance[0, 0] < -0.99


def test_the_report_says_what_length_means(fit, domain):
    report = fit().report
    assert report.length == kernel_for(domain).length
    apart = report.correlation_distance if domain == PLANE else np.degrees(report.correlation_distance)
    assert report.kernel.on(domain)([0, 0], [apart, 0])[0, 0] == pytest.approx(0.05, rel=1e-4)
    assert f"5% at a distance of {report.correlation_distance:.4g}" in str(report)


@pytest.mark.parametrize("shrink", [1e-3, 1e-6])
def test_a_small_survey_on_the_globe_is_a_plane(solver, shrink):
    sites, targets = shrink * SITES, shrink * TARGETS
    kernel = bv.Matern(nu=1.5, length=np.radians(20 * shrink), variance=1)
    curved = bv.fit(SPHERE, sites, VALUES, kernel=kernel, noise_std=0.1, solver=solver)
    mean, std = answer(bv.fit(PLANE, SITES, VALUES, kernel=kernel_for(PLANE), noise_std=0.1))
    assert rms((curved.mean(targets) - mean) / std) < 0.1
