"""Geometry of triangles in space: tidying a mesh, and the nearest point on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from besov.arrays import Floats, Indices, slices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# As shares of a typical edge: what is one place, and the height of a triangle that is only a line.
_SAME_PLACE, _FLAT = 1e-7, 1e-10
_CANDIDATES = 8
_PAIRS_AT_ONCE = 2**18


def first_copies(points: Floats, spacing: float | None = None) -> Indices:
    """Return for each point the first that lies in the same place, given the usual distance between two."""
    from scipy import sparse, spatial
    from scipy.sparse.csgraph import connected_components

    # Identical points go first, since a search tree is slow on them.
    distinct, group = np.unique(points + 0.0, axis=0, return_inverse=True)
    spacing = spacing or float(np.ptp(points, axis=0).max() / np.sqrt(len(distinct)))
    pairs = spatial.KDTree(distinct).query_pairs(_SAME_PLACE * spacing, output_type="ndarray")
    close = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(distinct),) * 2)
    place = connected_components(close, directed=False)[1][group.ravel()]
    return np.unique(place, return_index=True)[1][place]


def sound_faces(points: Floats, faces: Indices) -> Indices:
    """Return the faces that have an area, each once."""
    first, second = (points[faces[:, corner]] - points[faces[:, 0]] for corner in (1, 2))
    squares = np.maximum(_dot(first, first), _dot(second, second))
    faces = faces[np.linalg.norm(np.cross(first, second), axis=1) > _FLAT * squares]
    corners = np.sort(faces, axis=1)
    order = np.lexsort(corners.T)
    return faces[np.sort(order[np.diff(corners[order], axis=0, prepend=-1).any(axis=1)])]


def side_lengths(points: Floats, faces: Indices) -> Floats:
    return np.linalg.norm(points[faces] - points[np.roll(faces, 1, axis=1)], axis=2)


def sides(faces: Indices, count: int) -> "csr_array":
    """Return the matrix of booleans that links the corners of each face."""
    from scipy.sparse import csr_array

    ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    return csr_array((np.ones(faces.size, bool), ends), (count, count))


def cliques(links: "csr_array") -> Indices:
    """Return all triples of nodes that are linked to each other, and each link as a flat triangle."""
    from scipy import sparse

    upper = sparse.triu(links, 1, format="csr")
    first, second = upper.tocoo().coords
    edge, third = upper[first].multiply(upper[second]).tocoo().coords
    bare = np.bincount(edge, minlength=len(first)) == 0
    return np.vstack([np.c_[first[edge], second[edge], third], np.c_[first, second, second][bare]])


@dataclass(frozen=True, eq=False)
class Locator:
    """Finds the nearest point on some triangles."""

    points: Floats
    faces: Indices

    @cached_property
    def _groups(self) -> list[tuple[Indices, Any, float]]:
        """The faces by size, so that a few large ones do not widen the search among the small."""
        from scipy.spatial import KDTree

        corners = self.points[self.faces]
        centres = corners.mean(axis=1)
        radii = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
        sizes = np.round(np.log2(radii / np.median(radii)) / 1.5)
        groups = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        return [
            (group, KDTree(centres[group]), radii[group].max()) for group in sorted(groups, key=len)[::-1]
        ]

    def nearest(self, targets: Floats) -> tuple[Indices, Floats, Floats]:
        """Return for each target the nearest face, the weights of its corners there, and the distance."""
        faces, weights = np.zeros(len(targets), np.int64), np.zeros((len(targets), 3))
        distances = np.full(len(targets), np.inf)
        for group, tree, radius in self._groups:
            unsure, seen, count = np.arange(len(targets)), 0, min(_CANDIDATES, len(group))
            while len(unsure) and seen < count:
                horizon = np.empty(len(unsure))
                for piece in slices(len(unsure), _PAIRS_AT_ONCE // count):
                    rows = unsure[piece]
                    spans, found = tree.query(targets[rows], k=np.arange(seen, count) + 1)
                    horizon[piece] = spans[:, -1]
                    shares, gaps = self._closest(
                        targets[rows], group[found], spans - radius < distances[rows, None]
                    )
                    better = np.flatnonzero(gaps.min(axis=1) < distances[rows])
                    best = better, gaps[better].argmin(axis=1)
                    faces[rows[better]], weights[rows[better]] = group[found[best]], shares[best]
                    distances[rows[better]] = gaps[best]
                # A face whose centre is beyond the horizon comes no nearer than that less its radius.
                unsure = unsure[(horizon - radius < distances[unsure]) & (distances[unsure] > _FLAT * radius)]
                seen, count = count, min(3 * count, len(group))
        return faces, weights, distances

    def _closest(self, targets: Floats, faces: Indices, worthwhile: Any) -> tuple[Floats, Floats]:
        shares, gaps = np.zeros((*faces.shape, 3)), np.full(faces.shape, np.inf)
        corners = self.points[self.faces[faces[worthwhile]]] - targets[worthwhile.nonzero()[0], None]
        shares[worthwhile], gaps[worthwhile] = _closest_to_origin(corners)
        return shares, gaps


def _closest_to_origin(corners: Floats) -> tuple[Floats, Floats]:
    """Return the weights of each triangle's point nearest the origin, and its distance."""
    following, last = np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)
    edges = following - corners
    along = np.clip(-_dot(corners, edges) / (_dot(edges, edges) + 1e-300), 0, 1)[..., None]
    on_edges = (1 - along) * np.eye(3) + along * np.roll(np.eye(3), 1, axis=1)
    areas = np.maximum(_dot(np.cross(following, last), np.cross(edges[:, :1], edges[:, 1:2])), 0) + 1e-300
    # If the foot of the normal is outside, this is just some other point of the triangle, and an edge wins.
    options = np.concatenate([on_edges, (areas / areas.sum(axis=1, keepdims=True))[:, None]], axis=1)
    distances = np.linalg.norm(options @ corners, axis=2)
    best = np.arange(len(corners)), distances.argmin(axis=1)
    return options[best], distances[best]


def _dot(one: Floats, other: Floats) -> Floats:
    return np.einsum("...i,...i", one, other)
