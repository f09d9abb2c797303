"""Held-out predictions equal those of solving again without the group, on every solver."""

import numpy as np
import pytest
from geometries import roads
from numpy.testing import assert_allclose
from reference import hills, rms, universal_kriging
from scattered import scatter

import besov as bv
from besov.solvers import Problem, Sites, solve
from besov.solvers.held_out import held_out
from besov.solvers.sparse import posterior as sparse_posterior

PLANE = bv.Euclidean(2)


def problem_on(domain, points, values, kernel, noise_std, *covariates):
    design = np.linalg.qr(np.column_stack([np.ones(len(values)), *covariates]))[0] * len(values) ** 0.5
    sites = Sites(domain, domain.embed(domain.check(points)))
    return Problem(kernel.on(domain), sites, values, np.full(len(values), noise_std**2), design, None)


def assert_close(found, exact, tolerance):
    assert rms((found.errors - exact.errors) / exact.variances**0.5) < tolerance
    assert rms(np.sqrt(found.variances / exact.variances) - 1) < tolerance


@pytest.mark.parametrize("groups", [np.arange(40), np.arange(40) % 3, np.arange(40) ** 2 // 200])
@pytest.mark.parametrize("length", [0.3, (0.2, 0.6)])
def test_dense_equals_the_bordered_system_without_the_group(groups, length):
    x = scatter(PLANE, 40)
    problem = problem_on(PLANE, x, hills(x), bv.Matern(nu=1.5, length=length, variance=2), 0.1, x)
    errors, variances = held_out(problem, solve(problem, "dense"), groups)
    y, design = problem.values, problem.design
    for out in groups == np.unique(groups)[:, None]:
        mean, covariance = universal_kriging(
            problem.covariance, x[~out], y[~out], 0.01, design[~out], x[out], design[out]
        )
        assert_allclose(errors[out], y[out] - mean, atol=1e-9)
        assert_allclose(variances[out], covariance.diagonal() + 0.01, rtol=1e-8)


def test_a_group_that_alone_decides_a_covariate_is_predicted_where_it_can_be():
    x, flagged = scatter(PLANE, 30), np.arange(30) == 0
    kernel, groups = bv.Matern(nu=1.5, length=0.3, variance=1), np.arange(30) % 3
    problem, plain = (problem_on(PLANE, x, hills(x), kernel, 0.1, *more) for more in ([flagged], []))
    found, expected = (held_out(each, solve(each, "dense"), groups).errors for each in (problem, plain))
    assert np.isnan(found).tolist() == flagged.tolist()
    assert_allclose(found[3::3], expected[3::3], atol=1e-9)


@pytest.mark.parametrize("route", ["precision", "sites", "modes", "patches"])
def test_each_sparse_route_matches_dense(route, monkeypatch):
    monkeypatch.setattr(sparse_posterior, "_choose_route", lambda *_: route)
    rng = np.random.default_rng(0)
    graph, nodes = bv.Graph(roads(300, rng)[0]), rng.integers(300, size=120)
    kernel = bv.Matern(nu=1.5 if route == "patches" else 2, length=6, variance=1)
    problem = problem_on(graph, nodes, rng.normal(size=120), kernel, 0.3)
    dense, sparse = solve(problem, "dense"), solve(problem, "sparse")
    for groups in np.arange(120), nodes, np.arange(120) % 2:
        assert_close(held_out(problem, sparse, groups), held_out(problem, dense, groups), 2e-3)


@pytest.mark.parametrize("solver", ["neighbors", "iterative"])
def test_the_large_solvers_match_dense(solver):
    x = scatter(PLANE, 900, clustered=True)
    x[-50:] = x[:50]
    values = hills(x) + np.random.default_rng(0).normal(0, 0.1, 900)
    problem = problem_on(PLANE, x, values, bv.Matern(nu=1.5, length=0.3, variance=1), 0.1, x)
    dense, large = solve(problem, "dense"), solve(problem, solver)
    for groups in np.arange(900), np.arange(900) % 850, np.arange(900) % 2:
        assert_close(held_out(problem, large, groups), held_out(problem, dense, groups), 0.03)
