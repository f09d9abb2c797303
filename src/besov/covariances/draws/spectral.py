"""Realisations from a radial table: independent modes up to a wavenumber, and random waves above it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from ducc0 import nufft

from besov.arrays import Floats, slices
from besov.covariances.base import Covariance
from besov.covariances.breakup import support
from besov.covariances.draws.base import Realisation, Synthesis
from besov.covariances.draws.density import BAND_REACH, Density
from besov.covariances.draws.random_waves import RandomWaves
from besov.covariances.fast import Modes, whole_transform
from besov.covariances.matrix.table import Profile
from besov.covariances.table import RadialTable, look_up, squares_on_grid
from besov.domains import Domain
from besov.threads import spread

_TRANSFORM_ERROR = 1e-10
# The share of the variance by which the parts may fail to add up to the covariance.
_LARGEST_DEFICIT = 1e-4
_FEWEST_MODES = {1: 2**14, 2: 2**14, 3: 2**18}
_USUAL_MODES, _MOST_MODES = 2**16, 2**20
# The least wavenumber times a sphere's radius, and times the shortest period of a torus.
_LEAST_ON_SPHERE, _LEAST_ON_TORUS = 128.0, 160.0
_FADED = 1e-3
_POSITIONS_PER_PIECE = 2**14


@dataclass(frozen=True, eq=False)
class Layers:
    """Independent parts that add up to the covariance."""

    waves: Synthesis
    transformed: Sequence[Synthesis] = ()
    level: float = 0.0  # the variance of a constant

    def __call__(self, rng: np.random.Generator) -> Realisation:
        level, waves = math.sqrt(self.level) * rng.standard_normal(), self.waves(rng)
        parts = [synthesis(rng) for synthesis in self.transformed]

        def realisation(positions: Floats) -> Floats:
            # Each job runs on one thread, since a transform's rounding depends on how many it has.
            jobs = [(part, slice(None)) for part in parts]
            jobs += [(waves, rows) for rows in slices(len(positions), _POSITIONS_PER_PIECE)]
            values, results = (
                np.full(len(positions), level),
                spread(lambda job: job[0](positions[job[1]]), jobs),
            )
            for (_, rows), result in zip(jobs, results, strict=True):
                values[rows] += result
            return values

        return realisation


def on_bounded(
    covariance: Covariance, table: RadialTable, count: int | None, least: float = 0
) -> Layers | None:
    """Return the synthesis on a sphere or a torus, for about `count` positions.

    From the wavenumber `least` on, the covariance has the spectrum of `table`.
    """
    variance = float(covariance.along_ray(np.zeros(1))[0])
    if (divided := divide_bounded(covariance.domain, table, variance, count, least)) is None:
        return None
    density, cut = divided
    low = low_modes(covariance, density.band(cut).table(cut), cut, variance, density.deficit(cut))
    return low and Layers(RandomWaves(density, cut, variance, covariance.domain.wraps), [low])


def divide_bounded(
    domain: Domain, table: RadialTable, variance: float, count: int | None, least: float = 0
) -> tuple[Density, float] | None:
    """Return a table's density, and the wavenumber at which a sphere's or a torus's modes hand over to it."""
    budget, wraps = _budget(count, domain.dimension), domain.wraps
    if wraps.any():
        density = Density.of(table, domain.dimension)
        least, affordable = max(least, _LEAST_ON_TORUS / wraps.min()), _cut_within(budget, wraps)
        if least > _cut_within(8 * _MOST_MODES, wraps):
            return None
    else:
        radius = domain.reach / math.pi
        density = Density.of(table, len(wraps), within=2 * radius)
        least, affordable = _LEAST_ON_SPHERE / radius, math.sqrt(budget) / radius
    cut = max(least, min(affordable, density.highest))
    # A spectrum with humps is no section of waves in space, so the sphere's own modes must reach past them.
    while density.deficit(cut) > _LARGEST_DEFICIT * variance / 2 and not wraps.any() and cut < 12 * least:
        cut *= 1.3
    return density, cut


def low_modes(
    covariance: Covariance, high: Profile, cut: float, variance: float, deficit: float
) -> Synthesis | None:
    """Return the synthesis of what a `high` part leaves, unless too much of its spectrum is negative."""
    transform = whole_transform(covariance, _TRANSFORM_ERROR)
    assert transform is not None
    modes = transform.modes(cut)
    spectrum = modes.spectrum(high)
    if deficit + np.maximum(-spectrum, 0).sum() / 2 > _LARGEST_DEFICIT * variance:
        return None
    return partial(_of_modes, modes, np.sqrt(np.maximum(spectrum, 0)))


def _of_modes(modes: Modes, stds: Floats, rng: np.random.Generator) -> Realisation:
    coefficients = stds * rng.standard_normal(len(stds))
    return lambda positions: modes.at(positions).synthesise(coefficients)


def in_flat_space(table: RadialTable, dimension: int, positions: Floats | None) -> Layers | None:
    """Return the synthesis for all of space, or with lattices of modes that span some positions."""
    if (divided := divide_flat(table, dimension, positions)) is None:
        return None
    return Layers(*divided, level=max(float(look_up(*table, math.inf)), 0))


def divide_flat(
    table: RadialTable, dimension: int, positions: Floats | None
) -> "tuple[RandomWaves, list[Lattice]] | None":
    density, level = Density.of(table, dimension), float(look_up(*table, math.inf))
    if (
        density.deficit(0) + abs(density.masses.sum() + level - table.at_zero)
        > _LARGEST_DEFICIT * table.at_zero
    ):
        return None
    lattices = []
    cut = 0.0
    if positions is not None and dimension <= 3:
        corner, spans = positions.min(axis=0), np.ptp(positions, axis=0)
        reach = support(table, _FADED + level / table.at_zero, 2.0**30 * density.length)
        # Each lattice leaves a part of shorter reach, so the next needs less padding.
        while math.isfinite(reach) and cut < density.highest:
            last = 3 * reach < spans.max()
            periods, budget = spans + reach, _budget(len(positions) if last else 0, dimension)
            higher = min(_cut_within(budget, periods), density.highest)
            if higher > 1.5 * cut:
                lattices.append(Lattice(density.band(cut, higher), higher, corner, periods))
                cut = higher
            elif not last:
                break
            reach = math.inf if last else min(reach, BAND_REACH / cut)
    return RandomWaves(density, cut, table.at_zero, np.zeros(dimension)), lattices


@dataclass(frozen=True, eq=False)
class Lattice:
    """Draws modes on a lattice of wave vectors. A random shift makes the repeats uncorrelated on average."""

    band: Density
    cut: float
    corner: Floats
    periods: Floats

    def __call__(self, rng: np.random.Generator) -> Realisation:
        shifts = rng.random(len(self.periods)) - 0.5
        stds = self.stds(shifts)
        return self.realisation(stds * rng.standard_normal((*stds.shape, 2)).view(complex)[..., 0], shifts)

    def wavenumbers(self, shifts: Floats) -> list[Floats]:
        """Return those along each axis, in the unit of the band."""
        steps = 2 * np.pi / self.periods
        halves = np.ceil(self.cut / steps).astype(int) + 1
        lines = zip(halves, shifts, steps * self.band.length, strict=True)
        return [(np.arange(-half, half) + shift) * step for half, shift, step in lines]

    def stds(self, shifts: Floats) -> Floats:
        volume = np.prod(2 * np.pi / self.periods * self.band.length)
        return np.sqrt(self.band.per_volume(squares_on_grid(self.wavenumbers(shifts))) * volume)

    def realisation(self, modes: np.ndarray, shifts: Floats) -> Realisation:
        def realisation(positions: Floats) -> Floats:
            angles = (positions - self.corner) * (2 * np.pi / self.periods)
            sums = nufft.u2nu(grid=modes, coord=angles, forward=False, epsilon=_TRANSFORM_ERROR, nthreads=1)
            return (sums * np.exp(1j * np.einsum("ij,j", angles, shifts))).real

        return realisation


def _budget(count: int | None, dimension: int) -> int:
    """Return how many modes to spend on that many positions."""
    return min(max(_USUAL_MODES if count is None else 8 * count, _FEWEST_MODES[dimension]), _MOST_MODES)


def _cut_within(modes: int, periods: Floats) -> float:
    """Return the wavenumber up to which a periodic box has that many modes, with a few along any axis."""
    sides = np.sort(periods)[::-1]
    return math.pi * min(
        (modes / 4 ** (len(sides) - axes)) ** (1 / axes) / math.exp(np.log(sides[:axes]).mean())
        for axes in range(1, len(sides) + 1)
    )
