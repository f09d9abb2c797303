"""The leading eigenfunctions of a domain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count, frozen
from besov.arrays import Floats, Indices, slices
from besov.domains import Domain
from besov.domains.directions import directions
from besov.errors import InputError
from besov.kernels import Kernel, Matern, MixedSobolev
from besov.kernels.base import require_domain
from besov.limits import require_memory
from besov.recovery.families import Family, family_of
from besov.recovery.families.base import NUMBERS_AT_ONCE
from besov.recovery.multipliers import require_spectral
from besov.recovery.ranking import Ranking, in_order, rounded
from besov.recovery.transforms import series_of

if TYPE_CHECKING:
    from besov.covariances.series import Series

MOST_FUNCTIONS = 2**22
_MOST_ISOTROPIC_DIRECTIONS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Basis:
    """Real eigenfunctions, orthonormal for the domain's measure scaled to 1. Call it on points for (n, M).

    Each is a product of one function per direction: per axis of a torus or a box, per factor of a product.
    They come in *shells* that share their degrees, and no shell is split, so the span has no preferred
    orientation or origin.
    """

    domain: Domain
    kernel: Kernel
    """Whose spectrum set the order."""
    families: Sequence[Family]
    ranking: Ranking
    shells: Indices
    """A row of degrees for each shell."""

    def __len__(self) -> int:
        return len(self.shell_of)

    def __repr__(self) -> str:
        return f"<Basis of {len(self):,} eigenfunctions on {self.domain!r}>"

    def __call__(self, points: ArrayLike) -> Floats:
        positions = self.domain.embed(self.domain.check(points))
        require_memory(3 * len(positions) * len(self), "This matrix", "Ask for fewer points at a time.")
        return self.values(positions)

    def christoffel(self, points: ArrayLike) -> Floats:
        """Return the Christoffel function N(x), the sum of the functions' squares, whose mean is M."""
        return self.sum_of_squares(self.domain.embed(self.domain.check(points)), np.ones(len(self.shells)))

    @cached_property
    def degrees(self) -> Indices:
        """Each function's degree along each direction, (M, directions)."""
        return frozen(self.shells[self.shell_of])

    @cached_property
    def orders(self) -> Indices:
        """Tells apart functions of one degree: 0, 1, −1, 2, −2, …, as (M, directions).

        On the sphere it is the usual m, negative for sines. On a circle 0 is the cosine and 1 the sine.
        """
        return frozen(np.where(self._members % 2, self._members + 1, -self._members) // 2)

    @cached_property
    def shell_sizes(self) -> Indices:
        return self._along_shells(self._multiplicities).prod(axis=1)

    @cached_property
    def shell_of(self) -> Indices:
        return np.repeat(np.arange(len(self.shells)), self.shell_sizes)

    @cached_property
    def frequencies(self) -> Floats:
        """A row for each shell: √λ along each direction."""
        pairs = zip(self.families, self._counts, strict=True)
        return self._along_shells([family.frequencies(count) for family, count in pairs])

    @cached_property
    def series(self) -> "Series | None":
        """The fast transform, if the domain has one and it pays."""
        return series_of(self.families, self.degrees, self.orders)

    def values(self, positions: Floats) -> Floats:
        values: Floats | None = None
        for family, part, count, rows in zip(
            self.families, directions(self.domain), self._counts, self._rows.T, strict=True
        ):
            factor = family.values(positions[:, part.columns], count)[rows]
            values = factor if values is None else np.multiply(values, factor, out=values)
        assert values is not None
        return values.T

    def pieces(self, count: int) -> list[slice]:
        """Cut that many positions into runs whose `values` take little memory."""
        return slices(count, max(NUMBERS_AT_ONCE // len(self), 64))

    def sum_of_squares(self, positions: Floats, factors: Floats) -> Floats:
        """Return Σ factor · η(x)², given a factor for each shell."""
        masses, sums = factors * self.shell_sizes, np.empty(len(positions))
        varying = [axis for axis, family in enumerate(self.families) if not family.homogeneous]
        if not varying:
            return np.full(len(positions), masses.sum())
        parts = directions(self.domain)
        for rows in slices(len(positions), NUMBERS_AT_ONCE // len(masses)):
            squares = np.ones((len(masses), rows.stop - rows.start))
            for axis in varying:
                own = self.families[axis].squares(positions[rows, parts[axis].columns], self._counts[axis])
                squares *= own[self.shells[:, axis]]
            sums[rows] = np.einsum("i,ij", masses, squares)
        return sums

    def enlarged(self, size: int) -> Self:
        """Return a basis that goes on in the same order, to at most `size` functions."""
        families = [family.enlarged(size) for family in self.families]
        shells = _leading(families, self.ranking.costs(families, size), size)
        return type(self)(self.domain, self.kernel, families, self.ranking, shells)

    @cached_property
    def _counts(self) -> list[int]:
        return (self.shells.max(axis=0) + 1).tolist()

    @cached_property
    def _multiplicities(self) -> list[Indices]:
        pairs = zip(self.families, self._counts, strict=True)
        return [np.array([family.multiplicity(degree) for degree in range(count)]) for family, count in pairs]

    def _along_shells(self, by_degree: Sequence[np.ndarray]) -> np.ndarray:
        return np.column_stack([own[degrees] for own, degrees in zip(by_degree, self.shells.T, strict=True)])

    @cached_property
    def _members(self) -> Indices:
        """Each function's place among those of its degree, along each direction."""
        place = np.arange(len(self)) - (np.cumsum(self.shell_sizes) - self.shell_sizes)[self.shell_of]
        counts = self._along_shells(self._multiplicities)[self.shell_of]
        return place[:, None] // (np.cumprod(counts, axis=1) // counts) % counts

    @cached_property
    def _rows(self) -> Indices:
        """Each function's row among the `values` of each family."""
        starts = self._along_shells([np.cumsum(counts) - counts for counts in self._multiplicities])
        return starts[self.shell_of] + self._members


def eigenbasis(
    domain: Domain, *, size: int | None = None, degree: int | None = None, kernel: Kernel | None = None
) -> Basis:
    """Return the eigenfunctions on which a kernel puts most weight.

    Args:
        domain: Any bounded domain.
        size: The most functions to take. Those of equal degrees stay together, so there may be fewer.
        degree: Instead of `size`, the highest degree: of a harmonic, a polynomial or a wave along an axis.
        kernel: `MixedSobolev` gives a hyperbolic cross, and others a ball of frequencies. The default is
            `Matern()` up to three axes and `MixedSobolev()` beyond.
    """
    domain = require_domain(domain)
    if (size is None) == (degree is None):
        raise InputError("Give either size, the number of eigenfunctions, or degree, the highest among them.")
    if kernel is None:
        kernel = Matern() if len(directions(domain)) <= _MOST_ISOTROPIC_DIRECTIONS else MixedSobolev()
    count = as_count(size, "size", 1) if degree is None else as_count(degree, "degree") + 1
    _require_few(count)
    families = families_of(domain, count)
    ranking = Ranking.of(domain, require_spectral(kernel), families)
    costs = ranking.costs(families, count)
    if degree is None:
        shells = _leading(families, costs, count)
    else:
        highest = min((rounded(cost[-1]) for cost in costs if len(cost) == count), default=math.inf)
        shells = _leading(families, costs, math.inf, highest)
    return Basis(domain, kernel, families, ranking, shells)


def families_of(domain: Domain, count: int) -> list[Family]:
    return [family_of(part.domain, count) for part in directions(domain)]


def _leading(
    families: Sequence[Family], costs: list[list[float]], size: float, highest: float = math.inf
) -> Indices:
    """Return the first shells, up to a number of functions and a rank."""
    shells, total = [], 0
    for rank, degrees in in_order(costs):
        total += math.prod(
            family.multiplicity(degree) for family, degree in zip(families, degrees, strict=True)
        )
        if total > size or rank > highest:
            break
        if math.isinf(size):
            _require_few(total)
        shells.append(degrees)
    return frozen(np.array(shells))


def _require_few(functions: int) -> None:
    if functions > MOST_FUNCTIONS:
        raise InputError(f"A basis holds at most {MOST_FUNCTIONS:,} functions. Lower size or degree.")
