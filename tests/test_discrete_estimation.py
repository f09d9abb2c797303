"""Estimation on graphs and meshes finds the REML maximum, and its error bars hold on real data."""

import numpy as np
import pandas as pd
import pytest
from geometries import Reference, cotangent_matrices, icosphere, square
from numpy.testing import assert_allclose
from scipy import linalg, optimize

import besov as bv
from besov.covariances.discrete import nodal
from besov.fields import discrete_search
from besov.io import Notation, read_graph, read_mesh

VERTICES, FACES = square(20)
MESH, REFERENCE = bv.Mesh(VERTICES, FACES), Reference(*cotangent_matrices(VERTICES, FACES))
EVERYWHERE = np.arange(400)


def simulate(nu, noise_std, count):
    rng = np.random.default_rng(0)
    field = np.linalg.cholesky(REFERENCE.matern(nu, 0.3, 2) + 1e-10 * np.eye(400)) @ rng.normal(size=400)
    sites = rng.permutation(400)[:count]
    return sites, field[sites] + rng.normal(0, noise_std, count)


def restricted_cost(matrix, noise_std, values):
    contrasts = linalg.null_space(np.ones((1, len(values))))
    factor = np.linalg.cholesky(contrasts.T @ (matrix + noise_std**2 * np.eye(len(values))) @ contrasts)
    return np.log(factor.diagonal()).sum() + np.sum(np.linalg.solve(factor, values @ contrasts) ** 2) / 2


def scores(field, targets, values):
    errors = field.mean(targets) - values
    return np.sqrt(np.mean(errors**2)), np.mean(np.abs(errors) < 1.96 * field.std(targets, noise=True))


@pytest.mark.parametrize("few_nodes", [0, 10_000])
@pytest.mark.parametrize(("nu", "noise_std"), [(0.7, 0.3), (5, 0.003)])
def test_estimates_maximise_the_restricted_likelihood(few_nodes, nu, noise_std, monkeypatch):
    monkeypatch.setattr(nodal, "FEW_NODES", few_nodes)
    sites, values = simulate(nu, noise_std, 120)

    def cost(logs):
        nu, length, variance, noise_std = np.exp(logs)
        return restricted_cost(
            REFERENCE.matern(nu, length, 2, variance)[np.ix_(sites, sites)], noise_std, values
        )

    field = bv.fit(MESH, sites, values, kernel=bv.Matern())
    found = np.log([field.kernel.nu, field.kernel.length, field.kernel.variance, field.noise_std])
    bounds = [np.log([0.1, 8]), *(np.add.outer(found[1:], [-1, 1]))]
    assert cost(found) < optimize.minimize(cost, found, bounds=bounds, options={"maxfun": 40}).fun + 0.05


@pytest.mark.parametrize("kernel", [bv.Besov(), bv.Matern(nu=1, variance=1) + bv.Matern(nu=2, length=0.1)])
def test_resolvents_and_eigenpairs_agree_on_other_kernels(kernel, monkeypatch):
    sites, values = simulate(1.5, 0.1, 120)
    exact = bv.fit(MESH, sites, values, kernel=kernel)
    monkeypatch.setattr(nodal, "FEW_NODES", 0)
    field = bv.fit(MESH, sites, values, kernel=kernel)
    assert_allclose(field.mean(EVERYWHERE), exact.mean(EVERYWHERE), atol=0.02)
    assert_allclose(field.std(EVERYWHERE), exact.std(EVERYWHERE), rtol=0.03)


def test_groups_of_sites_stand_for_all(monkeypatch):
    sites, values = simulate(1, 0.2, 380)
    exact = bv.fit(MESH, sites, values)
    for name, value in {"_MOST_EXACT_SITES": 100, "_THIN_SITES": 50, "_CLUSTER_SITES": 100}.items():
        monkeypatch.setattr(discrete_search, name, value)
    field = bv.fit(MESH, sites, values)
    assert_allclose(field.std(EVERYWHERE, noise=True), exact.std(EVERYWHERE, noise=True), rtol=0.1)
    assert_allclose(field.mean(EVERYWHERE), exact.mean(EVERYWHERE), atol=0.1)


def test_units_and_offsets_do_not_matter():
    sites, values = simulate(1, 0.2, 100)
    field, moved = (
        bv.fit(MESH, sites, values),
        bv.fit(bv.Mesh(1e6 * VERTICES + 5e6, FACES), sites, 1e-12 * values),
    )
    assert_allclose(1e12 * moved.mean(EVERYWHERE), field.mean(EVERYWHERE), atol=1e-4)
    assert_allclose(1e12 * moved.std(EVERYWHERE), field.std(EVERYWHERE), rtol=1e-4)


@pytest.mark.parametrize(
    ("values", "warning"),
    [(np.random.default_rng(0).normal(size=100), "No spatial structure"), (np.full(100, 3.0), "constant")],
)
def test_values_without_structure_give_a_flat_map(values, warning):
    with pytest.warns(bv.FitWarning, match=warning):
        field = bv.fit(MESH, EVERYWHERE[::4], values)
    assert_allclose(field.mean(EVERYWHERE), values.mean(), atol=0.3)


def test_road_speeds(shared_data):
    graph = read_graph(shared_data("pems_edges.csv"), None, Notation())
    train, test = (pd.read_csv(shared_data(f"pems_{part}.csv")) for part in ("train", "test"))
    rmse, coverage = scores(bv.fit(graph, train.node, train.speed_mph), test.node, test.speed_mph)
    assert rmse <= 11.3
    assert 0.90 <= coverage <= 0.98


def test_cortical_thickness_follows_the_folds(shared_data):
    cortex = read_mesh(shared_data("fsaverage5_left_pial.obj"))
    thickness = pd.read_csv(shared_data("fsaverage5_left_signals.csv")).thickness.to_numpy()
    train, test = np.split(np.random.default_rng(0).permutation(np.flatnonzero(thickness > 0)), [1000])
    rmse, coverage = scores(bv.fit(cortex, train, thickness[train]), test, thickness[test])
    in_space = bv.fit(bv.Euclidean(3), cortex.vertices[train], thickness[train])
    assert rmse < np.sqrt(np.mean((in_space.mean(cortex.vertices[test]) - thickness[test]) ** 2))
    assert 0.90 <= coverage <= 0.98


def test_a_nearly_linear_field_keeps_its_error_bars():
    vertices, faces = icosphere(4)
    rng, heights = np.random.default_rng(0), vertices[:, 2]
    sites, measured = rng.permutation(len(vertices))[:200], heights + rng.normal(0, 0.01, len(vertices))
    field, everywhere = bv.fit(bv.Mesh(vertices, faces), sites, measured[sites]), np.arange(len(vertices))
    # Least squares for a constant and three slopes, which the field cannot beat, has this error.
    least, std = 0.01 * np.sqrt(4 / 200), field.std(everywhere)
    assert 0.8 * least < std.min() < std.max() < 2 * least
    assert np.all(np.abs(field.mean(everywhere) - heights) < 3 * std)
    assert field.noise_std == pytest.approx(0.01, rel=0.2)
