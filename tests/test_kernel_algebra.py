"""Sums and products, the user's own spectra, and the kernels of the papers."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist
from scipy.special import eval_legendre
from sklearn.gaussian_process.kernels import Matern as ReferenceMatern
from test_products import simulate

import besov as bv
from besov.covariances.compiled import Compiled
from besov.fields.scoring import bounded_step

PLANE, SPHERE, CIRCLE = bv.Euclidean(2), bv.Sphere(), bv.Torus(2 * np.pi)
POINTS = np.random.default_rng(0).random((25, 2))


def matern(nu, length, variance=1):
    return bv.Matern(nu=nu, length=length, variance=variance)


def path(count):
    return bv.Graph(scipy.sparse.diags_array([np.ones(count - 1)] * 2, offsets=[1, -1]))


@pytest.mark.parametrize("length", [1e-3, 0.1, (0.1, 2)])
def test_sums_and_products_in_the_plane(length):
    first, second = ReferenceMatern(length, nu=0.5)(POINTS), ReferenceMatern(30, nu=2.5)(POINTS)
    kernel = 2 * (matern(0.5, length) + matern(2.5, 30) * 3) * matern(0.5, length) + matern(2.5, 30)
    assert_allclose(kernel.on(PLANE)(POINTS), 2 * (first + 3 * second) * first + second, atol=1e-10)


@pytest.mark.parametrize(
    ("domain", "points"),
    [
        (SPHERE, np.vstack([POINTS * [360, 90], [[0, 0], [180, 0]]])),
        (CIRCLE, 6 * POINTS[:, 0]),
        (path(9), np.arange(9)),
    ],
)
def test_sums_and_products_on_other_domains(domain, points):
    first, second = bv.Besov(sigma=2, length=0.3, variance="spectral"), matern(0.5, 2)
    a, b = first.on(domain)(points), second.on(domain)(points)
    assert_allclose((np.float64(3) * first + first * second).on(domain)(points), 3 * a + a * b, atol=1e-9)


def test_kernels_print_as_they_are_written():
    assert repr((bv.Matern(nu=1) + bv.Besov()) * (2 * matern(1, (1, None)))) == (
        "(Matern(nu=1) + Besov()) * Matern(nu=1, length=(1, None), variance=2)"
    )
    with pytest.raises(bv.InputError, match="factor must be"):
        -1 * bv.Matern()


@pytest.mark.parametrize("known", [None, 1.0])
def test_two_scales_are_told_apart(known):
    rng = np.random.default_rng(0)
    points = rng.random((500, 2))
    values = simulate(PLANE, matern(2.5, 0.3) + matern(2.5, 0.03, 0.2), points, 0.05, rng)
    field = bv.fit(PLANE, points, values, kernel=bv.Matern(nu=2.5, variance=known) + bv.Matern(nu=2.5))
    long, short = field.kernel.parts
    assert_allclose([long.length, short.length, short.variance], [0.3, 0.03, 0.2], rtol=0.35)
    assert_array_equal(pickle.loads(pickle.dumps(field)).mean(POINTS), field.mean(POINTS))


def test_a_kernel_with_no_compiled_loop_is_estimated_from_many_sites():
    rng = np.random.default_rng(0)
    domain, points = (
        bv.Product(path(30), bv.Euclidean(1)),
        rng.permutation(np.mgrid[:30, :40].reshape(2, -1).T),
    )
    values = simulate(domain, bv.Separable(matern(1, 3), matern(0.5, 8)), points, 0.1, rng)
    kernel = bv.fit(
        domain, points, values, kernel=bv.Separable(bv.Matern(nu=1), bv.Matern(nu=0.5)), noise_std=0.1
    ).kernel
    assert_allclose([kernel.first.length, kernel.second.length], [3, 8], rtol=0.25)


@pytest.mark.parametrize(
    ("domain", "kernel"),
    [
        (bv.Product(bv.Torus(1), bv.Euclidean(1)), matern(0.7, (0.3, 0.2))),
        (PLANE, matern(0.5, [[1, 2], [0, 1]]) + matern(1.5, 0.2)),
        (SPHERE, bv.PoweredExponential(alpha=0.3, length=0.01, variance=2)),
    ],
)
def test_compiled_loops_agree_with_numpy(domain, kernel):
    covariance, positions = kernel.on(domain), domain.embed(POINTS)
    expected = covariance.between(positions, positions)
    if hasattr(covariance, "warp"):
        covariance, positions = covariance.inner, covariance.warp(positions)
    assert_allclose(Compiled.between(covariance, positions, positions), expected, atol=1e-13)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e7])
def test_spectral_reproduces_matern_in_any_unit(unit):
    expected = 2 * ReferenceMatern(0.3, nu=0.5)(POINTS)
    for kernel in [
        bv.Spectral(lambda u, scale: (scale**-2 + u**2) ** -1.5, scale=0.3 * unit, variance=2),
        bv.Spectral(lambda u: (1 + u**2) ** -1.5, length=(0.3 * unit,) * 2, variance=2),
        bv.Spectral(lambda u, length: (length**-2 + u**2) ** -1.5, length=0.3 * unit, variance=2),
    ]:
        assert_allclose(kernel.on(PLANE)(unit * POINTS), expected, atol=1e-9)


@pytest.mark.parametrize(
    "function", [lambda u: np.exp(-(((u - 60) / 3) ** 2)), lambda u: u < 40, lambda u: u**8 * np.exp(-u / 5)]
)
def test_spectral_on_the_sphere_matches_its_series(function):
    degrees, angles = np.arange(400), np.pi * np.append(np.linspace(0, 1, 30), 0.99)
    terms = (2 * degrees + 1) * function(np.sqrt(degrees * (degrees + 1.0)))
    covariance = bv.Spectral(function, variance="spectral").on(SPHERE)
    row = covariance([0, 0], np.column_stack([np.degrees(angles), 0 * angles]))[0]
    assert_allclose(row, terms @ eval_legendre(degrees[:, None], np.cos(angles)), atol=1e-7 * terms.sum())


def test_spectral_on_the_circle_matches_the_closed_form():
    angles = np.linspace(0, 6, 13)
    covariance = bv.Spectral(lambda u: 1 / (1 + u**2), variance="spectral").on(CIRCLE)
    assert_allclose(covariance(0, angles)[0], np.pi * np.cosh(np.pi - angles) / np.sinh(np.pi), atol=1e-7)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u: np.exp(-u) - 0.1, "never negative"),
        (lambda u: u**-4, "inf at u = 0"),
        (lambda u: 1 / (1 + u**2), "infinite variance"),
        (lambda u: u < 3, "jump"),
        (lambda u: np.sinc(u) ** 4, "oscillates"),
        (lambda u: 0 * u, "zero everywhere"),
        (lambda u, missing: u, "parameters by name"),
    ],
)
def test_bad_spectra_are_refused(function, message):
    with pytest.raises(bv.InputError, match=message):
        bv.fit(PLANE, POINTS, POINTS[:, 0], kernel=bv.Spectral(function))


def test_spectral_parameters_are_estimated_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    points = 1e5 * rng.random((200, 2))
    values = simulate(PLANE, matern(1, 2e4), points, 0.1, rng)
    own = bv.Spectral(lambda u, scale, power: (1 + (scale * u) ** 2) ** -power, scale=None, power=None)
    field, reference = bv.fit(PLANE, points, values, kernel=own), bv.fit(PLANE, points, values).kernel
    assert_allclose(field.kernel.power, reference.nu + 1, rtol=0.01)
    assert_allclose(field.kernel.scale, reference.length / np.sqrt(2 * reference.nu), rtol=0.02)
    summed = bv.fit(PLANE, points, values, kernel=field.kernel + matern(1, 100), noise_std=0.1)
    for original in (field, summed):
        original.save(tmp_path / "field.besov")
        for copy in (bv.load(tmp_path / "field.besov"), pickle.loads(pickle.dumps(original))):
            assert repr(copy.kernel) == repr(original.kernel)
            assert_array_equal(copy.std(1e5 * POINTS), original.std(1e5 * POINTS))


def test_mixed_sobolev_has_the_papers_traces():
    torus = bv.Torus([2 * np.pi] * 2)
    for norm, trace in [("usual", 9.9436042078), ("#", 5.2434960697)]:
        covariance = bv.MixedSobolev(s=1, norm=norm, length=1, variance="spectral").on(torus)
        assert_allclose(covariance([1, 2]), trace, rtol=1e-7)
    with pytest.raises(bv.InputError, match=r"above 0\.5"):
        bv.MixedSobolev(s=0.5, length=1, variance=1).on(torus)


def test_mixed_sobolev_is_a_product_over_the_axes():
    points, lengths = np.random.default_rng(0).random((300, 3)), np.array([0.5, 1, 4])
    kernel, space = bv.MixedSobolev(s=1, length=lengths, variance=2), bv.Euclidean(3)
    assert_allclose(
        kernel.on(space)(points), 2 * np.exp(-cdist(*[points / lengths] * 2, "cityblock")), atol=1e-10
    )
    values = simulate(space, kernel, points, 0, np.random.default_rng(1))
    found = bv.fit(space, points, values, kernel=bv.MixedSobolev(length=[None] * 3), noise_std=0).kernel
    assert found.s == pytest.approx(1, abs=0.15)
    assert list(found.length) == sorted(found.length)


@pytest.mark.parametrize("alpha", [0.05, 0.5, 1])
def test_powered_exponential_in_the_plane(alpha):
    for length in (0.01, np.array([2, 0.3])):
        expected = 3 * np.exp(-(cdist(POINTS / length, POINTS / length) ** (2 * alpha)) / 2)
        assert_allclose(
            bv.PoweredExponential(alpha=alpha, length=length, variance=3).on(PLANE)(POINTS),
            expected,
            atol=1e-10,
        )


def test_powered_exponential_goes_along_the_surface_or_is_refused():
    angles, kernel = (
        np.array([0, 0.1, 2, 3.14, np.pi, 5]),
        bv.PoweredExponential(alpha=0.5, length=2, variance=1),
    )
    expected = np.exp(-np.minimum(angles, 2 * np.pi - angles) / 4)
    assert_allclose(kernel.on(CIRCLE)(0, angles)[0], expected, atol=1e-10)
    assert_allclose(
        kernel.on(SPHERE)([0, 0], np.column_stack([np.degrees(angles), 0 * angles]))[0], expected, atol=1e-10
    )
    for domain, alpha in [
        (SPHERE, 0.6),
        (CIRCLE, 1),
        (bv.Torus([1, 1]), 0.5),
        (bv.Rotations(), 0.5),
        (path(4), 0.5),
        (PLANE, 1.1),
    ]:
        with pytest.raises(bv.InputError, match="positive definite"):
            bv.PoweredExponential(alpha=alpha, length=1, variance=1).on(domain)


def test_holder_exponent_is_estimated():
    rng, line = np.random.default_rng(0), bv.Euclidean(1)
    points = np.linspace(0, 1, 400)
    values = simulate(line, bv.PoweredExponential(alpha=0.75, length=0.2, variance=1), points, 0, rng)
    assert bv.fit(
        line, points, values, kernel=bv.PoweredExponential(), noise_std=0
    ).kernel.alpha == pytest.approx(0.75, abs=0.08)


@pytest.mark.parametrize(("count", "length", "levels"), [(20, 1, 4), (64, 1, 6), (64, 0.25, 4)])
def test_besov_levels_follow_the_separation(count, length, levels):
    angles = 2 * np.pi * np.arange(count) / count
    kernel = bv.Besov(sigma=2, length=length, variance=1, levels="auto")
    field = bv.fit(CIRCLE, angles, np.exp(np.sin(angles)), kernel=kernel, noise_std=0)
    assert field.kernel.levels == levels
    assert_allclose(field.mean(angles), np.exp(np.sin(angles)), atol=1e-6)
    with pytest.raises(bv.InputError, match="no value for levels"):
        kernel.on(CIRCLE)


def test_besov_is_estimated_with_all_bands():
    values = np.sin(4 * POINTS[:, 0]) + np.random.default_rng(0).normal(0, 0.05, len(POINTS))
    auto, whole = (
        bv.fit(PLANE, POINTS, values, kernel=bv.Besov(sigma=2, levels=levels)).kernel
        for levels in ("auto", np.inf)
    )
    separation = min(np.linalg.norm(a - b) for a, b in itertools.combinations(POINTS, 2))
    assert (auto.length, auto.levels) == (whole.length, np.ceil(np.log2(4 * whole.length / separation)))


@pytest.mark.parametrize("count", [1, 4, 30])
def test_the_bounded_step_is_the_least_squares_solution(count):
    rng = np.random.default_rng(count)
    for _ in range(10):
        design, target = rng.normal(size=(count + 2, count)), 3 * rng.normal(size=count + 2)
        least, most = -rng.random(count) * (rng.random(count) < 0.7), rng.random(count)
        expected = lsq_linear(design, target, (least, most), method="bvls").x
        assert_allclose(bounded_step(-target @ design, design.T @ design, least, most), expected, atol=1e-6)
