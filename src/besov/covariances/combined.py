"""Sums and products of covariances."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.compiled import Compiled, Formula
from besov.covariances.stationary import Stationary
from besov.covariances.table import merged, tabulate
from besov.covariances.warped import Warped
from besov.domains import Domain
from besov.domains.directions import Part, Stretched, directions

# Directions are scaled so that equal steps along them lose this share of the correlation.
_NEARBY = 0.05
_DISTANCES = 2.0 ** np.arange(-100, 101)
_ENTRIES_PER_PIECE = 2**22


class Pair(NamedTuple):
    first: Formula
    first_warp: Floats
    second: Formula
    second_warp: Floats
    multiply: bool

    @staticmethod
    def loop() -> Callable[..., None]:
        from besov.covariances.product_loops import fill_pair

        return fill_pair


@dataclass(frozen=True, eq=False, repr=False)
class Combined(Covariance):
    """The sum or the product of two covariances, each in its own view of the positions."""

    domain: Domain
    first: Warped
    second: Warped
    multiply: bool

    def __repr__(self) -> str:
        return f"<covariance on {self.domain!r}>"

    @property
    def operation(self) -> np.ufunc:
        return np.multiply if self.multiply else np.add

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix = self.first.between(x, y, upper)
        for rows in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            start = rows.start if upper else 0
            block = matrix[rows, start:]
            self.operation(block, self.second.between(x[rows], y[start:], upper), out=block)
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        return self.operation(self.first.diagonal(x), self.second.diagonal(x))


class CompiledCombined(Combined, Compiled):
    @property
    def _inner(self) -> tuple[Compiled, Compiled]:
        assert isinstance(self.first.inner, Compiled)
        assert isinstance(self.second.inner, Compiled)
        return self.first.inner, self.second.inner

    @property
    def formula(self) -> Pair:
        first, second = self._inner
        return Pair(first.formula, self.first.matrix, second.formula, self.second.matrix, self.multiply)

    @property
    def variance(self) -> float:
        return float(self.operation(*(inner.variance for inner in self._inner)))


def combine(first: Covariance, second: Covariance, multiply: bool) -> Covariance:
    """Return the sum or the product of two covariances on one domain."""
    domain = first.domain
    if type(first) is Stationary and type(second) is Stationary:
        return Stationary(domain, merged(first.table, second.table, np.multiply if multiply else np.add))
    same = np.eye(len(domain.wraps))
    return _balanced(domain, Warped.of(first, domain, same), Warped.of(second, domain, same), multiply)


def tensor_product(domain: Domain, parts: list[Part], covariances: list[Covariance]) -> Covariance:
    """Return the product of a covariance on each part of the domain."""
    same = np.eye(len(domain.wraps))
    views = [
        Warped.of(own, domain, same[:, part.columns]) for part, own in zip(parts, covariances, strict=True)
    ]
    while len(views) > 2:
        views = [*views[2:], Warped(domain, same, _paired(domain, views[0], views[1], True))]
    return _balanced(domain, views[0], views[1], True)


def constant(domain: Domain, variance: float) -> Covariance:
    """Return the covariance of a field that is the same everywhere."""
    return Stationary(domain, tabulate(lambda s: np.full_like(s, variance), range(-1000, -999), 1, variance))


def _paired(domain: Domain, first: Warped, second: Warped, multiply: bool) -> Combined:
    compiled = isinstance(first.inner, Compiled) and isinstance(second.inner, Compiled)
    return (CompiledCombined if compiled else Combined)(domain, first, second, multiply)


def _balanced(domain: Domain, first: Warped, second: Warped, multiply: bool) -> Covariance:
    """Return the pair under a warp in which its correlation falls alike in every direction."""
    pair, parts = _paired(domain, first, second, multiply), directions(domain)
    if not isinstance(pair, Compiled) or len(parts) == 1:
        return pair
    octaves = np.log2([_nearby(pair, part) for part in parts])
    # Powers of two scale the positions without rounding them.
    stretched = Stretched(domain, 2.0 ** np.rint(octaves[0] - octaves))
    views = [Warped.of(view, stretched, np.diag(1 / stretched.columns)) for view in (first, second)]
    return Warped(domain, np.diag(stretched.columns), _paired(stretched, views[0], views[1], multiply))


def _nearby(covariance: Covariance, part: Part) -> float:
    """Return how far one goes along a direction before the field has changed a little."""
    distances = np.append(0, np.minimum(_DISTANCES, part.domain.reach / 2))
    positions = covariance.domain.ray(0 * distances)
    positions[:, part.columns] = part.domain.ray(distances)
    variances = covariance.diagonal(positions)
    lost = 1 - 2 * covariance.between(positions[:1], positions)[0] / (variances[0] + variances)
    if lost.max() <= _NEARBY:
        return float(distances[-1] * math.sqrt(_NEARBY / max(lost.max(), 1e-12)))
    after = max(int(np.argmax(lost > _NEARBY)), 2)
    return float(np.interp(_NEARBY, lost[after - 1 : after + 1], distances[after - 1 : after + 1]))
