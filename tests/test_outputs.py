"""Several outputs, against universal co-kriging written out with dense matrices."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import besov as bv

PLANE = bv.Euclidean(2)
SHAPE = bv.Matern(nu=1.5, length=0.3, variance=1)
MATRIX = np.array([[2.0, 1.2, -0.3], [1.2, 1.0, 0.1], [-0.3, 0.1, 0.5]])
SINGULAR = np.outer([1, 2, -1], [1, 2, -1.0])
NOISE = np.array([0.1, 0.3, 0.2])


def matern(x, y, length=0.3):
    r = np.sqrt(3) * cdist(x, y) / length
    return (1 + r) * np.exp(-r)


def simulate(count, seed=0, matrix=MATRIX, noise=NOISE):
    rng = np.random.default_rng(seed)
    points = rng.random((count, 2))
    root = np.linalg.cholesky(matern(points, points) + 1e-10 * np.eye(count))
    signal = root @ rng.multivariate_normal(np.zeros(len(matrix)), matrix, count)
    return points, 5 + signal + noise * rng.standard_normal(signal.shape), 5 + signal


def cokrige(blocks, points, values, noise, targets, terms):
    """Return the mean and the covariance, by the bordered system."""
    seen, unit = ~np.isnan(values).ravel(), np.eye(values.shape[1])
    design = np.kron(terms(points), unit)[seen]
    gram = (blocks(points, points) + np.diag(np.broadcast_to(noise, values.shape).ravel()))[seen][:, seen]
    bordered = np.block([[gram, design], [design.T, np.zeros((design.shape[1],) * 2)]])
    right = np.vstack([blocks(points, targets)[seen], np.kron(terms(targets), unit).T])
    weights = np.linalg.solve(bordered, right)
    mean = values.ravel()[seen] @ weights[: seen.sum()]
    return mean.reshape(len(targets), -1), blocks(targets, targets) - right.T @ weights


def linear(points):
    return np.column_stack([np.ones(len(points)), points])


def case(name):
    points, values, _ = simulate(40)
    rng = np.random.default_rng(1)
    matrix, errors = SINGULAR if name == "singular" else MATRIX, 0.0
    kernel, blocks = bv.Coregional(SHAPE, matrix), lambda x, y: np.kron(matern(x, y), matrix)
    noise = np.array([0, 0.3, 0]) if name == "partly exact" else NOISE
    if name == "gaps":
        values[:, 1:][rng.random((40, 2)) < 0.3] = np.nan
    if name == "errors":
        errors = rng.random((40, 3))
    if name == "errors by site":
        noise, errors = 0.2, rng.random((40, 1))
    if name == "sum":
        kernel += bv.Coregional(bv.Matern(nu=1.5, length=0.05, variance=1), SINGULAR)

        def blocks(x, y):
            return np.kron(matern(x, y), MATRIX) + np.kron(matern(x, y, 0.05), SINGULAR)

    if name == "product":
        kernel, blocks = SHAPE * kernel, lambda x, y: np.kron(matern(x, y) ** 2, MATRIX)
    field = bv.fit(PLANE, points, values, kernel=kernel, noise_std=noise, error_std=errors, trend="linear")
    return field, lambda *at: cokrige(
        blocks, points, at[1] if at[1:] else values, noise**2 + errors**2, at[0], linear
    )


CASES = ["shared", "singular", "partly exact", "gaps", "errors", "errors by site", "sum", "product"]
TARGETS = np.random.default_rng(2).random((6, 2))


def test_the_ridge_oracle():
    kernel = bv.Coregional(bv.Matern(nu=np.inf, length=1, variance=1), [[2, 1], [1, 2]])
    field = bv.fit(bv.Euclidean(1), [0, 1], np.eye(2), kernel=kernel, noise_std=0.2**0.5, trend=None)
    np.testing.assert_allclose(field.mean([0.25]), [[0.69583047, 0.33457569]], atol=1e-8)


@pytest.mark.parametrize("name", CASES)
def test_the_posterior_is_that_of_cokriging(name):
    field, exact = case(name)
    mean, covariance = exact(TARGETS)
    np.testing.assert_allclose(field.mean(TARGETS), mean, atol=1e-6)
    np.testing.assert_allclose(field.covariance(TARGETS), covariance, atol=1e-6)
    np.testing.assert_allclose(field.covariance(TARGETS[:2], TARGETS), covariance[:6], atol=1e-6)
    np.testing.assert_allclose(field.std(TARGETS).ravel() ** 2, covariance.diagonal(), atol=1e-6)
    average, sums = field.average(TARGETS), np.kron(np.full(6, 1 / 6), np.eye(3))
    np.testing.assert_allclose(average.mean, mean.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(average.std**2, np.diag(sums @ covariance @ sums.T), atol=1e-6)
    assert field.mean(np.empty((0, 2))).shape == (0, 3)


@pytest.mark.parametrize("name", ["shared", "singular", "gaps"])
def test_draws_have_the_posterior_covariance(name):
    field, exact = case(name)
    mean, covariance = exact(TARGETS)
    draws = field.sample(TARGETS, 20_000, rng=0)
    assert draws.shape == (20_000, 6, 3)
    stds = np.sqrt(covariance.diagonal())
    assert np.abs((draws.mean(axis=0) - mean).ravel() / stds).max() < 0.03
    assert np.abs((np.cov(draws.reshape(-1, 18).T) - covariance) / np.outer(stds, stds)).max() < 0.04
    draw = field.draw(0)
    np.testing.assert_allclose(draw(TARGETS)[2:], draw(TARGETS[2:]), atol=1e-8)
    assert np.abs((draw(TARGETS) - mean).ravel() / stds).max() < 4


@pytest.mark.parametrize("name", ["shared", "singular", "gaps"])
def test_held_out_sites_are_predicted_as_by_refitting(name):
    field, exact = case(name)
    folds, seen = np.arange(40) % 4, ~np.isnan(field.values)
    errors, variances = np.full((2, 40, 3), np.nan)
    errors[seen], variances[seen] = field.solution.held_out(folds)
    mean, covariance = exact(field.points[::4], np.where(folds[:, None] == 0, np.nan, field.values))
    np.testing.assert_allclose(errors[::4], field.values[::4] - mean, atol=1e-5)
    expected = covariance.diagonal().reshape(-1, 3) + NOISE**2
    np.testing.assert_allclose(variances[::4][seen[::4]], expected[seen[::4]], atol=1e-5)


@pytest.mark.parametrize("name", ["singular", "errors by site", "sum", "gaps"])
def test_saving_and_pickling_keep_the_field(name, tmp_path):
    field, _ = case(name)
    field.save(tmp_path / "f.besov")
    for copy in (bv.load(tmp_path / "f.besov"), pickle.loads(pickle.dumps(field))):
        np.testing.assert_array_equal(copy.mean(TARGETS), field.mean(TARGETS))
        np.testing.assert_allclose(copy.std(TARGETS, noise=True), field.std(TARGETS, noise=True), rtol=1e-9)
        assert copy.kernel == field.kernel


@pytest.mark.parametrize("room", [0, 2**26])
@pytest.mark.parametrize("noise", [0.0, 0.2, np.repeat([0.1, 0.3], 5), np.linspace(0.1, 0.5, 10)])
def test_many_outputs_share_their_work(noise, room, monkeypatch):
    monkeypatch.setattr("besov.solvers.siblings._MOST_KEPT_ENTRIES", room)
    points, values, _ = simulate(20, 0, np.eye(10), noise)
    field = bv.fit(PLANE, points, values, kernel=SHAPE, noise_std=noise, trend="linear")
    mean, covariance = cokrige(
        lambda x, y: np.kron(matern(x, y), np.eye(10)), points, values, noise**2, TARGETS, linear
    )
    np.testing.assert_allclose(field.mean(TARGETS), mean, atol=1e-6)
    np.testing.assert_allclose(field.std(TARGETS).ravel() ** 2, covariance.diagonal(), atol=1e-7)
    np.testing.assert_allclose(field.covariance(TARGETS), covariance, atol=1e-7)


def test_a_matrix_of_rank_r_takes_r_scalar_problems():
    assert [len(case(name)[0].solution.latents) for name in ("singular", "shared")] == [1, 3]


@pytest.mark.parametrize("gaps", [False, True])
def test_a_grid_has_a_map_for_each_named_output(gaps):
    points, values, _ = simulate(30)
    values[0, 0] = np.nan if gaps else 5
    field = bv.fit(PLANE, points, pd.DataFrame(values, columns=list("abc")), kernel=SHAPE, noise_std=0.1)
    grid = field.grid(0.25, bounds=[(0, 1), (0, 0.5)])
    assert dict(grid.sizes) == {"output": 3, "y": 3, "x": 5}
    cell = grid.sel(output="b", x=0.75, y=0.25)
    assert float(cell["mean"]) == pytest.approx(field.mean([0.75, 0.25])[0, 1])
    assert float(cell["std"]) == pytest.approx(field.std([0.75, 0.25])[0, 1])


def test_a_scalar_kernel_with_its_variance_given_fits_each_output_alone():
    points, values, _ = simulate(30)
    field = bv.fit(PLANE, points, values, kernel=SHAPE, noise_std=NOISE, covariates=points[:, 0] ** 2)
    alone = bv.fit(PLANE, points, values[:, 1], kernel=SHAPE, noise_std=0.3, covariates=points[:, 0] ** 2)
    at = {"targets": TARGETS, "covariates": TARGETS[:, 1]}
    np.testing.assert_allclose(field.mean(**at)[:, 1], alone.mean(**at))
    np.testing.assert_allclose(field.std(**at, noise=True)[:, 1], alone.std(**at, noise=True))
    np.testing.assert_allclose(
        field.exceedance(threshold=[4, 5, 6], **at)[:, 1], alone.exceedance(threshold=5, **at)
    )


def test_independent_outputs_are_those_of_separate_fits(tmp_path):
    points, values, _ = simulate(30)
    values[:5, 0] = np.nan
    kernels = [SHAPE, bv.kernels.Adapted(SHAPE, "linear"), bv.Matern(nu=0.5)]
    bv.fit(PLANE, points, values, kernel=bv.Independent(kernels), noise_std=NOISE).save(tmp_path / "f.besov")
    field = bv.load(tmp_path / "f.besov")
    check = field.validate()
    for index, own in enumerate(~np.isnan(values.T)):
        alone = bv.fit(PLANE, points[own], values[own, index], kernel=kernels[index], noise_std=NOISE[index])
        np.testing.assert_allclose(field.mean(TARGETS)[:, index], alone.mean(TARGETS))
        np.testing.assert_allclose(field.std(TARGETS, noise=True)[:, index], alone.std(TARGETS, noise=True))
        np.testing.assert_allclose(field.covariance(TARGETS)[index::3, index::3], alone.covariance(TARGETS))
        assert field.average(TARGETS).std[index] == pytest.approx(alone.average(TARGETS).std)
        assert check.rmse[index] == pytest.approx(alone.validate().rmse)
    assert not field.covariance(TARGETS)[::3, 1::3].any()
    np.testing.assert_allclose(field.sample(TARGETS, 5000, rng=0).std(axis=0), field.std(TARGETS), rtol=0.05)


def test_by_default_a_smooth_and_a_rough_output_get_their_own_kernels():
    points, values, _ = simulate(120, 7)
    rough = np.linalg.cholesky(np.exp(-cdist(points, points) / 0.1)) @ np.random.default_rng(0).normal(
        size=120
    )
    field = bv.fit(PLANE, points, np.column_stack([np.sin(5 * points).prod(axis=1), rough]))
    np.testing.assert_allclose(field.mean(TARGETS)[:, 1], bv.fit(PLANE, points, rough).mean(TARGETS))
    assert isinstance(bv.fit(PLANE, points, values).kernel, bv.Coregional)


def restricted_cost(points, values, length, matrix, noise):
    seen, unit = ~np.isnan(values).ravel(), np.eye(values.shape[1])
    contrasts = null_space(np.kron(np.ones(len(points)), unit)[:, seen])
    gram = np.kron(matern(points, points, length), matrix) + np.diag(np.tile(noise**2, len(points)))
    gram, y = contrasts.T @ gram[seen][:, seen] @ contrasts, values.ravel()[seen] @ contrasts
    return (np.linalg.slogdet(gram)[1] + y @ np.linalg.solve(gram, y)) / 2


@pytest.mark.parametrize("gaps", [False, True])
def test_estimates_maximise_the_restricted_likelihood(gaps):
    points, values, _ = simulate(45, 3, MATRIX[:2, :2], NOISE[:2])
    values[: 12 * gaps, 1] = np.nan
    field = bv.fit(PLANE, points, values, kernel=bv.Coregional(bv.Matern(nu=1.5)))

    def cost(x):
        root = np.array([[x[1], 0], [x[2], x[3]]])
        return restricted_cost(points, values, np.exp(x[0]), root @ root.T, x[4:])

    found = restricted_cost(
        points, values, field.kernel.kernel.length, np.array(field.kernel.matrix), field.noise_std
    )
    assert found == pytest.approx(minimize(cost, [-1.2, 1.4, 0.8, 0.5, 0.1, 0.3]).fun, abs=5e-3)
    again = bv.fit(PLANE, points, values, kernel=field.kernel, noise_std=field.noise_std)
    np.testing.assert_allclose(again.mean(TARGETS), field.mean(TARGETS), atol=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
def test_the_unit_of_an_output_does_not_matter(gaps):
    points, values, _ = simulate(50, 4, MATRIX[:2, :2], NOISE[:2])
    values[: 10 * gaps, 0] = np.nan
    units = np.array([1e-6, 1e7])
    plain, scaled = (
        bv.fit(PLANE, points, each, kernel=bv.Matern(nu=1.5)) for each in (values, values * units)
    )
    np.testing.assert_allclose(scaled.mean(TARGETS) / units, plain.mean(TARGETS), atol=3e-3)
    np.testing.assert_allclose(scaled.std(TARGETS) / units, plain.std(TARGETS), rtol=1e-2)


def test_many_sites_are_estimated_from_groups():
    points, values, truth = simulate(900, 5)
    field = bv.fit(PLANE, points[:700], values[:700], kernel=bv.Matern())
    np.testing.assert_allclose(field.noise_std, NOISE, rtol=0.2)
    z = (field.mean(points[700:]) - truth[700:]) / field.std(points[700:])
    assert 0.85 < z.std() < 1.15


def test_shares_of_a_whole_add_up_and_a_constant_output_stays_constant():
    points, values, _ = simulate(160, 6, MATRIX[:2, :2], NOISE[:2])
    values = np.column_stack([values, 100 - values.sum(axis=1), np.full(160, 7.0)])
    field = bv.fit(PLANE, points[:100], values[:100], kernel=bv.Matern())
    mean, std = field.mean(points[100:]), field.std(points[100:], noise=True)
    np.testing.assert_allclose(mean[:, :3].sum(axis=1), 100, atol=1e-3)
    np.testing.assert_allclose(mean[:, 3], 7)
    assert 0.7 < np.std((mean - values[100:])[:, :3] / std[:, :3]) < 1.3


def test_the_prior_of_several_outputs():
    prior = bv.prior(PLANE, bv.Coregional(SHAPE, MATRIX))
    np.testing.assert_allclose(
        prior.covariance(TARGETS), np.kron(matern(TARGETS, TARGETS), MATRIX), atol=1e-7
    )
    np.testing.assert_allclose(np.cov(prior.sample(TARGETS, 20_000, rng=0)[:, 0].T), MATRIX, atol=0.06)
    assert pickle.loads(pickle.dumps(prior)).std(TARGETS).shape == (6, 3)


def test_only_rows_without_any_value_are_dropped_and_exact_repeats_merge():
    points, values, _ = simulate(10)
    values[2], values[3, 0] = np.nan, np.nan
    points[9], values[9] = points[0], values[0]
    with pytest.warns(bv.FitWarning, match="1 row"):
        field = bv.fit(PLANE, points, values, kernel=SHAPE, noise_std=0)
    assert (field.report.dropped.tolist(), field.report.merged.tolist()) == ([2], [9])
    np.testing.assert_allclose(field.mean(points[3])[0, 1:], values[3, 1:])


@pytest.mark.parametrize("count", [1, 2, 5])
def test_few_sites_give_wide_error_bars_and_a_warning(count):
    points, values, _ = simulate(count)
    with pytest.warns(bv.FitWarning, match="few sites"):
        field = bv.fit(PLANE, points, values)
    assert np.all(field.std([[3, 3]], noise=True) > values.std(axis=0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": bv.Coregional(SHAPE, np.eye(2))}, "has 2 outputs"),
        ({"noise_std": [0.1, 0.2]}, "each of the 3 outputs"),
        ({"error_std": np.ones((10, 2))}, "error_std has shape"),
        ({"values": np.ones((3, 10))}, "Transpose"),
        ({"values": np.ones((10, 3)) * [1, np.nan, 1]}, "Column 1 of values"),
        ({"values": np.ones((10, 3)) * [1, np.nan, 1], "kernel": SHAPE, "noise_std": 1}, "too few sites"),
    ],
)
def test_refusals(change, message):
    points, values, _ = simulate(10)
    with pytest.raises(bv.InputError, match=message):
        bv.fit(PLANE, points, **{"values": values} | change)


def test_jura_cadmium_gains_from_nickel_and_zinc(shared_data):
    train, test = (pd.read_csv(shared_data(f"jura_{part}.csv")) for part in ("train", "test"))
    table = pd.concat([train, test.assign(Cd=np.nan)])
    field = bv.fit(PLANE, table[["x", "y"]], table[["Cd", "Ni", "Zn"]])
    assert np.abs(field.mean(test[["x", "y"]])[:, 0] - test["Cd"]).mean() <= 0.47


def test_outputs_that_differ_by_an_exact_function_are_fitted():
    rng = np.random.default_rng(0)
    sites = rng.random((60, 2))
    truth = np.sin(5 * sites[:, 0]) + sites[:, 1]
    noisy = truth + 0.05 * rng.normal(size=60)
    values = np.column_stack([noisy, noisy + sites[:, 0] ** 2])
    field = bv.fit(bv.Euclidean(2), sites, values, kernel=bv.Coregional(bv.Matern()))
    assert np.std(field.mean(sites)[:, 0] - truth) < 0.04
