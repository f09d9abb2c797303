"""Gradients, divergence, vorticity and Helmholtz parts, against closed forms and dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import besov as bv

PLANE = bv.Euclidean(2)


def matern(nu, length=0.5, variance=1.0):
    return bv.Matern(nu=nu, length=length, variance=variance)


def on_globe(rng, count):
    return np.column_stack([rng.uniform(-180, 180, count), np.degrees(np.arcsin(rng.uniform(-1, 1, count)))])


@pytest.mark.parametrize(
    ("nu", "rtol"), [(1.05, 3e-3), (1.2, 1e-4), (1.5, 1e-6), (2, 1e-6), (2.5, 1e-7), (np.inf, 1e-8)]
)
@pytest.mark.parametrize("length", [1e-6, (2.0, 1e5)])
def test_the_prior_gradient_has_the_std_of_the_closed_form(nu, rtol, length):
    mean, std = bv.prior(PLANE, matern(nu, length, 4)).gradient([[5e6, 1]])
    assert not mean.any()
    assert_allclose(std[0], 2 / np.sqrt(1 - 1 / nu) / np.broadcast_to(length, 2), rtol=rtol)


@pytest.mark.parametrize("domain", [PLANE, bv.Sphere(6371), bv.Torus([1, 2]), bv.Box([[0, 1], [0, 1]])])
@pytest.mark.parametrize(
    "kernel",
    [
        matern(0.1),
        matern(0.5),
        matern(1),
        matern(2.5) + matern(0.5, variance=1e-4),
        bv.Besov(sigma=2, length=1, variance=1),
    ],
)
def test_a_rough_kernel_has_no_gradient(domain, kernel):
    with pytest.raises(bv.InputError, match="too rough"):
        bv.prior(domain, kernel).gradient([[0.3, 0.4]])


def test_the_gradient_matches_kriging_with_the_kernels_derivative():
    rng = np.random.default_rng(0)
    x, targets = rng.random((60, 2)), rng.random((20, 2))
    targets[0], y = x[0], np.sin(3 * x[:, 0]) + 2 * x[:, 1]
    kernel = matern(1.5, 3**0.5)
    found = bv.fit(PLANE, x, y, kernel=kernel, noise_std=0.01, trend="linear").gradient(targets)
    terms, z = np.column_stack([np.ones(60), x]), targets[:, None] - x
    system = np.block([[kernel.on(PLANE)(x) + 1e-4 * np.eye(60), terms], [terms.T, np.zeros((3, 3))]])
    for axis in range(2):
        shared = -z[..., axis] * np.exp(-np.linalg.norm(z, axis=2))
        right = np.hstack([shared, np.tile(np.eye(3)[1 + axis], (20, 1))])
        weights = np.linalg.solve(system, right.T).T
        assert_allclose(found.mean[:, axis], weights[:, :60] @ y, atol=1e-6)
        assert_allclose(found.std[:, axis], np.sqrt(1 - np.sum(weights * right, axis=1)), rtol=1e-5)


@pytest.mark.parametrize(
    ("domain", "kernel"),
    [
        (bv.Sphere(2), matern(3, 0.05)),
        (bv.Torus([1, 1]), matern(3, (0.2, 0.4))),
        (bv.Box([[0, 1], [0, 1]], "dirichlet"), matern(3)),
        (bv.Product(bv.Sphere(2), bv.Euclidean(1)), matern(3, (0.05, 1))),
        (PLANE, bv.MixedSobolev(s=3, length=0.2, variance=1)),
        (PLANE, bv.Coregional(matern(3), [[1, 2], [2, 4]])),
        (PLANE, bv.Coregional(matern(3), [[1, 1], [1, 4]]) + bv.Coregional(matern(4, 0.2), np.eye(2))),
    ],
)
def test_the_gradient_is_the_limit_of_the_posteriors_differences(domain, kernel):
    rng = np.random.default_rng(1)
    x, targets = rng.random((30, len(domain.axes))), rng.uniform(0.01, 0.99, (4, len(domain.axes)))
    values = rng.normal(size=30 if kernel.is_scalar else (30, 2))
    field = bv.fit(domain, x, values, kernel=kernel, noise_std=0.2)
    found = field.gradient(targets)
    for axis, name in enumerate(domain.axes):
        step = 3e-4 * np.eye(len(domain.axes))[axis]
        unit = {"lon": np.radians(2) * np.cos(np.radians(targets[:, 1])), "lat": np.radians(2)}.get(name, 1)
        ahead, behind, span = targets + step, targets - step, 6e-4 * unit
        assert_allclose(
            found.mean[..., axis].T, (field.mean(ahead) - field.mean(behind)).T / span, 1e-3, 1e-4
        )
        variance = field.covariance(ahead) + field.covariance(behind) - 2 * field.covariance(ahead, behind)
        assert_allclose(found.std[..., axis].ravel(), np.sqrt(variance.diagonal()) / span, 1e-3)


def test_the_gradient_at_a_pole_follows_the_longitude():
    points = on_globe(np.random.default_rng(2), 200)
    field = bv.fit(bv.Sphere(), points, bv.Sphere().embed(points)[:, 0], kernel=matern(4, 1), noise_std=1e-4)
    assert_allclose(field.gradient([[0, 90], [90, 90]]).mean, [[0, -1], [-1, 0]], atol=1e-3)


def test_a_flow_on_the_globe_is_taken_apart():
    rng = np.random.default_rng(3)
    points, targets = on_globe(rng, 150), np.vstack([on_globe(rng, 20), [[30, 90]]])
    kernel = bv.CurlFree(matern(5, 3)) + bv.DivergenceFree(matern(4, 3))
    # A rigid rotation, and a flow from pole to pole.
    ring = np.cos(np.radians(points[:, 1:]))
    field = bv.fit(bv.Sphere(2), points, ring * [3, 1], kernel=kernel, noise_std=1e-4)
    latitudes = np.radians(targets[:, 1])
    assert_allclose(field.vorticity(targets).mean, 3 * np.sin(latitudes), atol=0.01)
    assert_allclose(field.divergence(targets).mean, -np.sin(latitudes), atol=0.01)
    parts = field.helmholtz(targets)
    assert_allclose(parts.curl_free.mean, np.outer(np.cos(latitudes), [0, 1]), atol=2e-3)
    assert_allclose(parts.divergence_free.mean, np.outer(np.cos(latitudes), [3, 0]), atol=2e-3)


@pytest.mark.parametrize("length", [0.5, (0.3, 0.6)])
def test_the_parts_match_dense_algebra(length):
    rng = np.random.default_rng(4)
    x, values, targets = rng.random((25, 2)), rng.normal(size=(25, 2)), rng.random((5, 2))
    kernel = bv.CurlFree(matern(1.5, length)) + bv.DivergenceFree(matern(2.5, 0.3))
    field = bv.fit(PLANE, x, values, kernel=kernel, noise_std=0.5, trend=None)
    inverse = np.linalg.inv(kernel.on(PLANE)(x) + 0.25 * np.eye(50))
    for found, part in zip(field.helmholtz(targets), kernel.parts, strict=True):
        shared, prior = part.on(PLANE)(targets, x), part.on(PLANE)(targets)
        assert_allclose(found.mean.ravel(), shared @ inverse @ values.ravel(), atol=1e-9)
        assert_allclose(found.std.ravel() ** 2, np.diag(prior - shared @ inverse @ shared.T), atol=1e-9)
    assert np.isfinite(field.vorticity(targets).std).all()
    with pytest.raises(bv.InputError, match="too rough for the field to have a divergence"):
        field.divergence(targets)


@pytest.mark.parametrize("d", [2, 3])
def test_divergence_and_vorticity_have_the_prior_std_of_the_closed_form(d):
    gaussian, origin = matern(np.inf, 1), np.zeros((1, d))
    field = bv.prior(bv.Euclidean(d), bv.CurlFree(gaussian) + bv.DivergenceFree(4 * gaussian))
    assert_allclose(field.divergence(origin).std, np.sqrt(d * (d + 2)), rtol=1e-7)
    assert_allclose(field.vorticity(origin).std, 2 * np.sqrt(2 * (d + 2)), rtol=1e-7)


def test_a_linear_trend_keeps_the_law_and_has_its_own_vorticity():
    x = np.random.default_rng(5).random((30, 3))
    kernel = bv.DivergenceFree(matern(3, 0.1, 1e-8))
    field = bv.fit(
        bv.Euclidean(3), x, np.cross([1, 2, 3], x) + x, kernel=kernel, noise_std=0.1, trend="linear"
    )
    assert_allclose(field.divergence(x[:2]), 0, atol=1e-8)
    assert_allclose(field.vorticity(x[:2]).mean, [[2, 4, 6]] * 2, atol=0.5)


def test_what_has_no_such_quantity_is_refused():
    with pytest.raises(bv.InputError, match="needs a vector field"):
        bv.prior(PLANE, matern(3)).divergence([[0, 0]])
    with pytest.raises(bv.InputError, match="no axes"):
        bv.prior(bv.Graph(np.ones((2, 2)) - np.eye(2)), matern(3)).gradient([0])
    with pytest.raises(bv.InputError, match="neither part"):
        bv.prior(PLANE, bv.CurlFree(matern(3)) + bv.Coregional(matern(1), np.eye(2))).helmholtz([[0, 0]])
    assert bv.prior(PLANE, matern(3)).gradient(np.empty((0, 2))).std.shape == (0, 2)
