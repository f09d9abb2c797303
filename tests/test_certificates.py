"""Worst-case errors: no function exceeds them, and one attains them."""

import math
from functools import cache, partial

import numpy as np
import pytest
from geometries import icosphere
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import degrees, hills

import besov as bv
from besov.analysis import native_norm, worst_case_error, worst_function
from besov.design import quasi_uniform

SPHERE, PLANE = bv.Sphere(), bv.Euclidean(2)
BESOV = bv.Besov(sigma=2, length=1, variance="spectral")
MATERN = bv.Matern(nu=1.5, length=0.5, variance=2)
OCTAHEDRON = degrees(np.vstack([np.eye(3), -np.eye(3)]))
EXACT = {"noise_std": 0, "trend": None}
# Each is a domain, the kernel whose norm is meant, and the arguments of `fit`.
METHODS = {
    "interpolation": (SPHERE, BESOV, {"kernel": BESOV, **EXACT}),
    "truncated": (
        SPHERE,
        BESOV,
        {"kernel": bv.Besov(sigma=2, length=1, variance="spectral", levels=2), **EXACT},
    ),
    "smoothing": (bv.Torus(3), MATERN, {"kernel": MATERN, "noise_std": 0.3}),
    "another kernel": (SPHERE, MATERN, {"kernel": BESOV, "noise_std": 0.01, "trend": "linear"}),
    "mesh": (bv.Mesh(*icosphere(2)), MATERN, {"kernel": MATERN, "noise_std": 0}),
}


@cache
def places(name):
    """Return sites, and other points."""
    points = np.random.default_rng(0).permutation(quasi_uniform(METHODS[name][0], 60))
    return points[:25], points[25:]


def fitted(name, function):
    (domain, _, options), (sites, _) = METHODS[name], places(name)
    return bv.fit(domain, sites, function(sites), **options)


def test_the_octahedron():
    field, corner = bv.fit(SPHERE, OCTAHEDRON, np.zeros(6), kernel=BESOV, **EXACT), degrees(np.ones((1, 3)))
    assert worst_case_error(field, corner) == pytest.approx([0.6190224876], abs=1e-9)
    supremum = worst_case_error(field, norm=2)
    assert supremum == pytest.approx(2 * 0.6190224876, abs=1e-6)
    assert abs(supremum.point[1]) == pytest.approx(corner[0, 1], abs=0.1)
    assert "from below" in repr(supremum)


def test_a_truncated_kernel_is_judged_by_the_whole_one():
    kernel, sites = bv.Besov(sigma=2, length=1, variance="spectral", levels=3), quasi_uniform(SPHERE, 200)
    field = bv.fit(SPHERE, sites, np.zeros(200), kernel=kernel, **EXACT)
    assert field.std(quasi_uniform(SPHERE, 3000)).max() < 0.02
    assert worst_case_error(field) == pytest.approx(0.251, rel=0.05)
    twice = bv.fit(SPHERE, sites, np.zeros(200), kernel=kernel + kernel, **EXACT)
    assert_allclose(worst_case_error(twice, OCTAHEDRON), math.sqrt(2) * worst_case_error(field, OCTAHEDRON))


@pytest.mark.parametrize("name", METHODS)
@given(seed=st.integers(0, 2**32), terms=st.integers(1, 60), data_error=st.sampled_from([0, 0.05]))
def test_no_function_exceeds_its_certificate(name, seed, terms, data_error):
    (domain, kernel, _), rng = METHODS[name], np.random.default_rng(seed)
    cov, targets = kernel.on(domain), places(name)[1]
    centres, shares = rng.permutation(np.concatenate(places(name)))[:terms], rng.normal(size=terms)
    field = fitted(name, lambda x: cov(x, centres) @ shares + data_error * rng.choice([-1, 1], len(x)))
    norm = math.sqrt(shares @ cov(centres) @ shares)
    bound = worst_case_error(field, targets, kernel=kernel, norm=norm, data_error=data_error)
    assert (np.abs(field.mean(targets) - cov(targets, centres) @ shares) <= bound * (1 + 1e-9)).all()


@pytest.mark.parametrize("name", METHODS)
def test_the_worst_function_attains_the_certificate(name):
    domain, kernel, _ = METHODS[name]
    blank = fitted(name, lambda x: np.zeros(len(x)))
    supremum = worst_case_error(blank, kernel=kernel)
    assert supremum.exact == (name == "mesh")
    assert supremum >= worst_case_error(blank, quasi_uniform(domain, 150), kernel=kernel).max()
    worst, target = worst_function(blank, supremum.point, kernel=kernel), [supremum.point]
    assert worst(target) - fitted(name, worst).mean(target) == pytest.approx(supremum, rel=1e-8)
    centres = np.concatenate([places(name)[0], target])
    assert worst(centres) @ np.linalg.solve(kernel.on(domain)(centres), worst(centres)) == pytest.approx(1)


def test_covariates_and_errors_in_the_data_count_by_their_weights():
    rng = np.random.default_rng(0)
    sites, targets, heights = rng.random((12, 2)), rng.random((5, 2)), rng.normal(size=17)
    fields = [
        bv.fit(PLANE, sites, unit, kernel=MATERN, noise_std=0, covariates=heights[:12]) for unit in np.eye(12)
    ]
    weights = np.array([field.mean(targets, covariates=heights[12:]) for field in fields])
    assert_allclose(
        worst_case_error(fields[0], targets, covariates=heights[12:], norm=3, data_error=0.1),
        3 * fields[0].std(targets, covariates=heights[12:]) + 0.1 * np.abs(weights).sum(axis=0),
    )
    with pytest.raises(bv.InputError, match="Pass targets"):
        worst_case_error(fields[0])


def test_an_approximate_solver_pays_for_its_departure():
    rng = np.random.default_rng(0)
    sites, targets = rng.random((300, 2)), rng.random((20, 2))
    dense, rough = (
        bv.fit(PLANE, sites, hills(sites), kernel=MATERN, noise_std=0.05, solver=solver)
        for solver in ("dense", "neighbors")
    )
    departure = np.abs(rough.mean(targets) - dense.mean(targets))
    assert departure.max() > 1e-6
    assert_allclose(worst_case_error(rough, targets), worst_case_error(dense, targets) + departure)


def test_any_linear_method_even_with_complex_weights():
    class Rotated:
        domain, points, kernel = bv.Torus(3), np.array([0.0]), MATERN

        def cardinal_weights(self, targets):
            return np.full((len(targets), 1), 1j)

    # |f(0) − i f(0)| is √2 |f(0)|, and |f(0)| is at most √K(0, 0).
    assert worst_case_error(Rotated(), [0]) == pytest.approx([2])
    assert abs((1 - 1j) * worst_function(Rotated(), 0)([0])) == pytest.approx([2])


@pytest.mark.parametrize("method", [partial(bv.least_squares, degree=3), bv.network])
@given(seed=st.integers(0, 2**32))
@settings(max_examples=4)
def test_least_squares_and_networks_keep_and_attain_their_certificates(method, seed):
    (sites, targets), cov = places("interpolation"), BESOV.on(SPHERE)
    shares = np.random.default_rng(seed).normal(size=len(targets))
    field = method(SPHERE, sites, cov(sites, targets) @ shares)
    bound = worst_case_error(field, targets, kernel=BESOV)
    errors = np.abs(field.mean(targets) - cov(targets) @ shares)
    assert (errors <= bound * math.sqrt(shares @ cov(targets) @ shares)).all()
    worst, target = worst_function(field, targets[0], kernel=BESOV), targets[:1]
    assert worst(target) - method(SPHERE, sites, worst(sites)).mean(target) == pytest.approx(bound[0])


def test_with_no_data_the_worst_error_is_the_prior_std():
    assert worst_case_error(bv.prior(SPHERE, MATERN)) == pytest.approx(math.sqrt(2))


def test_the_data_bound_the_norm_from_below():
    cov, values = BESOV.on(SPHERE), np.arange(6.0)
    field = bv.fit(SPHERE, OCTAHEDRON, values, kernel=BESOV, **EXACT)
    assert native_norm(field) == pytest.approx(math.sqrt(values @ np.linalg.solve(cov(OCTAHEDRON), values)))


def test_bad_requests_are_refused():
    field = bv.fit(SPHERE, OCTAHEDRON, np.zeros(6), kernel=BESOV, **EXACT)
    skewed = bv.fit(SPHERE, OCTAHEDRON, np.arange(1, 7), kernel=BESOV, transform="log", **EXACT)
    for call, message in [
        (lambda: worst_case_error(SPHERE), "must come from fit"),
        (lambda: worst_case_error(field, kernel=bv.Besov(sigma=2)), "no value for length"),
        (lambda: worst_case_error(skewed), "field.transformed"),
        (lambda: worst_case_error(field, norm=-1), "norm must be"),
        (lambda: worst_case_error(field, OCTAHEDRON, mask=bool), "either targets"),
        (lambda: worst_function(field, OCTAHEDRON), "Give one"),
        (lambda: worst_function(field, OCTAHEDRON[0]), "no error"),
    ]:
        with pytest.raises(bv.InputError, match=message):
            call()
