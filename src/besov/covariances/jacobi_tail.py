"""The high degrees of a Jacobi series, which are too many to sum if the kernel is rough or short.

With x = cos θ and the root of the weight taken in, p_n solves −ψ″ + Vψ = ω²ψ for ω = n + (α + β + 1)/2, where

    V = (α² − ¼) / 4 sin²(θ/2) + (β² − ¼) / 4 cos²(θ/2).

Frequencies above a smooth step form a *level*, which joins only points that are close together. Away from the
ends V is small against ω², and a level is a short series of flat transforms (Hadamard's expansion). In a zone
at each end it is not, and there the level's lowest frequencies are integrated as Bessel functions. That
leaves the next level, whose zones are four times narrower, and so on until no pair lies within one.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, hyp0f1, poch

from besov.arrays import Floats
from besov.covariances import hankel
from besov.covariances.crossover import NEGLIGIBLE, WIDTH_TIMES_RADIUS, fading_radius, high_share
from besov.covariances.table import RadialTable, look_up, tabulate
from besov.domains import Jacobi
from besov.errors import InputError
from besov.spectra import Spectrum

# Each level's step ends where the next one's starts.
_FIRST_START, _RATIO = 256.0, 4
_MOST_DOUBLINGS, _WIDEST_ZONE, _ORDERS = 6, 0.8, 5
_FADED = 3e-11


class _End(NamedTuple):
    """An end of the interval, from which the angle θ is measured."""

    side: int
    power: float  # of the weight, at this end
    other: float

    def angles(self, positions: Floats) -> Floats:
        return np.pi / 2 - self.side * positions

    def mean_potential(self, angles: Floats) -> Floats:
        """Return the mean from 0 to θ of what V adds to Bessel's (α² − ¼)/θ²."""
        own = (self.power**2 - 0.25) / 12 * hyp0f1(2.5, -(angles**2) / 16) / np.sinc(angles / (2 * np.pi))
        return own + (self.other**2 - 0.25) / 4 * np.sinc(angles / (2 * np.pi)) / np.cos(angles / 2)

    def log_heights(self, omega: Floats) -> Floats:
        """Return the log of p² at the end itself, for high frequencies."""
        squares = np.maximum(omega**2 - self.mean_potential(np.zeros(1)), 1)
        constant = math.log(2) + betaln(self.power + 1, self.other + 1) - 2 * math.lgamma(self.power + 1)
        return constant + np.log(omega) + self.power * np.log(squares)

    def shapes(self, angles: Floats, omega: Floats) -> Floats:
        """Return p(θ)/p(0) for high frequencies, with a row for each angle."""
        angles = angles[:, None]
        potential, at_end = self.mean_potential(angles), self.mean_potential(np.zeros(1))
        excess = (potential - at_end) / (omega**2 - at_end)
        weight = np.sinc(angles / (2 * np.pi)) ** (self.power + 0.5) * np.cos(angles / 2) ** (
            self.other + 0.5
        )
        waves = hyp0f1(self.power + 1, -(omega**2 - potential) * angles**2 / 4)
        return waves * (1 - excess) ** ((self.power - 1) / 2) / weight


class Tail:
    """A series divided by its untruncated trace: `multipliers` for the low degrees, and all the rest."""

    def __init__(self, domain: Jacobi, spectrum: Spectrum, length: float, start: float) -> None:
        self.domain, self.spectrum, self.length, self.start = domain, spectrum, length, start
        self.ends = _End(1, domain.alpha, domain.beta), _End(-1, domain.beta, domain.alpha)
        self._offset = (domain.alpha + domain.beta + 1) / 2
        self._levels: list[_Level] = []
        self.omega = start * hankel.frequencies(spectrum.detail)
        self._log_steps = np.log(self.omega * hankel.log_step(self.omega))
        degrees = np.arange(_RATIO * start) + self._offset
        low, high = self._log_shape(degrees), self._log_shape(self.omega) + self._log_steps
        top = max(low.max(), high[self.omega > start].max())
        trace = np.exp(low - top) @ (1 - self.share(degrees, 0))
        trace += hankel.total(np.exp(np.minimum(high - top, 0)) * self.share(self.omega, 0))
        self.log_trace = math.log(trace) + float(top)

        self.masses = self.density(self.omega, self._log_steps)
        self.end_masses = {end: self.density(self.omega, self._log_steps, end) for end in self.ends}
        self._require_bounded()
        self.multipliers = self.density(degrees)
        if self.matters(1):
            self.multipliers *= 1 - self.share(degrees, 0)
        else:
            sizes = self.multipliers + sum(self.density(np.maximum(degrees, 1), 0, end) for end in self.ends)
            self.multipliers = self.multipliers[: max(np.sum(np.cumsum(sizes[::-1]) > NEGLIGIBLE / 100), 32)]

    def _u(self, omega: Floats) -> Floats:
        return self.length * np.sqrt(np.maximum(omega**2 - self._offset**2, 0))

    def _log_shape(self, omega: Floats) -> Floats:
        return self.spectrum.log_shape(self._u(omega))

    def density(self, omega: Floats, log_measure: Floats | float = 0, end: _End | None = None) -> Floats:
        """Return k, or with `end` what it adds to the variance there."""
        logs = self._log_shape(omega) - self.log_trace + log_measure + (end.log_heights(omega) if end else 0)
        return np.exp(np.minimum(logs, 690)) * self.spectrum.kept(self._u(omega))

    def _require_bounded(self) -> None:
        for masses in self.end_masses.values():
            if masses[-1] > (1 - 1e-9) * masses[-len(masses) // 8]:
                least = self.domain.least_smoothness
                raise InputError(
                    f"This kernel is too rough for {self.domain!r}: its variance is infinite at an end. "
                    f"Use Matern with nu above {least:g}, or Besov with sigma above {least + 0.5:g}."
                )

    def share(self, omega: Floats, depth: int) -> Floats:
        start = self.start * _RATIO**depth
        return high_share(omega, start, (_RATIO - 1) * start)

    def matters(self, depth: int) -> bool:
        above = self.omega > self.start * _RATIO**depth
        return any(
            hankel.total(mass * above) > NEGLIGIBLE for mass in (self.masses, *self.end_masses.values())
        )

    def level(self, depth: int) -> "_Level":
        levels = self._levels
        while len(levels) <= depth:
            # A new list, so that threads never see a level twice.
            levels = self._levels = [
                *levels,
                _Level(self, len(levels), levels[-1].radius if levels else math.pi),
            ]
        return levels[depth]

    def between(self, x: Floats, y: Floats) -> Floats:
        return self._summed(x[:, None], y[None, :])

    def diagonal(self, x: Floats) -> Floats:
        return self._summed(x, x)

    def _summed(self, x: Floats, y: Floats) -> Floats:
        """Return the tail for a column and a row of positions, or for one vector with itself."""
        if not self.matters(1):
            return np.zeros(np.broadcast_shapes(x.shape, y.shape))
        return self._from_level(0, x, y, self.ends)

    def _from_level(self, depth: int, x: Floats, y: Floats, ends: tuple[_End, ...]) -> Floats:
        level, total = self.level(depth), np.zeros(np.broadcast_shapes(x.shape, y.shape))
        apart = np.abs(x - y) < level.radius
        for end in ends:
            rows, columns = (np.flatnonzero(end.angles(z) < level.zone(end)) for z in (x, y))
            if len(rows) and len(columns):
                block = (rows,) if x.ndim == 1 else np.ix_(rows, columns)
                total[block], apart[block] = self._in_zone(depth, x[rows], y[..., columns], end), False
        if apart.any():
            total[apart] = level.inland(*(z[apart] for z in np.broadcast_arrays(x, y)))
        return total

    def _in_zone(self, depth: int, x: Floats, y: Floats, end: _End) -> Floats | float:
        left, right = end.angles(x.ravel()), end.angles(y.ravel())
        if not left.any() and not right.any():
            return hankel.total(self.end_masses[end] * self.share(self.omega, depth))
        level = self.level(depth)
        rows = level.features(end, left)
        columns = rows if np.array_equal(left, right) else level.features(end, right)
        band = np.sum(rows * columns, axis=1) if x.ndim == 1 else rows @ columns.T
        return band + self._from_level(depth + 1, x, y, (end,)) if self.matters(depth + 1) else band


@dataclass(frozen=True)
class _Level:
    tail: Tail
    depth: int
    widest: float

    @property
    def _start(self) -> float:
        return self.tail.start * _RATIO**self.depth

    @property
    def _ringing(self) -> float:
        """The distance over which the step alone joins points."""
        return WIDTH_TIMES_RADIUS / ((_RATIO - 1) * self._start)

    @cached_property
    def _masses(self) -> Floats:
        return self.tail.masses * self.tail.share(self.tail.omega, self.depth)

    @cached_property
    def radius(self) -> float:
        tail = self.tail
        level = _FADED * hankel.total(tail.masses * (tail.omega > self._start))
        distances = tail.start * np.geomspace(self._ringing, self.widest, 400)
        return max(
            fading_radius(hankel.transform(self._masses, 1), level, distances) / tail.start, self._ringing
        )

    def zone(self, end: _End) -> float:
        return self.radius + (1 + abs(end.power) / 2) * self._ringing

    def features(self, end: _End, angles: Floats) -> Floats:
        """Return rows whose inner products integrate the band between this level's step and the next."""
        step = 2 * np.pi / (2 * self.zone(end) + self.radius)
        omega = np.arange(self._start, _RATIO**2 * self._start, step)
        shares = self.tail.share(omega, self.depth) - self.tail.share(omega, self.depth + 1)
        return end.shapes(angles, omega) * np.sqrt(shares * self.tail.density(omega, math.log(step), end))

    @cached_property
    def _tables(self) -> list[RadialTable]:
        """The transforms of (−d/dω²)^m k, which are those of k/ω^2m in 1 − 2m dimensions."""
        return [self._table(order) for order in range(_ORDERS)]

    def _table(self, order: int) -> RadialTable:
        tail = self.tail
        octaves = range(-128, math.ceil(2 * math.log2(self.radius * tail.start)))
        masses = self._masses * (self._start / np.maximum(tail.omega, self._start)) ** (2 * order)
        profile = hankel.transform(masses, 1 - 2 * order)
        table = tabulate(lambda s: profile(np.sqrt(s)), octaves, tail.spectrum.detail, hankel.total(masses))
        return table.stretched(1 / tail.start, poch(0.5, order) / (-(self._start**2)) ** order)

    def inland(self, x: Floats, y: Floats) -> Floats:
        """Return the level for pairs of positions that lie outside its zones."""
        domain, series = self.tail.domain, []
        log_weights = -2 * betaln(domain.alpha + 1, domain.beta + 1)
        for end in self.tail.ends:
            sines = np.sin(end.angles(x) / 2) * np.sin(end.angles(y) / 2)
            log_weights = log_weights + (2 * end.power + 1) * np.log(sines)
            # Hankel's series for Bessel's operator, with the mean of 1/(4 sin²) between the points for 1/θφ.
            inverse, terms = np.sinc((x - y) / (2 * np.pi)) / (4 * sines), [np.ones_like(x)]
            for order in range(1, _ORDERS):
                terms.append(terms[-1] * inverse * (((order - 0.5) ** 2 - end.power**2) / order))
            terms[2] = terms[2] - terms[1] / 6
            series.append(terms)
        total = np.zeros_like(x)
        for order, table in enumerate(self._tables):
            factor = sum(series[0][part] * series[1][order - part] for part in range(order + 1))
            total += factor * look_up(*table, (x - y) ** 2)
        return total * np.exp(-log_weights / 2) / np.pi


@lru_cache(maxsize=8)
def fitting_tail(domain: Jacobi, spectrum: Spectrum, length: float) -> Tail:
    """Return the tail that starts soonest among those whose zones keep to their own end."""
    for doublings in range(_MOST_DOUBLINGS + 1):
        tail = Tail(domain, spectrum, length, _FIRST_START * 2**doublings)
        if not tail.matters(1) or max(map(tail.level(0).zone, tail.ends)) < _WIDEST_ZONE:
            return tail
    raise InputError(f"This kernel's spectrum changes too abruptly for {domain!r}. Use a smoother one.")
