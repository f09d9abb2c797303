"""A few shortest paths, which give a discrete domain its scale."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from besov.arrays import Floats, Indices

_LANDMARKS = 4


class Paths(NamedTuple):
    """Distances within the largest component. Nodes outside it count as lying at its far end."""

    landmarks: Floats  # the distance of each node from a few that are far apart
    route: Indices  # the nodes on the way from the middle of the domain to one end
    mileage: Floats  # how far along that way each is

    @classmethod
    def through(cls, lengths: sparse.csr_array) -> Self:
        labels = csgraph.connected_components(lengths, directed=False)[1]
        inside = labels == np.bincount(labels).argmax()
        nearest = np.where(inside, csgraph.dijkstra(lengths, indices=inside.argmax()), -1)
        landmarks = np.empty((len(labels), _LANDMARKS))
        for column in landmarks.T:
            distances = csgraph.dijkstra(lengths, indices=nearest.argmax())
            column[:] = np.where(inside, distances, distances[inside].max())
            nearest = np.minimum(nearest, distances)
        middle = np.where(inside, landmarks.max(axis=1), np.inf).argmin()
        distances, before = csgraph.dijkstra(lengths, indices=middle, return_predecessors=True)
        route = [np.where(inside, distances, -1).argmax()]
        while route[-1] != middle:
            route.append(before[route[-1]])
        return cls(landmarks, np.array(route[::-1]), distances[route[::-1]])
