"""White noise: masses of cells, and pairings."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import besov as bv

LINE, SQUARE = bv.Box([(0, 1)]), bv.Box([(0, 1), (0, 1)])


@pytest.mark.parametrize(
    ("domain", "total"),
    [
        (bv.Box([(0, 2), (-1, 2)]), 6),
        (bv.Torus([2, 3, 4]), 24),
        (bv.Sphere(radius=3), 36 * np.pi),
        (bv.Jacobi(-0.5, -0.5), np.pi),
        (bv.Product(bv.Sphere(), LINE), 4 * np.pi),
        (bv.Graph(sparse.csr_array(1 - np.eye(5))), 5),
        (bv.Mesh([(0, 0, 0), (2, 0, 0), (0, 1, 0), (2, 1, 0), (2, 0, 0)], [(0, 1, 2), (4, 3, 2)]), 2),
    ],
)
def test_the_measure_is_the_domains_own(domain, total):
    assert bv.white_noise(domain).measures().sum() == pytest.approx(total, rel=1e-4)


def test_cells_have_their_exact_measures():
    noise = bv.white_noise(bv.Sphere(), density=lambda points: np.sin(np.radians(points[:, 1])) ** 2)
    zones = np.diff(np.sin(np.radians(noise.edges(3)[1])) ** 3) / 3
    assert_allclose(noise.measures(3), np.tile(zones * np.pi / 4, (8, 1)))
    assert_allclose(bv.white_noise(bv.Jacobi(1, 0)).measures(1), [1.5, 0.5])
    fine = bv.white_noise(LINE, density=lambda x: 2 * x).measures(18)
    assert_allclose(fine, np.diff(np.linspace(0, 1, 2**18 + 1) ** 2))


def test_masses_are_independent_with_the_measure_as_variance():
    noise = bv.white_noise(SQUARE, density=lambda points: 4 * points.prod(axis=1), size=20_000, rng=0)
    strips = np.diff(np.linspace(0, 1, 5) ** 2)
    scaled = (noise.masses(2) / np.sqrt(np.outer(strips, strips))).reshape(20_000, 16)
    assert_allclose(scaled.T @ scaled / 20_000, np.eye(16), atol=0.035)


def test_masses_add_up_under_refinement_and_vanish_outside_the_support():
    noise = bv.white_noise(SQUARE, density=lambda points: np.hypot(*points.T) < 0.7, size=2, rng=1)
    fine = noise.masses(10)
    for level in (0, 3, 9):
        summed = fine.reshape(2, 2**level, -1, 2**level, 2 ** (10 - level)).sum(axis=(2, 4))
        assert_allclose(summed, noise.masses(level), atol=1e-12)
    assert not fine[:, 512:, 512:].any()
    assert noise.measures().item() == pytest.approx(np.pi * 0.49 / 4, rel=1e-4)


def test_a_measure_may_have_atoms():
    noise = bv.white_noise(LINE, measure=lambda low, high: 4.0 * ((low <= 0.3) & (high > 0.3)), rng=0)
    assert_array_equal(noise.measures(2), [0, 4, 0, 0])
    assert noise.pair(lambda x: x) == pytest.approx(0.3 * noise.masses().item(), rel=1e-4)


def test_pairings_have_the_covariance_of_their_integrals():
    noise = bv.white_noise(LINE, density=lambda x: 2 * x, size=10_000, rng=0)
    pairings = [noise.pair(lambda x, power=power: x**power, level=6) for power in range(3)]
    assert_allclose(np.cov(pairings), 2 / (np.add.outer(range(3), range(3)) + 2), rtol=0.05)


def test_pairings_and_masses_describe_one_realisation():
    noise = pickle.loads(pickle.dumps(bv.white_noise(bv.Sphere(), size=3, rng=2)))
    assert_allclose(noise.pair(lambda points: points[:, 1] > 0), noise.masses(1)[:, :, 1].sum(axis=1))
    assert_array_equal(bv.white_noise(bv.Sphere(), rng=2).masses(4), noise.masses(4)[0])


def test_a_fine_function_is_paired_on_fine_cells():
    def wave(x):
        return np.cos(25_000 * x)

    noise = bv.white_noise(LINE, rng=0)
    assert noise.pair(wave) == noise.pair(wave, level=17) != noise.pair(wave, level=16)


def test_the_variation_grows_without_bound():
    variation = np.abs(bv.white_noise(SQUARE, rng=0).masses(8)).sum()
    assert variation == pytest.approx(np.sqrt(2 * 4**8 / np.pi), rel=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bv.white_noise(bv.Euclidean(2)), "Use a Box"),
        (lambda: bv.white_noise(LINE, density=lambda x: x - 0.5), "never be negative"),
        (lambda: bv.white_noise(LINE, density=lambda x: np.where(x < 0.5, 1, np.nan)), "finite"),
        (lambda: bv.white_noise(SQUARE, density=lambda x: x), "one number per row"),
        (lambda: bv.white_noise(LINE, density=abs, measure=max), "density alone"),
        (lambda: bv.white_noise(LINE, size=0), "1 or more"),
        (lambda: bv.white_noise(SQUARE).masses(20), "finest level"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(bv.InputError, match=message):
        call()
