"""The geometry of sites, nets, and greedy designs."""

import math

import numpy as np
import pandas as pd
import pytest
from geometries import icosphere, roads
from numpy.testing import assert_allclose, assert_array_equal
from reference import degrees, globe_points, hills, matern, unit_vectors, universal_kriging
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import SphericalVoronoi
from scipy.spatial.distance import pdist

import besov as bv
from besov.analysis import worst_case_error
from besov.design import geometry, greedy, net, pivots, quasi_uniform

SPHERE, PLANE = bv.Sphere(), bv.Euclidean(2)
KERNEL = bv.Matern(nu=1.5, length=0.3, variance=2)
SQUARE = [(0, 1), (0, 1)]


def largest_empty_cap(points):
    vectors = unit_vectors(points)
    return np.arccos((SphericalVoronoi(vectors).vertices @ vectors.T).max(axis=1).min())


def plain_greedy(covariance, count, noise=0.0):
    """Return the rows and the worst stds, by a rank-one update of the whole matrix at each step."""
    rows, errors = [], []
    for _ in range(count):
        variances = covariance.diagonal().copy()
        errors.append(variances.max())
        variances[rows] = -1
        rows.append(variances.argmax())
        column = covariance[rows[-1]]
        covariance = covariance - np.outer(column, column) / (column[rows[-1]] + noise)
    return rows, np.sqrt([*errors, covariance.diagonal().max()])


@pytest.mark.parametrize("points", [globe_points(np.random.default_rng(0), 150), quasi_uniform(SPHERE, 700)])
def test_geometry_on_the_sphere_matches_voronoi_cells(points):
    found = geometry(bv.Sphere(radius=10), points)
    assert found.fill_distance == pytest.approx(10 * largest_empty_cap(points), rel=1e-4)
    assert found.separation == pytest.approx(20 * np.arcsin(pdist(unit_vectors(points)).min() / 2))
    assert found.mesh_ratio == pytest.approx(2 * found.fill_distance / found.separation)


@pytest.mark.parametrize(
    ("domain", "points", "options", "fill", "separation"),
    [
        (bv.Torus(10), [0.5, 4, 9.5], {}, 2.75, 1),
        (bv.Box(SQUARE), [[0.2, 0.2], [0.2, 0.3]], {}, math.hypot(0.8, 0.7), 0.1),
        (PLANE, [[0, 0], [2, 0], [0, 2], [2, 2]], {}, math.sqrt(2), 2),
        (PLANE, [[0, 0], [0, 0]], {"bounds": SQUARE, "mask": lambda x: x.sum(axis=1) < 1}, 1, 0),
        (bv.Jacobi(0, 0), [0, 1], {}, math.pi / 2, math.pi / 2),
        (bv.Hypersphere(3), np.vstack([np.eye(4), -np.eye(4)]), {}, math.pi / 3, math.pi / 2),
        (bv.Rotations(), np.eye(4), {}, 2 * math.pi / 3, math.pi),
        (SPHERE, [[180, 0]], {"bounds": [(170, 190), (0, 0)]}, math.radians(10), math.inf),
    ],
)
def test_geometry_in_closed_form(domain, points, options, fill, separation):
    found = geometry(domain, points, **options)
    assert found.fill_distance == pytest.approx(fill, rel=2e-3)
    assert found.separation == pytest.approx(separation)


def test_geometry_and_nets_of_a_graph_follow_shortest_paths():
    adjacency, _ = roads(120, np.random.default_rng(1))
    graph, paths, sites = bv.Graph(adjacency), dijkstra(adjacency.power(-0.5)), [3, 40, 77, 101]
    found = geometry(graph, sites)
    assert found.fill_distance == pytest.approx(paths[sites].min(axis=0).max())
    assert found.farthest == paths[sites].min(axis=0).argmax()
    assert found.separation == pytest.approx(np.sort(paths[np.ix_(sites, sites)], axis=None)[4])
    nodes, measures = net(graph, 3)
    assert np.sort(paths[np.ix_(nodes, nodes)], axis=None)[len(nodes)] >= 3 > paths[nodes].min(axis=0).max()
    assert_array_equal(measures, np.bincount(paths[nodes].argmin(axis=0)))


def test_a_part_of_a_graph_without_sites_is_infinitely_far_and_is_served_first():
    graph = bv.Graph(sparse.block_diag([np.eye(5, k=1) + np.eye(5, k=-1)] * 2))
    assert geometry(graph, [0, 1]).fill_distance == math.inf
    assert sorted(quasi_uniform(graph, 2) // 5) == [0, 1]


@pytest.mark.parametrize(
    ("domain", "options"),
    [
        (SPHERE, {}),
        (SPHERE, {"bounds": [(170, 200), (40, 80)]}),
        (bv.Torus((1, 3)), {}),
        (bv.Jacobi(1, 0), {}),
        (bv.Hypersphere(3), {}),
        (bv.Rotations(), {}),
        (PLANE, {"bounds": SQUARE, "mask": lambda x: np.hypot(*x.T) > 0.5}),
        (bv.Mesh(*icosphere(3)), {}),
    ],
)
def test_quasi_uniform_points_have_a_small_mesh_ratio(domain, options):
    points = quasi_uniform(domain, 60, **options)
    assert len(points) == 60
    assert geometry(domain, points, **options).mesh_ratio < 2.5


def test_a_net_is_separated_and_maximal_and_knows_its_cells():
    points, measures = net(SPHERE, 0.35)
    vectors = unit_vectors(points)
    assert 2 * np.arcsin(pdist(vectors).min() / 2) >= 0.35 > largest_empty_cap(points)
    assert_allclose(measures, SphericalVoronoi(vectors).calculate_areas(), rtol=0.03)
    # Theorem 2: the cells weigh samples of a function of low degree into its norm, within a factor of 2.
    assert measures @ (vectors[:, 0] * vectors[:, 2]) ** 2 == pytest.approx(4 * np.pi / 15, rel=0.05)


@pytest.mark.parametrize(
    ("domain", "delta", "options", "total"),
    [
        (bv.Jacobi(2, 0), 0.3, {}, 8 / 3),
        (bv.Product(bv.Torus(2), bv.Box([(0, 3)])), 1, {}, 6),
        (PLANE, 0.3, {"bounds": SQUARE, "mask": lambda x: np.hypot(*x.T) < 1}, np.pi / 4),
    ],
)
def test_the_cells_of_a_net_fill_the_region(domain, delta, options, total):
    assert net(domain, delta, **options).measures.sum() == pytest.approx(total, rel=1e-3)


@pytest.mark.parametrize("noise_std", [0, 0.8])
def test_greedy_pivots_as_the_plain_algorithm_does(monkeypatch, noise_std):
    monkeypatch.setattr(pivots, "_SHORTLIST", 32)
    candidates = np.random.default_rng(0).random((400, 2))
    design = greedy(PLANE, 60, kernel=KERNEL, candidates=candidates, noise_std=noise_std)
    rows, errors = plain_greedy(matern(candidates, candidates, 1.5, 0.3, 2), 60, noise_std**2)
    assert_array_equal(design.indices, rows)
    assert_array_equal(design, candidates[rows])
    assert_allclose(design.errors, errors, rtol=1e-6)


def test_greedy_continues_a_field_with_its_noise_trend_and_covariates(monkeypatch):
    monkeypatch.setattr(pivots, "_SHORTLIST", 32)
    rng = np.random.default_rng(1)
    sites, candidates, heights = rng.random((30, 2)), rng.random((200, 2)), rng.normal(size=230)
    field = bv.fit(PLANE, sites, hills(sites), kernel=KERNEL, noise_std=0.1, covariates=heights[:30])
    allowed = candidates[:, 0] > 0.3
    design = greedy(field, 20, candidates=candidates, covariates=heights[30:], mask=allowed)
    columns = np.column_stack([np.ones(230), heights])
    _, covariance = universal_kriging(
        KERNEL.on(PLANE), sites, hills(sites), 0.01, columns[:30], candidates[allowed], columns[30:][allowed]
    )
    rows, errors = plain_greedy(covariance, 20, 0.01)
    assert_array_equal(design.indices, np.flatnonzero(allowed)[rows])
    for count in (0, 7, 20):
        after = design.std(candidates[allowed], count, covariates=heights[30:][allowed])
        assert after.max() == pytest.approx(errors[count])
    assert_allclose(design.errors, errors, rtol=1e-6)


def test_greedy_on_a_mesh_chooses_among_its_vertices():
    vertices, faces = icosphere(2)
    mesh, north = bv.Mesh(vertices * [1, 1.2, 0.7], faces), vertices[:, 2] > 0
    design = greedy(mesh, 10, kernel=KERNEL, sites=[0, 5], mask=north)
    assert north[design.points].all()
    after = bv.fit(mesh, [0, 5, *design], np.zeros(12), kernel=KERNEL, noise_std=0, trend=None)
    assert design.errors[-1] == pytest.approx(worst_case_error(after, mask=north))


def test_greedy_beats_random_sites_on_the_sphere():
    kernel, rng = bv.Besov(sigma=2, length=1, variance="spectral"), np.random.default_rng(0)

    def worst(points):
        return worst_case_error(bv.fit(SPHERE, points, np.zeros(200), kernel=kernel, noise_std=0, trend=None))

    design = greedy(SPHERE, 200, kernel=bv.Besov(sigma=2))
    assert (design.kernel.length, design.kernel.variance) == pytest.approx((1, 1), rel=1e-3)
    assert worst(design) <= 0.6 * np.median([worst(globe_points(rng, 200)) for _ in range(3)])


def test_greedy_is_not_fooled_by_a_truncated_kernel():
    sites, candidates = quasi_uniform(SPHERE, 200), globe_points(np.random.default_rng(0), 500)
    errors = [
        greedy(field, 3, candidates=candidates).errors
        for levels in (3, math.inf)
        for kernel in [bv.Besov(sigma=2, length=1, variance=1, levels=levels)]
        for field in [bv.fit(SPHERE, sites, np.zeros(200), kernel=kernel, noise_std=0)]
    ]
    assert_allclose(*errors)


def test_greedy_stays_on_the_map_of_a_regional_field():
    sites = np.random.default_rng(0).uniform((175, 40), (185, 50), (20, 2))
    design = greedy(bv.fit(SPHERE, sites, hills(sites), kernel=KERNEL, noise_std=0.1), 5)
    assert (unit_vectors(design.points) @ unit_vectors(np.array([180, 45]))[0] > math.cos(0.12)).all()


def test_greedy_spreads_sites_that_tell_each_other_nothing():
    design = greedy(SPHERE, 30, kernel=bv.Matern(nu=1.5, length=1e-3))
    assert geometry(SPHERE, design).mesh_ratio < 2.5
    assert_allclose(design.errors, 1)


def test_greedy_goes_on_when_nothing_is_left_to_learn():
    line = np.linspace(0, 1, 80)
    design = greedy(bv.Euclidean(1), 80, kernel=bv.Matern(nu=math.inf, length=1), candidates=line)
    assert_array_equal(np.sort(design.points), line)
    assert design.errors[20] < 1e-4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: greedy(PLANE, 5), "give the bounds"),
        (lambda: greedy(SPHERE, 0), "count must be"),
        (lambda: greedy(SPHERE, 10**6), "up to 10,000"),
        (lambda: greedy(SPHERE, 4, candidates=degrees(np.eye(3))), "only 3 candidates"),
        (lambda: greedy(SPHERE, 1, candidates=[[0, 0], [0, 95]]), "row 1 of candidates"),
        (lambda: greedy(SPHERE, 1, candidates=[[0, 0]], mask=[False]), "leaves no points"),
        (lambda: greedy(SPHERE, 1, mask=[True]), "needs the candidates"),
        (lambda: greedy(np.zeros((3, 2)), 1), "go in `sites`"),
        (lambda: greedy(bv.prior(SPHERE, KERNEL), 1, kernel=KERNEL), "its own kernel"),
        (lambda: quasi_uniform(bv.Graph(np.ones((3, 3))), 4), "only 3 distinct"),
        (lambda: quasi_uniform(bv.Rotations(), 4, bounds=np.eye(4)[:, :2]), "Use a mask"),
        (lambda: net(SPHERE, 1e-5), "larger delta"),
        (lambda: geometry(SPHERE, []), "no points"),
        (lambda: geometry([[0, 0]], SPHERE), "domain must be"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(bv.InputError, match=message):
        call()


def test_candidates_and_targets_in_a_table_are_read_as_the_field_reads_them():
    table = pd.DataFrame(np.random.default_rng(0).random((30, 4)), columns=["north", "east", "h", "v"])
    kernel = bv.Matern(nu=1.5, length=0.3, variance=1)
    old, new = table[:20], table[20:][["h", "east", "north"]]
    field = bv.fit(
        bv.Euclidean(2), old[["north", "east"]], old.v, covariates=old.h, kernel=kernel, noise_std=0
    )
    assert bv.design.greedy(field, 1, candidates=new).indices[0] == field.std(new).argmax()
    np.testing.assert_allclose(bv.analysis.worst_case_error(field, new), field.std(new), rtol=1e-5)
