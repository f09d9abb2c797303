"""Covariances on hyperspheres, rotations and the Jacobi interval, against series and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from scipy.special import betaln, eval_gegenbauer, eval_jacobi, gammaln

import besov as bv
from besov.covariances import bind
from besov.spectra import Spectrum

ANGLES = np.concatenate([[0], np.geomspace(1e-4, 3, 20), [3.1, 3.13, np.pi]])
# Through the zones at both ends of the interval, with close pairs on either side of their edges.
THETAS = np.array(
    [0, 1e-4, 2e-3, 0.03, 0.04, 0.13, 0.14, 0.15, 0.22, 1.5, 1.503, 1.55, 3.02, 3.1, 3.14, np.pi]
)


def multipliers(kernel, dimension, eigenvalues):
    spectrum, u = kernel.spectrum(dimension), kernel.length * np.sqrt(eigenvalues)
    return np.exp(spectrum.log_shape(u) + spectrum.log_scale(kernel.length)) * spectrum.kept(u)


def short_and_long(dimension, least=0):
    """Return kernels whose series have converged by degree 1,500."""
    return [
        bv.Matern(nu=np.inf, length=0.012, variance="spectral"),
        bv.Matern(nu=4 + least, length=0.5, variance="spectral"),
        bv.Besov(sigma=dimension / 2 + 0.3, length=0.006, levels=2, variance="spectral"),
    ]


@pytest.mark.parametrize("d", [2, 3, 4, 9, 30])
def test_hypersphere_is_its_series(d):
    degrees = np.arange(1500)[:, None]
    zonal = (2 * degrees + d - 1) / (d - 1) * eval_gegenbauer(degrees, (d - 1) / 2, np.cos(ANGLES))
    sphere = bv.Hypersphere(d)
    for kernel in short_and_long(d):
        expected = multipliers(kernel, d, degrees * (degrees + d - 1)).ravel() @ zonal
        assert_allclose(kernel.on(sphere).along_ray(ANGLES), expected, rtol=0, atol=1e-9 * expected[0])


@pytest.mark.parametrize("length", [1e-3, 0.3, 10])
def test_rough_kernel_on_the_three_sphere(length):
    # For ν = ½ the spectrum is a squared resolvent: the derivative of sinh(m(π − θ)) / (sin θ sinh mπ).
    m, theta = np.sqrt(complex(length**-2 - 1)), np.geomspace(min(length, 1) / 100, 3, 20)
    near, far, turn = np.exp(-m * theta), np.exp(-m * (2 * np.pi - theta)), np.exp(-2 * np.pi * m)
    slope = theta * near - (2 * np.pi - theta) * far + 2 * np.pi * turn * (near - far) / (1 - turn)
    expected = (np.pi / (4 * m) * slope / (1 - turn) / np.sin(theta)).real
    covariance = bv.Matern(nu=0.5, length=length, variance="spectral").on(bv.Hypersphere(3))
    assert_allclose(covariance.along_ray(theta), expected, rtol=0, atol=1e-10 * expected[0])


def test_two_sphere_is_the_globe():
    lon_lat = np.random.default_rng(0).uniform(-90, 90, (20, 2)) * [2, 1]
    kernel = bv.Matern(nu=0.3, length=0.4, variance=2)
    on_vectors = kernel.on(bv.Hypersphere(2))(bv.Sphere().embed(lon_lat))
    assert_allclose(on_vectors, kernel.on(bv.Sphere())(lon_lat), rtol=1e-12)


@pytest.mark.parametrize(("b", "length"), [(2, 0.025), (1.34, 0.012)])
def test_ringing_kernel_meets_itself_at_the_antipode(b, length):
    degrees, angles = np.arange(200)[:, None], np.linspace(2.8, np.pi, 60)
    kernel = bv.Besov(sigma=2, b=b, levels=0, length=length, variance="spectral")
    masses = ((2 * degrees + 1) * multipliers(kernel, 2, degrees * (degrees + 1))).ravel()
    expected = masses @ eval_gegenbauer(degrees, 0.5, np.cos(angles))
    assert_allclose(kernel.on(bv.Sphere()).along_ray(angles), expected, rtol=0, atol=2e-9 * masses.sum())


def test_rotations_are_their_series_of_characters():
    degrees, angles = np.arange(1500), np.maximum(ANGLES, 1e-30)
    characters = np.sin(np.outer(degrees + 0.5, angles)) / np.sin(angles / 2)
    start = Rotation.from_rotvec([0.3, -2, 1])
    turned = start * Rotation.from_rotvec(np.outer(ANGLES, [0.6, 0, 0.8]))
    for kernel in short_and_long(3):
        expected = (2 * degrees + 1) * multipliers(kernel, 3, degrees * (degrees + 1)) @ characters
        assert_allclose(
            kernel.on(bv.Rotations())(start, turned)[0], expected, rtol=0, atol=1e-10 * expected[0]
        )


def test_opposite_quaternions_are_one_rotation():
    q = Rotation.random(10, 0).as_quat()
    covariance = bv.Matern(nu=0.1, length=1, variance=1).on(bv.Rotations())
    assert_array_equal(covariance(-q, q), covariance(q))


def test_linear_trend_on_rotations_spans_the_matrix():
    rotations = Rotation.random(40, 1)
    values, kernel = rotations.as_matrix()[:, 0, 2] + 3, bv.Matern(nu=1, length=0.1, variance=1)
    field = bv.fit(bv.Rotations(), rotations[:30], values[:30], kernel=kernel, noise_std=0.1, trend="linear")
    assert_allclose(field.mean(rotations[30:]), values[30:], atol=1e-10)


def assert_same_correlations(matrix, expected, atol):
    scales = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_allclose(matrix / scales, expected / scales, rtol=0, atol=atol)


@pytest.mark.parametrize(("alpha", "beta"), [(0, 0), (-0.9, 0.3), (1, 2.5), (8, -0.5)])
def test_jacobi_is_its_series(alpha, beta):
    domain, n, x = bv.Jacobi(alpha, beta), np.arange(1, 1500), np.cos(THETAS)
    log_norms = (
        gammaln(n + alpha + 1) + gammaln(n + beta + 1) - gammaln(n + alpha + beta + 1) - gammaln(n + 1)
    )
    norms = np.exp(log_norms - betaln(alpha + 1, beta + 1)) / (2 * n + alpha + beta + 1)
    p = np.column_stack([np.ones_like(x), eval_jacobi(n, alpha, beta, x[:, None]) / np.sqrt(norms)])
    for kernel in short_and_long(1, domain.least_smoothness):
        k, covariance = multipliers(kernel, 1, np.append(0, n * (n + alpha + beta + 1))), kernel.on(domain)
        assert_same_correlations(covariance(x), (p * k) @ p.T, atol=1e-8)
        assert_allclose(covariance.diagonal(domain.embed(x[:, None])), p**2 @ k, rtol=1e-8)


@pytest.mark.parametrize(("nu", "length"), [(0.1, 0.3), (0.5, 1e-5), (1.5, 2e-3), (0.3, 10)])
def test_rough_chebyshev_kernel_is_a_box_in_the_angle(nu, length):
    kernel, x = bv.Matern(nu=nu, length=length, variance=1), np.cos(THETAS)
    expected = kernel.on(bv.Box([0, np.pi]))(np.arccos(x))
    assert_same_correlations(kernel.on(bv.Jacobi(-0.5, -0.5))(x), expected, atol=1e-9)


@pytest.mark.parametrize(("sigma", "length"), [(0.1, 1), (0.6, 1e-3), (1, 0.02)])
@pytest.mark.parametrize("d", [2, 5])
def test_rough_kernel_seen_from_an_end_is_a_sphere(d, sigma, length):
    kernel, x = bv.Besov(sigma=d / 2 + sigma, length=length, variance="spectral"), np.cos(THETAS)
    expected = kernel.on(bv.Hypersphere(d)).along_ray(np.arccos(x))
    from_end = kernel.on(bv.Jacobi(d / 2 - 1, d / 2 - 1))([1], x)[0]
    assert_allclose(from_end, expected, rtol=0, atol=1e-9 * expected[0])


@pytest.mark.parametrize("length", [1e-3, 0.5])
def test_rough_legendre_kernel_is_a_sphere_averaged_over_longitude(length):
    sphere = bv.Matern(nu=0.2, length=length, variance="spectral").on(bv.Sphere())
    interval = bv.Matern(nu=0.7, length=length * np.sqrt(3.5), variance="spectral").on(bv.Jacobi(0, 0))
    # Longitudes crowd towards the singularity at 0.
    t = np.linspace(-4, 4, 1601)
    lon = 180 / (1 + np.exp(-np.pi * np.sinh(t)))
    weights = np.cosh(t) / np.cosh(np.pi / 2 * np.sinh(t)) ** 2
    latitudes = 90 - np.degrees(THETAS)
    rings = [sphere(np.c_[0 * THETAS, latitudes], np.c_[lon, 0 * lon + lat]) for lat in latitudes]
    assert_same_correlations(interval(np.cos(THETAS)), np.array(rings) @ weights / weights.sum(), atol=1e-8)


class Sobolev(Spectrum):
    def log_shape(self, u):
        return -np.log1p(u**4)

    def log_scale(self, length):
        return 0.0


def test_krieg_ullrich_density_for_legendre():
    x, n = np.array([0.0, 1.0]), np.arange(10**5)
    k, head = 1 / (1 + (n * (n + 1.0)) ** 2), (2 * n[:4] + 1) * eval_jacobi(n[:4], 0, 0, x[:, None]) ** 2
    tail = bind(bv.Jacobi(0, 0), Sobolev(), 1.0, "spectral")(x).diagonal() - head @ k[:4]
    assert_allclose((head.sum(axis=1) / 4 + tail / k[4:].sum()) / 2, [0.705874, 8.074730], atol=1e-6, rtol=0)


def test_estimation_keeps_jacobi_kernels_bounded():
    rng = np.random.default_rng(3)
    x = np.cos(np.linspace(0.3, 2.8, 40))
    assert bv.fit(bv.Jacobi(1, 0), x, np.cumsum(rng.normal(size=40))).kernel.nu > 1.5


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bv.Hypersphere(0), "from 1 to 100"),
        (lambda: bv.Hypersphere(2.5), "whole"),
        (lambda: bv.Jacobi(-1, 0), "alpha"),
        (lambda: bv.Jacobi(0, 21), "beta"),
        (lambda: bv.Matern(nu=0.5, length=1, variance=1).on(bv.Jacobi(0, 0)), "nu above 0.5"),
        (lambda: bv.Besov(sigma=2, length=1e-3, variance=1).on(bv.Jacobi(-0.7, 1.2)), "sigma above 2.2"),
        (lambda: bv.Matern(nu=1, length=1e9, variance=1).on(bv.Rotations()), "outside"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(bv.InputError, match=message):
        attempt()
