import numpy as np
import pytest
from scattered import scatter

import besov as bv
from besov.covariances.breakup import split
from besov.covariances.table import look_up
from besov.solvers.iterative.product import Expansion, FastProduct
from besov.solvers.local.tree import build_tree

ROUGH = bv.Matern(nu=0.3, length=0.2, variance=2)
SHORT = bv.Matern(nu=1.5, length=0.02, variance=2)
BANDS = bv.Besov(sigma=2.2, length=0.05, variance=2)
CUT = bv.Besov(sigma=2.2, length=0.2, variance=2, levels=3)
DOMAINS = [bv.Sphere(), bv.Euclidean(1), bv.Euclidean(2), bv.Torus([1.0]), bv.Torus([1.0, 1.7])]


def expand(domain, kernel, points, error):
    covariance = kernel.on(domain)
    tree = build_tree(domain.embed(points), domain.wraps)
    weights = np.random.default_rng(1).normal(size=len(points))
    return Expansion(FastProduct(covariance, tree, error), weights / np.linalg.norm(weights))


def direct(expansion, x):
    product = expansion.product
    return product.covariance.between(x, product.tree.positions) @ expansion.weights


@pytest.mark.parametrize("kernel", [ROUGH, SHORT, BANDS], ids=repr)
@pytest.mark.parametrize("error", [1e-6, 1e-11])
def test_the_rest_of_a_split_is_band_limited(kernel, error):
    table = kernel.on(bv.Sphere()).radial
    near = split(table, 100, error, sphere=1).near
    squares = (2 * np.sin(np.arange(4096) * np.pi / 4096)) ** 2
    spectrum = np.fft.rfft(look_up(*table, squares) - look_up(*near, squares)) / 2048
    assert np.abs(spectrum[103:]).sum() < 3 * error * table.at_zero


@pytest.mark.parametrize("domain", DOMAINS, ids=repr)
@pytest.mark.parametrize("kernel", [ROUGH, SHORT, BANDS, CUT], ids=repr)
def test_product_matches_the_direct_sum(domain, kernel):
    expansion = expand(domain, kernel, scatter(domain, 2000, clustered=True), 1e-9)
    sites = expansion.product.tree.positions
    at_sites = expansion.product.at_sites(expansion.weights)
    np.testing.assert_allclose(at_sites[::40], direct(expansion, sites[::40]), atol=2e-9, rtol=0)
    targets = domain.embed(scatter(domain, 50, seed=2))
    np.testing.assert_allclose(expansion(targets), direct(expansion, targets), atol=2e-9, rtol=0)


@pytest.mark.parametrize("domain", [bv.Euclidean(3), bv.Torus([1.0, 1.2, 0.9])], ids=repr)
def test_product_in_three_dimensions(domain):
    expansion = expand(domain, ROUGH, scatter(domain, 1500), 1e-7)
    targets = domain.embed(scatter(domain, 50, seed=2))
    np.testing.assert_allclose(expansion(targets), direct(expansion, targets), atol=2e-7, rtol=0)


@pytest.mark.parametrize("domain", [bv.Sphere(), bv.Euclidean(2), bv.Torus([100.0, 100.0])], ids=repr)
def test_crowded_sites_get_patches_of_their_own(domain):
    rng = np.random.default_rng(0)
    # The crowd straddles the torus's seam.
    points = np.concatenate([rng.uniform(-40, 40, (500, 2)), rng.normal(0, 0.01, (30_000, 2))])
    expansion = expand(domain, ROUGH, points, 1e-7)
    assert expansion.product.root.children
    targets = domain.embed(rng.normal(size=(60, 2)) * np.geomspace(1e-3, 20, 60)[:, None])
    np.testing.assert_allclose(expansion(targets), direct(expansion, targets), atol=2e-7, rtol=0)


@pytest.mark.parametrize("kernel", [ROUGH, BANDS], ids=repr)
def test_targets_far_outside_the_sites(kernel):
    plane = bv.Euclidean(2)
    expansion = expand(plane, kernel, scatter(plane, 1000), 1e-8)
    targets = np.random.default_rng(0).normal(size=(40, 2)) * np.geomspace(0.5, 1e6, 40)[:, None]
    np.testing.assert_allclose(expansion(targets), direct(expansion, targets), atol=2e-8, rtol=0)


@pytest.mark.parametrize(
    ("domain", "lines"),
    [
        (bv.Sphere(), [np.arange(-180.0, 180, 37), np.linspace(-90, 90, 7)]),
        (bv.Euclidean(2), [np.linspace(-1, 2, 9), np.linspace(0, 1, 5)]),
        (bv.Euclidean(3), [np.linspace(0, 1, count) for count in (3, 4, 5)]),
        (bv.Torus([1.0, 1.7]), [np.linspace(0, 0.9, 9), np.linspace(0, 1.5, 5)]),
    ],
)
def test_the_direct_path_for_grids(domain, lines):
    expansion = expand(domain, ROUGH, scatter(domain, 500), 1e-7)
    targets = domain.embed(np.column_stack([x.ravel("F") for x in np.meshgrid(*lines, indexing="ij")]))
    np.testing.assert_allclose(expansion(targets, lines), direct(expansion, targets), atol=2e-7, rtol=0)


def test_one_site_very_far_from_the_rest():
    plane = bv.Euclidean(2)
    expansion = expand(plane, ROUGH, np.vstack([scatter(plane, 3000), [1e6, 1e6]]), 1e-8)
    targets = np.vstack([scatter(plane, 20, seed=2), [1e6, 1e6 + 0.1]])
    np.testing.assert_allclose(expansion(targets), direct(expansion, targets), atol=2e-8, rtol=0)


def test_targets_far_out_where_a_kernel_still_rings():
    space = bv.Euclidean(3)
    expansion = expand(space, bv.Besov(sigma=2.5, length=0.2, variance=2), scatter(space, 300), 1e-9)
    targets = np.array([[40.0, 0, 0], [0, 45, 3]])
    np.testing.assert_allclose(expansion(targets), direct(expansion, targets), atol=2e-9, rtol=0)
