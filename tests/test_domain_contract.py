"""What every domain must do. A new domain adds one row to `CASES`."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import null_space
from scipy.spatial import ConvexHull
from scipy.special import roots_jacobi

import besov as bv
from besov import domains
from besov.covariances.compiled import Compiled

SITES, TARGETS, NOISE, NODES = 120, 100, 0.1, 300


class Case(NamedTuple):
    domain: domains.Domain
    points: np.ndarray  # the sites, then the targets
    length: float | tuple[float, ...]
    outside: object = None  # a finite point that is not on the domain
    rule: tuple[np.ndarray, np.ndarray] | None = None  # for the mean of K(x, x), where that varies


def uniform(*sides):
    return np.random.default_rng(0).random((SITES + TARGETS, len(sides))) * sides


def directions(width, count=SITES + TARGETS):
    vectors = np.random.default_rng(0).normal(size=(count, width))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def lon_lat():
    x, y, z = directions(3).T
    return np.degrees([np.arctan2(y, x), np.arcsin(z)]).T


def box(boundary):
    nodes, weights = roots_jacobi(24, 0, 0)
    rule = np.reshape(np.meshgrid(nodes, 1 + nodes / 2), (2, -1)).T, np.outer(weights, weights).ravel()
    return Case(
        bv.Box([(-1, 1), (0.5, 1.5)], boundary), uniform(2, 1) + np.array([-1, 0.5]), 0.5, [0, 2], rule
    )


def discrete(domain, length, masses):
    nodes = np.random.default_rng(0).permutation(NODES)[: SITES + TARGETS]
    return Case(domain, nodes, length, NODES, None if masses is None else (np.arange(NODES), masses))


def ring():
    steps = sparse.csr_array((np.linspace(1, 2, NODES), (np.arange(NODES), np.roll(np.arange(NODES), 1))))
    return steps + steps.T


def string():
    masses = np.linspace(1, 2, NODES)
    stiffness = sparse.diags_array(ring().sum(axis=1) + 1e-4) - ring()
    return discrete(bv.Operator(stiffness, sparse.diags_array(masses), dimension=1), 15, masses)


def surface(kind):
    vertices = directions(3, NODES)
    domain = bv.Mesh(vertices, ConvexHull(vertices).simplices) if kind == "mesh" else bv.PointCloud(vertices)
    return discrete(domain, 0.8, domain.pencil.mass.diagonal())


CASES: dict[str, Callable[[], Case]] = {
    "plane": lambda: Case(bv.Euclidean(2), uniform(1, 1), 0.3),
    "sphere": lambda: Case(bv.Sphere(6371), lon_lat(), 5000, [0, 95]),
    "circle": lambda: Case(bv.Torus(24), uniform(72)[:, 0] - 24, 2),
    "torus": lambda: Case(bv.Torus([1, 2]), uniform(1, 2), 0.35),
    "cyclic": lambda: Case(bv.Cyclic(NODES), np.random.default_rng(0).permutation(NODES)[:220], 20, 0.5),
    "neumann": lambda: box("neumann"),
    "dirichlet": lambda: box("dirichlet"),
    "jacobi": lambda: Case(bv.Jacobi(0, -0.3), uniform(2)[:, 0] - 1, 0.4, 1.1, roots_jacobi(200, 0, -0.3)),
    "hypersphere": lambda: Case(bv.Hypersphere(3), directions(4), 1.2, [1, 1, 0, 0]),
    "rotations": lambda: Case(bv.Rotations(), directions(4), 1.5, [0, 0, 0, 0]),
    "product": lambda: Case(
        bv.Product(bv.Sphere(), bv.Euclidean(1)), np.c_[lon_lat(), uniform(10)], (1.2, 12.0), [0, 95, 0]
    ),
    "graph": lambda: discrete(bv.Graph(ring()), 15, np.ones(NODES)),
    "operator": string,
    "mesh": lambda: surface("mesh"),
    "cloud": lambda: surface("cloud"),
}
every_domain = pytest.mark.parametrize("name", CASES)


@cache
def case(name):
    return CASES[name]()


def matern(name, nu=2.0, variance=1.0):
    return bv.Matern(nu=nu, length=case(name).length, variance=variance)


def besov(name, levels=np.inf, variance=1.0):
    length, kernel = case(name).length, bv.Besov(sigma=3, levels=levels, variance=variance)
    if isinstance(case(name).domain, bv.Product):
        return bv.Separable(replace(kernel, length=length[0]), replace(kernel, length=length[1], variance=1))
    return replace(kernel, length=length)


@cache
def sample(name):
    """Return sites, noisy values, targets and the truth there, of a field drawn from `matern`."""
    domain, points = case(name)[:2]
    rng = np.random.default_rng(list(name.encode()))
    root = np.linalg.cholesky(matern(name).on(domain)(points) + 1e-9 * np.eye(len(points)))
    truth = root @ rng.normal(size=len(points))
    return points[:SITES], truth[:SITES] + NOISE * rng.normal(size=SITES), points[SITES:], truth[SITES:]


@cache
def given(name, solver="dense"):
    return bv.fit(
        case(name).domain, *sample(name)[:2], kernel=matern(name), noise_std=NOISE, trend=None, solver=solver
    )


def test_no_domain_is_left_out():
    covered = {type(case(name).domain).__name__ for name in CASES}
    assert covered == set(domains.__all__) & set(bv.__all__)


@every_domain
def test_covariance_is_symmetric_and_positive(name):
    domain, points = case(name)[:2]
    rough = matern(name, domain.least_smoothness + 0.3)
    for kernel in (rough, matern(name, np.inf), besov(name), besov(name, levels=1)):
        covariance = kernel.on(domain)
        matrix = covariance(points[:80])
        assert_allclose(matrix, matrix.T, rtol=0, atol=1e-9)
        assert np.linalg.eigvalsh(matrix)[0] > -1e-9
        assert_allclose(covariance(points[:3], points[:80]), matrix[:3], rtol=0, atol=1e-9)
        assert_allclose(
            covariance.diagonal(domain.embed(domain.check(points[:80]))), matrix.diagonal(), atol=1e-9
        )


@every_domain
def test_variance_is_the_mean_of_the_untruncated_diagonal(name):
    domain, points, _, _, rule = case(name)
    nodes, weights = rule or (points[:1], None)
    positions = domain.embed(domain.check(nodes))
    means = [
        np.average(kernel.on(domain).diagonal(positions), weights=weights)
        for kernel in (matern(name, variance=2.5), besov(name, variance=2.5), besov(name, 0, 2.5))
    ]
    assert_allclose(means[:2], 2.5, rtol=1e-6)
    assert means[2] < 2.499


@every_domain
def test_posterior_is_the_textbook_one(name):
    sites, values, targets, _ = sample(name)
    covariance = matern(name).on(case(name).domain)
    gains = np.linalg.solve(covariance(sites) + NOISE**2 * np.eye(SITES), covariance(sites, targets))
    variances = np.diag(covariance(targets) - covariance(targets, sites) @ gains)
    assert_allclose(given(name).mean(targets), values @ gains, atol=1e-7)
    assert_allclose(given(name).std(targets), np.sqrt(variances), atol=1e-7)


@every_domain
def test_solver_for_many_sites_agrees_or_refuses(name):
    domain, targets = case(name).domain, sample(name)[2]
    covariance, solver = (
        matern(name).on(domain),
        "sparse" if isinstance(domain, domains.Discrete) else "neighbors",
    )
    if solver == "neighbors" and not isinstance(getattr(covariance, "inner", covariance), Compiled):
        with pytest.raises(bv.InputError, match="auto"):
            given(name, solver)
        return
    std = given(name).std(targets)
    assert (
        np.sqrt(np.mean(((given(name, solver).mean(targets) - given(name).mean(targets)) / std) ** 2)) < 0.1
    )
    assert_allclose(given(name, solver).std(targets), std, rtol=0.05)


@cache
def estimated(name):
    return bv.fit(case(name).domain, *sample(name)[:2])


def restricted_cost(name, kernel, noise_std):
    sites, values = sample(name)[:2]
    matrix = kernel.on(case(name).domain)(sites) + noise_std**2 * np.eye(SITES)
    if estimated(name).report.trend:
        contrasts = null_space(np.ones((1, SITES)))
        matrix, values = contrasts.T @ matrix @ contrasts, values @ contrasts
    return np.linalg.slogdet(matrix)[1] + values @ np.linalg.solve(matrix, values)


def test_estimated_error_bars_are_honest():
    # One draw holds too few independent errors to tell, so the domains are pooled.
    scores = [
        (estimated(name).mean(x) - truth) / estimated(name).std(x)
        for name in CASES
        for x, truth in [sample(name)[2:]]
    ]
    assert 0.9 < np.mean(np.abs(scores) < 1.96) < 0.98


@every_domain
def test_estimate_is_at_least_as_likely_as_the_truth(name):
    (sites, values, targets, truth), field = sample(name), estimated(name)
    assert restricted_cost(name, field.kernel, field.noise_std) < restricted_cost(name, matern(name), NOISE)
    assert np.linalg.norm(field.mean(targets) - truth) < 1.25 * np.linalg.norm(
        given(name).mean(targets) - truth
    )
    again = bv.fit(field.domain, sites, values, kernel=field.kernel, noise_std=field.noise_std)
    assert_allclose(again.mean(targets), field.mean(targets), atol=1e-9)


@every_domain
def test_shapes_and_types_of_input(name):
    field, targets = given(name), sample(name)[2]
    for quantity in (field.mean, field.std):
        assert quantity(targets[:0]).shape == (0,)
        assert_allclose(quantity(targets[0]), quantity(targets)[:1], atol=1e-9, strict=True)
        assert_allclose(
            quantity(targets.tolist()), quantity(np.asfortranarray(targets)), atol=1e-12, strict=True
        )
        assert_allclose(quantity(targets.astype(np.float32)), quantity(targets), atol=1e-4, strict=True)
    assert field.covariance(targets[:2], targets[:3]).shape == (2, 3)


@every_domain
def test_bad_points_are_named(name):
    field, outside = given(name), case(name).outside
    for bad in [np.nan, np.inf] + [outside] * (outside is not None):
        targets = sample(name)[2].astype(float)
        targets[7] = bad
        with pytest.raises(bv.InputError, match="row 7 "):
            field.mean(targets)
    with pytest.raises(bv.InputError, match="shape"):
        field.mean(np.zeros((4, 9)))


@every_domain
def test_one_site_twice_without_noise(name):
    sites, kernel = sample(name)[0][[0, 1, 2, 1]], matern(name)
    field = bv.fit(case(name).domain, sites, [1, 2, 3, 2], kernel=kernel, noise_std=0)
    assert_allclose(field.mean(sites), [1, 2, 3, 2], atol=1e-5)
    with pytest.raises(bv.InputError, match="rows 1, 3"):
        bv.fit(case(name).domain, sites, [1, 2, 3, 4], kernel=kernel, noise_std=0)


@every_domain
def test_field_saves_and_pickles(name, tmp_path):
    field, targets = given(name), sample(name)[2]
    field.save(tmp_path / "field.besov")
    for copy in (bv.load(tmp_path / "field.besov"), pickle.loads(pickle.dumps(field))):
        assert copy.domain == field.domain
        assert str(copy.report) == str(field.report)
        assert_array_equal(copy.mean(targets), field.mean(targets))
        assert_array_equal(copy.std(targets), field.std(targets))
