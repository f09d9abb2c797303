"""Random sites for least squares, and subsampling them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import roots_jacobi

import besov as bv
from besov.design import christoffel, proved_budget, sampling_density, subsample
from besov.recovery import eigenbasis

LEGENDRE = bv.Jacobi(0, 0)
SOBOLEV = bv.Spectral(lambda u: 1 / (1 + u**4), variance="spectral")
# So rough that much of its tail lies beyond the terms that are listed.
ROUGH = bv.Matern(nu=0.3, length=0.02)


def test_legendre_densities():
    basis = eigenbasis(LEGENDRE, size=4, kernel=SOBOLEV)
    assert_allclose(sampling_density(basis, [0, 1], "tail"), [0.705874, 8.074730], atol=1e-6)
    assert_allclose(sampling_density(basis, [0, 1], "simple"), [0.78125, 2.5])


@pytest.mark.parametrize("density", ["simple", "tail"])
def test_both_densities_are_one_on_the_torus(density):
    sites = christoffel(
        bv.Torus([1] * 10), 500, size=90, kernel=bv.MixedSobolev(s=1, length=1), density=density, rng=0
    )
    assert_allclose(sites.weights, 1 / 500)
    assert stats.kstest(sites.points.ravel(), "uniform").pvalue > 0.01


def test_draws_from_one_legendre_polynomial():
    (family,) = eigenbasis(LEGENDRE, size=4).families
    assert np.mean(family.draw(np.full(100_000, 3), np.random.default_rng(0)) ** 2) == pytest.approx(
        23 / 45, abs=0.003
    )


@pytest.mark.parametrize("powers", [(0, 0), (-0.9, 0.5), (20, 3)])
def test_the_envelope_holds_at_high_degrees(powers):
    (family,) = eigenbasis(bv.Jacobi(*powers), size=1).families
    points, thinness = family.proposals(600, np.random.default_rng(0))
    assert np.max(family.squares(family.domain.embed(points), 1500) * thinness) <= family.bound


@pytest.mark.parametrize(
    ("domain", "kernel", "density"),
    [
        (LEGENDRE, SOBOLEV, "simple"),
        (LEGENDRE, SOBOLEV, "tail"),
        (bv.Jacobi(1, -0.7), None, "simple"),
        (bv.Box([-1, 1], "dirichlet"), ROUGH, "tail"),
    ],
    ids=repr,
)
def test_draws_follow_their_density(domain, kernel, density):
    sites = christoffel(domain, 10_000, size=4, kernel=kernel, density=density, rng=1)
    x, shares = roots_jacobi(400, getattr(domain, "alpha", 0), getattr(domain, "beta", 0))
    shares *= sampling_density(sites.basis, x, density) / shares.sum()
    assert shares.sum() == pytest.approx(1, abs=1e-3)
    waves = np.cos(np.arange(1, 13) * np.arccos(np.append(x, sites.points))[:, None])
    assert_allclose(waves[400:].mean(axis=0), shares @ waves[:400], atol=3.5 * np.sqrt(0.5 / 10_000))
    assert_allclose(sites.weights * sampling_density(sites.basis, sites.points, density), 1 / 10_000)


def test_draws_on_a_graph_follow_their_density():
    affinities = np.diag(np.geomspace(0.01, 10, 119), 1)
    graph, kernel = bv.Graph(affinities + affinities.T), bv.Matern(nu=0.3, length=0.5)
    sites = christoffel(graph, 40_000, size=3, kernel=kernel, density="tail", rng=0)
    expected = sampling_density(sites.basis, np.arange(120), "tail") * 40_000 / 120
    assert stats.chisquare(np.bincount(sites.points.astype(int)), expected).pvalue > 0.01


def test_budgets():
    assert [proved_budget(n, r=2, c=10) for n in (1000, 10_000)] == [7, 54]
    sites = christoffel(LEGENDRE, size=48, rng=0)
    assert len(sites) == 744
    assert len(christoffel(LEGENDRE, 744).basis) == 48
    assert 0.35 < sites.frame_bounds[0] < 0.7
    assert_array_equal(np.asarray(sites), christoffel(LEGENDRE, size=48, rng=0).points)


def test_legendre_sites_beat_uniform_ones_threefold():
    degrees, ends = np.arange(400), np.cos(np.linspace(0, np.pi, 97))
    roots = np.sqrt((2 * degrees + 1) / (1 + (degrees * (degrees + 1.0)) ** 2))

    def terms(x):
        return np.polynomial.legendre.legvander(x.ravel(), degrees[-1]) * roots

    def worst_error(points):
        field = bv.least_squares(LEGENDRE, points, np.zeros(743), size=48)
        return np.linalg.norm(terms(ends) - field.cardinal_weights(ends) @ terms(field.points), axis=1).max()

    even = np.median([worst_error(np.random.default_rng(seed).uniform(-1, 1, 743)) for seed in range(21)])
    for density in ("simple", "tail"):
        designs = (
            christoffel(LEGENDRE, 743, size=48, kernel=SOBOLEV, density=density, rng=s) for s in range(7)
        )
        median = np.median([worst_error(sites) for sites in designs])
        assert median == pytest.approx(0.022, rel=0.15)
        assert median < even / 3


@pytest.mark.parametrize(
    ("domain", "size", "count", "measured"),
    [(LEGENDRE, 48, 96, 0.5), (LEGENDRE, 20, 21, 0), (bv.Sphere(), 121, 242, 0.3)],
    ids=repr,
)
def test_subsampling_keeps_its_lower_frame_bound(domain, size, count, measured):
    many = christoffel(domain, size=size, rng=0)
    few = subsample(domain, many, count)
    old, new = (sites.basis(sites).T * sites.weights @ sites.basis(sites) for sites in (many, few))
    least = np.linalg.eigvals(np.linalg.solve(old, new)).real.min()
    assert least >= max((1 - np.sqrt(size / count)) ** 2, measured)
    assert len(few) <= count
    assert np.isin(few.points, many.points).all()
    assert few.frame_bounds[0] == pytest.approx(np.linalg.eigvalsh(new)[0])


def test_subsampling_counts_repeats_as_weights():
    few = subsample(LEGENDRE, np.linspace(-1, 1, 6), 40, size=4)
    times = few.weights * 40
    assert_allclose(times, np.rint(times))
    assert times.sum() == pytest.approx(40)


def test_bad_requests_are_refused():
    sites = christoffel(LEGENDRE, size=5, rng=0)
    for call, message in [
        (lambda: christoffel(LEGENDRE, 50, density="best"), "no density"),
        (lambda: christoffel(LEGENDRE, 50, density="tail"), "smoothness and length"),
        (lambda: christoffel(LEGENDRE), "either size"),
        (lambda: subsample(LEGENDRE, sites, 5), "6 or more"),
        (lambda: subsample(bv.Jacobi(1, 1), sites), "were drawn on"),
        (lambda: subsample(LEGENDRE, sites, size=2000), "takes too long"),
    ]:
        with pytest.raises(bv.InputError, match=message):
            call()


def test_sites_on_a_cyclic_group_are_whole():
    hours = bv.Cyclic(24)
    assert set(bv.design.christoffel(hours, 300, size=5, rng=0).points) == set(range(24))
    assert set(bv.design.quasi_uniform(hours, 24)) == set(range(24))
