"""The neighbour factor of all the sites, stored, as an approximate inverse of their covariance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices, slices
from besov.covariances.compiled import Formula
from besov.covariances.loops import noisy_gram, take
from besov.errors import SolveError
from besov.jit import compiled, summing
from besov.linalg.small import back_substitute, factorise
from besov.solvers.blocks import Blocks
from besov.solvers.local import NOT_DEFINITE
from besov.solvers.sorted_problem import SortedProblem
from besov.threads import spread

MEMBERS, NEIGHBORS = 32, 64
# Each piece adds into its own vector. Their number is fixed so that rounding does not depend on the threads.
_PIECES = 4


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """Row i of `rows` whitens one member from its block's sites. Single precision halves the traffic."""

    blocks: Blocks
    rows: NDArray[np.float32]
    unit: float  # of the rows

    @classmethod
    def of(cls, problem: SortedProblem) -> Self:
        blocks = Blocks.of(problem.tree, members=MEMBERS, neighbors=NEIGHBORS)
        rows = np.empty((len(blocks.weights), blocks.sites.shape[1]), np.float32)
        unit = problem.covariance.variance**-0.5
        given = problem.covariance.formula, problem.tree.positions, problem.noise
        if not all(
            spread(
                lambda piece: _invert(*given, *blocks.part(piece), unit, rows),
                blocks.pieces,
                "Preconditioning",
            )
        ):
            raise SolveError(NOT_DEFINITE)
        return cls(blocks, rows, unit)

    def __call__(self, vector: Floats) -> Floats:
        pieces = slices(len(self.blocks.sites), -(-len(self.blocks.sites) // _PIECES))
        parts = spread(lambda piece: _apply(*self.blocks.part(piece), self.rows, vector), pieces)
        for part in parts[1:]:
            parts[0] += part
        return parts[0] * self.unit**2


@compiled
def _invert(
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
