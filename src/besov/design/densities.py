"""Random sites that make least squares stable, after Pozharska and Ullrich."""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count, frozen
from besov.arrays import Floats, Indices, as_number
from besov.domains import Domain
from besov.domains.region import as_returned
from besov.errors import InputError
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.recovery.basis import Basis, eigenbasis
from besov.recovery.families import by_rejection
from besov.recovery.multipliers import require_spectral
from besov.recovery.sites import WeightedSites
from besov.recovery.tail import RESOLVED, Tail, beyond
from besov.seeds import Seed, Streams

Kind = Literal["simple", "tail"]
# Of n = c·M·ln M. The proof needs c above 13, but this already gives a lower frame bound near a half.
_OVERSAMPLING = 4
_MOST_TRIAL_TERMS, _TRIALS_AT_ONCE = 2e10, 2**16


def christoffel(
    domain: Domain,
    count: int | None = None,
    *,
    size: int | None = None,
    degree: int | None = None,
    kernel: Kernel | None = None,
    density: Kind = "simple",
    rng: Seed = None,
) -> WeightedSites:
    """Return independent random sites on which `least_squares` is stable, with their weights 1/(count·ρ).

    Args:
        domain: Any bounded domain.
        count: How many sites. By default 4·M·ln M, for M functions.
        size, degree, kernel: The functions, as in `least_squares`. By default as many as `count` supports.
        density: `"simple"` is ρ = ½(N(x)/M + 1), where N is the Christoffel function. `"tail"` is Krieg and
            Ullrich's, which has the variance that the functions leave out in place of the 1. It needs the
            kernel's smoothness and length.
        rng: A seed or a NumPy generator.
    """
    if count is not None:
        count = as_count(count, "count", 1)
        size = _most_functions(count) if size is None and degree is None else size
    basis = eigenbasis(domain, size=size, degree=degree, kernel=kernel)
    count = count or _enough_sites(len(basis))
    require_memory(count * (len(domain.wraps) + 3 * len(domain.axes)), f"{count:,} sites", "Ask for fewer.")
    law = Density.of(basis, density)
    points = law.draw(count, Streams.of(rng).generator())
    return WeightedSites(
        basis, frozen(as_returned(domain, points)), frozen(1 / (count * law.at(domain.embed(points))))
    )


def sampling_density(basis: Basis, points: ArrayLike, density: Kind = "simple") -> Floats:
    """Return the ρ that `christoffel` draws from, against the domain's measure scaled to 1."""
    return Density.of(basis, density).at(basis.domain.embed(basis.domain.check(points)))


def proved_budget(count: int, r: float = 2, c: float = 13.04) -> int:
    """Return m = ⌊n/(c·r·ln n)⌋. The theory covers m − 1 functions, and fails with a chance of order n^(1−r).

    The paper has c = 10 for the torus. In practice `christoffel` supports several times as many functions.
    """
    count = as_count(count, "count", 2)
    return math.floor(count / (as_number(c, "c") * as_number(r, "r", above=1) * math.log(count)))


def _of_unit_variance(kernel: Any) -> Kernel:
    variance = kernel.variance
    return kernel.scaled(1 / variance) if isinstance(variance, float) else replace(kernel, variance=1.0)


def _enough_sites(functions: int) -> int:
    return math.ceil(_OVERSAMPLING * functions * max(math.log(functions), 1))


def _most_functions(sites: int) -> int:
    return max(bisect_right(range(1, sites), sites, key=_enough_sites), 1)


@dataclass(frozen=True, eq=False)
class Density:
    """An even mixture of N(x)/M with the domain's measure, or with the variance of a `tail` of trace 1."""

    basis: Basis
    tail: Tail | None

    @classmethod
    def of(cls, basis: Basis, kind: Kind) -> "Density":
        if kind not in ("simple", "tail"):
            raise InputError(f'There is no density {kind!r}. Use "simple" or "tail".')
        if kind == "simple":
            return cls(basis, None)
        kernel = require_spectral(basis.kernel)
        if set(kernel.unknowns) - {"variance"} or getattr(kernel, "levels", math.inf) != math.inf:
            raise InputError(
                f'density="tail" needs a whole kernel with its smoothness and length, not {basis.kernel!r}. '
                "Give one such as MixedSobolev(s=2, length=1)."
            )
        if all(family.homogeneous for family in basis.families):
            return cls(basis, None)
        density = cls(basis, Tail(basis, beyond(basis), _of_unit_variance(kernel)))
        return density if density._masses.any() else cls(basis, None)

    @cached_property
    def _masses(self) -> Floats:
        """The tail's trace in each shell of the larger basis, and last in all that follow."""
        assert self.tail is not None
        sizes = self.tail.larger.shell_sizes
        rest = 1 - float(self.tail.multipliers @ sizes)
        return np.append(
            self.tail.next_multipliers * sizes, rest if self.tail.goes_on and rest > RESOLVED else 0
        )

    def at(self, positions: Floats) -> Floats:
        christoffel = self.basis.sum_of_squares(positions, np.ones(len(self.basis.shells)))
        other = self.tail.variance(positions) / self._masses.sum() if self.tail else 1
        return (christoffel / len(self.basis) + other) / 2

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        basis, heads = self.basis, rng.random(count) < 0.5
        points = np.empty((count, len(basis.domain.axes)))
        points[heads] = _from_shells(basis, rng.choice(basis.shell_of, heads.sum()), rng)
        others = count - int(heads.sum())
        if self.tail is None:
            points[~heads] = np.hstack([family.uniform(others, rng) for family in basis.families])
            return points
        shells = rng.choice(len(self._masses), others, p=self._masses / self._masses.sum())
        listed, rows = shells < len(self._masses) - 1, np.flatnonzero(~heads)
        points[rows[listed]] = _from_shells(self.tail.larger, shells[listed], rng)
        if not listed.all():
            points[rows[~listed]] = _from_remainder(self.tail, self._masses[-1], int(np.sum(~listed)), rng)
        return points


def _from_shells(basis: Basis, shells: Indices, rng: np.random.Generator) -> Floats:
    """Return a point for each shell, with the mean of its functions' squares as the density."""
    pairs = zip(basis.families, basis.shells[shells].T, strict=True)
    return np.hstack([family.draw(degrees, rng) for family, degrees in pairs])


def _from_remainder(tail: Tail, trace: float, count: int, rng: np.random.Generator) -> Floats:
    """Draw from the endless terms at once: the bound on each of their squares holds for their mixture."""
    domain, families = tail.basis.domain, tail.larger.families
    if len(families) == 1 and (support := families[0].support()):
        chances = support[1] * tail.remainder(domain.embed(support[0]))
        return rng.choice(support[0], count, p=chances / chances.sum())
    bound = math.prod(family.bound for family in families)
    if count * bound * len(tail.larger.shells) * len(families) > _MOST_TRIAL_TERMS:
        raise InputError(f'density="tail" would take too many trials on {domain!r}. Use density="simple".')

    def trial(rows: Indices) -> tuple[Floats, Floats]:
        parts, thinness = zip(*(family.proposals(len(rows), rng) for family in families), strict=True)
        points = np.hstack(parts)
        return points, tail.remainder(domain.embed(points)) * np.prod(thinness, axis=0) / (trace * bound)

    return by_rejection(trial, (count, len(domain.axes)), _TRIALS_AT_ONCE, rng)
