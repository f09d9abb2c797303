"""Covariances on the torus and in the box, against sums that share no code with them."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import besov as bv
from besov.covariances.compiled import Compiled
from besov.covariances.table import look_up

KINDS = ["periodic", "neumann", "dirichlet"]


def domain_of(kind, sides):
    return bv.Torus(sides) if kind == "periodic" else bv.Box([(0, side) for side in sides], kind)


def modes_along(kind, side, x, count):
    """Return the frequencies along one axis, and the orthonormal eigenfunctions at x."""
    if kind == "periodic":
        u = 2 * np.pi / side * np.arange(-count, count + 1)
        return u, np.cos(np.outer(x, u)) + np.sin(np.outer(x, u))
    u = np.pi / side * np.arange(kind == "dirichlet", 2 * count)
    return u, (np.sin if kind == "dirichlet" else np.cos)(np.outer(x, u)) * np.where(u > 0, np.sqrt(2), 1)


def heat_along(kind, side, x, time):
    """Return the heat kernel along one axis and its trace, both over the lowest mode's factor."""
    if time > side**2 / 200:
        u, waves = modes_along(kind, side, x, 20)
        weights = np.exp(-time * (u**2 - np.min(u**2)))
        return (waves * weights) @ waves.T, weights.sum()
    period, mirror = side * (1 if kind == "periodic" else 2), (0, 1, -1)[KINDS.index(kind)]

    def images(offsets):
        squares = (offsets[..., None] + period * np.arange(-2, 3)) ** 2
        return np.exp(-squares / (4 * time)).sum(axis=-1) * side / np.sqrt(4 * np.pi * time)

    lowest = np.exp(-time * (np.pi / side) ** 2) if mirror < 0 else 1
    matrix = images(x[:, None] - x) + mirror * images(x[:, None] + x)
    return matrix / lowest, (images(np.zeros(())) + mirror / 2) / lowest


def matern_from_heat(kind, sides, x, nu, length):
    """Return the Matérn correlation as a mixture of heat kernels, each a product over the axes."""
    times, weights = np.array([length**2 / 2]), [1.0]
    if np.isfinite(nu):
        s = np.exp(np.arange(-30 / nu - 2, 5, 0.25))
        times = s / (2 * nu / length**2 + (kind == "dirichlet") * np.sum((np.pi / sides) ** 2))
        weights = s ** (nu + len(sides) / 2) * np.exp(-s)
    matrix = trace = 0
    for time, weight in zip(times, weights, strict=True):
        matrices, traces = zip(
            *map(heat_along, [kind] * len(sides), sides, x.T, [time] * len(sides)), strict=True
        )
        matrix, trace = matrix + weight * np.prod(matrices, axis=0), trace + weight * np.prod(traces)
    return matrix / trace


def some_points(sides, length):
    """Return points anywhere, a close pair, and two in a corner."""
    x, step = np.random.default_rng(0).random((6, len(sides))) * sides, min(length, 0.1)
    x[1], x[2], x[3] = np.minimum(x[0] + step, sides), step, step / 2
    return x


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sides", [[2], [1, 1.7], [300, 1], [1, 2, 0.5], [1, 1, 2, 1]], ids=str)
def test_matern_at_every_length_and_smoothness(kind, sides):
    sides = np.array(sides, float)
    for nu, length in [
        (0.3, 1e-5),
        (0.5, 0.4),
        (8, 0.05),
        (1.5, 100),
        (8, 1e6),
        (np.inf, 0.2),
        (np.inf, 1e6),
    ]:
        x = some_points(sides, length)
        covariance = bv.Matern(nu=nu, length=length, variance=1).on(domain_of(kind, sides))
        expected = matern_from_heat(kind, sides, x, nu, length)
        assert_allclose(covariance(x), expected, rtol=0, atol=1e-9)
        assert_allclose(covariance.diagonal(x), expected.diagonal(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("length", "sigma", "levels"), [(0.01, 1.3, 1), (0.3, 2, 5), (0.03, 8, np.inf)])
def test_besov_in_the_plane_is_its_series(kind, length, sigma, levels):
    sides = np.array([1, 1.3])
    x, kernel = (
        some_points(sides, length),
        bv.Besov(sigma=sigma, length=length, levels=levels, variance="spectral"),
    )
    (u, first), (v, second) = (
        modes_along(kind, side, line, 130) for side, line in zip(sides, x.T, strict=True)
    )
    spectrum, frequencies = kernel.spectrum(2), length * np.hypot(u[:, None], v)
    k = np.exp(spectrum.log_shape(frequencies) + spectrum.log_scale(length)) * spectrum.kept(frequencies)
    expected = np.sum((first[:, None] * first) @ k * (second[:, None] * second), axis=2)
    assert_allclose(kernel.on(domain_of(kind, sides))(x), expected, rtol=0, atol=1e-10 * k.sum())


@pytest.mark.parametrize(
    ("sigma", "levels", "expected"),
    [
        (1.5, 4, [0.7773125574, -0.1003856941, 0.0719146449]),
        (1.5, np.inf, [0.7791138063, -0.1003856693, 0.0719146453]),
        (2, 4, [0.3520945408, -0.0558791155, 0.0434343415]),
        (2, np.inf, [0.3521464674, -0.0558791037, 0.0434343410]),
    ],
)
def test_besov_on_the_circle(sigma, levels, expected):
    kernel = bv.Besov(sigma=sigma, levels=levels, length=1, variance="spectral")
    assert_allclose(
        kernel.on(bv.Torus(2 * np.pi))([0], [0, np.pi / 2, np.pi])[0], expected, atol=1e-10, rtol=0
    )
    assert_allclose(
        kernel.on(bv.Hypersphere(1))([1, 0], [[1, 0], [0, 1], [-1, 0]])[0], expected, atol=1e-10, rtol=0
    )


def test_exponential_kernel_on_the_circle():
    angles = np.linspace(0, 2 * np.pi, 50)
    covariance = bv.Matern(nu=0.5, length=1, variance="spectral").on(bv.Torus(2 * np.pi))
    assert_allclose(covariance([0], angles)[0], np.pi * np.cosh(np.pi - angles) / np.sinh(np.pi), rtol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sides", [[2], [1, 40], [1, 2, 0.5]], ids=str)
@pytest.mark.parametrize("spread", [1, 0.03])
def test_compiled_loop_agrees_with_numpy(kind, sides, spread, monkeypatch):
    monkeypatch.setattr("besov.covariances.lattice.WORTH_COMPILING", np.inf)
    x = (0.3 * (1 - spread) + spread * np.random.default_rng(1).random((150, len(sides)))) * sides
    for length in (0.01, 0.5):
        covariance = bv.Matern(nu=0.7, length=length, variance=1).on(domain_of(kind, sides))
        assert_allclose(Compiled.between(covariance, x[:7], x), covariance(x[:7], x), rtol=0, atol=1e-13)
        upper = np.triu(Compiled.between(covariance, x, x, upper=True))
        assert_allclose(upper, np.triu(covariance(x)), rtol=0, atol=1e-13)


def test_radial_part_holds_the_singularity():
    covariance = bv.Matern(nu=0.3, length=0.7, variance=2).on(bv.Torus([1, 2]))
    distances = np.geomspace(1e-9, 1e-6, 9)
    rest = covariance.along_ray(distances) - look_up(*covariance.radial, distances**2)
    assert np.ptp(covariance.along_ray(distances)) > 1e-5
    assert np.ptp(rest) < 1e-10


def test_every_repeat_is_the_same_point():
    torus, x = bv.Torus([1, 8]), np.array([[0.25, 1], [-1e-20, 7.5], [0.875, 0]])
    covariance = bv.Matern(nu=0.1, length=1, variance=1).on(torus)
    assert_allclose(covariance(x + np.array([3, -16]), x), covariance(x), rtol=1e-12)
    assert np.all(torus.embed(x) < torus.periods)


@pytest.mark.parametrize("kind", KINDS)
def test_units_and_offsets_do_not_matter(kind):
    x, sides = some_points(np.array([1, 2]), 0.1), np.array([1, 2])
    far = bv.Torus(1e6 * sides) if kind == "periodic" else bv.Box(5e6 + 1e6 * np.c_[[0, 0], sides], kind)
    expected = bv.Matern(nu=1, length=0.4, variance=1).on(domain_of(kind, sides))(x)
    assert_allclose(bv.Matern(nu=1, length=4e5, variance=1).on(far)(5e6 + 1e6 * x), expected, atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
def test_smooth_kernel_factors_with_tiny_noise(kind):
    x = np.random.default_rng(2).random((400, 2))
    assert (
        np.linalg.eigvalsh(bv.Matern(nu=6, length=0.3, variance=1).on(domain_of(kind, [1, 1]))(x))[0] > -1e-10
    )


@pytest.mark.parametrize("noise_std", [None, 0])
def test_dirichlet_field_vanishes_on_the_walls(noise_std):
    x, targets = np.linspace(-1, 2, 25), np.linspace(-1, 2, 101)
    field = bv.fit(bv.Box([-1, 2], "dirichlet"), x, (x + 1) * (2 - x) * np.exp(x), noise_std=noise_std)
    assert_allclose([field.mean([-1, 2]), field.std([-1, 2])], 0, atol=1e-6)
    assert_allclose(field.mean(targets), (targets + 1) * (2 - targets) * np.exp(targets), atol=0.1)


def test_grids_cover_one_repeat_and_stay_within_walls():
    given = {"kernel": bv.Matern(nu=1.5, length=1, variance=1), "noise_std": 0.1}
    assert_allclose(bv.fit(bv.Torus(2), [0.3, 7], [1, 2], **given).grid(0.5).x, [0, 0.5, 1, 1.5])
    assert_allclose(bv.fit(bv.Box([0.1, 1.2]), [0.3, 1], [1, 2], **given).grid(0.5).x, [0.1, 0.6, 1.1])


def test_small_fit_needs_no_compiler():
    fit = "import sys, besov; besov.fit(besov.Torus(1), [0, 0.1, 0.4, 0.5, 0.7], [0, 1, 3, 2, 1]).std([0.2])"
    subprocess.run(
        [sys.executable, "-W", "ignore", "-c", f"{fit}; assert 'numba' not in sys.modules"], check=True
    )


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bv.Torus([1, 0]), "positive"),
        (lambda: bv.Torus([]), "period"),
        (lambda: bv.Box([(1, 0)]), "low < high"),
        (lambda: bv.Box([0, 1, 2]), "bounds"),
        (lambda: bv.Box([0, np.inf]), "finite"),
        (lambda: bv.Box([0, 1], "open"), "dirichlet"),
        (lambda: bv.fit(bv.Torus(1), [0, 0.2, 0.5, 0.7], [1, 2, 3, 4], trend="linear"), "not periodic"),
        (lambda: bv.Matern(nu=0.5, length=0.5, variance=1).on(bv.Torus([1] * 14)), "fewer dimensions"),
        (lambda: bv.Matern(nu=0.5, length=0.5, variance=1).on(bv.Box([(0, 1)] * 40)), "fewer dimensions"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(bv.InputError, match=message):
        attempt()
