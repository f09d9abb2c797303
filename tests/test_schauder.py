"""The Faber–Schauder basis, and the decomposition of a covariance in it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import besov as bv
from besov.schauder import Basis, decompose


def exponential(x, y):
    return np.exp(-cdist(x, y) / 2)


def brownian(x, y):
    return np.minimum(x, y.T)


def functional_matrix(basis):
    return basis.analyze(basis.on_grid(np.eye(len(basis)))).T


@pytest.mark.parametrize("gamma", [0, 0.4])
@pytest.mark.parametrize(("dimension", "level"), [(1, 5), (2, 3), (3, 2), (2, 0)])
def test_hats_follow_their_formula_and_are_biorthogonal_to_the_functionals(dimension, level, gamma):
    basis = Basis(level=level, dimension=dimension, gamma=gamma)
    x = np.vstack([basis.points, np.random.default_rng(0).random((50, dimension))])
    tents = np.maximum(0, 1 - 2.0 ** basis.levels[:, None] * np.abs(x[:, None] - basis.points))
    hats = tents.prod(axis=2) * 2.0 ** (-gamma * basis.levels)
    assert_allclose(basis.hats(x).toarray(), hats, atol=1e-15)
    grids = basis.on_grid(hats[: len(basis)].T)
    assert_allclose(basis.analyze(grids), np.eye(len(basis)), atol=1e-14)
    assert_allclose(basis.synthesize(np.eye(len(basis))), grids, atol=1e-15)


def test_coefficients_of_a_paraboloid():
    basis = Basis(level=3, dimension=2)
    at = dict(zip(map(tuple, basis.points), basis.analyze(lambda x: (x**2).sum(axis=1)), strict=True))
    assert (at[0.5, 0.5], at[0, 0.5], at[1, 1]) == (-1 / 2, -1 / 4, 2)
    assert_array_equal(basis.points[:25], Basis(level=2, dimension=2).points)
    assert_array_equal(basis.on_grid(basis.points[:, 0])[:, 3], np.linspace(0, 1, 9))


def test_the_holder_norm_is_bounded_up_to_the_exponent_of_a_cusp():
    def cusp(x):
        return np.sqrt(np.abs(x - 0.5))

    assert [Basis(level=level, gamma=0.5).norm(cusp) for level in (5, 15)] == pytest.approx([1, 1])
    assert Basis(level=15, gamma=0.7).norm(cusp) == pytest.approx(2 ** (0.2 * 15) * (1 - 0.5**0.5))


def test_the_exponential_kernel_has_its_known_pivots_weights_and_coefficients():
    basis = Basis(level=7)
    terms = decompose(bv.PoweredExponential(alpha=0.5, length=1, variance=1), basis)
    assert_allclose(terms.pivots[:3], [1, 1 - 1 / np.e, 0.2449186624], atol=1e-8)
    # The weights of this continuous field have no finite sum.
    assert_allclose(np.bincount(basis.levels, terms.weights)[4:], 1 / 4, atol=1e-4)
    coefficients = basis.analyze(basis.on_grid(terms.functions(basis.points).T))
    assert_allclose((terms.weights @ coefficients**2)[basis.levels == 3], 0.0624223257, atol=1e-8)


def test_weights_rebuild_a_small_matrix():
    terms = decompose(lambda x, y: (1 + x) * (1 + y.T) + x * y.T, Basis(level=2))
    assert_allclose(terms.weights, [4, 1])
    functions = terms.functions([0, 1])
    assert_allclose(functions * terms.weights @ functions.T, [[1, 2], [2, 5]])


def test_brownian_motion_decomposes_into_the_hats_themselves():
    basis, x = Basis(level=4), np.random.default_rng(0).random(40)
    terms = decompose(brownian, basis)
    assert_array_equal(terms.kept, np.arange(1, 17))
    assert_allclose(terms.functions(x), basis.hats(x).toarray()[:, 1:], atol=1e-13)
    # The motion is zero at the first point, so any weight there would do.
    assert_allclose(terms.functionals()[:, 1:], functional_matrix(basis)[1:, 1:], atol=1e-13)


def test_the_terms_are_those_of_the_functionals_gram_matrix():
    basis = Basis(level=2, dimension=2, gamma=0.3)
    terms, matrix = decompose(exponential, basis), exponential(basis.points, basis.points)
    functionals = functional_matrix(basis)
    lower = np.linalg.cholesky(functionals @ matrix @ functionals.T)
    assert_allclose(terms.weights, np.abs(lower).max(axis=0) ** 2)
    assert_allclose(terms.functionals() @ matrix @ terms.functionals().T, np.diag(terms.pivots), atol=1e-13)


@pytest.mark.parametrize("nu", [0.3, 2.5, np.inf])
@pytest.mark.parametrize(("dimension", "level"), [(1, 8), (2, 4)])
def test_the_terms_add_up_to_the_covariance(nu, dimension, level):
    basis, kernel = Basis(level=level, dimension=dimension), bv.Matern(nu=nu, length=0.4, variance=3)
    terms = decompose(kernel, basis)
    functions = terms.functions(basis.points)
    expected = kernel.on(bv.Euclidean(dimension))(basis.points)
    assert_allclose(functions * terms.weights @ functions.T, expected, atol=1e-7)


def test_refined_draws_have_the_covariance():
    draw = decompose(exponential, Basis(level=1, dimension=2)).draw(0, size=20_000).refine()
    whitened = np.linalg.solve(
        np.linalg.cholesky(exponential(draw.basis.points, draw.basis.points)), draw(draw.basis.points).T
    )
    assert_allclose(whitened @ whitened.T / 20_000, np.eye(25), atol=0.035)


@pytest.mark.parametrize("nu", [0.5, np.inf])
@pytest.mark.parametrize("size", [None, 3])
def test_refinement_leaves_the_coarse_values_alone(nu, size):
    kernel = bv.Matern(nu=nu, length=0.7, variance=1)
    coarse = decompose(kernel, Basis(level=2, dimension=2)).draw(5, size=size)
    fine = pickle.loads(pickle.dumps(coarse)).refine().refine()
    assert_array_equal(fine.values[..., ::4, ::4], coarse.values)
    assert_array_equal(fine.coefficients[..., :25], coarse.coefficients)
    assert_array_equal(decompose(kernel, fine.basis).draw(5, size=size).values, fine.values)
    assert not np.allclose(coarse.decomposition.draw(6, size=size).values, coarse.values)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Basis(level=2.5), "whole number"),
        (lambda: Basis(level=10**9), "lower level"),
        (lambda: Basis(level=2, gamma=1), "below 1"),
        (lambda: Basis(level=2).analyze(np.ones(4)), r"must end in \(5,\)"),
        (lambda: Basis(level=0).analyze([1, np.nan]), "missing"),
        (lambda: Basis(level=2).hats([1.5]), "outside"),
        (lambda: decompose(exponential, Basis(level=7, dimension=2)), "at most 10,000"),
        (lambda: decompose(lambda x, y: np.exp(-abs(x - y)), Basis(level=2)), "pair every x"),
        (lambda: decompose(lambda x, y: np.exp(-(abs(x - y.T) ** 3)), Basis(level=4)), "semidefinite"),
        (lambda: decompose(lambda x, y: abs(x - y.T), Basis(level=4)), "semidefinite"),
        (lambda: decompose(lambda x, y: np.exp(x - y.T), Basis(level=2)), "symmetric"),
        (lambda: decompose(brownian, Basis(level=2)).draw(-1), "rng must be"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(bv.InputError, match=message):
        call()
