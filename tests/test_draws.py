"""Draws have the covariance of the field that they come from."""

import pickle

import numpy as np
import pytest
from geometries import icosphere
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import besov as bv
from besov.covariances.discrete import nodal
from besov.solvers.sampling import departures, sequential

PLANE = bv.Euclidean(2)
KERNEL = bv.Matern(nu=1.5, length=0.3, variance=2)
SMOOTHNESSES = [0.3, 0.5, 1.5, np.inf]
# From a millionth of the length to several lengths.
LINE = np.append(0, np.geomspace(3e-7, 0.9, 15))
PLACES = np.vstack([0.04 + np.outer(LINE, [0.8, 0.6]), np.random.default_rng(0).random((10, 2))])


@pytest.fixture
def as_for_many(monkeypatch):
    """Draw a few targets in the way that many would be."""
    monkeypatch.setattr(departures, "MOST_EXACT", 0)
    monkeypatch.setattr(sequential, "MOST_EXACT", 0)


def assert_distributed(sample, mean, covariance):
    """Whitening magnifies the differences between close targets, so every lag counts alike."""
    size, count = sample.shape
    floor = 1e-8 * covariance.max()
    blurred = sample - mean + floor**0.5 * np.random.default_rng(1).normal(size=sample.shape)
    white = np.linalg.solve(np.linalg.cholesky(covariance + floor * np.eye(count)), blurred.T)
    scores = (white @ white.T / size - np.eye(count)) * np.sqrt(size / (1 + np.eye(count)))
    assert np.abs(scores).max() < 5
    assert abs(scores.trace()) < 4 * count**0.5
    assert np.abs(white.mean(axis=1)).max() * size**0.5 < 4.5


def assert_own_law(field, targets, size=100, **options):
    sample = field.sample(targets, size=size, rng=0, **options)
    assert_distributed(sample, field.mean(targets, **options), field.covariance(targets, **options))


def survey(domain=PLANE, count=60, noise_std=0.1, kernel=KERNEL, **options):
    rng = np.random.default_rng(2)
    sites = rng.random((count, 2))
    values = 5 + np.sin(4 * sites[:, 0]) + noise_std * rng.normal(size=count)
    return bv.fit(domain, sites, values, kernel=kernel, noise_std=noise_std, **options)


@pytest.mark.parametrize("nu", SMOOTHNESSES)
@pytest.mark.parametrize(
    ("domain", "targets"),
    [
        (bv.Sphere(), PLACES * [180, 90]),
        (PLANE, PLACES),
        (bv.Euclidean(1), PLACES[:, 0]),
        (bv.Torus([1, 1.5]), PLACES),
        (bv.Box([[0, 1], [0, 1]], "dirichlet"), PLACES),
        (bv.Box([0, 1]), PLACES[:, 0]),
        (bv.Hypersphere(1), np.column_stack([np.cos(3 * PLACES[:, 0]), np.sin(3 * PLACES[:, 0])])),
    ],
    ids=["sphere", "plane", "line", "torus", "dirichlet", "neumann", "in sequence"],
)
def test_prior_draws_match_the_kernel_at_every_lag(domain, targets, nu, as_for_many):
    kernel = bv.Matern(nu=nu, length=0.3, variance=2)
    assert_distributed(
        bv.prior(domain, kernel).sample(targets, size=60, rng=0), 0, kernel.on(domain)(targets)
    )


@pytest.mark.parametrize(
    "kernel",
    [
        bv.Matern(nu=0.5, length=(0.1, 2), variance=1) + bv.Matern(nu=2, length=0.3, variance=3),
        bv.Besov(sigma=1.6, length=0.1, variance=1),
        bv.PoweredExponential(alpha=0.25, length=0.3, variance=1),
    ],
)
def test_other_kernels_are_drawn_too(kernel, as_for_many):
    assert_own_law(bv.prior(PLANE, kernel), PLACES, size=60)


@pytest.mark.parametrize("domain", [PLANE, bv.Jacobi(0, 0)], ids=["waves", "remembering"])
def test_functions_are_jointly_right_across_calls(domain):
    field, targets = (
        bv.prior(domain, bv.Matern(nu=0.7, length=0.3, variance=2)),
        PLACES[:, : domain.dimension],
    )
    functions = [field.draw(seed) for seed in range(50)]
    sample = np.array([[*function(targets[1::2]), *function(targets[::2])] for function in functions])
    assert_distributed(sample, 0, field.covariance(np.vstack([targets[1::2], targets[::2]])))


def test_one_large_draw_has_the_variogram_and_does_not_repeat():
    kernel = bv.Matern(nu=0.3, length=0.002, variance=1)
    base = np.random.default_rng(0).random((8000, 2))
    lags = [1e-9, 1e-6, 1e-3, 0.5]
    targets = np.vstack([base + np.array([lag, 0]) for lag in [0, *lags]])
    here, *there = bv.prior(PLANE, kernel).sample(targets, rng=0).reshape(5, -1)
    expected = 1 - kernel.on(PLANE)([0, 0], np.outer(lags, [1, 0]))[0]
    assert_allclose(np.mean((there - here) ** 2, axis=1) / 2, expected, rtol=0.4)
    assert here.var() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("nu", SMOOTHNESSES)
@pytest.mark.parametrize("few_nodes", [0, 1000], ids=["sparse", "eigenpairs"])
def test_draws_on_a_mesh(nu, few_nodes, as_for_many, monkeypatch):
    monkeypatch.setattr(nodal, "FEW_NODES", few_nodes)
    mesh, kernel = bv.Mesh(*icosphere(2)), bv.Matern(nu=nu, length=0.5, variance=2)
    assert_own_law(bv.prior(mesh, kernel), np.arange(0, 162, 4))
    sites = np.arange(0, 162, 3)
    options = {"kernel": kernel, "noise_std": 0.2, "solver": "dense" if few_nodes else "sparse"}
    assert_own_law(bv.fit(mesh, sites, np.sin(sites), **options), np.arange(0, 162, 4))


def test_draws_with_a_consistent_mass(as_for_many):
    line = np.eye(30, k=1) + np.eye(30, k=-1)
    operator = bv.Operator(2 * np.eye(30) - line, (4 * np.eye(30) + line) / 6, dimension=1)
    assert_own_law(bv.prior(operator, bv.Matern(nu=0.5, length=0.3, variance=1)), np.arange(30), size=200)


def test_conditional_draws_match_the_posterior(solver, as_for_many):
    # The last targets lie so far off that the trend's uncertainty is most of theirs.
    field = survey(trend="linear", solver=solver)
    assert_own_law(field, np.vstack([PLACES, [[5, 0], [0, -5], [-4, 4]]]), size=60)


def test_few_targets_are_drawn_from_their_covariance(solver):
    field = survey(solver=solver, kernel=bv.Matern(nu=0.5, length=(0.2, 0.6), variance=1))
    assert_own_law(field, PLACES, size=5000)


def test_draws_with_covariates(as_for_many):
    field = survey(covariates=np.random.default_rng(3).normal(size=60))
    assert_own_law(field, PLACES[[0, 0, 20]], covariates=[0, 100, -3])
    function = field.draw(0)
    assert function([0.5, 0.5], covariates=[1]) != function([0.5, 0.5], covariates=[2])


def test_draws_honour_exact_data(solver, request):
    field = survey(noise_std=0, solver=solver)
    assert_allclose(field.draw(0)(field.points), field.values, atol=2e-3)
    for _ in range(2):
        assert_allclose(field.sample(field.points, size=2, rng=0), [field.values] * 2, atol=2e-3)
        request.getfixturevalue("as_for_many")


def test_targets_on_either_side_of_an_exact_datum_are_anticorrelated():
    field = bv.fit(bv.Euclidean(1), [0], [1], kernel=bv.Matern(nu=np.inf, length=1, variance=1), noise_std=0)
    targets = [-0.05, 0.05]
    for sample in (field.sample(targets, size=500, rng=0), [field.draw(seed)(targets) for seed in range(30)]):
        assert np.corrcoef(np.transpose(sample))[0, 1] < -0.98


@pytest.mark.parametrize("domain", [PLANE, bv.Sphere(radius=60), bv.Torus([1, 1])])
def test_a_function_depends_only_on_its_seed(domain):
    field = survey(domain)
    whole = field.draw(7)(PLACES)
    assert_allclose(pickle.loads(pickle.dumps(field)).draw(7)(PLACES[::-3]), whole[::-3], atol=1e-7)
    assert np.abs(field.draw(8)(PLACES) - whole).max() > 1e-3


def test_a_large_remembered_function_stays_the_same_and_continuous(as_for_many):
    function = bv.prior(bv.Hypersphere(1), KERNEL).draw(0)
    angles = np.linspace(0, 6, 400)
    first, between = (function(np.column_stack([np.cos(a), np.sin(a)])) for a in (angles, angles + 1e-4))
    assert_array_equal(function(np.column_stack([np.cos(angles), np.sin(angles)])[::7]), first[::7])
    assert np.std(between - first) == pytest.approx(1e-4 * 6**0.5 / 0.3, rel=0.3)


@pytest.mark.parametrize("domain", [PLANE, bv.Sphere()])
def test_threads_do_not_change_a_draw(domain, two_threads):
    field, targets = bv.prior(domain, KERNEL), 80 * np.random.default_rng(0).random((20_000, 2))
    with threadpool_limits(1):
        alone = field.sample(targets, rng=0)
    assert_array_equal(field.sample(targets, rng=0), alone)


def test_a_prior_is_a_field(tmp_path):
    bv.prior(bv.Sphere(), KERNEL).save(tmp_path / "prior.besov")
    field = bv.load(tmp_path / "prior.besov")
    grid = field.grid(spacing=30)
    assert grid["mean"].shape == (7, 12)
    assert_array_equal(grid["mean"], 0)
    assert_allclose(grid["std"], 2**0.5)
    assert_allclose(field.std([0, 0], noise=True), 2**0.5)
    assert_array_equal(field.sample(PLACES, rng=3), bv.prior(bv.Sphere(), KERNEL).sample(PLACES, rng=3))
    assert field.sample([], size=3).shape == (3, 0)
    twice = field.sample([[10, 90], [50, 90]], size=4, rng=np.random.default_rng(0))
    assert_array_equal(twice[:, 0], twice[:, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bv.prior(PLANE, bv.Matern(nu=1)), "no value for length"),
        (lambda: bv.prior(PLANE, "matern"), "kernel must be"),
        (lambda: bv.prior(PLANE, KERNEL).grid(), "give the bounds"),
        (lambda: bv.prior(PLANE, KERNEL).sample(PLACES, size=1.5), "size"),
        (lambda: bv.prior(PLANE, KERNEL).sample(PLACES, size=10**9), "fewer"),
        (lambda: bv.prior(PLANE, KERNEL).draw("seed"), "rng"),
        (lambda: bv.prior(bv.Jacobi(0, 0), KERNEL).sample(np.linspace(-1, 1, 30_000)), "at most 20,000"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(bv.InputError, match=message):
        call()
