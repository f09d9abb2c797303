"""Maps, features, curves and the Mercer decomposition, against formulas written out here."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from scipy.special import sph_harm_y

import besov as bv
from besov.domains.coordinates import points_at

LINE, PLANE = bv.Euclidean(1), bv.Euclidean(2)
GAUSSIAN = bv.Matern(nu=np.inf, length=1, variance=1)
ROUGH = bv.Matern(nu=0.5, length=0.7, variance=2)
B = np.array([[2.0, 1], [1, 2]])
W = np.array([[1.0, -2], [0.5, 3], [1, 1]])
COMPLEX_W = np.array([[1 + 2j, -1j], [0.5, 3 - 1j], [1j, 1]])
RNG = np.random.default_rng(0)
X, Y = RNG.random((7, 2)), RNG.random((5, 2))
TURNS = Rotation.random(12, rng=1).as_quat()
PAIR = bv.Coregional(GAUSSIAN, B) + bv.Coregional(ROUGH, [[1, 0], [0, 0]])


def distances(x, y):
    return np.linalg.norm(x[:, None] - y, axis=-1)


def rough(x, y):
    return 2 * np.exp(-distances(x, y) / 0.7)


def pair(x, y):
    return np.kron(np.exp(-(distances(x, y) ** 2) / 2), B) + np.kron(rough(x, y), [[1, 0], [0, 0]])


def mixed(w, matrix):
    left, right = (np.kron(np.eye(size // w.shape[1]), w) for size in matrix.shape)
    return left @ matrix @ right.conj().T


def bend(points):
    return np.column_stack([points[:, 0] ** 2, np.sin(points.sum(axis=1))])


def waves(points):
    return np.stack([np.cos(points), np.sin(3 * points), points**2], axis=2)


def test_the_ridge_oracle():
    kernel = bv.Mapped(bv.Coregional(GAUSSIAN, np.eye(2)), np.linalg.cholesky(B))
    field = bv.fit(LINE, [0, 1], np.eye(2), kernel=kernel, noise_std=(2 * 0.1) ** 0.5, trend=None)
    assert_allclose(field.mean([0.25]), [[0.69583047, 0.33457569]], atol=1e-8)


@pytest.mark.parametrize("w", [W, COMPLEX_W])
def test_output_maps(w):
    assert_allclose(bv.Mapped(PAIR, w).on(PLANE)(X, Y), mixed(w, pair(X, Y)), atol=1e-9)
    stretched = bv.Coregional(bv.Matern(nu=0.5, length=(0.7, 1.4), variance=2), B)
    expected = np.kron(rough(X / [1, 2], Y / [1, 2]), w @ B @ w.conj().T)
    assert_allclose(bv.Mapped(stretched, w).on(PLANE)(X, Y), expected, atol=1e-9)
    assert_allclose(bv.Mapped(ROUGH, w[:, :1]).on(PLANE)(X, Y), mixed(w[:, :1], rough(X, Y)), atol=1e-9)


@pytest.mark.parametrize("inner", [PAIR, bv.Coregional(ROUGH, B)])
@pytest.mark.parametrize("outer", [W.T, COMPLEX_W.T])
def test_maps_nest(inner, outer):
    nested = bv.Mapped(bv.Mapped(inner, COMPLEX_W, inputs=bend), outer)
    expected = mixed(outer @ COMPLEX_W, inner.on(PLANE)(bend(X), bend(Y)))
    assert_allclose(
        (ROUGH * (nested + nested)).on(PLANE)(X, Y), 2 * expected * np.kron(rough(X, Y), B * 0 + 1)
    )


def test_input_maps_and_restriction():
    assert_allclose(bv.Mapped(ROUGH, inputs=bend).on(PLANE)(X, Y), rough(bend(X), bend(Y)), atol=1e-9)
    assert_allclose(bv.Mapped(PAIR, inputs=W).on(PLANE)(X, Y), pair(X @ W.T, Y @ W.T), atol=1e-9)
    box = bv.Box([[-1, 1], [-2, 3]])
    assert_allclose(bv.Mapped(PAIR, into=PLANE).on(box)(X, Y), pair(X, Y), atol=1e-9)
    chordal = bv.Mapped(ROUGH, into=bv.Euclidean(3)).on(bv.Sphere(radius=2))
    assert chordal([0, 0], [90, 0]).item() == pytest.approx(2 * np.exp(-(8**0.5) / 0.7))


def test_tangent_fields_are_mixed_as_east_and_north():
    winds, points = bv.CurlFree(bv.Matern(nu=np.inf, length=0.5, variance=1)), X * [300, 80]
    assert_allclose(
        bv.Mapped(winds, W).on(bv.Sphere())(points), mixed(W, winds.on(bv.Sphere())(points)), atol=1e-9
    )


def test_a_turned_gradient_does_not_pass_for_curl_free():
    field = bv.prior(PLANE, bv.Mapped(bv.CurlFree(GAUSSIAN), [[0, -1], [1, 0]]))
    assert_allclose(field.covariance(X), bv.DivergenceFree(GAUSSIAN).on(PLANE)(X), atol=1e-9)
    with pytest.raises(bv.InputError, match="needs a vector field"):
        field.vorticity(X)


@pytest.mark.parametrize(
    ("domain", "points"),
    [
        (bv.Sphere(radius=3), [[-170, 89.999], [20, -30], [0, 90]]),
        (bv.Jacobi(0, 1), [[-1], [0.3]]),
        (bv.Rotations(), [[0.8, 0, 0, -0.6], [0.5, 0.5, -0.5, 0.5]]),
        (bv.Product(bv.Graph(np.ones((3, 3))), bv.Box([[2, 5]])), [[2, 4.5], [0, 2]]),
    ],
)
def test_functions_get_the_points_that_were_given(domain, points):
    assert_allclose(points_at(domain, domain.embed(domain.check(points))), points, atol=1e-9)


def test_the_sign_of_a_shift():
    for kernel in (
        bv.Mapped(GAUSSIAN, shifts=[0, 1]),
        bv.Mapped(GAUSSIAN, inputs=[np.copy, lambda t: t + 1]),
    ):
        assert kernel.on(LINE)([0.3], [0])[0, 1] == pytest.approx(0.782705, abs=1e-6)


def test_several_maps_are_one_scalar_problem_with_the_same_ridge():
    values, options = np.sin(3 * X) * [1, 100], {"noise_std": (len(X) * 0.01) ** 0.5, "trend": None}
    field = bv.fit(PLANE, X, values, kernel=bv.Mapped(ROUGH, inputs=[np.negative, bend]), **options)
    scalar = bv.fit(PLANE, np.vstack([-X, bend(X)]), values.T.ravel(), kernel=ROUGH, **options)
    for quantity in ("mean", "std"):
        expected = getattr(scalar, quantity)(np.vstack([-Y, bend(Y)])).reshape(2, -1).T
        assert_allclose(getattr(field, quantity)(Y), expected)


def test_a_difference_of_shifted_readings():
    increments = bv.Mapped(ROUGH, [[-1, 1]], shifts=[[0, 0], [1, 0]]).on(PLANE)
    step = np.array([1, 0])
    assert_allclose(increments(X, Y), 2 * rough(X, Y) - rough(X + step, Y) - rough(X, Y + step), atol=1e-9)


def test_estimation_works_in_the_unit_of_the_mapped_points():
    points = 10 ** np.random.default_rng(1).uniform(3, 6, 60)
    values = np.sin(2 * np.log(points)) + np.random.default_rng(2).normal(0, 0.1, 60)
    field = bv.fit(LINE, points, values, kernel=bv.Mapped(bv.Matern(nu=2.5), inputs=np.log))
    direct = bv.fit(LINE, np.log(points), values, kernel=bv.Matern(nu=2.5))
    assert field.kernel.kernel.length == pytest.approx(direct.kernel.length, rel=0.02)
    assert_allclose(field.mean([2e4, 5e5]), direct.mean(np.log([2e4, 5e5])), atol=1e-3)


def test_a_gradient_follows_the_chain_rule():
    x = np.array([1e-3, 0.5, 0.6, 1e4])
    assert_allclose(
        bv.prior(LINE, bv.Mapped(GAUSSIAN, inputs=np.log)).gradient(x).std[:, 0], 1 / x, rtol=1e-3
    )
    with pytest.raises(bv.InputError, match="too rough"):
        bv.prior(LINE, bv.Mapped(ROUGH, inputs=np.square)).gradient([1])


def test_features_are_ridge_regression():
    values = np.cos(4 * X)
    field = bv.fit(PLANE, X, values, kernel=3 * bv.Features(waves, outputs=2), noise_std=0.2, trend=None)
    design = waves(X).reshape(-1, 3)
    weights = np.linalg.solve(design.T @ design + 0.04 / 3 * np.eye(3), design.T @ values.ravel())
    assert_allclose(field.mean(Y), waves(Y) @ weights)


def test_the_scale_of_features_is_estimated_whatever_their_size():
    rng = np.random.default_rng(3)
    points = rng.random(60)
    values = 5 * np.cos(40 * points) + np.sin(5 * points) + rng.normal(0, 0.05, 60)
    kernel = bv.Matern(nu=2.5) + bv.Features(lambda x: 1e-9 * np.cos(40 * x), scale=None)
    field = bv.fit(LINE, points, values, kernel=kernel)
    assert field.kernel.parts[1].scale == pytest.approx(25e18, rel=0.1)
    assert field.noise_std == pytest.approx(0.05, rel=0.3)


def test_a_complex_fit_is_complex_ridge_regression():
    kernel, values = bv.Mapped(PAIR, COMPLEX_W), np.exp(3j * X @ W.T)
    values[2, 1] = np.nan
    field = bv.fit(PLANE, X, values, kernel=kernel, noise_std=0.1, trend=None)
    seen = ~np.isnan(values.ravel())
    gram = mixed(COMPLEX_W, pair(X, X))[seen][:, seen] + 2 * 0.1**2 * np.eye(seen.sum())
    expected = mixed(COMPLEX_W, pair(Y, X))[:, seen] @ np.linalg.solve(gram, values.ravel()[seen])
    assert_allclose(field.mean(Y).view(complex).ravel(), expected, atol=1e-8)


def test_curves_are_a_scalar_field_on_the_product():
    depths, options = np.array([0, 0.3, 1, 2.5]), {"noise_std": 0.1, "trend": None}
    values = np.sin(3 * X[:, :1] + depths)
    field = bv.fit(PLANE, X, values, kernel=bv.Curves(ROUGH, GAUSSIAN, depths), **options)

    def crossed(points):
        return np.column_stack([np.repeat(points, 4, axis=0), np.tile(depths, len(points))])

    kernel = bv.Separable(ROUGH, GAUSSIAN)
    scalar = bv.fit(bv.Product(PLANE, LINE), crossed(X), values.ravel(), kernel=kernel, **options)
    assert_allclose(field.mean(Y).ravel(), scalar.mean(crossed(Y)), atol=1e-9)
    assert_allclose(field.std(Y).ravel(), scalar.std(crossed(Y)), atol=1e-9)


def test_weighted_curves_have_the_spectrum_of_the_integral_operator():
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    curves = bv.Curves(GAUSSIAN, GAUSSIAN, nodes, weights=weights / weights.sum())
    eigenvalues = np.linalg.eigvalsh(curves.on(LINE)([0]))[::-1]
    assert_allclose(eigenvalues[:5], ((5**0.5 - 1) / 2) ** np.arange(1, 10, 2), rtol=1e-6)


def test_both_kernels_of_curves_are_estimated():
    rng, depths = np.random.default_rng(4), np.linspace(0, 500, 8)
    points, along = rng.random((40, 2)), bv.Matern(nu=1.5, length=200, variance=1)
    truth = bv.Curves(bv.Matern(nu=1.5, length=0.3, variance=4), along, depths)
    values = bv.prior(PLANE, truth).sample(points, rng=0)[0] + rng.normal(0, 0.1, (40, 8))
    field = bv.fit(PLANE, points, values, kernel=bv.Curves(bv.Matern(nu=1.5), bv.Matern(nu=1.5), depths))
    assert field.kernel.kernel.length == pytest.approx(0.3, rel=0.3)
    assert field.kernel.along.length == pytest.approx(200, rel=0.3)
    assert field.noise_std == pytest.approx(0.1, rel=0.4)


def test_mercer_finds_the_spectrum_of_a_gaussian_under_a_gaussian_measure():
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    terms = bv.analysis.mercer(bv.Coregional(GAUSSIAN, B), LINE, nodes, weights, terms=6)
    scalar = ((5**0.5 - 1) / 2) ** np.arange(1, 12, 2)
    assert_allclose(terms.eigenvalues, np.sort(np.outer(scalar, [1, 3]).ravel())[::-1][:6], rtol=1e-8)
    assert terms.trace == pytest.approx(4)
    x = np.array([-1.3, 0.4])
    first = 5**0.125 * np.exp(-(5**0.5 - 1) / 4 * x**2) / 2**0.5
    assert_allclose(terms.functions(x)[:, :, 0], np.outer(first, [1, 1]), rtol=1e-7)


def test_mercer_functions_are_orthonormal_and_rebuild_a_complex_kernel():
    kernel = bv.Mapped(PAIR, COMPLEX_W)
    terms = bv.analysis.mercer(kernel, PLANE, X)
    functions = terms.functions(X).reshape(21, -1)
    assert_allclose(functions.conj().T @ functions / 7, np.eye(14), atol=1e-7)
    rebuilt = bv.Features(terms.features, outputs=3, is_complex=True)
    assert_allclose(rebuilt.on(PLANE)(X, Y), mixed(COMPLEX_W, pair(X, Y)), atol=1e-7)


def test_degree_one_is_the_rotation_matrix():
    points = np.vstack([TURNS, [0, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0.6, 0.8]])
    matrices, a = Rotation.from_quat(points).as_matrix(), COMPLEX_W.T
    expected = np.einsum("xki,ykj->xiyj", matrices, matrices).reshape(45, 45)
    assert_allclose(bv.Representation(1).on(bv.Rotations())(points), expected, atol=1e-12)
    assert_allclose(bv.Representation(1, a).on(bv.Rotations())(points), mixed(a, expected), atol=1e-12)


def test_a_representation_turns_the_real_harmonics():
    def harmonics(vectors):
        angles = np.arccos(vectors[:, 2]), np.arctan2(vectors[:, 1], vectors[:, 0])
        orders = [2**0.5 * (-1) ** m * sph_harm_y(3, m, *angles) for m in (3, 2, 1)]
        parts = [part for order in orders for part in (order.real, order.imag)]
        return np.array([np.ones(len(vectors)), *parts, sph_harm_y(3, 0, *angles).real])

    x, y = Rotation.from_quat(TURNS[0]), Rotation.from_quat(TURNS[1])
    vectors = Rotation.from_quat(TURNS).apply([0, 0, 1])
    block = bv.Representation([0, 3]).on(bv.Rotations())(x, y)
    assert_allclose(block @ harmonics(vectors), harmonics((x.inv() * y).apply(vectors)), atol=1e-12)


@pytest.mark.parametrize(
    "kernel", [bv.Mapped(ROUGH, inputs=[np.negative, bend]), bv.Convolved([1, 2], W[:2]), bv.Mapped(PAIR, W)]
)
def test_the_solver_for_many_sites_agrees(kernel):
    points = np.random.default_rng(5).random((150, 2))
    values = bv.prior(PLANE, kernel).sample(points, rng=0)[0]
    exact, local = (
        bv.fit(PLANE, points, values, kernel=kernel, noise_std=0.1, solver=name)
        for name in ("dense", "neighbors")
    )
    assert np.sqrt(np.mean(((local.mean(Y) - exact.mean(Y)) / exact.std(Y)) ** 2)) < 0.1
    assert_allclose(local.std(Y), exact.std(Y), rtol=0.1)


def gaussian_density(p):
    return np.exp(-20 * np.sum(p**2, axis=1))[:, None, None] * B


SAVED = {
    "mixed": (bv.Mapped(PAIR, W), PLANE, X),
    "complex": (bv.Mapped(ROUGH, COMPLEX_W[:, :1], inputs=W), PLANE, X),
    "shifted": (bv.Mapped(ROUGH, shifts=W), PLANE, X),
    "restricted": (bv.Mapped(ROUGH, into=bv.Euclidean(3)), bv.Sphere(), 80 * X),
    "curves": (bv.Curves(ROUGH, bv.Spectral(lambda u: np.exp(-(u**2)), variance=1), [0, 1, 3]), PLANE, X),
    "convolved": (bv.Convolved([1, 2, 3], COMPLEX_W), PLANE, X),
    "cyclic": (bv.Bochner([B, 2 * B, np.eye(2), 2 * B], outputs=2), bv.Cyclic(4), [0, 1, 3, 6]),
    "turned": (bv.Representation([0, 1], [1, 2, 3, 4]), bv.Rotations(), TURNS),
}
PICKLED = {
    "bent": (bv.Mapped(PAIR, inputs=bend), PLANE, X),
    "features": (bv.Features(waves, outputs=2), PLANE, X),
    "density": (bv.Bochner(gaussian_density, outputs=2), bv.Torus(4), X[:, 0]),
}


@pytest.mark.parametrize("name", SAVED | PICKLED)
def test_each_kernel_draws_fits_and_is_kept(name, tmp_path):
    kernel, domain, points = (SAVED | PICKLED)[name]
    prior = bv.prior(domain, kernel)
    draws = prior.sample(points, 4000, rng=0)
    matrix = prior.covariance(points)
    assert_allclose(np.cov(draws.reshape(4000, -1).T), matrix, atol=0.1 * matrix.max())
    assert_allclose(prior.std(points).ravel() ** 2, matrix.diagonal())

    field = bv.fit(domain, points, draws[0], kernel=kernel, noise_std=0.1, trend=None)
    expected = matrix @ np.linalg.solve(matrix + 0.01 * np.eye(len(matrix)), draws[0].ravel())
    assert_allclose(field.mean(points).ravel(), expected, atol=1e-7)
    assert type(kernel).__name__ in str(field.report)
    copies = [pickle.loads(pickle.dumps(field))]
    if name in SAVED:
        field.save(tmp_path / "field.besov")
        copies.append(bv.load(tmp_path / "field.besov"))
    else:
        with pytest.raises(bv.InputError, match=r"no code.*Pickle"):
            field.save(tmp_path / "field.besov")
    for copy in copies:
        assert np.array_equal(copy.mean(points), field.mean(points))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bv.Mapped(ROUGH), "needs a matrix"),
        (lambda: bv.Mapped(ROUGH, [[np.nan]]), "missing or infinite"),
        (lambda: bv.Mapped(ROUGH, [[1, 2], [3]]), "rows of one length"),
        (lambda: bv.Mapped(ROUGH, W), "2 columns.*1 output"),
        (lambda: bv.Mapped(PAIR, shifts=W), "one real output"),
        (lambda: bv.Mapped(ROUGH, shifts=[0, 1]), "2 entries"),
        (lambda: bv.Mapped(ROUGH, inputs=W.T), r"must be \(2, 2\)"),
        (lambda: bv.Mapped(ROUGH, inputs=lambda x: x[:, 0]), "name any other domain"),
        (lambda: bv.Mapped(ROUGH, inputs=lambda x: x + 95, into=bv.Sphere()), r"latitude.*the point \[95"),
        (lambda: bv.Mapped(ROUGH, inputs=lambda x: x + np.inf), "infinite at"),
        (lambda: bv.Mapped(ROUGH, into=bv.Sphere()), "not a part of"),
        (lambda: bv.Mapped(ROUGH, inputs=bend, assume="smooth"), "cannot assume"),
        (lambda: bv.Mapped(ROUGH, [[1j]]) + PAIR, "only to a complex one"),
        (lambda: bv.Features(waves), "pass the number of outputs"),
        (lambda: bv.Features(lambda x: 1j * x), "is_complex"),
        (lambda: bv.Features(np.sum), "one result per row"),
        (lambda: bv.Curves(ROUGH, ROUGH, [0, 1], weights=[1, 0]), "2 positive numbers"),
        (lambda: bv.Representation(1), "lives on besov.Rotations"),
        (lambda: bv.Representation(2, W), "5 columns"),
        (lambda: bv.Convolved([1], W), "each of its 3 vectors"),
    ],
)
def test_bad_kernels_are_refused(make, message):
    with pytest.raises(bv.InputError, match=message):
        make().on(PLANE)(X)


def test_a_constant_term_gets_a_variance_of_the_size_of_the_offsets():
    x = np.linspace(0, 1, 30)
    values = np.column_stack([5 + np.sin(9 * x), np.cos(7 * x) - 5])
    kernel = bv.Coregional(bv.Matern(nu=2.5, length=0.2)) + bv.Coregional(bv.kernels.Constant())
    field = bv.fit(bv.Euclidean(1), x, values, kernel=kernel, noise_std=0.01, trend=None)
    assert 5 < field.kernel.parts[1].matrix[0][0] < 125
