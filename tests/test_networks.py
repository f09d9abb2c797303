"""Networks on spheres, against their Legendre series."""

import pickle

import numpy as np
import pytest
from numpy.polynomial.legendre import legval
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import besov as bv
from besov.design import geometry, quasi_uniform

BALL, KERNEL = bv.Hypersphere(2), bv.Matern(nu=1.5, length=0.7, variance=1)
OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)])
SITES = Rotation.from_rotvec([0.3, 1.1, -0.7]).apply(np.array(quasi_uniform(BALL, 50)))
VALUES, TARGETS = np.exp(SITES[:, 0]) * SITES[:, 2], quasi_uniform(BALL, 21)


def zonal(order, x, y):
    """Z[(1 + k(k + 1))^−order], under the measure of area."""
    k = np.arange(3000 if order < 3 else 600)
    return legval(np.clip(x @ y.T, -1, 1), (1.0 + k * (k + 1)) ** -order * (2 * k + 1) / (4 * np.pi))


def test_the_kernels_and_gamma_of_the_octahedron():
    field = bv.network(BALL, OCTAHEDRON, np.arange(6), centres=OCTAHEDRON)
    assert field.gamma == pytest.approx(1.060784, abs=1e-6)
    at_one = [kernel.on(BALL)([0, 0, 1])[0, 0] / (4 * np.pi) for kernel in (field.rough, field.smooth)]
    assert_allclose(at_one, [0.1222057134, 0.0899685280], atol=1e-10)


def test_one_site_on_its_centre():
    # Here γ² = G ψ(1)/φ(1)², with G = 0.0827151476 where the paper's (26) has 1.
    field = bv.network(BALL, [0, 0, 1], [1], centres=[[0, 0, 1]])
    assert field.gamma**2 * 0.0899685280**2 / 0.1222057134 == pytest.approx(0.0827151476, abs=1e-9)


def test_gamma_falls_as_centres_are_added():
    # With few centres γ depends much on how the sites happen to be turned.
    turned = [Rotation.from_quat(q).apply(SITES) for q in np.random.default_rng(0).normal(size=(5, 4))]
    gammas = [
        np.median([bv.network(BALL, sites, VALUES, centres=count).gamma for sites in turned])
        for count in (50, 60, 75, 100, 200)
    ]
    assert gammas[0] > gammas[1] > 2
    assert_allclose(gammas[2:], [1.58, 1.25, 1.07], rtol=0.03)
    assert len(bv.network(BALL, SITES, VALUES).centres) == 100


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_centres_grow_until_gamma_is_met(dimension):
    sphere, sites = bv.Hypersphere(dimension), np.random.default_rng(0).normal(size=(20, dimension + 1))
    sites /= np.linalg.norm(sites, axis=1)[:, None]
    field = bv.network(sphere, sites, sites[:, 0] ** 3)
    assert 1 <= field.gamma <= 2 < bv.network(sphere, sites, sites[:, 0], centres=40).gamma
    assert_allclose(field.mean(sites), sites[:, 0] ** 3, atol=1e-12)


def test_one_close_pair_needs_far_fewer_centres_than_its_separation_suggests():
    sites = np.vstack([SITES, Rotation.from_rotvec([0.03, 0, 0]).apply(SITES[:1])])
    field = bv.network(BALL, sites, sites[:, 0])
    assert len(field.centres) * (geometry(BALL, sites).separation / 2) ** 2 < 0.1


def test_the_least_eigenvalue_falls_slower_than_lemma_5_allows():
    rough, sets = bv.network(BALL, SITES, VALUES).rough.on(BALL), [quasi_uniform(BALL, n) for n in (50, 400)]
    least = [np.linalg.eigvalsh(rough(sites))[0] for sites in sets]
    separations = [geometry(BALL, sites).separation for sites in sets]
    assert np.polyfit(np.log(separations), np.log(least), 1)[0] == pytest.approx(2 * 2 - 2, abs=0.15)


def test_the_network_solves_the_saddle_point_system():
    field = bv.network(BALL, SITES, VALUES, centres=70, trend=None)
    gram, at_sites = zonal(4, field.centres, field.centres), zonal(3, SITES, field.centres)
    system = np.block([[gram, at_sites.T], [at_sites, np.zeros((50, 50))]])
    weights = np.linalg.solve(system, np.append(np.zeros(70), VALUES))[:70]
    assert_allclose(field.mean(TARGETS), zonal(3, TARGETS, field.centres) @ weights, atol=1e-7)
    assert_allclose(
        field.smooth.on(BALL)(TARGETS, field.centres) @ field.weights, field.mean(TARGETS), atol=1e-7
    )
    assert_allclose(field.cardinal_weights(TARGETS) @ VALUES, field.mean(TARGETS), atol=1e-12)


def test_the_network_is_near_best_and_the_worst_function_attains_gamma():
    centres = quasi_uniform(BALL, 60)
    gram, at_sites, rough = zonal(4, centres, centres), zonal(3, SITES, centres), zonal(2, SITES, SITES)
    captured = at_sites @ np.linalg.solve(gram, at_sites.T)
    ratios, mixtures = np.linalg.eig(np.linalg.solve(captured, rough))

    def loss(mixture):
        """‖f − s‖ / dist(f, Φ) for f = Σ mixture · ψ(site ·)."""
        products = mixture @ at_sites
        field = bv.network(BALL, SITES, rough @ mixture, centres=centres, products=lambda _: products)
        weights, square = 4 * np.pi * field.weights, mixture @ rough @ mixture
        error = square - 2 * weights @ products + weights @ gram @ weights
        return np.sqrt(error / (square - mixture @ captured @ mixture)) / field.gamma

    assert loss(mixtures[:, ratios.real.argmax()].real) == pytest.approx(1, abs=1e-4)
    assert all(loss(mixture) < 1 for mixture in np.random.default_rng(0).normal(size=(3, 50)))


def test_samples_alone_do_not_recover_a_network():
    centres = quasi_uniform(BALL, 100)
    values, truth = zonal(3, SITES, centres[:1])[:, 0], zonal(3, TARGETS, centres[:1])[:, 0]
    blind = bv.network(BALL, SITES, values, trend=None)
    told = bv.network(BALL, SITES, values, products=lambda at: zonal(4, at, centres[:1])[:, 0])
    assert np.abs(blind.mean(TARGETS) - truth).max() > 1e-6
    assert_allclose(told.mean(TARGETS), truth, atol=1e-9)
    with pytest.raises(bv.InputError, match="no cardinal weights"):
        bv.analysis.worst_case_error(told, TARGETS, kernel=told.rough)


def test_a_gram_matrix_beyond_double_precision():
    """On the circle with even centres G is circulant, so its inverse has a series of its own."""
    count, alpha, beta, angles = 64, 7, 2, np.random.default_rng(0).uniform(0, 2 * np.pi, 13)
    waves = np.arange(-4 * count, 4 * count)
    smooth, rough = ((1.0 + waves**2) ** -order for order in (alpha, beta))
    norms = np.sqrt((smooth**2 / rough).reshape(-1, count).sum(axis=0))
    assert (norms.max() / norms.min()) ** 2 > 1e30
    frame = (np.exp(1j * np.outer(angles, waves)) * smooth).reshape(13, -1, count).sum(axis=1) / norms
    expected = frame[8:] @ np.linalg.pinv(frame[:8]) @ np.sin(angles[:8] ** 2)

    def points(theta):
        return np.column_stack([np.cos(theta), np.sin(theta)])

    options = {
        "alpha": alpha,
        "beta": beta,
        "trend": None,
        "centres": points(np.arange(count) * 2 * np.pi / count),
    }
    field = bv.network(bv.Hypersphere(1), points(angles[:8]), np.sin(angles[:8] ** 2), **options)
    assert_allclose(field.mean(points(angles[8:])), expected.real, atol=1e-7)


def test_the_papers_ill_conditioned_case_interpolates():
    field = bv.network(BALL, SITES, VALUES, alpha=4, beta=2, centres=400)
    assert 1 < field.gamma < 1.07
    assert_allclose(field.mean(SITES), VALUES, atol=1e-13)


def test_it_is_a_field_on_the_globe(tmp_path):
    earth, sites = bv.Sphere(6371), quasi_uniform(bv.Sphere(), 30)
    kernel, values = bv.Matern(nu=1.5, length=4000, variance=1), np.sin(sites[:, 1] / 30)
    field, targets = bv.network(earth, sites, values, kernel=kernel), sites[:9] * 0.9
    assert_allclose(field.std(targets), bv.analysis.worst_case_error(field, targets), rtol=1e-8)
    assert_allclose(field.std(sites), 0, atol=1e-6)
    assert_allclose(
        bv.network(bv.Sphere(), sites, values + 1e6).mean(targets) - 1e6, field.mean(targets), atol=1e-7
    )
    assert field.grid(90)["mean"].sel(lon=0, lat=0) == pytest.approx(field.mean([0, 0])[0])
    field.save(tmp_path / "network.besov")
    for copy in (bv.load(tmp_path / "network.besov"), pickle.loads(pickle.dumps(field))):
        assert_array_equal(copy.mean(targets), field.mean(targets))
        assert_array_equal(copy.std(targets), field.std(targets))
        assert copy.report.gamma == field.gamma


def test_held_out_errors_are_those_of_a_new_network():
    field, out = bv.network(BALL, SITES, VALUES, kernel=KERNEL), np.arange(50) % 5 == 0
    rest = bv.network(BALL, SITES[~out], VALUES[~out], centres=field.centres, kernel=KERNEL)
    errors, variances = field.solution.posterior.held_out(np.arange(50) % 5)
    assert_allclose(errors[out], VALUES[out] - rest.mean(SITES[out]), atol=1e-10)
    assert_allclose(variances[out], rest.std(SITES[out]) ** 2, rtol=1e-7)


def test_repeats_are_merged():
    field = bv.network(BALL, SITES[[*range(50), 3]], VALUES[[*range(50), 3]], kernel=KERNEL)
    assert field.report.merged.tolist() == [50]


CUBE = np.array(np.meshgrid(*[[-1, 1]] * 3)).reshape(3, 8).T / np.sqrt(3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"centres": CUBE}, "8 centres takes all values"),
        ({"centres": 5}, "5 centres takes all values"),
        ({"centres": 10**6}, "to 10,000 centres"),
        ({"alpha": 2}, "exceed beta"),
        ({"beta": 1}, "beta must be"),
        ({"gamma": 1}, "gamma must be"),
        ({"trend": "linear"}, "takes trend"),
        ({"domain": bv.Euclidean(3)}, "Sphere or a Hypersphere"),
        ({"points": OCTAHEDRON[[0, 0, 1, 2, 3, 4]]}, "share a site"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(bv.InputError, match=message):
        bv.network(**{"domain": BALL, "points": OCTAHEDRON, "values": np.arange(6), **options})


def test_crowded_sites_are_refused_before_any_large_network_is_tried():
    town = np.random.default_rng(0).uniform(0, 5, (800, 2))
    with pytest.raises(bv.InputError, match="more than the limit"):
        bv.network(bv.Sphere(), town, town[:, 0])
