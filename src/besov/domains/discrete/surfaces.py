"""Surfaces in space, given as triangles or as points alone."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, Indices, as_floats, require
from besov.domains.discrete import triangles
from besov.domains.discrete.base import Discrete, at_nodes, read_coordinates
from besov.errors import InputError

if TYPE_CHECKING:
    from besov.linalg.pencil import Pencil

_NEIGHBORS, _FEWEST_POINTS = 30, 4


class Layout(NamedTuple):
    """How the user's vertices map to nodes, of which there is one per place on the surface."""

    vertices: Indices  # the first vertex of each node
    positions: Floats  # of each vertex
    attached: int  # how many nodes are part of the surface; the loose ones follow


@dataclass(frozen=True, eq=False, repr=False)
class Surface(Discrete):
    """Points are (n,) vertex indices, or what `locate` returns."""

    noun: ClassVar[str] = "vertex"

    @property
    @abstractmethod
    def xyz(self) -> Floats:
        """The (n, 3) coordinates of the vertices."""

    @property
    @abstractmethod
    def _layout(self) -> Layout: ...

    @property
    @abstractmethod
    def _locator(self) -> triangles.Locator:
        """The triangles, on the nodes."""

    @property
    def dimension(self) -> int:
        return 2

    @property
    def size(self) -> int:
        return len(self.xyz)

    @property
    def node_count(self) -> int:
        return len(self._layout.vertices)

    @property
    def loose(self) -> Indices:
        return np.arange(self._layout.attached, self.node_count)

    @cached_property
    def node_coordinates(self) -> Floats:
        return self.xyz[self._layout.vertices]

    def locate(self, xyz: ArrayLike) -> Floats:
        """Return the nearest points of the surface, which `fit` and a field take in place of indices.

        `xyz` is (n, 3), or (n, 2) for z = 0. Each row of the result is three vertices and their weights.
        """
        targets = _in_space(read_coordinates(np.atleast_2d(as_floats(xyz, "xyz")), "xyz"))
        faces, weights, _ = self._locator.nearest(targets)
        return np.column_stack([self._layout.vertices[self._locator.faces[faces]], weights])

    def shaped(self, points: ArrayLike, name: str) -> Floats:
        array = as_floats(points, name)
        if array.ndim == 2 and array.shape[1] in (2, 3):
            raise InputError(
                f"{name} has shape {array.shape}, but {self!r} needs (n,) vertex indices. "
                f"For coordinates, pass domain.locate({name})."
            )
        return array if array.ndim == 2 and array.shape[1] == 6 else super().shaped(points, name)

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array = super().check(points, name)
        if array.shape[1] > 1 and len(array):
            nodes, weights = self.embed(array)[:, :3].astype(np.int64), array[:, 3:]
            linked = self.pencil.pattern[nodes.ravel(), np.roll(nodes, 1, axis=1).ravel()].reshape(-1, 3)
            require(
                linked & (weights >= 0) & (np.abs(weights.sum(axis=1, keepdims=True) - 1) < 1e-6),
                f"There is no point of this surface like that in {{rows}} of {name}. Use its own `locate`.",
            )
        return array

    def embed(self, points: Floats) -> Floats:
        if points.shape[1] == 1:
            return self._layout.positions[points[:, 0].astype(np.int64)]
        return _canonical(self._layout.positions[points[:, :3].astype(np.int64), 0], points[:, 3:])

    def chords(self, x: Floats, y: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        return cdist(self.reading(x) @ self.node_coordinates, self.reading(y) @ self.node_coordinates)

    def _edge_lengths(self, first: Indices, second: Indices, stiffness: Floats) -> Floats:
        return np.linalg.norm(self.node_coordinates[first] - self.node_coordinates[second], axis=1)

    def _assemble(self, laplacian: Any, links: Any = None) -> "Pencil":
        """Return the pencil of `laplacian(points)`, which sees the attached nodes at about unit size."""
        from scipy import sparse

        from besov.linalg.pencil import Pencil

        points = self.node_coordinates[: self._layout.attached]
        unit = np.ptp(points, axis=0).max()
        try:
            stiffness, mass = laplacian((points - points.mean(axis=0)) / unit)
        except RuntimeError as error:
            raise InputError(
                f"{self!r} does not form a surface ({error}). Use a Graph for a curve."
            ) from None
        stiffness, masses = sparse.csr_array((stiffness + stiffness.T) / 2), mass.diagonal() * unit**2
        stiffness.resize((self.node_count,) * 2)
        masses = np.append(masses, np.full(len(self.loose), np.median(masses)))
        if not (np.isfinite(stiffness.data).all() and (masses > 0).all()):
            raise InputError(f"{self!r} does not form a surface. Use a Graph for a curve.")
        return Pencil(stiffness, sparse.diags_array(masses, format="csr"), np.ones(len(masses)), links)


@dataclass(frozen=True, eq=False, repr=False)
class Mesh(Surface):
    """A surface of triangles: (n, 3) or flat (n, 2) `vertices`, and (m, 3) `faces` of their indices.

    Nothing flows through a boundary, so a field goes round holes. Untidy meshes keep their indices: vertices
    in the same place are one unless `weld` is false, faces without area are ignored, and a vertex that no
    face uses stands for the nearest point of the surface, or for itself if the surface is not near.
    """

    vertices: Any
    faces: Any
    weld: bool = True

    def __post_init__(self) -> None:
        vertices, faces = read_coordinates(self.vertices, "vertices"), as_floats(self.faces, "faces")
        if faces.ndim != 2 or faces.shape[1] != 3 or not len(faces):
            raise InputError(
                f"faces has shape {faces.shape}, but must be (m, 3). "
                "Cut polygons into triangles, or use PointCloud if there are no faces."
            )
        require(
            (faces >= 0) & (faces < len(vertices)) & (faces == np.floor(faces)),
            f"There is no such vertex as in {{rows}} of faces. They count from 0 to {len(vertices) - 1:,}.",
        )
        self._keep(vertices=vertices, faces=faces.astype(np.int64), weld=bool(self.weld))
        if not len(self._tidy_faces):
            raise InputError("No face of the mesh has an area. Check the vertices.")

    def __repr__(self) -> str:
        return f"Mesh({self.size:,} vertices, {len(self.faces):,} faces)"

    @cached_property
    def xyz(self) -> Floats:
        return _in_space(self.vertices)

    @cached_property
    def _copies(self) -> Indices:
        if not self.weld:
            return np.arange(self.size)
        return triangles.first_copies(
            self.xyz, float(np.median(triangles.side_lengths(self.xyz, self.faces)))
        )

    @cached_property
    def _tidy_faces(self) -> Indices:
        return triangles.sound_faces(self.xyz, self._copies[self.faces])

    @cached_property
    def _used(self) -> Indices:
        return np.flatnonzero(np.bincount(self._tidy_faces.ravel()))

    @cached_property
    def _locator(self) -> triangles.Locator:
        return triangles.Locator(self.xyz[self._used], np.searchsorted(self._used, self._tidy_faces))

    @cached_property
    def _layout(self) -> Layout:
        used, positions = self._used, np.empty((self.size, 6))
        positions[used] = at_nodes(np.arange(len(used)))
        unused = np.setdiff1d(self._copies, used)
        if len(unused):
            nearest, weights, distances = self._locator.nearest(self.xyz[unused])
            faces = self._locator.faces[nearest]
            positions[unused] = _canonical(faces, weights)
            unused = unused[distances > triangles.side_lengths(self._locator.points, faces).max(axis=1)]
            positions[unused] = at_nodes(len(used) + np.arange(len(unused)))
        return Layout(np.append(used, unused), positions[self._copies], len(used))

    @cached_property
    def pencil(self) -> "Pencil":
        from robust_laplacian import mesh_laplacian

        faces = self._locator.faces
        return self._assemble(
            lambda points: mesh_laplacian(points, faces), triangles.sides(faces, self.node_count)
        )


@dataclass(frozen=True, eq=False, repr=False)
class PointCloud(Surface):
    """A surface known by (n, 3) `points` on it, or a flat region by (n, 2). Repeated points are one."""

    points: Any

    def __post_init__(self) -> None:
        self._keep(points=read_coordinates(self.points, "points"))
        if self.size < _FEWEST_POINTS or self.node_count < _FEWEST_POINTS:
            raise InputError(f"A point cloud needs at least {_FEWEST_POINTS} distinct points. Use a Graph.")
        spreads = np.linalg.svd(self.xyz - self.xyz.mean(axis=0), compute_uv=False)
        if spreads[1] < 1e-8 * spreads[0]:
            raise InputError(
                "The points lie on a line, so they form no surface. Use Euclidean(1) or a Graph."
            )

    def __repr__(self) -> str:
        return f"PointCloud({self.size:,} points)"

    @cached_property
    def xyz(self) -> Floats:
        return _in_space(self.points)

    @cached_property
    def _layout(self) -> Layout:
        vertices, nodes = np.unique(triangles.first_copies(self.xyz), return_inverse=True)
        return Layout(vertices, at_nodes(nodes), len(vertices))

    @cached_property
    def _locator(self) -> triangles.Locator:
        return triangles.Locator(self.node_coordinates, triangles.cliques(self.pencil.pattern))

    @cached_property
    def pencil(self) -> "Pencil":
        from robust_laplacian import point_cloud_laplacian

        neighbors = min(_NEIGHBORS, self.node_count - 2)
        return self._assemble(lambda points: point_cloud_laplacian(points, n_neighbors=neighbors))


def _in_space(points: Floats) -> Floats:
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))


def _canonical(nodes: Any, weights: Floats) -> Floats:
    """Return positions that are equal for one place, whichever face it was found on: heaviest node first."""
    weights = np.where(weights > 1e-12, weights, 0)
    order = np.lexsort((nodes, -weights))
    nodes, weights = (np.take_along_axis(array, order, axis=1) for array in (nodes, weights))
    return np.column_stack(
        [np.where(weights > 0, nodes, nodes[:, :1]), weights / weights.sum(axis=1)[:, None]]
    )
