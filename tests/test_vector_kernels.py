"""The covariances of curl-free and divergence-free fields, against closed forms and their series."""

import numpy as np
import pytest
from numpy.polynomial import Legendre
from numpy.testing import assert_allclose

import besov as bv

GAUSSIAN = bv.Matern(nu=np.inf, length=1, variance=1)


def blocks(kernel, domain, x, y):
    return kernel.on(domain)(x, y).reshape(len(x), -1, len(y), domain.dimension).transpose(0, 2, 1, 3)


@pytest.mark.parametrize("d", [2, 3, 4])
@pytest.mark.parametrize(
    "potential",
    [
        GAUSSIAN,
        bv.PoweredExponential(alpha=1, length=1, variance=1),
        bv.Spectral(lambda u: np.exp(-(u**2) / 2), variance=1),
        0.3 * GAUSSIAN + 0.7 * GAUSSIAN,
    ],
)
def test_a_gaussian_potential_gives_the_closed_forms(d, potential):
    x, y = np.random.default_rng(0).normal(size=(2, 12, d))
    z = (x[:, None] - y)[..., None]
    squares = np.sum(z**2, axis=-2, keepdims=True)
    g, space = np.exp(-squares / 2), bv.Euclidean(d)
    assert_allclose(blocks(bv.CurlFree(potential), space, x, y), (np.eye(d) - z * z.mT) * g, atol=1e-10)
    swirling = (z * z.mT + (d - 1 - squares) * np.eye(d)) * g
    assert_allclose(blocks(bv.DivergenceFree(potential), space, x, y), swirling, atol=1e-10)


def test_a_ring_has_no_circulation_if_curl_free_and_no_flux_if_divergence_free():
    angles = 2 * np.pi * np.arange(32) / 32
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    flux, circulation = normals.ravel() / 32, (normals @ [[0, 1], [-1, 0]]).ravel() / 32
    for kind, expected in [(bv.CurlFree, [0.5156983845, 0]), (bv.DivergenceFree, [0, 0.5156983845])]:
        matrix = kind(GAUSSIAN).on(bv.Euclidean(2))(normals)
        assert_allclose([flux @ matrix @ flux, circulation @ matrix @ circulation], expected, atol=1e-10)


def test_a_rough_potential_is_right_at_the_shortest_distances():
    r = np.append(0, np.geomspace(1e-9, 30, 40))
    kernel = bv.CurlFree(bv.Matern(nu=1.5, length=2 * 3**0.5, variance=8))
    found = blocks(kernel, bv.Euclidean(2), np.outer(r, [1, 0]), [[0, 0]])[:, 0]
    assert_allclose(found[:, 0, 0], 2 * (1 - r / 2) * np.exp(-r / 2), atol=1e-11)
    assert_allclose(found[:, 1, 1], 2 * np.exp(-r / 2), atol=1e-11)


@pytest.mark.parametrize(("nu", "length"), [(4, 0.3), (np.inf, 0.05), (np.inf, 3), (5.0, 10)])
def test_the_sphere_matches_its_series(nu, length):
    degrees, radius = np.arange(1500), 3.0
    squares = length**2 * degrees * (degrees + 1)
    masses = (2 * degrees + 1) * (np.exp(-squares / 2) if np.isinf(nu) else (2 * nu + squares) ** -(nu + 1))
    series = Legendre(masses / masses.sum() / radius**2)
    angles = np.append(np.geomspace(1e-4, np.pi, 40), [0, 3.1])
    across = series.deriv()(np.cos(angles))
    along = across * np.cos(angles) - series.deriv(2)(np.cos(angles)) * np.sin(angles) ** 2
    potential = bv.Matern(nu=nu, length=length * radius, variance=1)
    for kind, expected in [(bv.CurlFree, [along, across]), (bv.DivergenceFree, [across, along])]:
        found = blocks(kind(potential), bv.Sphere(radius), np.outer(np.degrees(angles), [1, 0]), [[0, 0]])
        assert_allclose(np.einsum("nii->in", found[:, 0]), expected, atol=1e-8 * across.max())


def test_east_and_north_at_a_pole_turn_with_the_longitude():
    covariance = bv.DivergenceFree(bv.Matern(nu=2.5, length=0.5, variance=1)).on(bv.Sphere())
    elsewhere = [[10, 70], [-100, 80], [30, 90]]
    assert_allclose(covariance([[40, 90]], elsewhere), covariance([[40, 90 - 1e-7]], elsewhere), atol=1e-6)
    pole = covariance([[0, 90], [90, 90]])
    assert_allclose(pole[:2, 2:] / pole[0, 0], [[0, -1], [1, 0]], atol=1e-14)


@pytest.mark.parametrize(
    ("periods", "nu", "length"),
    [((1, 1.5), 5, 0.1), ((1, 1.5), 4, 3), ((1, 1), np.inf, 1.5), ((1, 1, 2), 8, 0.5), ((1, 1), 8, 0.04)],
)
def test_the_torus_matches_its_series(periods, nu, length):
    d = len(periods)
    numbers = np.arange(-150, 151) if d == 2 else np.arange(-20, 21)
    p = 2 * np.pi * np.stack(np.meshgrid(*[numbers] * d), axis=-1).reshape(-1, d) / periods
    squares = np.sum(p**2, axis=1)
    scaled = length**2 * squares
    masses = np.exp(-scaled / 2) if np.isinf(nu) else (1 + scaled / (2 * nu)) ** -(nu + d / 2)
    x = np.random.default_rng(1).random((6, d)) ** 3 * periods
    waves = np.cos((x - x[0]) @ p.T) * masses / masses.sum()
    gradients = (waves[:, None] * p.T) @ p
    curls = (waves @ squares)[:, None, None] * np.eye(d) - gradients
    for kind, expected in [(bv.CurlFree, gradients), (bv.DivergenceFree, curls)]:
        found = blocks(kind(bv.Matern(nu=nu, length=length, variance=1)), bv.Torus(periods), x, x[:1])
        assert_allclose(found[:, 0], expected, atol=1e-7 * expected.max())


@pytest.mark.parametrize("length", [(0.5, 2.0), [[1.0, 0.4], [-0.2, 0.6]]])
def test_an_anisotropic_potential_is_differentiated(length):
    potential, plane = bv.Matern(nu=4, length=length, variance=2), bv.Euclidean(2)
    x, y = np.random.default_rng(2).normal(size=(2, 5, 2))
    k, steps, turn = potential.on(plane), 1e-3 * np.eye(2), np.array([[0, -1], [1, 0]])
    mixed = [
        [k(x + a, y + b) - k(x + a, y - b) - k(x - a, y + b) + k(x - a, y - b) for b in steps] for a in steps
    ]
    expected = np.transpose(mixed, (2, 3, 0, 1)) / 4e-6
    assert_allclose(blocks(bv.CurlFree(potential), plane, x, y), expected, atol=2e-4)
    both = bv.CurlFree(GAUSSIAN) + bv.DivergenceFree(potential)
    total = blocks(bv.CurlFree(GAUSSIAN), plane, x, y) + turn @ expected @ turn.T
    assert_allclose(blocks(both, plane, x, y), total, atol=2e-4)


@pytest.mark.parametrize(
    ("potential", "domain", "complaint"),
    [
        (bv.Matern(nu=1, length=1, variance=1), bv.Sphere(), "nu above 1"),
        (bv.Besov(sigma=2.4, length=1, variance=1), bv.Euclidean(3), "above 2.5"),
        (bv.PoweredExponential(alpha=0.9, length=1, variance=1), bv.Euclidean(2), "too rough"),
        (bv.MixedSobolev(s=3, length=1, variance=1), bv.Euclidean(2), "cannot be a potential"),
        (GAUSSIAN, bv.Euclidean(1), "two or more dimensions"),
        (GAUSSIAN, bv.Rotations(), "need a Sphere"),
    ],
)
def test_what_has_no_gradient_is_refused(potential, domain, complaint):
    with pytest.raises(bv.InputError, match=complaint):
        bv.DivergenceFree(potential).on(domain)
