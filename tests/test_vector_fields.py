"""Fits of vector fields, and the large solvers and draws for several outputs."""

import pickle

import numpy as np
import pytest
from matplotlib.quiver import Quiver
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from scipy.stats import multivariate_normal

import besov as bv
from besov import plot
from besov.covariances.compiled import Compiled
from besov.covariances.draws import synthesis_of
from besov.solvers.iterative.product import Expansion, FastProduct
from besov.solvers.local.tree import tree_on

GLOBE, PLANE, TORUS = bv.Sphere(), bv.Euclidean(2), bv.Torus([1, 1])


def matern(nu, length, variance=1.0):
    return bv.Matern(nu=nu, length=length, variance=variance)


FLOW = bv.CurlFree(matern(2.2, 0.3, 0.01)) + bv.DivergenceFree(matern(2.5, 0.2, 0.02))
SIZES = np.outer([1e3, 1e-3], [1e3, 1e-3])
TWO_SCALES = bv.Coregional(matern(1.2, 0.3), SIZES * [[1, 0.5], [0.5, 2]]) + bv.Coregional(
    matern(1.5, 0.1), SIZES * [[1, -1], [-1, 1]]
)


def scatter(domain, count, rng):
    if domain != GLOBE:
        return rng.random((count, domain.dimension))
    points = np.column_stack(
        [rng.uniform(-180, 180, count), np.degrees(np.arcsin(rng.uniform(-1, 1, count)))]
    )
    points[:2, 1] = 90, -90
    return points


def frames(points):
    lon = np.radians(points[:, 0])
    east = np.column_stack([-np.sin(lon), np.cos(lon), 0 * lon])
    return np.stack([east, np.cross(GLOBE.embed(points), east)], axis=1)


def jacobian(function, points, step=1e-5):
    shifts = step * np.eye(points.shape[1])
    return np.stack([function(points + one) - function(points - one) for one in shifts], axis=-1) / (2 * step)


@pytest.mark.parametrize("domain", [PLANE, bv.Euclidean(3), TORUS])
def test_fitted_fields_and_their_draws_keep_their_law(domain):
    rng = np.random.default_rng(0)
    points, targets, values = *rng.random((2, 25, domain.dimension)), rng.normal(size=(25, domain.dimension))
    potential = matern(4, tuple(np.linspace(0.2, 0.3, domain.dimension)))
    for kind in bv.DivergenceFree, bv.CurlFree:
        field = bv.fit(domain, points, values, kernel=kind(potential), noise_std=0.1)
        for function in field.mean, field.draw(rng):
            slopes = jacobian(function, targets)
            breach = slopes - slopes.mT if kind is bv.CurlFree else np.einsum("nii->n", slopes)
            assert np.abs(breach).max() < 1e-5 * np.abs(slopes).max()


def test_a_fitted_field_on_the_globe_has_no_divergence():
    rng = np.random.default_rng(1)
    points, targets = scatter(GLOBE, 40, rng), scatter(GLOBE, 30, rng)[2:]
    kernel = bv.DivergenceFree(matern(4, 0.5))
    field = bv.fit(GLOBE, points, rng.normal(size=(40, 2)), kernel=kernel, noise_std=0.1, trend="constant")

    def fluxes(at):
        return field.mean(at) * np.column_stack([np.ones(len(at)), np.cos(np.radians(at[:, 1]))])

    slopes = jacobian(fluxes, targets, 1e-3)
    assert np.abs(np.einsum("nii->n", slopes)).max() < 1e-6 * np.abs(slopes).max()


def test_rotating_the_globe_rotates_the_field():
    rng, turn = np.random.default_rng(2), Rotation.from_rotvec([0.7, -1.1, 0.4])
    points, targets = scatter(GLOBE, 60, rng), scatter(GLOBE, 20, rng)
    values = bv.prior(GLOBE, bv.DivergenceFree(matern(3, 1))).sample(points, rng=0)[0] + rng.normal(
        0, 0.1, (60, 2)
    )

    def turned(at, vectors):
        x, y, z = turn.apply(GLOBE.embed(at)).T
        there = np.degrees(np.column_stack([np.arctan2(y, x), np.arcsin(z)]))
        return there, np.einsum(
            "nak,nk->na", frames(there), turn.apply(np.einsum("na,nak->nk", vectors, frames(at)))
        )

    kernel = bv.DivergenceFree(bv.Matern(nu=3))
    field, other = (
        bv.fit(GLOBE, *data, kernel=kernel) for data in ((points, values), turned(points, values))
    )
    there, expected = turned(targets, field.mean(targets))
    assert_allclose(other.mean(there), expected, atol=1e-4)
    assert_allclose(np.hypot(*other.std(there).T), np.hypot(*field.std(targets).T), rtol=1e-3)


def test_one_exact_vector_at_a_pole_may_come_under_several_longitudes():
    points = np.array([[0, 90], [90, 90], [33, 90], [10, 20.0]])
    values = frames(points) @ [1, 2, 0]
    field = bv.fit(GLOBE, points, values, kernel=FLOW, noise_std=0)
    assert_allclose(field.mean(points), values, atol=1e-9)
    with pytest.raises(bv.InputError, match="disagree"):
        bv.fit(GLOBE, points, np.ones((4, 2)), kernel=FLOW, noise_std=0)


def test_estimation_maximises_the_likelihood():
    rng = np.random.default_rng(3)
    points, kinds = rng.random((80, 2)), (bv.CurlFree, bv.DivergenceFree)
    terms = np.array([kind(matern(3, 0.3)).on(PLANE)(points) for kind in kinds] + [np.eye(160)])
    values = rng.multivariate_normal(np.zeros(160), np.tensordot([0.2, 1, 0.5], terms, 1))

    def cost(logs):
        return -multivariate_normal.logpdf(values, cov=np.tensordot(np.exp(logs), terms, 1))

    potential = bv.Matern(nu=3, length=0.3)
    kernel = bv.CurlFree(potential) + bv.DivergenceFree(potential)
    field = bv.fit(PLANE, points, values.reshape(80, 2), kernel=kernel, trend=None)
    found = [*(part.kernel.variance for part in field.kernel.parts), field.noise_std**2]
    assert_allclose(found, np.exp(minimize(cost, np.zeros(3), tol=1e-3).x), rtol=0.02)


def test_january_winds_beat_separate_fits(shared_data):
    import pandas

    table = pandas.read_csv(shared_data("wind_200hpa_monthly.csv.gz")).query("month == 1")
    points, winds = table[["lon", "lat"]].to_numpy(float), table[["u", "v"]].to_numpy(float)
    areas = np.cos(np.radians(points[:, 1]))
    sites, others = np.split(
        np.random.default_rng(0).choice(len(points), 1500, False, areas / areas.sum()), [500]
    )
    kernel = bv.CurlFree(bv.Matern(nu=3.5)) + bv.DivergenceFree(bv.Matern(nu=3.5))
    field = bv.fit(GLOBE, points[sites], winds[sites], kernel=kernel)
    errors = field.mean(points[others]) - winds[others]
    apart = [
        bv.fit(GLOBE, points[sites], own[sites], kernel=bv.Matern()).mean(points[others]) for own in winds.T
    ]
    assert np.linalg.norm(errors) < 0.75 * np.linalg.norm(np.transpose(apart) - winds[others])
    assert 0.90 < np.mean(np.abs(errors) < 1.96 * field.std(points[others], noise=True)) < 0.98


@pytest.mark.parametrize("domain", [GLOBE, PLANE, TORUS])
@pytest.mark.parametrize("kind", [bv.CurlFree, bv.DivergenceFree])
def test_realisations_have_the_kernels_variation_at_every_lag(domain, kind):
    rng, covariance = np.random.default_rng(4), kind(matern(1.3, 0.1)).on(domain)
    lags = np.outer([0, 1e-4, 3e-3, 0.1], [0, 60 if domain == GLOBE else 1])
    points = rng.uniform(-60, 60, (200, 2)) * (1 if domain == GLOBE else 0.05) + lags[:, None]
    positions = covariance.domain.embed(points.reshape(-1, 2))
    synthesis = synthesis_of(covariance, positions)
    draws = np.array([synthesis(rng)(positions) for _ in range(12)]).reshape(12, 4, 200, 2)
    along = np.einsum("iaa->ia", covariance(points[:, 0], points[:1, 0]).reshape(4, 2, 2))
    assert_allclose(np.mean(draws[:, 0] ** 2, axis=(0, 1)), along[0], rtol=0.15)
    assert_allclose(
        np.mean((draws[:, 1:] - draws[:, :1]) ** 2, axis=(0, 2)), 2 * (along[0] - along[1:]), rtol=0.15
    )


def test_realisations_of_coregional_sums_covary_as_the_matrices_say():
    values = bv.prior(PLANE, TWO_SCALES).draw(0)(np.random.default_rng(5).random((3000, 2)) * 100)
    assert_allclose(np.cov(values.T) / SIZES, [[2, -0.5], [-0.5, 3]], atol=0.25)


@pytest.mark.parametrize(
    ("domain", "kernel"),
    [(GLOBE, FLOW), (GLOBE, TWO_SCALES), (PLANE, FLOW + TWO_SCALES * 1e-6), (TORUS, FLOW)],
)
def test_the_fast_product_matches_the_direct_one(domain, kernel):
    rng, covariance = np.random.default_rng(6), kernel.on(domain)
    points = scatter(domain, 2500, rng)
    points[1000:] = points[2] + rng.normal(0, 0.2 if domain == GLOBE else 0.003, (1500, 2))
    positions = covariance.domain.embed(points)[rng.random(5000) < 0.9]
    tree = tree_on(covariance.domain, positions)
    weights = rng.normal(size=len(positions)) / np.sqrt(covariance.diagonal(tree.positions))
    product = FastProduct(covariance, tree, 1e-7)
    expansion, targets = Expansion(product, weights), covariance.domain.embed(scatter(domain, 20, rng))
    for found, x in (product.at_sites(weights)[::100], tree.positions[::100]), (expansion(targets), targets):
        assert (
            np.abs((found - expansion.directly(x)) / np.sqrt(covariance.diagonal(x) * len(weights))).max()
            < 1e-6
        )


def test_the_compiled_loop_of_a_torus_matches_numpy():
    covariance = bv.DivergenceFree(matern(1.5, 0.3)).on(bv.Torus([1, 1.5]))
    x = covariance.domain.embed(np.random.default_rng(7).random((30, 2)) * 2)
    assert_allclose(Compiled.between(covariance, x[:21], x), covariance.between(x[:21], x), atol=1e-9)


@pytest.mark.parametrize("solver", ["neighbors", "iterative"])
@pytest.mark.parametrize(
    ("domain", "kernel", "noise_std", "missing"),
    [(GLOBE, FLOW, 0.05, 0), (PLANE, TWO_SCALES, [50, 5e-5], 0.5)],
)
def test_the_large_solvers_match_dense(domain, kernel, noise_std, missing, solver):
    rng = np.random.default_rng(8)
    points, targets = scatter(domain, 600, rng), scatter(domain, 40, rng)
    values = bv.prior(domain, kernel).draw(rng)(points) + rng.normal(size=(600, 2)) * noise_std
    gone = np.flatnonzero(rng.random(600) < missing)
    values[gone, (points[gone, 0] < 0.3).astype(int)] = np.nan
    exact, field = (
        bv.fit(domain, points, values, kernel=kernel, noise_std=noise_std, solver=name)
        for name in ("dense", solver)
    )
    quantities = [lambda of: (of.mean(targets), of.std(targets)), lambda of: of.gradient(targets)]
    if kernel is FLOW:
        quantities += [lambda of: of.vorticity(targets), lambda of: of.helmholtz(targets).curl_free]
    for quantity in quantities:
        (mean, std), (exact_mean, exact_std) = quantity(field), quantity(exact)
        assert np.sqrt(np.mean(((mean - exact_mean) / exact_std) ** 2)) < 0.1
        assert np.quantile(np.abs(std / exact_std - 1), 0.95) < 0.05
    assert_array_equal(pickle.loads(pickle.dumps(field)).mean(targets), field.mean(targets))
    departures = (field.draw(rng)(targets) - exact.mean(targets)) / exact.std(targets)
    assert 0.7 < departures.std() < 1.3


def test_a_vector_field_is_saved_and_loaded(tmp_path):
    rng = np.random.default_rng(9)
    points = scatter(GLOBE, 20, rng)
    field = bv.fit(GLOBE, points, rng.normal(size=(20, 2)), kernel=FLOW, noise_std=0.1, trend="constant")
    field.save(tmp_path / "wind.besov")
    assert_array_equal(bv.load(tmp_path / "wind.besov").vorticity(points), field.vorticity(points))


def test_arrows_circle_the_pole_in_a_westerly():
    points = scatter(GLOBE, 60, np.random.default_rng(10))
    westerly = np.outer(np.cos(np.radians(points[:, 1])), [1, 0])
    field = bv.fit(GLOBE, points, westerly, kernel=bv.DivergenceFree(matern(4, 2)), noise_std=1e-3)
    figure = plot.draw(field, field.grid(10, bounds=[[-180, 180], [40, 90]]))
    (arrows,) = (one for one in figure.axes[0].collections if isinstance(one, Quiver))
    tangents = 1j * (arrows.X - 0.5 + 1j * (arrows.Y - 0.5))
    assert len(tangents) > 50
    assert_allclose(np.angle((arrows.U + 1j * arrows.V) / tangents), 0, atol=0.05)
