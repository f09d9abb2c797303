"""Matern and Besov against closed forms, plain series, quadrature and scikit-learn."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.legendre import legval
from numpy.testing import assert_allclose
from reference import globe_points, matern
from scipy.integrate import simpson
from scipy.special import expit, j0, kv, spence

import besov as bv

SPHERE = bv.Sphere()


def on_equator(kernel, angles):
    return kernel.on(SPHERE)([[0, 0]], np.column_stack([np.degrees(angles), np.zeros(len(angles))]))[0]


def cutoff(u, b):
    t = np.clip((u - 1) / (b - 1), 1e-9, 1 - 1e-9)
    return expit(1 / t - 1 / (1 - t))


def besov_spectrum(u, sigma, b):
    return 1 / (u ** (2 * sigma) + (b ** (2 * sigma) - u ** (2 * sigma)) * cutoff(u, b) ** 2)


@pytest.mark.parametrize(
    ("sigma", "levels", "expected"),
    [
        (1.5, 4, [1.6332445137, -0.0174447796, -0.2247189663]),
        (1.5, math.inf, [1.7176016039, -0.0174377089, -0.2247222749]),
        (2, 4, [0.6304270602, -0.0001939191, -0.1521622069]),
        (2, math.inf, [0.6322283112, -0.0001935404, -0.1521623781]),
    ],
)
def test_besov_oracles_on_the_sphere(sigma, levels, expected):
    kernel = bv.Besov(sigma=sigma, length=1, variance="spectral", levels=levels)
    assert_allclose(on_equator(kernel, [0, np.pi / 2, np.pi]), expected, rtol=0, atol=1e-7)


def test_besov_closed_form_at_every_distance():
    angles = np.append(0, np.geomspace(1e-7, np.pi, 200))
    t = np.cos(angles)
    expected = 1 / 16 + 3 * t * (0.106576103745 - 1 / 4) + 1 - np.pi**2 / 6 + spence(np.sin(angles / 2) ** 2)
    kernel = bv.Besov(sigma=2, length=1, variance="spectral")
    assert_allclose(on_equator(kernel, angles), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("b", [1.1, 1.25, 1.5, 2, 3, 4])
@pytest.mark.parametrize(
    ("sigma", "length", "levels"), [(1.2, 0.3, 3), (2, 0.02, 2), (3.5, 1, math.inf), (5, 0.01, math.inf)]
)
def test_besov_equals_its_series(b, sigma, length, levels):
    degree = np.arange(12_000.0)
    u = length * np.sqrt(degree * (degree + 1))
    kept = 1 if math.isinf(levels) else cutoff(u / b**levels, b)
    angles = np.concatenate([[0], np.geomspace(length / 100, np.pi, 60), np.linspace(0.1, 3.1, 30)])
    expected = legval(np.cos(angles), np.trim_zeros((2 * degree + 1) * besov_spectrum(u, sigma, b) * kept))
    kernel = bv.Besov(sigma=sigma, length=length, variance="spectral", b=b, levels=levels)
    assert_allclose(on_equator(kernel, angles), expected, rtol=0, atol=1e-7 * expected[0])


@pytest.mark.parametrize(("d", "wave"), [(1, np.cos), (2, j0), (3, lambda x: np.sinc(x / np.pi))])
def test_besov_in_flat_space_is_its_fourier_transform(d, wave):
    u, r = np.linspace(0, 16, 16_001), np.linspace(0, 30, 61)
    density = besov_spectrum(u, 2.5, 2) * u ** (d - 1)
    whole = simpson(density, x=u) + u[-1] ** (d - 5) / (5 - d)
    expected = 3 * simpson(density * cutoff(u / 4, 2) * wave(np.outer(r, u)), x=u) / whole
    cov = bv.Besov(sigma=2.5, length=0.5, variance=3, levels=2).on(bv.Euclidean(d))
    assert_allclose(cov(np.zeros((1, d)), np.outer(r / 2, np.eye(d)[0]))[0], expected, rtol=0, atol=3e-7)


def test_cutting_besov_leaves_a_positive_remainder():
    points = globe_points(np.random.default_rng(0), 150)
    whole, cut = (bv.Besov(sigma=1.5, length=1, variance=1, levels=n).on(SPHERE) for n in (math.inf, 2))
    assert_allclose(whole(points).diagonal(), 1)
    assert np.linalg.eigvalsh(whole(points) - cut(points)).min() > 0


@pytest.mark.parametrize("d", [1, 2, 3, 7])
@pytest.mark.parametrize("nu", [0.2, 0.5, 1, 1.5, 2.5, 5, 20, math.inf])
def test_matern_equals_scikit_learns(d, nu):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 60, d)) * np.geomspace(1e-6, 5, 60)[:, None]
    cov = bv.Matern(nu=nu, length=0.7, variance=2.5).on(bv.Euclidean(d))
    assert_allclose(cov(x, y), matern(x, y, nu, 0.7, 2.5), rtol=0, atol=2.5e-7)
    assert_allclose(cov(x).diagonal(), 2.5)


def matern_on_sphere(nu, length, angle):
    """Return Σ (2l + 1)(2ν/length² + l(l + 1))^−(ν + 1) P_l(cos θ), times a constant, with no truncation.

    With ω = l + ½ and a² = 2ν/length² − ¼, the sine transform of 2ω(a² + ω²)^−(ν + 1) is g(s) ∝ s^(ν + ½)
    K_(ν − ½)(as). Poisson's formula sums it over the degrees, and Mehler's integral turns sines into P_l.
    """
    a = math.sqrt(2 * nu / length**2 - 0.25)
    turns = np.arange(-int(8 / a) - 2, int(8 / a) + 3)

    def integrand(excess):
        s = angle + float(excess) + 2 * np.pi * turns
        sines = np.sum((-1.0) ** turns * np.sign(s) * abs(a * s) ** (nu + 0.5) * kv(nu - 0.5, abs(a * s)))
        return sines / math.sqrt(math.sin(angle + excess / 2) * math.sin(excess / 2))

    stops = [step for step in length * 10.0 ** np.arange(-3, 2) if step < np.pi - angle]
    return mpmath.fp.quad(integrand, [0, *stops, np.pi - angle])


@pytest.mark.parametrize("nu", [0.2, 0.5, 1, 1.5, 2.7, 5])
@pytest.mark.parametrize("length", [0.001, 0.03, 0.3, 1])
def test_matern_on_the_sphere_at_short_lengths(nu, length):
    angles = np.append(0, np.geomspace(length / 1000, min(8 * length, 3.1), 7))
    expected = np.array([matern_on_sphere(nu, length, angle) for angle in angles])
    kernel = bv.Matern(nu=nu, length=length, variance=1)
    assert_allclose(on_equator(kernel, angles), expected / expected[0], rtol=0, atol=1e-7)


@pytest.mark.parametrize("nu", [0.2, 0.5, 1, 1.5, 2.7, 5])
@pytest.mark.parametrize("length", [1, 3, 10])
def test_matern_on_the_sphere_at_long_lengths(nu, length):
    degree, offset = np.arange(20_000.0), 2 * nu / length**2
    terms = (2 * degree + 1) * (offset + degree * (degree + 1)) ** -(nu + 1)
    # The terms are the slope of the first factor, so their tail is known; away from zero it oscillates away.
    variance = terms.sum() + (offset + len(degree) ** 2 - 0.25) ** -nu / nu
    angles = np.linspace(0.02, np.pi, 40)
    expected = legval(np.cos(angles), terms * cutoff(degree / 10_000, 2)) / variance
    assert_allclose(on_equator(bv.Matern(nu=nu, length=length, variance=1), angles), expected, atol=1e-7)


@pytest.mark.parametrize("length", [0.001, 0.1, 1, 10])
def test_heat_kernel_on_the_sphere(length):
    degree = np.arange(10 / length + 5)
    terms = (2 * degree + 1) * np.exp(-(length**2) * degree * (degree + 1) / 2)
    angles = np.linspace(0, min(6 * length, np.pi), 30)
    kernel = bv.Matern(nu=math.inf, length=length, variance=1)
    assert_allclose(on_equator(kernel, angles), legval(np.cos(angles), terms) / terms.sum(), atol=1e-7)


def test_length_is_in_the_unit_of_the_radius():
    points = globe_points(np.random.default_rng(2), 30)
    in_km = bv.Matern(nu=1, length=0.3 * 6371, variance=1).on(bv.Sphere(radius=6371))
    assert_allclose(in_km(points), bv.Matern(nu=1, length=0.3, variance=1).on(SPHERE)(points), atol=1e-12)


@given(nu=st.floats(0.1, 10), log_length=st.floats(-3, 1), besov=st.booleans(), round_=st.booleans())
def test_matrices_are_symmetric_and_positive(nu, log_length, besov, round_):
    shape = {"sigma": nu + 1} if besov else {"nu": nu}
    kernel = (bv.Besov if besov else bv.Matern)(**shape, length=10**log_length, variance=1)
    points = globe_points(np.random.default_rng(3), 80) * np.geomspace(1e-4, 1, 80)[:, None]
    matrix = kernel.on(SPHERE if round_ else bv.Euclidean(2))(points)
    assert np.array_equal(matrix, matrix.T)
    assert np.linalg.eigvalsh(matrix).min() > -1e-8


@pytest.mark.parametrize(
    ("build", "culprit"),
    [
        (lambda: bv.Matern(nu=0), "nu"),
        (lambda: bv.Matern(length=-1), "length"),
        (lambda: bv.Matern(variance=math.nan), "variance"),
        (lambda: bv.Matern(nu=1, variance=1).on(SPHERE), "length"),
        (lambda: bv.Matern(nu=1, length=1, variance="spectral").on(bv.Euclidean(2)), "bounded"),
        (lambda: bv.Besov(b=1), "b must"),
        (lambda: bv.Besov(levels=1.5), "levels"),
        (lambda: bv.Besov(sigma=1, length=1, variance=1).on(SPHERE), "sigma above 1"),
    ],
)
def test_bad_kernels_are_refused(build, culprit):
    with pytest.raises(bv.InputError, match=culprit):
        build()
