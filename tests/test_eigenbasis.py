"""The eigenfunctions that least squares fits: their values, their order and their transforms."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import eval_legendre, sph_harm_y

import besov as bv
from besov.recovery import eigenbasis
from besov.recovery.multipliers import multipliers

TURN = 2 * np.pi


def ring(nodes):
    return bv.Graph(
        scipy.sparse.diags_array([1.0] * 4, offsets=[1, -1, nodes - 1, 1 - nodes], shape=(nodes,) * 2)
    )


def uniform(basis, count):
    rng = np.random.default_rng(0)
    return np.hstack([family.uniform(count, rng) for family in basis.families])


@pytest.mark.parametrize(
    ("domain", "length", "size"),
    [
        (bv.Sphere(3), 1.5, 300),
        (bv.Hypersphere(1), 0.5, 40),
        (bv.Hypersphere(4), 1.0, 1300),
        (bv.Rotations(), 1.5, 500),
        (bv.Torus([1, 2]), (0.3, 0.5), 100),
        (bv.Box([[1, 2], [0, 3]]), 0.6, 80),
        (bv.Box([[1, 2]], "dirichlet"), 0.2, 20),
        (bv.Jacobi(-0.7, 1), 0.4, 25),
        (ring(40), 2.0, 40),
        (ring(600), 100.0, 21),
        (bv.Product(bv.Sphere(), bv.Torus(24)), (1.0, 9.0), 400),
    ],
    ids=repr,
)
def test_the_functions_add_up_to_the_heat_kernel(domain, length, size):
    kernel = bv.Matern(nu=np.inf, length=length, variance=2)
    basis = eigenbasis(domain, size=size, kernel=kernel)
    points = uniform(basis, 12)
    values, spectrum = basis(points), multipliers(kernel, domain, basis.frequencies)[basis.shell_of]
    assert_allclose(values * spectrum @ values.T, kernel.on(domain)(points), atol=1e-6)
    assert_allclose(basis.christoffel(points), np.sum(values**2, axis=1))


@pytest.mark.parametrize(
    "kernel",
    [
        bv.Besov(sigma=3, length=2, variance=3, levels=3),
        bv.Multiscale(weights=[1, 2, 0.1, 1e-4], length=0.5),
        bv.Spectral(lambda u: (9 + u**2) ** -4, length=2, variance=5),
    ],
    ids=repr,
)
def test_the_eigenvalues_of_other_kernels(kernel):
    circle, angles = bv.Torus(TURN), np.arange(512) * TURN / 512
    expected = np.fft.rfft(kernel.on(circle)([0], angles)[0]).real[:20] / 512
    assert_allclose(multipliers(kernel, circle, np.arange(20.0)[:, None]), expected, atol=1e-8)


def test_harmonics_follow_the_convention_of_geodesy():
    basis = eigenbasis(bv.Sphere(6371), degree=12)
    (lon, lat), degree, order = uniform(basis, 9).T[..., None], basis.degrees[:, 0], basis.orders[:, 0]
    harmonics = sph_harm_y(degree, abs(order), np.radians(90 - lat), np.radians(lon)) * (-1.0) ** order
    expected = np.where(order < 0, harmonics.imag, harmonics.real) * np.sqrt(np.where(order, 8, 4) * np.pi)
    assert len(basis) == 169
    assert_allclose(basis(np.hstack([lon, lat])), expected, atol=1e-12)


def test_legendre_polynomials_and_their_christoffel_function():
    basis, x, k = eigenbasis(bv.Jacobi(0, 0), size=48), np.linspace(-1, 1, 101), np.arange(48)
    assert_allclose(basis(x), np.sqrt(2 * k + 1) * eval_legendre(k, x[:, None]), atol=1e-11)
    assert basis.christoffel(x).max() == pytest.approx(48**2)


@pytest.mark.parametrize(
    ("norm", "products", "counts", "trace"),
    [
        ("usual", [1, 2, 4, 5, 10, 17], [1, 5, 9, 13, 25, 29], 9.9436042078),
        ("#", [1, 2, 3, 4, 5, 6], [1, 5, 9, 17, 21, 33], 5.2434960697),
    ],
)
def test_hyperbolic_crosses_in_both_norms(norm, products, counts, trace):
    torus, kernel = bv.Torus([TURN, TURN]), bv.MixedSobolev(s=1, length=1, variance="spectral", norm=norm)
    basis = eigenbasis(torus, size=counts[-1], kernel=kernel)
    weights = np.prod(1 + basis.degrees ** (2 if norm == "usual" else 1), axis=1)
    assert_array_equal(weights, np.repeat(products, np.diff([0, *counts])))
    assert_allclose(
        multipliers(kernel, torus, basis.frequencies)[basis.shell_of] ** -1, weights ** (1 + (norm == "#"))
    )
    assert kernel.on(torus)([0, 0])[0, 0] == pytest.approx(trace, rel=1e-8)
    shells = basis.shells.tolist()
    assert (shells.index([1, 1]) < shells.index([2, 0])) == (norm == "usual")


def test_a_cross_in_ten_dimensions_is_the_one_found_by_search():
    basis = eigenbasis(bv.Torus([1] * 10), degree=3, kernel=bv.MixedSobolev(norm="#"))
    every = np.array([k for k in product(range(4), repeat=5) if np.prod(np.add(k, 1)) <= 4])
    pairs = [(*a, *b) for a in every for b in every if np.prod(a + 1) * np.prod(b + 1) <= 4]
    assert sorted(map(tuple, basis.shells)) == sorted(pairs)
    assert len(basis) == 1 + 3 * 20 + 45 * 4


def test_no_shell_is_split():
    assert [len(eigenbasis(bv.Sphere(), size=size)) for size in (1, 3, 4, 63, 64)] == [1, 1, 4, 49, 64]


def test_an_enlarged_basis_stays_orthonormal_where_an_eigenvalue_is_cut():
    basis = eigenbasis(ring(30), size=4)
    values = basis.enlarged(12)(np.arange(30))
    assert_array_equal(values[:, :4], basis(np.arange(30)))
    assert_allclose(values.T @ values / 30, np.eye(12), atol=1e-12)


@pytest.mark.parametrize(
    ("domain", "kernel"),
    [
        (bv.Sphere(2), None),
        (bv.Torus(3), None),
        (bv.Torus([1, 2]), bv.MixedSobolev()),
        (bv.Box([[1, 2], [0, 3]], "dirichlet"), None),
        (bv.Box([[1, 2], [0, 3], [0, 1]]), None),
    ],
    ids=repr,
)
def test_transforms_match_the_matrix(domain, kernel):
    basis, rng = eigenbasis(domain, size=450, kernel=kernel), np.random.default_rng(1)
    x = domain.embed(uniform(basis, 200))
    matrix, coefficients, weights = basis.values(x), rng.normal(size=len(basis)), rng.random(200) / 200
    assert_allclose(basis.series.synthesise(coefficients, x), matrix @ coefficients, atol=1e-9)
    assert_allclose(basis.series.analyse(weights, x), weights @ matrix, atol=1e-11)
    gram, _ = basis.series.gram(weights, x)
    assert_allclose(gram(coefficients), weights * (matrix @ coefficients) @ matrix, atol=1e-10)


@pytest.mark.parametrize(
    ("domain", "options", "message"),
    [
        (bv.Euclidean(2), {"size": 5}, "bounded domain"),
        (bv.Sphere(), {}, "either size"),
        (bv.Sphere(), {"size": 4, "degree": 1}, "either size"),
        (bv.Sphere(), {"size": 0}, "size must be"),
        (bv.Sphere(), {"degree": 5000}, "at most 4,194,304"),
        (bv.Sphere(), {"degree": 2, "kernel": bv.Matern() + bv.Matern()}, "single function of the spectrum"),
    ],
)
def test_bad_requests_are_refused(domain, options, message):
    with pytest.raises(bv.InputError, match=message):
        eigenbasis(domain, **options)
