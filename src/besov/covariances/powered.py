"""exp(−½ r^2α) as a covariance, on the domains where it is one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.compiled import Compiled
from besov.covariances.cylinder import is_round
from besov.covariances.product import Length, flattened, lengths_by_direction
from besov.covariances.stationary import Stationary
from besov.covariances.table import RadialTable, look_up, tabulate
from besov.covariances.warped import Warped
from besov.domains import Box, Domain, Euclidean
from besov.domains.base import squared_distances
from besov.domains.directions import factors
from besov.errors import InputError

_LOWEST_OCTAVE, _HIGHEST_OCTAVE = -160, 400
_ENTRIES_PER_PIECE = 2**15


class ArcTable(NamedTuple):
    table: RadialTable
    circumference: float

    @staticmethod
    def loop() -> Callable[..., None]:
        from besov.covariances.product_loops import fill_arcs

        return fill_arcs


def arc(apart: Any, together: Any, width: int, circumference: float) -> Any:
    """Return the distance along a circle or a sphere, given |x − y|² and |x + y|² for positions that wide."""
    if width == 1:
        return np.minimum(np.sqrt(apart), circumference - np.sqrt(apart))
    return circumference / np.pi * np.arctan2(np.sqrt(apart), np.sqrt(together))


@dataclass(frozen=True, eq=False, repr=False)
class Geodesic(Compiled):
    """A function of the distance along a circle or a sphere, with a cusp at the antipode."""

    domain: Domain
    table: RadialTable

    @property
    def formula(self) -> ArcTable:
        return ArcTable(self.table, 2 * self.domain.reach)

    @property
    def variance(self) -> float:
        return self.table.at_zero

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix, unwrapped = np.empty((len(x), len(y))), 0 * self.domain.wraps
        for rows in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            apart, together = (squared_distances(x[rows], sign * y.T, unwrapped) for sign in (1, -1))
            matrix[rows] = look_up(*self.table, arc(apart, together, x.shape[1], 2 * self.domain.reach) ** 2)
        return matrix


def largest_exponent(domain: Domain) -> float:
    """Return the largest α that is positive definite, or refuse a domain on which none need be."""
    if is_round(domain):
        return 0.5
    if all(
        isinstance(part, Euclidean) or (isinstance(part, Box) and part.boundary == "neumann")
        for part, _ in factors(domain)
    ):
        return 1.0
    raise InputError(
        f"A function of distance need not be a positive definite kernel on {domain!r}, so PoweredExponential "
        "is refused there. Matern(nu=alpha) is as rough, and is valid on every domain."
    )


def bind_powered(domain: Domain, alpha: float, length: Length, variance: float) -> Covariance:
    if alpha > largest_exponent(domain):
        raise InputError(
            f"PoweredExponential(alpha={alpha:g}) is not positive definite on {domain!r}. "
            "Use alpha ≤ 0.5, or Matern(nu=alpha), which is as rough."
        )
    octaves = range(_LOWEST_OCTAVE, min(math.ceil(math.log2(80) / alpha), _HIGHEST_OCTAVE))
    table = tabulate(lambda s: np.exp(-(s**alpha) / 2), octaves, 1, 1.0)
    if is_round(domain):
        return Geodesic(domain, table.stretched(lengths_by_direction(domain, length)[0], variance))
    if isinstance(domain, Euclidean) and isinstance(length, float):
        return Stationary(domain, table.stretched(length, variance))
    space = Euclidean(domain.dimension)
    flat = flattened(space, length if np.ndim(length) == 2 else tuple(lengths_by_direction(domain, length)))
    assert flat is not None
    return Warped(domain, flat[0], Stationary(space, table.stretched(flat[2], variance)))
