"""Product domains and anisotropy, against series, scikit-learn and dense solutions."""

import math

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import eval_legendre, gammaln, kv
from sklearn.gaussian_process.kernels import Matern as ReferenceMatern

import besov as bv

LINE, PLANE = bv.Euclidean(1), bv.Euclidean(2)
SPACE_TIME = bv.Product(bv.Sphere(radius=6371), LINE)


def along_line(nu, dimension, eigenvalues, lags):
    """Return ∫ (2ν + λ + ω²)^−(ν + d/2) cos(ω t) dω up to a constant, with a row for each λ."""
    order, shifted = nu + (dimension - 1) / 2, (2 * nu + eigenvalues)[:, None]
    z = np.sqrt(shifted) * np.abs(lags) + 1e-12
    return shifted**-order * np.exp((1 - order) * math.log(2) - gammaln(order)) * z**order * kv(order, z)


def simulate(domain, kernel, points, noise_std, rng):
    matrix = kernel.on(domain)(points) + noise_std**2 * np.eye(len(points))
    return np.linalg.cholesky(matrix) @ rng.standard_normal(len(points))


def stations(count, rng):
    """Return random places in a region, at random seconds of some days."""
    return rng.uniform([0, 0, 1.7e9], [60, 50, 1.701e9], (count, 3))


@pytest.mark.parametrize("nu", [0.2, 1.5, 12.0])
@pytest.mark.parametrize("length", [0.03, 0.7, 10.0])
def test_sphere_by_line_matches_its_series(nu, length):
    rng = np.random.default_rng(0)
    angles, lags = rng.uniform(0, min(4 * length, np.pi), 12), rng.uniform(0.3, 3, 12)
    degrees = np.arange(int(150 / length) + 3000)
    eigenvalues, counts = length**2 * degrees * (degrees + 1), 2 * degrees + 1
    used = degrees[: int(150 / length) + 20]
    series = counts[used] @ (
        along_line(nu, 3, eigenvalues[used], lags) * eval_legendre(used[:, None], np.cos(angles))
    )
    tail = (2 * nu + (length * len(degrees)) ** 2) ** -nu / (nu * length**2)
    expected = 3 * series / (counts @ (2 * nu + eigenvalues) ** -(nu + 1) + tail)
    covariance = bv.Matern(nu=nu, length=(6371 * length, 60), variance=3).on(SPACE_TIME)
    targets = np.column_stack([np.degrees(angles), 0 * angles, 60 * lags])
    assert_allclose(covariance([0, 0, 0], targets)[0], expected, atol=1e-8)


def test_any_spectrum_on_sphere_by_line_agrees_with_matern():
    points, length = stations(40, np.random.default_rng(0)) * [1, 1, 1e-5], (60, 3)
    points[:20, :2] /= 50
    own = bv.Spectral(lambda u: (1 + u**2) ** -2, length=length, variance=2).on(SPACE_TIME)
    assert_allclose(
        own(points), bv.Matern(nu=0.5, length=length, variance=2).on(SPACE_TIME)(points), atol=1e-8
    )


def test_heat_kernel_is_separable_in_either_order():
    points = stations(30, np.random.default_rng(0))
    space, time = bv.Matern(nu=np.inf, length=3000, variance=2), bv.Matern(nu=np.inf, length=4e5, variance=1)
    expected = space.on(SPACE_TIME.first)(points[:, :2]) * time.on(LINE)(points[:, 2])
    assert_allclose(bv.Separable(space, time).on(SPACE_TIME)(points), expected, atol=1e-11)
    joint = bv.Matern(nu=np.inf, length=(4e5, 3000), variance=2).on(bv.Product(LINE, SPACE_TIME.first))
    assert_allclose(joint(points[:, [2, 0, 1]]), expected, atol=1e-9)


@pytest.mark.parametrize("length", [0.05, 2.0])
def test_line_by_circle_is_a_sum_over_repeats(length):
    points = np.random.default_rng(0).uniform(-2, 2, (12, 2))
    flat = ReferenceMatern((0.5, length), nu=1.5)
    expected = sum(flat(points, points + np.array([0, 3 * repeat])) for repeat in range(-20, 21))
    covariance = bv.Matern(nu=1.5, length=(0.5, length), variance=1).on(bv.Product(LINE, bv.Torus(3)))
    assert_allclose(covariance(points), expected / expected[0, 0], atol=1e-9)


@pytest.mark.parametrize("nu", [0.3, 2.5])
def test_graph_by_line_matches_the_eigenvectors(nu):
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((8, 8)) * (rng.random((8, 8)) < 0.6), 1)
    weights += weights.T
    eigenvalues, vectors = np.linalg.eigh(np.diag(weights.sum(axis=1)) - weights)
    nodes, lags = np.arange(8), np.append([0, 0], rng.uniform(0, 4, 6))
    terms = along_line(nu, 1, 1.3**2 * eigenvalues, lags / 2)
    expected = vectors[0] @ (terms * vectors.T) / np.mean((2 * nu + 1.3**2 * eigenvalues) ** -nu)
    domain = bv.Product(bv.Graph(scipy.sparse.csr_array(weights)), LINE)
    covariance = bv.Matern(nu=nu, length=(1.3, 2), variance=1).on(domain)
    assert_allclose(covariance([0, 0], np.column_stack([nodes, lags]))[0], expected, atol=2e-7)


def test_sphere_by_circle_matches_its_series_with_no_scaling():
    degrees, waves = np.arange(150)[:, None], np.arange(-300, 301)
    spectrum = (2 * degrees + 1) * (6 / 0.64 + degrees * (degrees + 1) + waves**2) ** -4.5
    expected = [
        np.sum(spectrum * eval_legendre(degrees, np.cos(a)) * np.cos(waves * b))
        for a, b in [(0, 0), (1, 0.5)]
    ]
    covariance = bv.Matern(nu=3, length=0.8, variance="spectral").on(
        bv.Product(bv.Sphere(), bv.Torus(2 * np.pi))
    )
    assert_allclose(covariance([0, 0, 0], [[0, 0, 0], [np.degrees(1), 0, 0.5]])[0], expected, rtol=1e-7)


def test_lengths_per_axis_per_factor_and_as_a_matrix():
    points = np.random.default_rng(0).normal(size=(20, 3))
    expected = ReferenceMatern((1, 1, 4), nu=2.5)(points)
    flat, product = bv.Euclidean(3), bv.Product(PLANE, LINE)
    for domain, length in [
        (flat, [1, 1, 4]),
        (product, (1, 4)),
        (product, (1, 1, 4)),
        (flat, np.diag([1, 1, 4])),
    ]:
        assert_allclose(bv.Matern(nu=2.5, length=length, variance=1).on(domain)(points), expected, atol=1e-10)
    matrix = np.array([[2, 1, 0], [-1, 1, 0.5], [0, 0, 3]])
    assert_allclose(
        bv.Matern(nu=2.5, length=matrix, variance=1).on(flat)(points @ matrix.T),
        ReferenceMatern(1, nu=2.5)(points),
        atol=1e-10,
    )


def test_lengths_per_axis_on_a_torus_and_in_a_box():
    points = np.random.default_rng(0).uniform([1, 1], [2, 4], (8, 2))
    kernel, flat = bv.Matern(nu=1.5, length=(0.2, 1), variance=1), ReferenceMatern((0.2, 1), nu=1.5)
    repeats = np.mgrid[-6:7, -6:7].reshape(2, -1).T * [1, 3]
    periodic = sum(flat(points, points + repeat) for repeat in repeats)
    assert_allclose(kernel.on(bv.Torus([1, 3]))(points), periodic / periodic[0, 0], atol=1e-7)
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    walled = sum(
        sign.prod() * flat(points - 1, sign * (points - 1) + 2 * repeat)
        for repeat in repeats
        for sign in signs
    )
    matrix = kernel.on(bv.Box([[1, 2], [1, 4]], "dirichlet"))(points)
    assert_allclose(matrix / matrix.max(), walled / walled.max(), atol=1e-7)


@pytest.mark.parametrize(
    ("domain", "length", "message"),
    [
        (PLANE, (1, 2, 3), r"3 entries.*2 \(one per axis\)"),
        (bv.Sphere(), (1, 2), "give one number"),
        (SPACE_TIME, np.eye(2), r"needs Euclidean space.*2 \(one per factor\)"),
        (PLANE, np.eye(3), "3 × 3 matrix"),
        (PLANE, [[1, 2], [2, 4]], "singular"),
        (PLANE, [[1, None], [0, 1]], "None throughout"),
        (PLANE, (1, -1), "Each entry"),
        (PLANE, (1, None), "no value for length"),
    ],
)
def test_bad_lengths_are_refused(domain, length, message):
    with pytest.raises(bv.InputError, match=message):
        bv.Matern(nu=1, length=length, variance=1).on(domain)


def test_bad_products_are_refused():
    with pytest.raises(bv.InputError, match="two domains"):
        bv.Product(bv.Sphere(), 1)
    with pytest.raises(bv.InputError, match=r"latitude.*row 1"):
        bv.fit(SPACE_TIME, [[0, 0, 0], [0, 95, 1]], [1, 2])
    with pytest.raises(bv.InputError, match="two factors"):
        bv.fit(
            PLANE, np.arange(20).reshape(10, 2), np.arange(10), kernel=bv.Separable(bv.Matern(), bv.Matern())
        )
    with pytest.raises(bv.InputError, match="Separable"):
        bv.Besov(sigma=3, length=1, variance=1).on(bv.Product(bv.Sphere(), bv.Sphere()))


def test_default_fit_finds_a_length_for_each_factor(tmp_path):
    rng = np.random.default_rng(1)
    points = stations(300, rng)
    values = simulate(SPACE_TIME, bv.Matern(nu=1.5, length=(1500, 6e5), variance=1), points, 0.1, rng)
    field = bv.fit(SPACE_TIME, points, values, trend="linear")
    assert_allclose(field.kernel.length, (1500, 6e5), rtol=0.35)
    field.save(tmp_path / "field.besov")
    assert_array_equal(bv.load(tmp_path / "field.besov").std(points[:5] + 1), field.std(points[:5] + 1))
    grid = field.grid(spacing=(20, 25, 5e5))
    assert grid["mean"].dims == ("t", "lat", "lon")
    assert_allclose(grid["mean"].sel(lon=20, lat=25, t=1.7005e9), field.mean([20, 25, 1.7005e9])[0])


def test_a_matrix_is_estimated_from_many_sites_in_any_units():
    rng = np.random.default_rng(2)
    points, matrix = rng.random((1500, 2)), np.array([[0.2, 0.01], [0.1, -0.02]])
    values = simulate(PLANE, bv.Matern(nu=1.5, length=matrix, variance=1), points, 0.05, rng)
    units, kernel = np.array([1e-3, 1e6]), bv.Matern(nu=1.5, length=[[None, None], [None, None]])
    found = np.array(bv.fit(PLANE, points * units, values, kernel=kernel).kernel.length) / units[:, None]
    assert_allclose(np.linalg.svd(np.linalg.solve(matrix, found))[1], 1, rtol=0.25)


def test_given_entries_stay_as_they_are():
    rng = np.random.default_rng(3)
    points = rng.random((200, 2))
    values = simulate(PLANE, bv.Matern(nu=1.5, length=(0.1, 0.5), variance=1), points, 0.05, rng)
    length = bv.fit(PLANE, points, values, kernel=bv.Matern(nu=1.5, length=(None, 0.5))).kernel.length
    assert length == (pytest.approx(0.1, rel=0.2), 0.5)


def test_neighbors_agree_with_dense_in_space_and_time(tmp_path):
    rng, kernel = np.random.default_rng(4), bv.Matern(nu=0.8, length=(1500, 6e5), variance=1)
    points, targets = stations(1500, rng), stations(100, rng)
    values = simulate(SPACE_TIME, kernel, points, 0.1, rng)
    dense, near = (
        bv.fit(SPACE_TIME, points, values, kernel=kernel, noise_std=0.1, solver=solver)
        for solver in ("dense", "neighbors")
    )
    std = dense.std(targets)
    assert np.sqrt(np.mean(((near.mean(targets) - dense.mean(targets)) / std) ** 2)) < 0.1
    assert np.quantile(np.abs(near.std(targets) / std - 1), 0.95) < 0.05
    near.save(tmp_path / "field.besov")
    assert_array_equal(bv.load(tmp_path / "field.besov").mean(targets), near.mean(targets))
