"""Estimation finds the REML maximum, and its error bars hold where that maximum would mislead."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import (
    coverage,
    draw,
    globe_points,
    hills,
    least_cost,
    matern,
    restricted_cost,
    rms,
    unit_vectors,
)

import besov as bv

PLANE = bv.Euclidean(2)


def measure(count, nu=1.5, length=0.2, noise=0.2, seed=0):
    rng = np.random.default_rng(seed)
    sites = rng.random((count, 2))
    truth = draw(rng, sites, nu, length)
    return sites, truth + noise * rng.normal(size=count), truth


def parameters(field):
    return {
        **{name: getattr(field.kernel, name) for name in ("nu", "length", "variance")},
        "noise": field.noise_std,
    }


@pytest.mark.parametrize(
    ("fixed", "trend", "error"),
    [
        ({}, "constant", 0),
        ({"nu": 1.5}, None, 0),
        ({"nu": 1.5}, "linear", 0),
        ({"nu": 1.5}, "constant", 0.2),
        ({"nu": 1.5, "noise": 0.3}, "constant", 0),
        ({"nu": 0.5, "noise": 0}, "constant", 0),
        ({"nu": 1.5, "variance": 3}, "constant", 0),
        ({"nu": 1.5, "length": 0.1}, "linear", 0),
    ],
)
def test_reaches_the_maximum_that_a_general_optimiser_finds(fixed, trend, error):
    sites, values, _ = measure(100, seed=1)
    errors = np.linspace(0, error, 100)
    design = np.column_stack([np.ones(100), sites])[:, : {None: 0, "constant": 1, "linear": 3}[trend]]

    def cost(nu, length, variance, noise):
        matrix = matern(sites, sites, nu, length, variance) + np.diag(noise**2 + errors**2)
        return restricted_cost(matrix, values, design)

    truth = {"nu": 1.5, "length": 0.2, "variance": 1, "noise": 0.2}
    start = {name: value for name, value in truth.items() if name not in fixed}
    best = least_cost(lambda *x: cost(**fixed, **dict(zip(start, x, strict=True))), list(start.values()))

    kernel = bv.Matern(**{name: value for name, value in fixed.items() if name != "noise"})
    field = bv.fit(
        PLANE, sites, values, kernel=kernel, noise_std=fixed.get("noise"), error_std=errors, trend=trend
    )
    assert parameters(field).items() >= fixed.items()
    assert field.kernel.nu < 8, "the maximum should lie within the range searched"
    assert cost(**parameters(field)) == pytest.approx(best, abs=0.005)


def test_besov_on_the_sphere_reaches_the_maximum():
    rng = np.random.default_rng(1)
    sites = globe_points(rng, 120)
    values = draw(rng, unit_vectors(sites), 1.5, 0.8) + 0.1 * rng.normal(size=120)

    def cost(length, variance, noise):
        matrix = bv.Besov(sigma=2, length=length, variance=variance).on(bv.Sphere())(sites)
        return restricted_cost(matrix + noise**2 * np.eye(120), values, np.ones((120, 1)))

    field = bv.fit(bv.Sphere(), sites, values, kernel=bv.Besov(sigma=2))
    best = min(least_cost(cost, [length, 1, 0.1]) for length in (0.4, 1))
    assert cost(field.kernel.length, field.kernel.variance, field.noise_std) < best + 0.005


def test_the_approximate_likelihood_of_many_sites_ends_near_the_exact_maximum():
    sites, values, _ = measure(1100, length=0.1)

    def cost(field):
        *kernel, noise = parameters(field).values()
        matrix = matern(sites, sites, *kernel) + noise**2 * np.eye(1100)
        return restricted_cost(matrix, values, np.ones((1100, 1)))

    truth = bv.fit(PLANE, sites, values, kernel=bv.Matern(nu=1.5, length=0.1, variance=1), noise_std=0.2)
    field = bv.fit(PLANE, sites, values, kernel=bv.Matern(nu=1.5))
    assert cost(field) < cost(truth)
    assert_allclose([field.kernel.length, field.noise_std], [0.1, 0.2], rtol=0.15)


def test_estimates_are_repeatable_and_the_same_for_every_solver(solver):
    sites, values, _ = measure(150)
    field = bv.fit(PLANE, sites, values, solver=solver)
    assert parameters(field) == parameters(bv.fit(PLANE, sites, values))
    assert set(field.report.estimated) == {"nu", "length", "variance", "noise_std"}
    again = bv.fit(PLANE, sites, values, kernel=field.kernel, noise_std=field.noise_std, solver=solver)
    assert again.report.estimated == ()
    assert_array_equal(again.mean(sites + 0.01), field.mean(sites + 0.01))


@pytest.mark.filterwarnings("ignore::besov.FitWarning")
@pytest.mark.parametrize(("count", "repeats"), [(10, 60), (150, 10)])
def test_error_bars_cover_the_truth(count, repeats):
    covered = []
    for seed in range(repeats):
        sites, values, truth = measure(count + 100, length=0.3, seed=seed)
        field = bv.fit(PLANE, sites[:count], values[:count])
        covered.append(coverage(field.mean(sites[count:]) - truth[count:], field.std(sites[count:])))
    assert 0.9 < np.mean(covered) < 0.98


def test_few_sites_widen_the_error_bars_and_say_so():
    sites = np.linspace(0, 1, 9)[:, None]
    with pytest.warns(bv.FitWarning, match="So few sites"):
        field = bv.fit(bv.Euclidean(1), sites, hills(sites))
    between = sites[1:] - 1 / 16
    assert_allclose(field.mean(between), hills(between), atol=0.01)


@pytest.mark.parametrize("noise_std", [None, 0])
def test_exact_smooth_data_keep_their_error_bars_in_a_gap_and_far_away(noise_std):
    sites = np.random.default_rng(2).random((2000, 1))
    sites = sites[np.abs(sites[:, 0] - 0.5) > 0.2]
    field = bv.fit(bv.Euclidean(1), sites, hills(sites), noise_std=noise_std)
    targets = np.linspace(0.3, 0.7, 50)[:, None]
    assert coverage(field.mean(targets) - hills(targets), field.std(targets)) == 1
    assert rms(field.mean(targets) - hills(targets)) < 1e-3
    assert field.std(100.0) > hills(sites).std()


@pytest.mark.parametrize("copies", [5, 150])
def test_copied_rows_do_not_hide_the_noise(copies):
    sites, values, _ = measure(150)
    rows = np.arange(150 + copies) % 150
    with pytest.warns(bv.FitWarning, match=f"{copies} of the rows repeat"):
        field = bv.fit(PLANE, sites[rows], values[rows])
    assert parameters(field) == pytest.approx(parameters(bv.fit(PLANE, sites, values)))


def test_rounded_replicates_that_agree_by_chance_are_not_copies():
    rng = np.random.default_rng(3)
    sites = np.repeat(rng.random((60, 2)), 4, axis=0)
    values = np.round(10 * hills(sites) + rng.normal(size=240))
    assert bv.fit(PLANE, sites, values).noise_std == pytest.approx(np.sqrt(1 + 1 / 12), rel=0.1)


@pytest.mark.parametrize("places", [1, 2, 5])
def test_replicates_at_a_few_sites_tell_the_noise_but_not_the_field(places):
    rng = np.random.default_rng(4)
    sites = np.repeat(rng.random((places, 2)), 300 // places, axis=0)
    with pytest.warns(bv.FitWarning, match="few sites"):
        field = bv.fit(PLANE, sites, 1 + hills(sites) + 0.1 * rng.normal(size=300))
    assert field.noise_std == pytest.approx(0.1, rel=0.15)
    assert field.std(sites[0]) == pytest.approx(0.1 / np.sqrt(300 // places), rel=0.15)
    assert field.std([5, 5]) > 0.3
