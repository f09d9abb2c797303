"""Turning white noise into draws, by running the neighbour factor backwards."""

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.covariances.compiled import Compiled
from besov.jit import compiled
from besov.solvers.factor import NeighborFactor
from besov.solvers.sequential import Joint
from besov.solvers.tree import build_tree


def by_neighbors(covariance: Compiled, positions: Floats, jitter: float) -> Joint:
    tree = build_tree(positions, covariance.domain.wraps)
    factor = NeighborFactor.of(covariance, tree, np.full(len(positions), jitter * covariance.variance))
    blocks, ranks = factor.blocks, np.argsort(tree.order)

    def joint(rng: np.random.Generator, count: int) -> Floats:
        values = np.ascontiguousarray(rng.standard_normal((count, len(positions))).T) / factor.unit
        _colour(blocks.sites, blocks.neighbors, blocks.offsets, factor.rows, values)
        return values[ranks]

    return joint


@compiled
def _colour(
    sites: NDArray[np.int32], neighbors: Indices, offsets: Indices, rows: NDArray[np.float32], values: Floats
) -> None:
    """Replace each site's innovations by the values that the factor would whiten to them."""
    for block in range(len(sites)):
        for row in range(offsets[block], offsets[block + 1]):
            place = neighbors[block] + row - offsets[block]
            own = values[sites[block, place]]
            for earlier in range(place):
                weight, other = rows[row, earlier], values[sites[block, earlier]]
                for column in range(len(own)):
                    own[column] -= weight * other[column]
            for column in range(len(own)):
                own[column] /= rows[row, place]
