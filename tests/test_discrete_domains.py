"""Graphs, meshes and point clouds converge to the smooth domains, and survive untidy input."""

import networkx as nx
import numpy as np
import pytest
from geometries import Reference, icosphere, roads, square
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from test_manual import run_examples

import besov as bv

KERNEL = bv.Matern(nu=1.5, length=0.5, variance=1)
SOLVERS = pytest.mark.parametrize("solver", ["dense", "sparse"])


def degrees(xyz):
    return np.degrees(np.c_[np.arctan2(xyz[:, 1], xyz[:, 0]), np.arcsin(xyz[:, 2].clip(-1, 1))])


def path(count):
    return sparse.diags_array([np.ones(count - 1)] * 2, offsets=[-1, 1])


@pytest.mark.parametrize(
    ("surface", "finest"), [(bv.Mesh, 0.01), (lambda vertices, _: bv.PointCloud(vertices), 0.02)]
)
def test_icosphere_converges_to_the_sphere(surface, finest):
    errors = []
    for level in (3, 4, 5):
        vertices, faces = icosphere(level)
        exact = KERNEL.on(bv.Sphere())(degrees(vertices[:42]))
        errors.append(np.abs(KERNEL.on(surface(vertices, faces))(range(42)) - exact).max())
    assert errors[2] < min(errors[1] / 2, errors[0] / 4, finest)


def test_flat_mesh_converges_to_the_box():
    probes, errors = np.random.default_rng(0).random((20, 2)), []
    exact = KERNEL.on(bv.Box([[0, 1], [0, 1]]))(probes)
    for side in (13, 25, 49):
        mesh = bv.Mesh(*square(side))
        errors.append(np.abs(KERNEL.on(mesh)(mesh.locate(probes)) - exact).max())
    assert errors[2] < min(errors[1] / 2, errors[0] / 4, 0.005)


def test_path_converges_to_the_box():
    # A graph has d = 0, so its ν takes over the half that the line adds to the power.
    count, nodes = 500, np.arange(0, 500, 25)
    on_path = bv.Matern(nu=2, length=0.2 * count * (2 / 1.5) ** 0.5, variance=1).on(bv.Graph(path(count)))
    on_line = bv.Matern(nu=1.5, length=0.2, variance=1).on(bv.Box([[0, 1]]))
    assert_allclose(on_path(nodes), on_line((nodes + 0.5) / count), atol=1e-4)


def test_spectral_variance_is_under_a_probability_measure():
    inverse = np.linalg.inv(sparse.csgraph.laplacian(path(9)).toarray() + 2 / 9 * np.eye(9))
    assert_allclose(
        bv.Matern(nu=1, length=3, variance="spectral").on(bv.Graph(path(9)))(range(9)), 9 * inverse
    )


def test_a_barrier_parts_close_points():
    vertices, faces = square(31)
    x, y = vertices[faces].mean(axis=1).T
    walled = bv.Mesh(vertices, faces[(np.abs(x - 0.5) > 1 / 30) | (y > 0.9)])
    kernel = bv.Matern(nu=1, length=0.3, variance=1)
    across = [
        kernel.on(mesh)(mesh.locate([[0.45, 0.2], [0.55, 0.2]]))
        for mesh in (bv.Mesh(vertices, faces), walled)
    ]
    assert across[0][0, 1] > 0.7 * across[0][0, 0]
    assert across[1][0, 1] < 0.02 * across[1][0, 0]


def test_locate_finds_the_nearest_point_among_faces_of_all_sizes():
    vertices, faces = square(15)
    mesh, targets = bv.Mesh(vertices**4, faces), np.random.default_rng(0).uniform(-0.5, 1.5, (300, 3))
    points = mesh.locate(targets)
    found = np.einsum("ij,ijk->ik", points[:, 3:], mesh.vertices[points[:, :3].astype(int)])
    assert_allclose(found, targets[:, :2].clip(0, 1), atol=1e-9)


def test_a_point_cloud_interpolates_between_its_points():
    vertices, _ = icosphere(3)
    cloud, targets = bv.PointCloud(vertices), icosphere(4)[0][-20:]
    field = bv.fit(
        cloud, range(len(vertices)), vertices[:, 2], kernel=KERNEL, noise_std=1e-3, solver="sparse"
    )
    assert_allclose(field.mean(cloud.locate(targets)), targets[:, 2], atol=0.01)


@SOLVERS
def test_untidy_meshes_keep_their_indices(solver):
    vertices, faces = icosphere(2)
    count, sites = len(vertices), np.arange(0, len(vertices), 4)

    def predict(mesh, sites_there, targets):
        field = bv.fit(mesh, sites_there, vertices[sites, 0], kernel=KERNEL, noise_std=0.1, solver=solver)
        return np.array([field.mean(targets), field.std(targets)])

    tidy = predict(bv.Mesh(vertices, faces), sites, range(count))
    # A stray vertex far away, one on the surface, repeated faces and faces without area.
    extra = np.vstack([[9, 9, 9], 1.01 * vertices[7], vertices])
    untidy = predict(
        bv.Mesh(extra, np.vstack([faces, faces[:5, ::-1], [[3, 3, 8]]]) + 2), sites + 2, range(count + 2)
    )
    assert_allclose(untidy[:, 2:], tidy, atol=1e-6)
    assert_allclose(untidy[:, 1], tidy[:, 7], atol=1e-6)
    assert 1 < untidy[1, 0] < 1.2
    soup = bv.Mesh(vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3))
    first = np.unique(faces.ravel(), return_index=True)[1]
    assert_allclose(predict(soup, first[sites], range(faces.size)), tidy[:, faces.ravel()], atol=1e-6)
    finned = bv.Mesh(
        np.vstack([vertices, 1.2 * vertices[faces[0, 0]]]), np.vstack([faces, [*faces[0, :2], count]])
    )
    assert_allclose(predict(finned, sites, range(count)), tidy, atol=0.05)


@SOLVERS
@pytest.mark.parametrize("laplacian", ["combinatorial", "normalised"])
def test_parts_without_data_get_the_trend_and_the_prior(solver, laplacian):
    adjacency = sparse.block_diag([path(20), path(5), [[0.0]]])
    kernel = bv.Matern(nu=1.5, length=3, variance=1)
    field = bv.fit(
        bv.Graph(adjacency, laplacian), [0, 7, 19], [1, 2, 6], kernel=kernel, noise_std=0.1, solver=solver
    )
    prior = Reference(sparse.csgraph.laplacian(adjacency, normed=laplacian == "normalised")).matern(1.5, 3, 0)
    weights = np.linalg.solve(prior[np.ix_([0, 7, 19], [0, 7, 19])] + 0.01 * np.eye(3), np.ones(3))
    assert_allclose(field.mean(range(20, 26)), weights @ [1, 2, 6] / weights.sum(), rtol=1e-6)
    assert_allclose(field.std(range(20, 26)) ** 2, prior.diagonal()[20:] + 1 / weights.sum(), rtol=1e-6)


@SOLVERS
def test_a_graph_without_edges_is_independent_noise(solver):
    field = bv.fit(
        bv.Graph(np.zeros((3, 3))), [0], [2], kernel=KERNEL, noise_std=1, trend=None, solver=solver
    )
    assert_allclose(field.mean([0, 1]), [1, 0], atol=1e-6)
    assert_allclose(field.std([0, 1]) ** 2, [0.5, 1], atol=1e-6)


def test_networkx_numbers_are_indices_and_other_labels_are_names():
    shuffled = nx.Graph([(2, 0, {"weight": 3}), (0, 1)])
    assert_array_equal(bv.Graph(shuffled).adjacency.toarray(), [[0, 1, 3], [1, 0, 0], [3, 0, 0]])
    named = bv.Graph(nx.Graph([("b", "a"), ("a", (1, 2))]))
    assert_array_equal(named.index(["a", (1, 2), "b"]), [1, 2, 0])
    with pytest.raises(bv.InputError, match="row 1"):
        named.index(["a", "c"])


def test_domains_copy_their_input():
    adjacency = roads(20, np.random.default_rng(0))[0]
    graph, before = bv.Graph(adjacency), adjacency.copy()
    adjacency.data *= 2
    assert graph == bv.Graph(before) != bv.Graph(adjacency)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bv.Graph([[0, 1], [0, 0]]), r"Entry \(0, 1\).*undirected"),
        (lambda: bv.Graph(nx.DiGraph([(0, 1)])), "undirected"),
        (lambda: bv.Graph([[0, -1], [-1, 0]]), "negative"),
        (lambda: bv.Graph([[0, np.nan], [np.nan, 0]]), "missing"),
        (lambda: bv.Graph(np.ones((2, 3))), "square"),
        (lambda: bv.Graph(path(3), "random walk"), "no Laplacian"),
        (lambda: bv.fit(bv.Graph(path(3)), [0, -1], [1, 2]), "row 1"),
        (lambda: bv.fit(bv.Graph(path(3)), [1.7, 3], [1, 2]), "rows 0, 1"),
        (lambda: bv.fit(bv.Graph(path(3)), np.array([True, False]), [1, 2]), "mask"),
        (lambda: bv.fit(bv.Graph(path(3)), [0, 1, 2], [1, 2, 4], trend="linear"), "no coordinates"),
        (lambda: bv.fit(bv.Graph(path(3)), [0, 0], [1, 2], noise_std=0), "rows 0, 1"),
        (lambda: bv.fit(bv.Mesh(*square(3)), np.zeros((2, 3)), [1, 2]), "locate"),
        (lambda: bv.fit(bv.Mesh(*square(3)), [[0, 8, 2, 0.2, 0.3, 0.5]], [1]), "row 0"),
        (lambda: bv.Mesh(np.eye(3), [[1, 2, 3]]), "row 0 of faces"),
        (lambda: bv.Mesh(np.eye(4)[:, :3], [[0, 1, 2, 3]]), "triangles"),
        (lambda: bv.Mesh(np.zeros((3, 3)), [[0, 1, 2]]), "area"),
        (lambda: bv.Mesh([[0, 0], [1, np.inf], [0, 1]], [[0, 1, 2]]), "row 1 of vertices"),
        (lambda: bv.PointCloud(np.outer(range(9), [1, 2, 3])), "line"),
        (lambda: bv.Operator(-sparse.csgraph.laplacian(path(4))), "negative eigenvalue"),
        (lambda: bv.Operator([[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: bv.Operator(np.eye(2), [1, 0]), "row 1"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(bv.InputError, match=message):
        make()


def test_the_manual_recovers_its_field():
    everywhere = run_examples("meshes-and-graphs.md")["everywhere"]
    assert_allclose(everywhere["mean"], np.sin(everywhere.node * np.pi / 50), atol=0.2)
