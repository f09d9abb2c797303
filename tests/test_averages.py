"""Averages and exceedance probabilities, against dense covariances and closed forms."""

import numpy as np
import pytest
from geometries import icosphere
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from test_manual import run_examples

import besov as bv
from besov.solvers import sums

PLANE = bv.Euclidean(2)
KERNEL = bv.Matern(nu=1.5, length=0.3, variance=2)
RNG = np.random.default_rng(0)
SITES, TARGETS, WEIGHTS = RNG.random((500, 2)), 1.1 * RNG.random((300, 2)), RNG.random(300)
VALUES = np.sin(4 * SITES[:, 0]) + 0.1 * RNG.normal(size=500)


def by_matrix(field, targets, weights):
    shares = weights / weights.sum()
    return shares @ field.mean(targets), np.sqrt(shares @ field.covariance(targets) @ shares)


@pytest.mark.parametrize("length", [0.3, (0.2, 0.5)])
def test_an_average_matches_the_dense_covariance(solver, length, monkeypatch):
    monkeypatch.setattr(sums, "_FEW", 0)
    options = {"kernel": bv.Matern(nu=1.5, length=length, variance=2), "noise_std": 0.1, "trend": "linear"}
    mean, std = by_matrix(bv.fit(PLANE, SITES, VALUES, **options), TARGETS, WEIGHTS)
    average = bv.fit(PLANE, SITES, VALUES, solver=solver, **options).average(TARGETS, WEIGHTS)
    assert average.mean == pytest.approx(mean, abs=0.1 * std)
    assert average.std == pytest.approx(std, rel=0.01)


def test_an_average_that_is_known_far_better_than_the_prior(solver, monkeypatch):
    options = {"kernel": bv.Matern(nu=1.5, length=30, variance=1e4), "noise_std": 0.01}
    _, std = by_matrix(bv.fit(PLANE, SITES, np.sin(SITES[:, 0]), **options), TARGETS / 1.1, WEIGHTS)
    monkeypatch.setattr(sums, "_FEW", 0)
    field = bv.fit(PLANE, SITES, np.sin(SITES[:, 0]), solver=solver, **options)
    assert field.average(TARGETS / 1.1, WEIGHTS).std == pytest.approx(std, rel=0.02)


@pytest.mark.parametrize("solver", ["dense", "sparse"])
def test_the_average_of_a_mesh_is_weighted_by_area(solver):
    vertices, faces = icosphere(2)
    mesh, sites = bv.Mesh(vertices * [1, 1, 3], faces), np.arange(0, 162, 3)
    field = bv.fit(mesh, sites, np.sin(sites), kernel=KERNEL, noise_std=0.1, solver=solver)
    assert_allclose(field.average(), by_matrix(field, np.arange(162), mesh.pencil.mass.diagonal()), rtol=1e-6)


def test_the_mean_of_the_sphere_is_its_constant_mode():
    degrees = np.arange(20_000)
    power = (3 / 0.3**2 + degrees * (degrees + 1.0)) ** -2.5
    expected = np.sqrt(2 * power[0] / (power @ (2 * degrees + 1)))
    assert_allclose(bv.prior(bv.Sphere(), KERNEL).average(spacing=4), (0, expected), rtol=1e-3)


def test_an_interval_of_the_exponential_kernel():
    field = bv.prior(bv.Euclidean(1), bv.Matern(nu=0.5, length=1, variance=1))
    assert field.average(bounds=[1, 3]).std ** 2 == pytest.approx((1 + np.exp(-2)) / 2, rel=1e-5)


def test_a_region_across_the_date_line_is_weighted_by_area():
    sites = [160, 0] + SITES * [40, 80]
    field = bv.fit(bv.Sphere(), sites, np.sin(np.radians(sites[:, 1])), kernel=KERNEL, noise_std=0)
    assert field.average(bounds=[[170, 190], [30, 70]], spacing=1).mean == pytest.approx(0.71985, abs=2e-4)


def test_exceedance_is_the_normal_tail():
    field = bv.fit(PLANE, SITES, VALUES, kernel=KERNEL, noise_std=0.1)
    for noise in (False, True):
        expected = norm.sf(WEIGHTS, field.mean(TARGETS), field.std(TARGETS, noise=noise))
        assert_allclose(field.exceedance(TARGETS, WEIGHTS, noise=noise), expected)
    wall = bv.prior(bv.Box([0, 1], "dirichlet"), KERNEL)
    assert_array_equal(wall.exceedance([0, 0], [-1, 1]), [1, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda field: field.average(), "give the bounds"),
        (lambda field: field.average([]), "no targets"),
        (lambda field: field.average(TARGETS, [1, 2]), "one per target"),
        (lambda field: field.average(TARGETS[:2], [1, np.nan]), "row 1"),
        (lambda field: field.average(TARGETS[:2], [1, -1]), "add up to zero"),
        (lambda field: field.average(TARGETS, bounds=[0, 1, 0, 1]), "either"),
        (lambda field: field.average(bounds=[0, 1, 0, 1], spacing=1e-6), "limit"),
        (lambda field: field.exceedance(TARGETS, [1, 2]), "threshold"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(bv.InputError, match=message):
        call(bv.prior(PLANE, KERNEL))


def test_the_manual_runs():
    names = run_examples("random-fields.md")
    assert names["draws"].mean(axis=1).std() == pytest.approx(names["average"].std, rel=0.15)
