"""Meshes and graphs for tests and benchmarks, and their posterior by a dense eigendecomposition."""

import numpy as np
from scipy import linalg, sparse, spatial


def icosphere(level):
    """Return the vertices and faces of a unit sphere with 10 · 4^level + 2 vertices."""
    golden = (1 + 5**0.5) / 2
    vertices = np.array([np.roll([0, a, b * golden], k) for a in (1, -1) for b in (1, -1) for k in range(3)])
    faces = spatial.ConvexHull(vertices).simplices.astype(np.int64)
    for _ in range(level):
        vertices /= np.linalg.norm(vertices, axis=1, keepdims=True)
        ends, count = np.sort([faces, np.roll(faces, -1, axis=1)], axis=0), len(vertices)
        edges, middles = np.unique(ends[0] * count + ends[1], return_inverse=True)
        middles = middles.reshape(-1, 3) + count
        vertices = np.vstack([vertices, vertices[edges // count] + vertices[edges % count]])
        faces = np.vstack(
            [middles, *(np.c_[faces[:, k], middles[:, k], middles[:, k - 1]] for k in range(3))]
        )
    return vertices / np.linalg.norm(vertices, axis=1, keepdims=True), faces


def square(side):
    """Return the vertices and faces of the unit square with side × side vertices."""
    vertices = np.indices((side, side)).reshape(2, -1).T / (side - 1)
    corners = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return vertices, np.vstack(
        [corners + np.array(steps) for steps in ([0, side, side + 1], [0, side + 1, 1])]
    )


def roads(count, rng):
    """Return the adjacency and the coordinates of a connected planar network with 2.6 edges at a node."""
    places = rng.random((count, 2))
    faces = spatial.Delaunay(places).simplices
    links = sparse.csr_array(
        (np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, axis=1).ravel())), (count, count)
    )
    edges = sparse.triu(links + links.T, 1).tocoo()
    edges.data = np.linalg.norm(places[edges.row] - places[edges.col], axis=1) * count**0.5
    tree = sparse.csgraph.minimum_spanning_tree(edges)
    edges.data *= (rng.random(edges.nnz) < 0.3) & (edges.data < 1.5)
    kept = sparse.csr_array(edges.tocsr().maximum(tree))
    kept.eliminate_zeros()
    kept.data = 1 / (0.2 + kept.data)
    return kept + kept.T, places


def cotangent_matrices(vertices, faces):
    """Return the stiffness and the lumped mass of linear finite elements."""
    vertices = np.pad(vertices, ((0, 0), (0, 3 - vertices.shape[1])))
    opposite = vertices[np.roll(faces, 1, axis=1)] - vertices[np.roll(faces, 2, axis=1)]
    areas = np.linalg.norm(np.cross(opposite[:, 0], opposite[:, 1]), axis=1) / 2
    local = np.einsum("fik,fjk->fij", opposite, opposite) / (4 * areas[:, None, None])
    stiffness = sparse.csr_array((local.ravel(), (np.repeat(faces, 3), np.tile(faces, 3).ravel())))
    return stiffness, sparse.diags_array(np.bincount(faces.ravel(), np.repeat(areas / 3, 3)))


class Reference:
    """Kernels and posteriors from all the eigenpairs."""

    def __init__(self, stiffness, mass=None):
        mass = sparse.eye_array(stiffness.shape[0]) if mass is None else mass
        values, self.vectors = linalg.eigh(stiffness.toarray(), mass.toarray())
        self.values, self.volume = values.clip(0), mass.sum()

    def kernel(self, spectrum, variance=1.0):
        weights = spectrum(self.values)
        return (self.vectors * weights) @ self.vectors.T * (variance * self.volume / weights.sum())

    def matern(self, nu, length, dimension, variance=1.0):
        if np.isinf(nu):
            return self.kernel(lambda values: np.exp(-values * length**2 / 2), variance)
        return self.kernel(
            lambda values: (1 + values * length**2 / (2 * nu)) ** -(nu + dimension / 2), variance
        )


def kriging(kernel, sites, values, noise_std):
    """Return the posterior mean and covariance of all nodes, with a flat prior on a constant."""
    system = np.pad(
        kernel[np.ix_(sites, sites)] + noise_std**2 * np.eye(len(sites)), (0, 1), constant_values=1
    )
    system[-1, -1] = 0
    loads = np.vstack([kernel[sites], np.ones(len(kernel))])
    weights = linalg.lu_solve(linalg.lu_factor(system), loads)
    return values @ weights[:-1], kernel - loads.T @ weights
