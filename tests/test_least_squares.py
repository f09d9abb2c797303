"""Weighted least squares: the fit, its error bars, and its life as a field."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import besov as bv
from besov.recovery import aliasing, eigenbasis, projection

GLOBE, LEGENDRE, TURN = bv.Sphere(), bv.Jacobi(0, 0), 2 * np.pi
KERNEL = bv.Matern(nu=1.5, length=0.5, variance=1)
KNOWN = {"kernel": KERNEL, "noise_std": 0.1}


def on_globe(count, seed=0):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.uniform(-180, 180, count), np.degrees(np.arcsin(rng.uniform(-1, 1, count)))])


SITES, TARGETS = on_globe(300), on_globe(40, seed=1)
VALUES, WEIGHTS = np.sin(SITES[:, 1] / 20) + np.cos(np.radians(3 * SITES[:, 0])), np.linspace(0.5, 2, 300)


def error_covariance(field, targets):
    """Of the errors of a linear method, from dense matrices."""
    rows = np.hstack([np.eye(len(targets)), -field.cardinal_weights(targets)])
    noise = np.append(np.zeros(len(targets)), np.full(len(field.points), field.noise_std**2))
    return (
        rows @ (field.kernel.on(field.domain)(np.vstack([targets, field.points])) + np.diag(noise)) @ rows.T
    )


@pytest.mark.parametrize(("count", "degree"), [(300, 5), (4000, 27)])
def test_the_fit_is_the_weighted_minimum(count, degree):
    sites, rng = on_globe(count), np.random.default_rng(0)
    values, weights = rng.normal(size=count), rng.uniform(0.2, 3, count)
    field = bv.least_squares(GLOBE, sites, values, degree=degree, weights=weights, **KNOWN)
    matrix = field.basis(sites)
    assert_allclose(weights * (values - matrix @ field.coefficients) @ matrix, 0, atol=1e-8)
    assert_allclose(field.mean(TARGETS), field.basis(TARGETS) @ field.coefficients, atol=1e-10)
    assert bool(field.report.iterations) == (count > 300)


def test_an_ill_conditioned_fit_is_as_accurate_as_qr():
    x, coefficients = np.linspace(-1, 1, 60), np.random.default_rng(0).normal(size=45)
    matrix = eigenbasis(LEGENDRE, size=45)(x)
    field = bv.least_squares(LEGENDRE, x, matrix @ coefficients, size=45)
    assert np.linalg.cond(matrix) > 1e5
    assert_allclose(field.coefficients, coefficients, atol=1e-8)


def test_topography_is_recovered(shared_data):
    table = pd.read_csv(shared_data("earth_topography_sh300.csv.gz")).to_numpy()
    by_index, basis = np.zeros((2, 301, 301)), eigenbasis(GLOBE, degree=60)
    by_index[:, table[:, 0].astype(int), table[:, 1].astype(int)] = table[:, 2:4].T
    truth = by_index[(basis.orders < 0).astype(int), basis.degrees, abs(basis.orders)][:, 0]
    sites = on_globe(20_000)
    heights = basis.series.synthesise(truth, GLOBE.embed(sites))
    assert_allclose(bv.least_squares(GLOBE, sites, heights, degree=60).coefficients, truth, rtol=0, atol=1e-8)


def test_worst_error_on_the_circle():
    kernel = bv.MixedSobolev(s=1, length=1, variance="spectral")
    field = bv.least_squares(
        bv.Torus(TURN), np.arange(8) * TURN / 8, np.ones(8), degree=2, kernel=kernel, noise_std=0
    )
    expected = [0.6946559097, 1.1425374040]
    assert_allclose(bv.analysis.worst_case_error(field, [0, np.pi / 8]), expected, rtol=1e-8)
    assert_allclose(field.std([0, np.pi / 8]), expected, rtol=1e-8)
    assert bv.analysis.worst_case_error(field) == pytest.approx(expected[1], rel=1e-6)


def test_complex_values_in_ten_dimensions(tmp_path):
    torus, kernel = bv.Torus([TURN] * 10), bv.MixedSobolev(s=2, length=1, variance=1, norm="#")
    sites = bv.design.christoffel(torus, 500, degree=3, kernel=kernel, rng=0)

    def waves(x):
        return (2 - 1j) * np.exp(1j * (x[:, 0] - x[:, 9])) + 1j * np.exp(-3j * x[:, 4])

    field, targets = bv.least_squares(torus, sites, waves(sites.points), noise_std=0), sites.points[:5] + 1
    assert_allclose(field.mean(targets), waves(targets), atol=1e-12)
    assert_allclose(field.cardinal_weights(targets) @ field.values, waves(targets), atol=1e-12)
    field.save(tmp_path / "waves.besov")
    assert_array_equal(bv.load(tmp_path / "waves.besov").mean(targets), field.mean(targets))


def test_a_complex_grid_and_its_error_bars():
    real = bv.least_squares(GLOBE, SITES, VALUES, degree=3, **KNOWN).grid(60)
    both = bv.least_squares(GLOBE, SITES, VALUES * (1 - 2j), degree=3, **KNOWN).grid(60)
    assert_allclose(both["mean"], real["mean"] * (1 - 2j), atol=1e-12)
    assert_allclose(both["std"], real["std"] * np.sqrt(2))


@pytest.mark.parametrize("kernel", [KERNEL, bv.Matern(nu=np.inf, length=0.6, variance=1)], ids=repr)
def test_error_bars_are_those_of_the_method(kernel):
    field = bv.least_squares(GLOBE, SITES, VALUES, degree=6, weights=WEIGHTS, kernel=kernel, noise_std=0.01)
    expected = error_covariance(field, TARGETS)
    assert_allclose(field.covariance(TARGETS), expected, atol=1e-9)
    assert_allclose(field.std(TARGETS) ** 2, expected.diagonal(), atol=1e-9)
    assert field.average(TARGETS).std == pytest.approx(np.sqrt(expected.mean()), rel=1e-4)
    draws = field.sample(TARGETS, 2000, rng=0)
    assert_allclose(draws.std(axis=0), field.std(TARGETS), rtol=0.08)


@pytest.mark.parametrize(("quick_work", "accuracy"), [(np.inf, 0.12), (0, 0.35)])
def test_error_bars_from_many_sites_follow_the_exact_ones_into_a_gap(monkeypatch, quick_work, accuracy):
    monkeypatch.setattr(aliasing, "MOST_IN_PAIRS", 0)
    monkeypatch.setattr(projection, "_QUICK_WORK", quick_work)
    sites, targets = on_globe(1200), np.vstack([TARGETS, [[0, 90]]])
    sites = sites[sites[:, 1] < 65]
    field = bv.least_squares(GLOBE, sites, sites[:, 1], degree=14, kernel=KERNEL, noise_std=0.03)
    exact = np.sqrt(error_covariance(field, targets).diagonal())
    assert exact[-1] > 5 * np.median(exact)
    assert_allclose(field.std(targets), exact, rtol=accuracy)
    assert np.mean(field.std(targets) / exact) == pytest.approx(1, abs=0.05)
    assert_allclose(field.covariance(targets).diagonal(), field.std(targets) ** 2)


@pytest.mark.parametrize(("in_pairs", "accuracy"), [(3000, 0.01), (0, 0.15)])
def test_the_gradient_is_that_of_the_series(monkeypatch, in_pairs, accuracy):
    monkeypatch.setattr(aliasing, "MOST_IN_PAIRS", in_pairs)
    options = {"degree": 5, "kernel": bv.Matern(nu=3, length=0.5, variance=1), "noise_std": 0.1}
    field = bv.least_squares(GLOBE, SITES, GLOBE.embed(SITES)[:, 2], **options)
    mean, std = field.gradient([20, 60])
    northward = np.array([-1, 1]) / np.radians(0.2)
    assert_allclose(mean, [[0, 0.5]], atol=1e-5)
    expected = northward @ error_covariance(field, [[20, 59.9], [20, 60.1]]) @ northward
    assert std[0, 1] == pytest.approx(np.sqrt(expected), rel=accuracy)


def test_a_vertex_outside_the_mesh_keeps_its_prior_std():
    mesh = bv.Mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [5, 5, 5]], [[0, 1, 2], [1, 3, 2]])
    assert bv.least_squares(mesh, range(4), range(4), size=2, **KNOWN).std([4]) == pytest.approx(1)


def test_estimated_error_bars_match_the_errors():
    sites, targets = SITES, on_globe(400, seed=2)
    truth = bv.prior(GLOBE, KERNEL).sample(np.vstack([sites, targets]), rng=0)[0] + 50
    values = truth[:300] + 0.2 * np.random.default_rng(0).normal(size=300)
    field = bv.least_squares(GLOBE, sites, values, degree=6, kernel=bv.Matern(nu=1.5))
    assert np.std((field.mean(targets) - truth[300:]) / field.std(targets)) == pytest.approx(1, abs=0.2)


def test_a_series_that_ends_gets_no_error_bars():
    basis = eigenbasis(GLOBE, degree=6)
    values = basis(SITES) @ np.random.default_rng(0).normal(size=49)
    field = bv.least_squares(GLOBE, SITES, values, degree=6, kernel=bv.Matern(nu=1.5, length=0.5))
    assert 0 < field.std(TARGETS).max() < 1e-12


def test_the_mean_estimates_nothing(monkeypatch):
    monkeypatch.setattr("besov.recovery.field.estimate", None)
    field = bv.least_squares(GLOBE, SITES, 7 + GLOBE.embed(SITES)[:, 2], degree=2)
    assert field.mean([0, 30]) == pytest.approx(7.5)


@pytest.mark.parametrize("in_pairs", [3000, 0])
@pytest.mark.parametrize("groups", [np.arange(300), np.arange(300) % 3], ids=["single", "thirds"])
def test_held_out_errors_are_those_of_a_new_fit(monkeypatch, groups, in_pairs):
    monkeypatch.setattr(aliasing, "MOST_IN_PAIRS", in_pairs)
    field, out = bv.least_squares(GLOBE, SITES, VALUES, degree=4, weights=WEIGHTS, **KNOWN), groups == 1
    rest = bv.least_squares(GLOBE, SITES[~out], VALUES[~out], degree=4, weights=WEIGHTS[~out], **KNOWN)
    errors, variances = field.solution.posterior.held_out(groups)
    assert_allclose(errors[out], VALUES[out] - rest.mean(SITES[out]), atol=1e-10)
    assert_allclose(variances[out], rest.std(SITES[out], noise=True) ** 2, rtol=1e-8 if in_pairs else 0.15)


@pytest.mark.parametrize("on_graph", [False, True])
def test_copies_predict_identically(tmp_path, on_graph):
    path = np.eye(30, k=1) + np.eye(30, k=-1)
    domain, sites = (bv.Graph(path), np.arange(0, 30, 2)) if on_graph else (GLOBE, SITES[:40])
    field = bv.least_squares(domain, sites, VALUES[: len(sites)], size=4, **KNOWN)
    field.save(tmp_path / "field.besov")
    for copy in (bv.load(tmp_path / "field.besov"), pickle.loads(pickle.dumps(field))):
        assert_array_equal(copy.mean(sites), field.mean(sites))
        assert_array_equal(copy.std(sites), field.std(sites))
        assert repr(copy.report) == repr(field.report)


def test_missing_values_take_their_weights_with_them():
    with pytest.warns(bv.FitWarning, match="Left out 1 row"):
        field = bv.least_squares(GLOBE, SITES, [np.nan, *VALUES[1:]], degree=3, weights=WEIGHTS, **KNOWN)
    rest = bv.least_squares(GLOBE, SITES[1:], VALUES[1:], degree=3, weights=WEIGHTS[1:])
    assert_array_equal(field.coefficients, rest.coefficients)
    assert field.report.dropped.tolist() == [0]


@pytest.mark.parametrize("quick_work", [np.inf, 0])
def test_sites_that_leave_a_function_undetermined_are_refused(monkeypatch, quick_work):
    monkeypatch.setattr(projection, "_QUICK_WORK", quick_work)
    fourteen_rings = np.stack(np.meshgrid(np.arange(0, 360, 10), np.linspace(-80, 80, 14)), -1).reshape(-1, 2)
    with pytest.raises(bv.InputError, match="do not determine"):
        bv.least_squares(GLOBE, fourteen_rings, np.ones(504), degree=14)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 20}, "300 sites cannot determine 441"),
        ({"weights": -WEIGHTS}, "negative or infinite in rows 0, 1"),
        ({"weights": WEIGHTS[1:]}, "one per point"),
        ({"values": [[1, 2], [3]]}, "array of numbers"),
        ({"values": SITES}, "one column at a time"),
        ({"values": np.full(300, complex(1, np.inf))}, "infinite in rows"),
        ({"points": np.vstack([SITES[1], SITES[1:]]), "noise_std": 0}, "rows 0, 1 share a site"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(bv.InputError, match=message):
        bv.least_squares(GLOBE, **{"points": SITES, "values": VALUES, "degree": 2, **options})


def test_error_bars_widen_at_a_sharp_feature():
    line, x = bv.Jacobi(0, 0), np.linspace(-1, 1, 201)
    sites = bv.design.christoffel(line, 100, size=16, rng=0)
    values = 1 / (1 + 25 * sites.points**2)
    field = bv.least_squares(line, sites, values, kernel=bv.Matern(nu=3, length=0.5), noise_std=0)
    assert 0.5 < np.abs((field.mean(x) - 1 / (1 + 25 * x**2)) / field.std(x)).max() < 2.5
    again = bv.least_squares(line, sites, values, kernel=field.kernel, noise_std=0)
    assert_allclose(again.std(x), field.std(x))


def test_a_site_of_no_weight_leaves_the_error_bars_alone():
    circle, rng = bv.Torus(1), np.random.default_rng(0)
    x, kernel = rng.random(30), bv.Matern(nu=1.5, length=0.2)
    values = np.append(1e6, np.sin(2 * np.pi * x[1:]) + rng.normal(0, 0.2, 29))
    weighted = bv.least_squares(circle, x, values, degree=2, kernel=kernel, weights=np.arange(30) > 0)
    without = bv.least_squares(circle, x[1:], values[1:], degree=2, kernel=kernel)
    assert_allclose(weighted.std(x), without.std(x), rtol=1e-6)
