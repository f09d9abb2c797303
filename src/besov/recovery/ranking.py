"""Which eigenfunctions come first: a ball of frequencies, or a hyperbolic cross for mixed smoothness."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.covariances.product import check_matrix, lengths_by_direction
from besov.domains import Domain
from besov.domains.directions import directions, factors
from besov.kernels import Kernel, MixedSobolev
from besov.kernels.lengths import is_open
from besov.recovery.families import Family


@dataclass(frozen=True)
class Ranking:
    """Ranks frequencies u, one per direction, by Σ (length·u)², or by Π (1 + (length·u)^power) in a cross."""

    lengths: tuple[float, ...]
    power: int | None

    @classmethod
    def of(cls, domain: Domain, kernel: Kernel, families: Sequence[Family]) -> Self:
        """Return the order in which the kernel's spectrum falls. Its smoothness plays no part in that."""
        power = kernel.power if isinstance(kernel, MixedSobolev) else None
        length = getattr(kernel, "length", None)
        if np.ndim(np.array(length, dtype=object)) == 2:
            check_matrix(domain, 0)
        if not is_open(length):
            lengths = lengths_by_direction(domain, length).tolist()
        elif power or len(factors(domain)) > 1:
            lengths = [1 / _lowest(family.frequencies(2)) for family in families]
        else:
            lengths = [1.0] * len(directions(domain))
        return cls(tuple(lengths), power)

    def costs(self, families: Sequence[Family], count: int) -> list[list[float]]:
        """Return what each degree of each direction adds to a rank."""
        scaled = [
            length * family.frequencies(count) for length, family in zip(self.lengths, families, strict=True)
        ]
        costs = [np.log1p(u**self.power) if self.power else u**2 for u in scaled]
        return [(cost - cost[0]).tolist() for cost in costs]


def _lowest(frequencies: Floats) -> float:
    return float(next(iter(frequencies[frequencies > 0]), 1.0))


def in_order(costs: list[list[float]]) -> Iterator[tuple[float, tuple[int, ...]]]:
    """Yield each tuple of degrees with its rank, lowest first. Ties go to the earlier directions."""
    heap = [(0.0, (0,) * len(costs), 0)]
    while heap:
        rank, backwards, last = heapq.heappop(heap)
        degrees = backwards[::-1]
        yield rank, degrees
        # Raising only the direction raised last, or later ones, reaches each tuple once.
        for axis in range(last, len(costs)):
            if degrees[axis] + 1 < len(costs[axis]):
                raised = (*degrees[:axis], degrees[axis] + 1, *degrees[axis + 1 :])
                heapq.heappush(
                    heap, (rounded(math.fsum(map(list.__getitem__, costs, raised))), raised[::-1], axis)
                )


def rounded(rank: float) -> float:
    """Return a rank without the last digits, in which equal ones can differ."""
    return float(f"{rank:.10e}")
