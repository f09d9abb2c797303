"""Translation-invariant kernels from a density, against their transforms in closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import besov as bv

LINE, PLANE = bv.Euclidean(1), bv.Euclidean(2)
RNG = np.random.default_rng(0)
X, Y = RNG.uniform(0, 3, (6, 2)), RNG.uniform(0, 3, (5, 2))
WIDTHS, VECTORS = np.array([1.0, 2, 3.5]), np.array([[1, 2j], [1 - 1j, 0.5], [300, -100]])


def gaussian(p):
    """The density of exp(−r²/2)."""
    return (2 * np.pi) ** (p.shape[1] / 2) * np.exp(-2 * np.pi**2 * np.sum(p**2, axis=1))


def exponential(p):
    return 2 / (np.pi + 4 * np.pi * p[:, 0] ** 2)


def lagged(p):
    """The density of (f(x), f(x + 1))."""
    phases = np.exp(-2j * np.pi * p[:, :1] * [0, 1])
    return gaussian(p)[:, None, None] * phases[:, :, None] * phases[:, None].conj()


def blocks(array):
    return array.transpose(0, 2, 1, 3).reshape(array.shape[0] * array.shape[2], -1)


def test_example_10():
    kernel = bv.Convolved([1, 2], [[0.6, 0.8], [0.6, 0.8]])
    assert kernel.on(LINE)([0], [0.3])[0, 1] == pytest.approx(0.3134784333, abs=1e-10)


@pytest.mark.parametrize("vectors", [VECTORS, VECTORS.real])
def test_example_10_is_the_transform_of_its_density(vectors):
    def density(p):
        f = np.exp(-np.outer(np.sum(p**2, axis=1), WIDTHS**2) / 2)[:, :, None] * vectors / (2 * np.pi) ** 0.5
        return np.einsum("kjr,kir->kij", f, f.conj())

    expected = bv.Convolved(WIDTHS, vectors).on(PLANE)(X, Y)
    kernel = bv.Bochner(density, outputs=3, is_complex=np.iscomplexobj(vectors))
    units = np.kron(np.ones((6, 5)), np.outer([1, 1, 100], [1, 1, 100]))
    assert_allclose(kernel.on(PLANE)(X, Y) / units, expected / units, atol=1e-7)


def test_example_13_and_its_norm():
    covariance, r = bv.Bochner(exponential).on(LINE), np.array([0, 1e-6, 0.3, 2, 1e4])
    assert_allclose(covariance([0], r)[0], np.exp(-np.pi * r), atol=1e-8)
    # The interpolant's norm tends to (π/2)∫f² + (1/2π)∫f′², here of f = exp(−x²).
    lines = np.linspace(-4, 4, 201), np.linspace(-4, 4, 401)
    coarse, fine = (np.exp(-(x**2)) @ np.linalg.solve(covariance(x), np.exp(-(x**2))) for x in lines)
    limit = fine + (fine - coarse) / 3
    assert limit == pytest.approx((np.pi / 2 + 1 / (2 * np.pi)) * (np.pi / 2) ** 0.5, rel=1e-5)


def test_the_sign_is_that_of_the_paper():
    covariance = bv.Bochner(lagged, outputs=2).on(LINE)
    assert covariance([0.3], [0])[0, 1] == pytest.approx(0.782705, abs=1e-6)
    x = 5e6 + np.linspace(0, 200, 300)
    shifted = bv.Mapped(bv.Matern(nu=np.inf, length=1, variance=1), shifts=[0, 1])
    assert_allclose(covariance(x), shifted.on(LINE)(x), atol=1e-7)


def test_the_curl_free_density_in_other_units():
    def density(p):
        return 4 * np.pi**2 * gaussian(p)[:, None, None] * p[:, :, None] * p[:, None]

    z = X[:, None] - Y
    expected = (np.eye(2) - z[..., None] * z[..., None, :]) * np.exp(-np.sum(z**2, -1) / 2)[..., None, None]
    kernel = bv.Bochner(density, outputs=2, length=1e3, scale=4)
    assert_allclose(kernel.on(PLANE)(1e3 * X, 1e3 * Y), 4 * blocks(expected), atol=4e-7)


def test_a_thin_slanted_density():
    matrix = np.array([[1, 0], [0.9, 0.2]])
    expected = np.exp(-np.sum(((X[:, None] - Y) @ np.linalg.inv(matrix).T) ** 2, -1) / 2)
    assert_allclose(bv.Bochner(lambda p: 0.2 * gaussian(p @ matrix)).on(PLANE)(X, Y), expected, atol=1e-7)


def test_bands_and_kinks_never_fade():
    z = np.array([0, 0.3, 7.77, 100.1])
    sinc = bv.Bochner(lambda p: np.ones(len(p)), band=1)
    assert_allclose(sinc.on(LINE)([0], z)[0], 2 * np.sinc(2 * z), atol=1e-8)
    assert_allclose(sinc.on(PLANE)(X, Y), np.prod(2 * np.sinc(2 * (X[:, None] - Y)), -1), atol=1e-8)
    one_sided = bv.Bochner(lambda p: np.exp(-np.abs(p)) * (p > 0), is_complex=True)
    assert_allclose(one_sided.on(LINE)([0], z)[0], 1 / (1 - 2j * np.pi * z), atol=1e-8)


@pytest.mark.parametrize("width", [0.1, 0.011])
def test_a_thin_peak_beside_a_broad_one(width):
    def density(p):
        return gaussian(p) + (gaussian((p - 3) / width) + gaussian((p + 3) / width)) / (2 * width)

    z = np.linspace(0, 300, 200)
    expected = np.exp(-(z**2) / 2) + np.cos(6 * np.pi * z) * np.exp(-((width * z) ** 2) / 2)
    assert_allclose(bv.Bochner(density).on(LINE)([0], z)[0], expected, atol=1e-7)


def test_outputs_of_different_roughness():
    def density(p):
        base = 1 + 4 * np.pi**2 * np.sum(p**2, axis=1)[:, None, None]
        return 2 * np.pi * np.array([[1, -500], [-500, 5e6]]) * base ** -np.array([[1.5, 2.5], [2.5, 3.5]])

    r = np.linalg.norm(X[:, None] - Y, axis=-1)
    matrix = bv.Bochner(density, outputs=2).on(PLANE)(X, Y)
    assert_allclose(matrix[::2, ::2], np.exp(-r), atol=1e-8)
    assert_allclose(matrix[::2, 1::2], -500 / 3 * (1 + r) * np.exp(-r), atol=1e-5)
    assert_allclose(matrix[1::2, 1::2], 1e6 * (1 + r + r**2 / 3) * np.exp(-r), atol=1e-2)


@pytest.mark.parametrize(("density", "outputs"), [(lagged, 2), (exponential, None)])
def test_a_torus_sums_the_repeats(density, outputs):
    kernel, x = bv.Bochner(density, outputs=outputs, length=0.7, scale=2), X[:, 0]
    flat = kernel.on(LINE)
    expected = sum(flat(x, x + 2.5 * repeat) for repeat in range(-5, 6))
    assert_allclose(kernel.on(bv.Torus(2.5))(x), expected, atol=1e-7)


def test_a_cyclic_group_takes_the_inverse_transform():
    rng = np.random.default_rng(1)
    roots = rng.normal(size=(3, 4, 2, 4)).view(complex)
    density = roots @ roots.conj().swapaxes(2, 3)
    points, modes = rng.integers(-9, 9, (5, 2)), np.indices((3, 4)).reshape(2, -1).T / [3, 4]
    phases = np.exp(2j * np.pi * (points - points[:, None]) @ modes.T)
    expected = blocks(np.einsum("xyk,kij->xyij", phases, density.reshape(12, 2, 2)) / 12)
    assert_allclose(bv.Bochner(density, outputs=2, is_complex=True).on(bv.Cyclic([3, 4]))(points), expected)


def test_cyclic_points_are_whole():
    months, kernel = bv.Cyclic(12), bv.Matern(nu=1.5, length=2, variance=1)
    assert_allclose(kernel.on(months)([0, 13, -1]), kernel.on(bv.Torus(12))([0, 1, 11]))
    assert bv.prior(months, kernel).grid_lines()[0].tolist() == list(range(12))
    with pytest.raises(bv.InputError, match="row 1 of x is not a whole number"):
        kernel.on(months)([0, 1.5])


@pytest.mark.parametrize(
    ("domain", "options"),
    [
        (LINE, {"density": lagged, "outputs": 2, "length": 2, "scale": 3}),
        (LINE, {"density": lagged, "outputs": 2, "length": 0.2}),
        (LINE, {"density": lambda p: gaussian(p - 0.3), "is_complex": True}),
        (bv.Torus(5), {"density": exponential, "band": 2}),
        (bv.Cyclic(4), {"density": lambda p: lagged(p / 3), "outputs": 2}),
    ],
)
def test_feature_maps(domain, options):
    kernel, points = bv.Bochner(**options), [0, 1, 2, 7]
    features = kernel.feature_map(domain, extent=7)
    rebuilt = bv.Features(features, outputs=kernel.outputs, is_complex=kernel.is_complex)
    assert_allclose(rebuilt.on(domain)(points), kernel.on(domain)(points), atol=1e-7)


def test_length_and_scale_are_estimated_as_for_the_same_matern():
    rng = np.random.default_rng(2)
    points = rng.uniform(0, 1000, 50)
    values = np.sin(points / 60) + rng.normal(0, 0.1, 50)
    own = bv.fit(LINE, points, values, kernel=bv.Bochner(gaussian, length=None, scale=None))
    matern = bv.fit(LINE, points, values, kernel=bv.Matern(nu=np.inf))
    assert own.kernel.length == pytest.approx(matern.kernel.length, rel=0.03)
    assert_allclose(own.std(points), matern.std(points), rtol=0.02)


def test_the_widths_of_example_10_are_estimated():
    points, vectors = np.linspace(0, 30, 60), [[1, 0], [1, 1]]
    values = bv.prior(LINE, bv.Convolved([4, 9], vectors)).sample(points, rng=0)[0]
    values += np.random.default_rng(0).normal(0, 0.01, values.shape)
    field = bv.fit(LINE, points, values, kernel=bv.Convolved(None, vectors, scale=None))
    assert field.kernel.widths == pytest.approx((4, 9), rel=0.15)


@pytest.mark.parametrize(
    ("domain", "options", "message"),
    [
        (LINE, {"density": lambda p: -gaussian(p)}, "negative eigenvalue at p"),
        (LINE, {"density": lambda p: 0 * p}, "zero at every frequency"),
        (LINE, {"density": lambda p: gaussian(p - 1)}, "is_complex=True"),
        (LINE, {"density": lambda p: np.triu(lagged(p)), "outputs": 2}, "not Hermitian"),
        (LINE, {"density": lagged}, "the number of outputs"),
        (LINE, {"density": lambda p: np.abs(p) <= 1}, "give that as `band`"),
        (LINE, {"density": lambda p: 1 / (1 + np.abs(p))}, "falls too slowly"),
        (LINE, {"density": gaussian, "band": 1, "length": 1e-9}, "too far"),
        (bv.Torus(1), {"density": lambda p: exponential(p) * (p[:, 0] != 0)}, "falls too slowly"),
        (LINE, {"density": [1, 2]}, "must be a function"),
        (bv.Cyclic(3), {"density": [1, 2]}, "an entry per frequency"),
        (bv.Cyclic(3), {"density": [1, 2, 3]}, "is_complex=True"),
        (bv.Jacobi(0, 0), {"density": gaussian}, "lives on Euclidean"),
    ],
)
def test_what_is_no_density_or_cannot_be_summed_is_refused(domain, options, message):
    with pytest.raises(bv.InputError, match=message):
        bv.Bochner(**options).on(domain)([0, 1])


@pytest.mark.parametrize(("centre", "width"), [([0.7317], 5e-6), ([0.31, 0.47], 1e-3)])
def test_a_peak_too_thin_to_sum_is_refused(centre, width):
    def bell(p, std):
        return np.exp(-np.sum(p**2, axis=1) / (2 * std**2)) / std ** len(centre)

    kernel = bv.Bochner(lambda p: bell(p, 0.3) + bell(p - centre, width) + bell(p + centre, width))
    with pytest.raises(bv.InputError, match="thin peak"):
        kernel.on(bv.Euclidean(len(centre)))
