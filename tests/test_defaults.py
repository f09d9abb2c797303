"""A fit without a kernel adds to Matérn only what the data call for, and its error bars hold everywhere."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import coverage, draw, matern, rms, universal_kriging

import besov as bv
from besov.fields.defaults.bench import ExactBench
from besov.fields.defaults.sampled_bench import SampledBench

PLANE, LINE, TARGETS = bv.Euclidean(2), bv.Euclidean(1), 300


def problem(kind, count=200, seed=0):
    """Return sites and values, and targets and theirs."""
    rng = np.random.default_rng(seed)
    points = rng.random((count + TARGETS, 2))
    seen = points @ [[1, 0.2], [-1, 0.2]] if kind == "slanted" else points
    values = draw(rng, seen, 1.5, 0.04 if kind == "uneven slope" else 0.2) + 0.1 * rng.normal(
        size=len(points)
    )
    if kind == "uneven slope":
        values = values * (0.1 + 2 * points[:, 0] ** 2) + 9 * points[:, 1]
    return points[:count], values[:count], points[count:], values[count:]


def chosen(field):
    return [choice[5:].partition(":")[0] for choice in field.report.choices if choice.startswith("with ")]


@pytest.fixture(scope="module")
def uneven():
    sites, values, targets, truth = problem("uneven slope", 400)
    return bv.fit(PLANE, sites, values), targets, truth


@pytest.mark.parametrize("seed", range(3))
def test_a_matern_field_keeps_its_kernel_with_a_little_more_width(seed):
    sites, values, targets, _ = problem("plain", seed=seed)
    field, plain = (bv.fit(PLANE, sites, values, kernel=kernel) for kernel in (None, bv.Matern()))
    assert chosen(field) == []
    assert (field.kernel.nu, field.kernel.length) == (plain.kernel.nu, plain.kernel.length)
    assert_allclose(field.mean(targets), plain.mean(targets), atol=1e-9)
    assert_allclose(field.std(targets) / plain.std(targets), 1.025, atol=0.001)
    assert "without anisotropy" in repr(field.report)
    assert plain.report.choices == ()


def test_slanted_anisotropy_is_found_whatever_the_order_of_the_rows():
    sites, values, targets, truth = problem("slanted")
    field, plain = (bv.fit(PLANE, sites, values, kernel=kernel) for kernel in (None, bv.Matern()))
    assert chosen(field) == ["anisotropy"]
    directions, lengths, _ = np.linalg.svd(field.kernel.length)
    assert abs(directions[:, 0].sum()) > 0.99 * 2**0.5
    assert lengths[0] / lengths[1] == pytest.approx(5, rel=0.3)
    assert rms(field.mean(targets) - truth) < 0.9 * rms(plain.mean(targets) - truth)
    assert_allclose(bv.fit(PLANE, sites[::-1], values[::-1]).mean(targets), field.mean(targets), atol=1e-3)


def test_two_scales_call_for_bands():
    rng = np.random.default_rng(1)
    sites = rng.random((500, 1))
    values = draw(rng, sites, 2.5, 0.1) + draw(rng, sites, 2.5, 0.002) / 4 + 0.01 * rng.normal(size=500)
    field = bv.fit(LINE, sites, values, trend="constant")
    assert chosen(field) == ["Multiscale"]
    assert isinstance(field.kernel, bv.Multiscale)


def test_error_bars_hold_in_quiet_and_rough_regions(uneven):
    field, targets, truth = uneven
    assert chosen(field) == ["linear trend", "local error bars"]
    errors, std, quiet = field.mean(targets) - truth, field.std(targets, noise=True), targets[:, 0] < 0.5
    plain = bv.fit(PLANE, field.points, field.values, kernel=bv.Matern(), trend="linear").std(
        targets, noise=True
    )
    assert coverage(errors[~quiet], std[~quiet]) > 0.92 > coverage(errors[~quiet], plain[~quiet])
    assert coverage(errors[quiet], std[quiet]) > 0.92
    assert std[quiet].mean() < 0.6 * plain[quiet].mean()


def test_a_given_trend_is_kept(uneven):
    field = uneven[0]
    for kernel in (None, field.kernel):
        assert (
            bv.fit(PLANE, field.points, field.values, kernel=kernel, trend="constant").report.trend
            == "constant"
        )


def test_all_that_was_learned_is_in_the_kernel_and_is_saved(uneven, tmp_path):
    field, targets, _ = uneven
    field.save(tmp_path / "field.besov")
    again = bv.fit(PLANE, field.points, field.values, kernel=field.kernel, noise_std=field.noise_std)
    for copy in (again, bv.load(tmp_path / "field.besov"), pickle.loads(pickle.dumps(field))):
        assert (copy.kernel, copy.report.trend) == (field.kernel, "linear")
        assert_array_equal(copy.mean(targets), field.mean(targets))
        assert_array_equal(copy.std(targets, noise=True), field.std(targets, noise=True))
    assert field.kernel.nu == field.kernel.kernel.nu


def test_every_kind_of_error_bar_follows_the_local_scale(uneven):
    field, places = uneven[0], np.array([[0.1, 0.5], [0.11, 0.5], [0.9, 0.5]])
    covariance, std = field.covariance(places), field.std(places)
    even = bv.fit(
        PLANE,
        field.points,
        field.values,
        kernel=field.kernel.kernel,
        noise_std=field.noise_std,
        trend="linear",
    ).std(places)
    assert std[2] / even[2] > 3 * std[0] / even[0]
    assert_allclose(covariance.diagonal(), std**2)
    assert field.average(places).std == pytest.approx(covariance.mean() ** 0.5)
    assert_allclose(field.sample(places, 4000, rng=0).std(axis=0), std, rtol=0.05)
    assert_allclose(field.grid(0.1)["std"].sel(x=0.9, y=0.5, method="nearest"), std[2])
    assert 0.92 < field.validate().coverage < 0.98


def test_the_local_scale_is_continuous_and_fades_far_away(uneven):
    scale = uneven[0].kernel.local_scale(PLANE)
    assert np.abs(np.diff(scale(np.linspace([0, 0.5], [1, 0.5], 20_000)))).max() < 0.003
    assert_allclose(scale(np.array([[-50.0, 0], [50, 0]])), scale.roughness.mean(), rtol=1e-3)


def test_holes_are_predicted_as_by_kriging_without_them():
    sites, values, *_ = problem("plain", 60)
    kernel = bv.Matern(nu=1.5, length=0.2, variance=1)
    data = bv.fit(PLANE, sites, values, kernel=kernel, noise_std=0.1, trend="linear").solution.data
    errors, stds = ExactBench(data.sites).held_out(data, kernel.on(PLANE), 0.01)
    design = np.column_stack([np.ones(60), sites])
    for hole, own_errors, own_stds in zip((1, 8), errors, stds, strict=True):
        expected = []
        for row in range(60):
            kept = np.argsort(np.linalg.norm(sites - sites[row], axis=1))[hole:]
            mean, variance = universal_kriging(
                lambda x, y: matern(x, y, 1.5, 0.2), sites[kept], values[kept], 0.01, design[kept],
                sites[[row]], design[[row]],
            )  # fmt: skip
            expected.append([values[row] - mean[0], (variance[0, 0] + 0.01) ** 0.5])
        assert_allclose(np.sort([own_errors, own_stds]), np.sort(np.transpose(expected)), atol=1e-6)


def test_among_many_sites_holes_are_predicted_nearly_as_well():
    sites, values, *_ = problem("plain", 1200)
    kernel = bv.Matern(nu=1.5, length=0.2, variance=1)
    data = bv.fit(PLANE, sites, values, kernel=kernel, noise_std=0.1).solution.data
    exact, sampled = (
        bench(data.sites).held_out(data, kernel.on(PLANE), 0.01) for bench in (ExactBench, SampledBench)
    )
    # Around large holes only a thin sample of the sites is used, which can only widen the error bars.
    ratios = np.median(sampled[1], axis=1) / np.median(exact[1], axis=1)
    assert_allclose(ratios[:2], 1, atol=0.05)
    assert 1 < ratios[2] < 1.3
    assert_allclose(np.std(sampled[0] / sampled[1], axis=1), 1, atol=0.25)
