"""What graphs, meshes and operators share."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, Indices, as_floats, require
from besov.domains.base import Domain, cartesian_axes
from besov.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from besov.domains.discrete.paths import Paths
    from besov.linalg.pencil import Pencil


@dataclass(frozen=True, eq=False, repr=False)
class Discrete(Domain):
    """A domain on which a field is one number per node. Points are (n,) indices.

    A position is three nodes and then their three weights, which lets it lie between nodes.
    """

    noun: ClassVar[str] = "node"

    @property
    @abstractmethod
    def size(self) -> int:
        """How many indices there are."""

    @property
    @abstractmethod
    def pencil(self) -> "Pencil":
        """The operator whose spectrum the kernels are functions of."""

    @property
    def node_count(self) -> int:
        return self.size

    @property
    def loose(self) -> Indices:
        """Nodes outside the geometry. The field there is independent, of the kernel's variance."""
        return np.empty(0, np.int64)

    @property
    def node_coordinates(self) -> Floats | None:
        """Where each node lies, if that is known."""
        return None

    @cached_property
    def volume(self) -> float:
        """The total mass: the area of a surface, the number of nodes of a graph."""
        return float(self.pencil.mass.sum() - self.pencil.mass.diagonal()[self.loose].sum())

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Discrete)
            and type(other) is type(self)
            and all(map(_same, self._arguments, other._arguments))
        )

    def __hash__(self) -> int:
        return hash((type(self), self.size))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    @property
    def _arguments(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    def _keep(self, **values: Any) -> None:
        """Replace arguments by their checked copies."""
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            object.__setattr__(self, name, value)

    @property
    def axes(self) -> tuple[str, ...]:
        return (self.noun,)

    @property
    def wraps(self) -> Floats:
        return np.zeros(6)

    def shaped(self, points: ArrayLike, name: str) -> Floats:
        if getattr(points, "dtype", None) == np.bool_:
            raise InputError(f"{name} is a mask, but {self!r} needs indices. Pass numpy.flatnonzero(mask).")
        return super().shaped(points, name)

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array = super().check(points, name)
        indices = array[:, :3]
        require(
            (indices >= 0) & (indices < self.size) & (indices == np.floor(indices)),
            f"There is no such {self.noun} as in {{rows}} of {name}. "
            f"Give whole numbers from 0 to {self.size - 1:,}.",
        )
        return array

    def embed(self, points: Floats) -> Floats:
        return at_nodes(points[:, 0])

    def reading(self, positions: Floats) -> "csr_array":
        """Return the matrix that takes a field's values at the nodes to those at the positions."""
        from scipy.sparse import csr_array

        rows, corners = np.nonzero(positions[:, 3:])
        entries = positions[rows, 3 + corners], (rows, positions[rows, corners].astype(np.int64))
        return csr_array(entries, (len(positions), self.node_count))

    def linear_terms(self, positions: Floats) -> dict[str, Floats]:
        if (coordinates := self.node_coordinates) is None:
            raise InputError(
                f'{self!r} has no coordinates for a linear trend. Use trend="constant", or give covariates.'
            )
        # A flat mesh has no trend across its plane.
        spans = np.ptp(coordinates, axis=0)
        columns = zip(
            cartesian_axes(len(spans)), (self.reading(positions) @ coordinates).T, spans, strict=True
        )
        return {axis: column for axis, column, span in columns if span > 1e-12 * spans.max()}

    def extent(self, points: Floats) -> Floats:
        return np.array([[0.0, self.size - 1]])

    def _edge_lengths(self, first: Indices, second: Indices, stiffness: Floats) -> Floats:
        """Return the lengths that edges would have on a line, in the unit of a kernel's length."""
        mass = self.pencil.mass.diagonal()
        return np.sqrt((mass[first] + mass[second]) / (2 * np.abs(stiffness)))

    @cached_property
    def edges(self) -> Any:
        """The length of each edge, as a sparse matrix."""
        edges = self.pencil.stiffness.tocoo(copy=True)
        edges.eliminate_zeros()
        edges.data = self._edge_lengths(edges.row, edges.col, edges.data)
        return edges.tocsr()

    @cached_property
    def _paths(self) -> "Paths":
        from besov.domains.discrete.paths import Paths

        return Paths.through(self.edges)

    @property
    def reach(self) -> float:
        return float(self._paths.mileage[-1]) or 1.0

    def ray(self, distances: Floats) -> Floats:
        route, mileage = self._paths.route, self._paths.mileage
        share, before = np.modf(np.interp(distances, mileage, np.arange(len(route))))
        here, following = route[before.astype(int)], route[np.minimum(before.astype(int) + 1, len(route) - 1)]
        return np.column_stack([here, following, here, 1 - share, share, np.zeros_like(share)])

    def chords(self, x: Floats, y: Floats) -> Floats:
        """Return rough distances: lower bounds on the shortest paths, by way of a few landmarks."""
        from scipy.spatial.distance import cdist

        landmarks = self._paths.landmarks
        return cdist(self.reading(x) @ landmarks, self.reading(y) @ landmarks, "chebyshev")


def at_nodes(nodes: Floats | Indices) -> Floats:
    """Return the positions of nodes."""
    positions = np.zeros((len(nodes), 6))
    positions[:, :3], positions[:, 3] = nodes[:, None], 1
    return positions


def read_coordinates(data: ArrayLike, name: str, widths: tuple[int, ...] = (2, 3)) -> Floats:
    """Return a checked copy of points in the plane or in space."""
    array = np.array(as_floats(data, name), order="C")
    if array.ndim != 2 or array.shape[1] not in widths:
        shapes = " or ".join(f"(n, {width})" for width in widths)
        raise InputError(f"{name} has shape {array.shape}, but must be {shapes}. Give one row per point.")
    require(np.isfinite(array), f"A coordinate is missing or infinite in {{rows}} of {name}. Fix it.")
    return array


def _same(one: Any, other: Any) -> bool:
    if hasattr(one, "nnz") and hasattr(other, "nnz"):
        return one.shape == other.shape and not (one != other).nnz
    return np.array_equal(one, other)
