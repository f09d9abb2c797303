"""The neighbour factor of all the sites, stored, as an approximate inverse of their covariance."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Compiled, Formula
from besov.covariances.loops import noisy_gram, take
from besov.errors import SolveError
from besov.jit import compiled, summing
from besov.linalg.small import back_substitute, factorise
from besov.solvers.local.blocks import Blocks
from besov.solvers.local.kriging import NOT_DEFINITE
from besov.solvers.local.tree import Tree
from besov.threads import spread

MEMBERS, NEIGHBORS = 32, 64
# Each piece adds into its own vector. Their number is fixed so that rounding does not depend on the threads.
_PIECES = 4


@dataclass(frozen=True, eq=False)
class NeighborFactor:
    """Row i of `rows` whitens one member from its block's sites. Single precision halves the traffic."""

    blocks: Blocks
    rows: NDArray[np.float32]
    unit: float  # of the rows

    @classmethod
    def of(cls, covariance: Compiled, tree: Tree, noise: Floats) -> Self:
        blocks = Blocks.of(tree, members=MEMBERS, neighbors=NEIGHBORS)
        rows = np.empty((len(blocks.weights), blocks.sites.shape[1]), np.float32)
        unit = covariance.variance**-0.5
        given = covariance.formula, tree.positions, noise
        if not all(
            spread(
                lambda piece: invert_blocks(*given, *blocks.part(piece), unit, rows),
                blocks.pieces,
                "Preconditioning",
            )
        ):
            raise SolveError(NOT_DEFINITE)
        return cls(blocks, rows, unit)

    def __call__(self, vector: Floats) -> Floats:
        count = len(self.blocks.sites)
        return summed(lambda piece: _apply(*self.blocks.part(piece), self.rows, vector), count) * self.unit**2


def summed(work: Callable[[slice], Floats], count: int) -> Floats:
    """Return the sum of the vectors that `work` makes from runs of range(count)."""
    return reduce(operator.iadd, spread(work, slices(count, -(-count // _PIECES))))


@compiled
def invert_blocks(
    formula: Formula, positions: Floats, noise: Floats,
    sites: NDArray[np.int32], neighbors: Indices, offsets: Indices, unit: float, rows: NDArray[np.float32],
) -> bool:  # fmt: skip
    for block in range(len(sites)):
        members = offsets[block + 1] - offsets[block]
        used = sites[block, : neighbors[block] + members]
        factor = noisy_gram(formula, take(positions, used), noise, used)
        if not factorise(factor):
            return False
        columns = np.zeros((len(used), members))
        for member in range(members):
            columns[neighbors[block] + member, member] = 1 / unit
        back_substitute(factor, columns)
        for member in range(members):
            for site in range(len(used)):
                rows[offsets[block] + member, site] = columns[site, member]
    return True


@summing
def _apply(
    sites: NDArray[np.int32], neighbors: Indices, offsets: Indices, rows: NDArray[np.float32], vector: Floats
) -> Floats:
    result, gathered, spread_back = np.zeros(len(vector)), np.empty(sites.shape[1]), np.empty(sites.shape[1])
    for block in range(len(sites)):
        used = neighbors[block] + offsets[block + 1] - offsets[block]
        for site in range(used):
            gathered[site], spread_back[site] = vector[sites[block, site]], 0.0
        for row in range(offsets[block], offsets[block + 1]):
            white = 0.0
            for site in range(used):
                white += rows[row, site] * gathered[site]
            for site in range(used):
                spread_back[site] += rows[row, site] * white
        for site in range(used):
            result[sites[block, site]] += spread_back[site]
    return result
