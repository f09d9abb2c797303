"""Distances to the nearest of many points: along geodesics, or along the edges of a graph or a mesh."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains import Discrete, Domain, Sphere
from besov.domains.directions import factors
from besov.domains.hypersphere import Directions
from besov.domains.nearest import search_tree
from besov.errors import InputError


class Finder(ABC):
    """Some points, ready to be searched."""

    @abstractmethod
    def nearest(self, targets: Floats) -> tuple[Floats, Indices]:
        """Return the distance from each target to the nearest point, and that point's row."""

    @abstractmethod
    def around(self, row: int, radius: float) -> tuple[Floats, Indices]:
        """Return the distances and rows of the points within `radius` of one of them."""

    @abstractmethod
    def separation(self) -> float:
        """Return the least distance between two rows, or inf if no two are connected."""


def finder(domain: Domain, points: Floats) -> Finder:
    if isinstance(domain, Discrete):
        return _AlongEdges(domain, points)
    if any(isinstance(part.domain, Discrete) for part in factors(domain)):
        raise InputError(f"{domain!r} has no distance of its own. Ask about one factor at a time.")
    return _AlongGeodesics(domain, points)


def separation(domain: Domain, points: Floats) -> float:
    """Return the least distance between two of the checked points."""
    return finder(domain, points).separation()


class _AlongGeodesics(Finder):
    """On a product the distance is the straight line between positions, which is close for near points."""

    def __init__(self, domain: Domain, points: Floats) -> None:
        self._domain, self._positions = domain, domain.embed(points)
        self._tree = search_tree(self._positions, domain.wraps)
        self._diameter = 2 * domain.reach / math.pi if isinstance(domain, Sphere | Directions) else None

    def _arcs(self, chords: Any) -> Any:
        if self._diameter is None:
            return chords
        return self._diameter * np.arcsin(np.minimum(chords / self._diameter, 1))

    def nearest(self, targets: Floats) -> tuple[Floats, Indices]:
        chords, rows = self._tree.query(self._domain.embed(targets))
        return self._arcs(chords), rows

    def around(self, row: int, radius: float) -> tuple[Floats, Indices]:
        # A chord is shorter than its arc, so this ball holds all that is asked for.
        rows = np.array(self._tree.query_ball_point(self._positions[row], radius, return_sorted=False))
        return self._arcs(self._domain.chords(self._positions[[row]], self._positions[rows])[0]), rows

    def separation(self) -> float:
        if len(self._positions) < 2:
            return math.inf
        return float(self._arcs(self._tree.query(self._positions, k=[2])[0].min()))


class _AlongEdges(Finder):
    """A point between the vertices of a surface counts as the nearest of them."""

    def __init__(self, domain: Discrete, points: Floats) -> None:
        self._domain, self._nodes, self._edges = domain, _nodes(domain, points), domain.edges

    @cached_property
    def _cells(self) -> tuple[Floats, Indices]:
        """The distance from each node to the nearest point, and that point's row."""
        from scipy.sparse.csgraph import dijkstra

        distances, _, sources = dijkstra(
            self._edges, indices=self._nodes, min_only=True, return_predecessors=True
        )
        rows = np.zeros(len(distances), np.int64)
        rows[self._nodes] = np.arange(len(self._nodes))
        return distances, rows[np.maximum(sources, 0)]

    def nearest(self, targets: Floats) -> tuple[Floats, Indices]:
        (distances, rows), nodes = self._cells, _nodes(self._domain, targets)
        return distances[nodes], rows[nodes]

    def around(self, row: int, radius: float) -> tuple[Floats, Indices]:
        from scipy.sparse.csgraph import dijkstra

        distances = dijkstra(self._edges, indices=self._nodes[row], limit=radius)[self._nodes]
        rows = np.flatnonzero(np.isfinite(distances))
        return distances[rows], rows

    def separation(self) -> float:
        if len(np.unique(self._nodes)) < len(self._nodes):
            return 0.0
        # The shortest path between two points crosses from the cell of one straight into that of the other.
        (distances, rows), edges = self._cells, self._edges.tocoo()
        lengths = distances[edges.row] + edges.data + distances[edges.col]
        return float(lengths[rows[edges.row] != rows[edges.col]].min(initial=math.inf))


def _nodes(domain: Discrete, points: Floats) -> Indices:
    return domain.embed(points)[:, 0].astype(np.int64)
