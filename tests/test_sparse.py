"""Every route of the sparse solver gives the posterior of a dense eigendecomposition."""

import pickle
from functools import cache

import numpy as np
import pytest
from geometries import Reference, cotangent_matrices, icosphere, kriging, roads, square
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import besov as bv
from besov.covariances.discrete import nodal
from besov.linalg.factors import Factoriser
from besov.linalg.ordering import minimum_degree, nested_dissection
from besov.linalg.pencil import entries_on, pattern_of
from besov.solvers.sparse import direct, posterior
from besov.spectra.besov import cutoff

NOISE = 0.1


@cache
def case(name):
    """Return a domain, its reference, and a length of several edges."""
    if name == "mesh":
        vertices, faces = square(45)
        return bv.Mesh(vertices, faces), Reference(*cotangent_matrices(vertices, faces)), 0.2
    if name == "operator":
        # A harmonic well, with the consistent mass of linear elements.
        x, shape = np.linspace(-1, 1, 300), (300, 300)
        step = x[1] - x[0]
        mass = sparse.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=shape) * step / 6
        stiffness = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=shape) / step
        stiffness += sparse.diags_array(50 * x**2 * step)
        return bv.Operator(stiffness, mass, dimension=1), Reference(stiffness, mass), 0.1
    adjacency = roads(2000 if name == "graph" else 300, np.random.default_rng(0))[0]
    normed = name == "normalised"
    graph = bv.Graph(adjacency, "normalised" if normed else "combinatorial")
    return graph, Reference(sparse.csgraph.laplacian(adjacency, normed=normed)), 8.0


def problem(name, nu, count=150):
    domain, reference, length = case(name)
    rng = np.random.default_rng(1)
    sites = rng.integers(domain.size, size=count)
    matrix = reference.matern(nu, length, domain.dimension, variance=2)
    values = 5 + matrix[sites] @ rng.normal(size=domain.size) / 20 + rng.normal(0, NOISE, count)
    return domain, sites, values, bv.Matern(nu=nu, length=length, variance=2), matrix


def compare(field, matrix, sites, values, tolerance, std_tolerance=None):
    mean, covariance = kriging(matrix, sites, values, field.noise_std)
    nodes, some = np.arange(len(matrix)), np.arange(0, len(matrix), 97)
    assert_allclose(field.mean(nodes), mean, atol=tolerance, rtol=0)
    assert_allclose(field.std(nodes), covariance.diagonal() ** 0.5, rtol=std_tolerance or tolerance)
    assert_allclose(field.std(some), field.std(nodes)[some], rtol=1e-7)
    assert_allclose(field.covariance(some, some[:3]), covariance[np.ix_(some, some[:3])], atol=tolerance)


@pytest.mark.parametrize(
    ("name", "nu", "tolerance"),
    [
        *[("graph", nu, 1e-6) for nu in (1, 3)],
        *[("mesh", nu, 1e-6) for nu in (1, 4)],
        *[(name, 1.5, 1e-6) for name in ("operator", "normalised")],
        *[
            (name, nu, 1e-4)
            for name, nu in [("graph", 0.4), ("mesh", 1.5), ("mesh", np.inf), ("operator", 1)]
        ],
    ],
)
def test_sparse_matches_all_eigenpairs(name, nu, tolerance):
    domain, sites, values, kernel, matrix = problem(name, nu)
    field = bv.fit(domain, sites, values, kernel=kernel, noise_std=NOISE, solver="sparse")
    assert field.report.solver == "sparse"
    assert 0 < len(sites) * field.report.truncation * kernel.variance < NOISE**2
    compare(field, matrix, sites, values, tolerance)


@pytest.mark.parametrize(
    ("route", "name", "nu"),
    [
        ("precision", "mesh", 1),
        ("sites", "normalised", 2.5),
        ("modes", "normalised", 0.7),
        ("patches", "mesh", 1.5),
    ],
)
def test_each_route_and_its_model_file(route, name, nu, monkeypatch, tmp_path):
    monkeypatch.setattr(posterior, "_choose_route", lambda *_: route)
    monkeypatch.setattr(direct, "_MOST_KEPT", 0)
    domain, sites, values, kernel, matrix = problem(name, nu, count=600)
    field = bv.fit(domain, sites, values, kernel=kernel, noise_std=NOISE, solver="sparse")
    compare(field, matrix, sites, values, 1e-4, 0.01 if route == "patches" else None)
    field.save(tmp_path / "field.besov")
    for copy in (bv.load(tmp_path / "field.besov"), pickle.loads(pickle.dumps(field))):
        assert copy.domain == domain
        assert_array_equal(copy.mean(sites), field.mean(sites))
        assert_allclose(copy.std(sites[:3]), field.std(sites[:3]), rtol=1e-12)


@pytest.mark.parametrize("few_nodes", [0, 10_000])
def test_dense_solver_and_sums(few_nodes, monkeypatch):
    monkeypatch.setattr(nodal, "FEW_NODES", few_nodes)
    domain, sites, values, kernel, matrix = problem("normalised", 1.5)
    kernel += bv.Matern(nu=0.5, length=2, variance=0.3)
    field = bv.fit(domain, sites, values, kernel=kernel, noise_std=NOISE)
    assert field.report.solver == "dense"
    compare(field, matrix + case("normalised")[1].matern(0.5, 2, 0, 0.3), sites, values, 1e-6)


@pytest.mark.parametrize("levels", [np.inf, 2])
def test_besov_kernel_keeps_the_variance_of_all_bands(levels):
    domain, sites, values, *_ = problem("normalised", 1)
    reference = case("normalised")[1]
    u = 8 * reference.values**0.5
    whole = 1 / (u**3 + (8 - u**3) * cutoff(u, 2) ** 2)
    kept = whole * cutoff(u / 2**levels, 2)
    kernel = bv.Besov(sigma=1.5, length=8, variance=1, levels=levels)
    field = bv.fit(domain, sites, values, kernel=kernel, noise_std=NOISE, solver="sparse")
    compare(field, reference.kernel(lambda _: kept, kept.sum() / whole.sum()), sites, values, 1e-4)


def test_abrupt_spectrum_takes_eigenpairs_or_is_refused(monkeypatch):
    domain, sites, values, *_ = problem("normalised", 1)
    kernel = bv.Spectral(lambda u: 1.0 * (u < 0.3) + 0.01, length=1, variance=1)
    field = bv.fit(domain, sites, values, kernel=kernel, noise_std=NOISE, solver="sparse")
    compare(field, case("normalised")[1].kernel(lambda values: (values < 0.09) + 0.01), sites, values, 1e-6)
    monkeypatch.setattr(nodal, "MOST_EIGENPAIRS", 100)
    with pytest.raises(bv.InputError, match="too abrupt"):
        bv.fit(domain, sites, values, kernel=kernel, noise_std=NOISE, solver="sparse")


@pytest.mark.parametrize("route", ["precision", "sites", "modes", "patches"])
def test_no_noise_interpolates(route, monkeypatch):
    monkeypatch.setattr(posterior, "_choose_route", lambda *_: route)
    domain, _, _, kernel, matrix = problem("normalised", 2)
    sites = np.arange(0, 300, 3)
    field = bv.fit(domain, sites, np.sin(sites), kernel=kernel, noise_std=0, solver="sparse")
    mean, covariance = kriging(matrix, sites, np.sin(sites), 0)
    assert_allclose(field.mean(range(300)), mean, atol=1e-3)
    assert_allclose(field.std(range(300)), covariance.diagonal().clip(0) ** 0.5, atol=1e-3)


def test_points_between_vertices_covariates_and_known_errors():
    vertices, faces = icosphere(2)
    mesh, rng = bv.Mesh(vertices, faces), np.random.default_rng(0)
    points = mesh.locate(rng.normal(size=(60, 3)))
    sites = np.vstack([points[:40], points[:10]])
    given = {"error_std": rng.random(50), "covariates": rng.random(50), "trend": "linear", "noise_std": 0.1}
    values, at = rng.normal(size=50), {"covariates": rng.random(60)}
    for nu in (1, 1.4):
        kernel = bv.Matern(nu=nu, length=0.7, variance=1)
        one, other = (
            bv.fit(mesh, sites, values, kernel=kernel, solver=name, **given) for name in ("sparse", "dense")
        )
        assert_allclose(one.mean(points, **at), other.mean(points, **at), atol=1e-5)
        assert_allclose(one.std(points, **at), other.std(points, **at), rtol=1e-5)


def test_sparse_is_refused_elsewhere():
    with pytest.raises(bv.InputError, match="graphs, meshes"):
        bv.fit(
            bv.Euclidean(1),
            [0, 1],
            [0, 1],
            kernel=bv.Matern(nu=1, length=1, variance=1),
            noise_std=1,
            solver="sparse",
        )


@pytest.mark.parametrize("shift", [0.5, -1 - 0.3j])
def test_factor_of_a_matrix_with_wide_supernodes(shift):
    links = sparse.random_array((400, 400), density=0.02, rng=0, format="csr")
    matrix = sparse.csr_array(sparse.csgraph.laplacian(links + links.T) + shift * sparse.eye_array(400))
    factoriser, inverse = Factoriser(pattern_of(matrix)), np.linalg.inv(matrix.toarray())
    factor, identity = (
        factoriser.factor(entries_on(factoriser.pattern, matrix)),
        sparse.eye_array(400, format="csr"),
    )
    assert_allclose(
        factoriser.inverse_entries(factor), inverse[factoriser.pattern.tocoo().coords], atol=1e-12
    )
    assert_allclose(
        factoriser.between(identity[5:9], identity[:, :3]).through(factor), inverse[5:9, :3], atol=1e-12
    )
    assert_allclose(factor.log_determinant, np.log(np.linalg.eigvals(matrix.toarray())).sum())


def test_dissection_eliminates_a_short_cut_last():
    pattern = case("mesh")[0].pencil.pattern
    ranks = nested_dissection(pattern, minimum_degree(pattern))
    assert_array_equal(np.sort(ranks), np.arange(45**2))
    rest = np.flatnonzero(ranks < 45**2 - 2 * 45)
    assert np.bincount(sparse.csgraph.connected_components(pattern[rest][:, rest])[1]).max() < 0.7 * 45**2


def test_a_variance_far_above_the_noise_keeps_its_error_bars():
    # This is what estimation finds for a very smooth field: nearly all the variance is in the constant.
    vertices, faces = icosphere(3)
    mesh, kernel, sites = (
        bv.Mesh(vertices, faces),
        bv.Matern(nu=8, length=6, variance=1e5),
        np.arange(0, 642, 4),
    )
    one, other = (
        bv.fit(mesh, sites, vertices[sites, 2], kernel=kernel, noise_std=0.01, solver=name)
        for name in ("sparse", "dense")
    )
    assert_allclose(one.std(range(642)), other.std(range(642)), rtol=0.02)
