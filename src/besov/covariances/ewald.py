"""Splitting the Fourier series of a torus or a box into a few low modes and a near part.

By Poisson's formula the modes that `crossover` hands over add up to a radial function, summed over the
images of a point. A wide step needs many modes and a narrow one many images, so the cheapest is looked for.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances import hankel
from besov.covariances.crossover import NEGLIGIBLE, WIDTH_TIMES_RADIUS, fading_radius, high_share
from besov.covariances.flat import log_sphere_area
from besov.covariances.table import RadialTable, tabulate
from besov.errors import InputError
from besov.spectra import Spectrum

MOST_TERMS = 2_000_000
_MODES_PER_IMAGE = 16  # that take the same time
# The near part is right to rounding in its own size, so it must not dwarf the sum that it is part of.
_MOST_CANCELLATION, _ROUNDING = 100.0, 2e-14
_DISTANCES = 2.0 ** np.arange(-4, 15, 1 / 48)


class Cell(NamedTuple):
    """A torus, or a box as the mirror-symmetric or antisymmetric part of a torus twice its size."""

    periods: tuple[float, ...]
    mirror: int  # the sign of a reflection in a wall, or 0 if there are no walls

    @property
    def wavenumbers(self) -> Floats:
        return 2 * np.pi / np.array(self.periods)

    @property
    def lowest(self) -> float:
        """The lowest frequency."""
        return float(np.linalg.norm(self.wavenumbers)) if self.mirror < 0 else 0.0

    @property
    def reflections(self) -> int:
        return 2 ** len(self.periods) if self.mirror else 1

    @property
    def log_volume(self) -> float:
        return sum(map(math.log, self.periods)) - math.log(self.reflections)

    def modes(self, top: float, most: float = MOST_TERMS) -> Indices | None:
        return lattice_points(self.wavenumbers, top, int(self.mirror < 0), most)

    def images(self, radius: float, most: float = MOST_TERMS) -> Indices | None:
        """Return the images that can come within `radius`. Along an axis, number j is j half periods away."""
        return lattice_points(np.array(self.periods) / 2, radius, 0, most)

    def cost(self, top: float, radius: float, most: float) -> float:
        """Return the time for one covariance, in modes, or inf if that is over `most`."""
        per_image = _MODES_PER_IMAGE * self.reflections
        modes, images = self.modes(top, most), self.images(radius, most / per_image)
        return math.inf if modes is None or images is None else len(modes) + per_image * len(images)


class Split(NamedTuple):
    """A series under the probability measure, divided by exp(`log_unit`)."""

    modes: Indices
    multipliers: Floats
    near: RadialTable
    radius: float  # from which `near` is zero
    log_unit: float


class _Plan(NamedTuple):
    cost: float
    top: float  # the frequency at which the modes end
    radius: float
    share: Callable[[Floats], Floats]  # of each frequency, that the near part takes
    profile: Callable[[Floats], Floats] = np.zeros_like


def lattice_points(steps: Floats, radius: float, first: int, most: float) -> Indices | None:
    """Return, in order, all n ≥ `first` with |n · steps| < `radius`, or None if there are over `most`."""
    points = np.zeros((1, 0), np.int64)
    room = np.array([radius**2 - first * float(steps @ steps)])
    for step in steps:
        room += first * step**2
        counts = np.maximum(np.ceil(np.sqrt(np.maximum(room, 0)) / step) - first, 0)
        if counts.sum() > most:
            return None
        parents = np.repeat(np.arange(len(room)), counts.astype(np.int64))
        numbers = first + np.arange(len(parents)) - np.searchsorted(parents, parents)
        points, room = np.column_stack([points[parents], numbers]), room[parents] - (numbers * step) ** 2
    return points


@lru_cache(maxsize=8)
def _balanced_width(cell: Cell) -> float:
    """Return the best width of the step, for a spectrum that leaves no tail of its own."""
    best, least, squared = 1, 100.0 * MOST_TERMS, 1
    # Just short of the distances at which a cube gains images.
    half = 0.999 * min(cell.periods) / 2
    while math.isfinite(cell.cost(0, radius := half * math.sqrt(squared), min(least, MOST_TERMS))):
        cost = cell.cost(cell.lowest + WIDTH_TIMES_RADIUS / radius, radius, min(least, MOST_TERMS / 10))
        if cost < least:
            best, least = squared, cost
        squared += 1 + squared // 3
    return WIDTH_TIMES_RADIUS / (half * math.sqrt(best))


@dataclass(frozen=True)
class _Planner:
    cell: Cell
    spectrum: Spectrum
    length: float
    whole: bool

    @cached_property
    def unit(self) -> float:
        """The frequency around which the spectrum is sampled."""
        return max(1 / self.length, self.cell.lowest + _balanced_width(self.cell))

    @cached_property
    def u(self) -> Floats:
        return self.unit * hankel.frequencies(self.spectrum.detail)

    @cached_property
    def _log_shape(self) -> Floats:
        return self.spectrum.log_shape(self.length * self.u)

    @cached_property
    def _log_masses(self) -> Floats:
        """The log of what each sample adds to the variance, if the series is taken for an integral."""
        d = len(self.cell.periods)
        measure = self.cell.log_volume + log_sphere_area(d) + math.log(hankel.log_step(self.u))
        return self._log_shape + d * np.log(self.u / (2 * np.pi)) + measure

    @cached_property
    def _log_integral(self) -> float:
        above = self._log_masses[self.u >= self.cell.lowest]
        return float(above.max()) + math.log(np.exp(above - above.max()).sum())

    @cached_property
    def log_unit(self) -> float:
        """Roughly the log of the variance: that of the lowest mode, or of the integral above it."""
        lowest = self.spectrum.log_shape(np.array([self.length * self.cell.lowest]))
        return max(self._log_integral, float(lowest[0]))

    def scaled(self, logs: Floats, u: Floats) -> Floats:
        # Below its lowest frequency a spectrum can be vastly greater than anywhere that counts.
        values = np.exp(np.minimum(logs - self.log_unit, 200))
        return values if self.whole else values * self.spectrum.kept(self.length * u)

    @cached_property
    def masses(self) -> Floats:
        return self.scaled(self._log_masses, self.u)

    @cached_property
    def bandwidth(self) -> float:
        """The frequency above which all modes together are negligible."""
        log_counts = sum(np.log1p(2 * self.u / step) for step in self.cell.wavenumbers)
        loud = self.u[self.scaled(self._log_shape + log_counts, self.u) > NEGLIGIBLE]
        return 1.02 * max(float(loud.max(initial=self.u[0])), self.cell.lowest)

    def _plan(self, top: float, share: Callable[[Floats], Floats], most: float) -> _Plan:
        top, masses = min(top, self.bandwidth), self.masses * share(self.u)
        if masses.sum() > _MOST_CANCELLATION or self.cell.modes(top, most) is None:
            return _Plan(math.inf, top, math.inf, share)
        profile = hankel.transform(masses, len(self.cell.periods))
        level = max(NEGLIGIBLE, _ROUNDING * masses.sum())
        radius = (fading_radius(profile, level, _DISTANCES) or _DISTANCES[0]) / self.unit
        return _Plan(self.cell.cost(top, radius, most), top, radius, share, profile)

    def _steps(self) -> Iterator[tuple[float, float]]:
        """Yield the start and width of steps that leave ever more to the modes."""
        lowest, width = self.cell.lowest, _balanced_width(self.cell)
        if lowest > width:
            yield 0.6 * lowest, 0.6 * lowest
        start = lowest
        while True:
            # A table cannot hold the long ringing of a step that is narrow for its frequency.
            yield start, max(width, start / min(self.spectrum.detail, 4))
            start = max(1.4 * start, start + width / 4)

    def cheapest(self) -> _Plan:
        """Return the best of images alone, modes alone, and the two with a step between them."""
        best = _Plan(math.inf, 0.0, 0.0, np.ones_like)
        # A long kernel is the sum of countless images, each of which looks negligible.
        if self._log_integral > self.log_unit - math.log(_MOST_CANCELLATION):
            best = self._plan(0.0, np.ones_like, MOST_TERMS / 10)
        if best.cost <= _MODES_PER_IMAGE * self.cell.reflections:
            return best
        cost = self.cell.cost(self.bandwidth, 0, min(best.cost, MOST_TERMS / 10))
        best = best if best.cost <= cost else _Plan(cost, self.bandwidth, 0.0, np.zeros_like)
        for start, width in self._steps():
            most = min(best.cost, MOST_TERMS)
            if start > self.bandwidth or self.cell.modes(min(start + width, self.bandwidth), most) is None:
                break
            plan = self._plan(start + width, partial(high_share, start=start, width=width), most)
            best = min(best, plan, key=lambda plan: plan.cost)
            if plan.radius * width < 1.1 * WIDTH_TIMES_RADIUS and start >= self.cell.lowest:
                break
        return best


def split(cell: Cell, spectrum: Spectrum, length: float, whole: bool = False) -> Split:
    """Return the cheapest split of a spectrum's series. With `whole`, the spectrum is not truncated."""
    planner = _Planner(cell, spectrum, length, whole)
    plan, unit = planner.cheapest(), planner.unit
    modes = cell.modes(plan.top)
    if modes is None or math.isinf(plan.cost):
        raise InputError(
            f"At length={length:g} this kernel needs over {MOST_TERMS:,} terms for each covariance in "
            f"{len(cell.periods)} dimensions with these sides. Use fewer dimensions, more even sides or "
            "a Matern kernel, or Euclidean if the edges do not matter."
        )
    u = np.linalg.norm(modes * cell.wavenumbers, axis=1)
    multipliers = planner.scaled(spectrum.log_shape(length * u), u) * (1 - plan.share(u))
    octaves = range(-128, math.ceil(2 * math.log2(max(plan.radius * unit, 1))) + 1)
    at_zero = hankel.total(planner.masses * plan.share(planner.u))
    near = tabulate(lambda s: plan.profile(np.sqrt(s)), octaves, max(spectrum.detail, 2), at_zero, beyond=0.0)
    return Split(
        modes, multipliers, near.stretched(1 / unit, 1).cut(plan.radius), plan.radius, planner.log_unit
    )
