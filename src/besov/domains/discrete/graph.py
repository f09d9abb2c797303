"""Networks."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, Indices, require
from besov.domains.discrete.base import Discrete, read_coordinates
from besov.domains.discrete.matrices import read_symmetric, refuse_entries
from besov.errors import InputError

if TYPE_CHECKING:
    from besov.linalg.pencil import Pencil

LAPLACIANS = ("combinatorial", "normalised", "normalized")


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Discrete):
    """An undirected network. Points are (n,) node indices.

    `adjacency` is a SciPy sparse matrix, an array or a NetworkX graph. Weights are affinities: a heavier edge
    ties its ends closer, and in the unit of a kernel's length it is 1/√weight long. The Laplacian is D − W,
    or if "normalised" D^−½ (D − W) D^−½. `coordinates` serve pictures and a linear trend; `names` serve
    `index`. NetworkX nodes 0…n−1 are their own indices, and any others are numbered in the graph's order.
    """

    adjacency: Any
    laplacian: str = "combinatorial"
    coordinates: Any = None
    names: Any = None

    def __post_init__(self) -> None:
        if self.laplacian not in LAPLACIANS:
            raise InputError(
                f'There is no Laplacian {self.laplacian!r}. Use "combinatorial" or "normalised".'
            )
        adjacency, names = self.adjacency, self.names
        if hasattr(adjacency, "is_directed"):
            adjacency, labels = _from_networkx(adjacency)
            names = labels if names is None else names
        adjacency = read_symmetric(
            adjacency, "adjacency", "The graph must be undirected: pass (adjacency + adjacency.T) / 2."
        )
        refuse_entries(
            adjacency, adjacency.data < 0, "adjacency", "is negative. Give affinities, not a Laplacian."
        )
        self._keep(
            adjacency=adjacency,
            coordinates=None
            if self.coordinates is None
            else read_coordinates(self.coordinates, "coordinates"),
            names=None if names is None else _as_names(names),
        )
        for name in ("coordinates", "names"):
            if (given := getattr(self, name)) is not None and len(given) != self.size:
                raise InputError(
                    f"{name} has {len(given):,} rows for {self.size:,} nodes. Give one per node."
                )
        if names is not None and len(self._indices) < self.size:
            raise InputError("Two nodes have the same name. Give each its own.")

    def __repr__(self) -> str:
        edges = (self.adjacency.nnz + np.count_nonzero(self.adjacency.diagonal())) // 2
        kind = "" if self.laplacian == "combinatorial" else ", normalised"
        return f"Graph({self.size:,} nodes, {edges:,} edges{kind})"

    @property
    def dimension(self) -> int:
        return 0

    @property
    def size(self) -> int:
        return self.adjacency.shape[0]

    @property
    def node_coordinates(self) -> Floats | None:
        return self.coordinates

    def index(self, names: ArrayLike) -> Indices:
        """Return the indices of nodes that are given by name."""
        indices = np.array([self._indices.get(name, -1) for name in _as_names(names).tolist()], np.int64)
        require(indices >= 0, "The graph has no node of the name in {rows}. Check it against the edges.")
        return indices

    @cached_property
    def _indices(self) -> dict[str, int]:
        names = map(str, range(self.size)) if self.names is None else self.names.tolist()
        return {name: index for index, name in enumerate(names)}

    @cached_property
    def pencil(self) -> "Pencil":
        from scipy import sparse

        from besov.linalg.pencil import Pencil

        degrees, level = self.adjacency.sum(axis=1), np.ones(self.size)
        stiffness = sparse.diags_array(degrees) - self.adjacency
        if self.laplacian != "combinatorial":
            level = np.sqrt(np.where(degrees > 0, degrees, 1))
            stiffness = sparse.diags_array(1 / level) @ stiffness @ sparse.diags_array(1 / level)
        return Pencil(sparse.csr_array(stiffness), sparse.eye_array(self.size, format="csr"), level)


def _as_names(names: Any) -> Any:
    return np.array([str(name) for name in ([names] if np.isscalar(names) else names)], str)


def _from_networkx(graph: Any) -> tuple[Any, list[Any] | None]:
    import networkx

    if not len(graph):
        raise InputError("The graph has no nodes.")
    numbered = set(graph) == set(range(len(graph)))
    nodes = list(range(len(graph)) if numbered else graph)
    return networkx.to_scipy_sparse_array(graph, nodes, dtype=float), None if numbered else nodes
