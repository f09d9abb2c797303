"""Realisations from a radial table: independent modes up to a wavenumber, and random waves above it."""

import math
from dataclasses import dataclass, field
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
from besov.covariances.table import RadialTable, look_up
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

    waves: RandomWaves
    transformed: list[Synthesis] = field(default_factory=list)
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
    domain, transform = covariance.domain, whole_transform(covariance, _TRANSFORM_ERROR)
    assert transform is not None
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
    variance = float(covariance.along_ray(np.zeros(1))[0])
    # A spectrum with humps is no section of waves in space, so the sphere's own modes must reach past them.
    while density.deficit(cut) > _LARGEST_DEFICIT * variance / 2 and not wraps.any() and cut < 12 * least:
        cut *= 1.3
    modes = transform.modes(cut)
    spectrum = modes.spectrum(density.band(cut).table(cut))
    if density.deficit(cut) + np.maximum(-spectrum, 0).sum() / 2 > _LARGEST_DEFICIT * variance:
        return None
    low = partial(_of_modes, modes, np.sqrt(np.maximum(spectrum, 0)))
    return Layers(RandomWaves(density, cut, variance, wraps), [low])


def _of_modes(modes: Modes, stds: Floats, rng: np.random.Generator) -> Realisation:
    coefficients = stds * rng.standard_normal(len(stds))
    return lambda positions: modes.at(positions).synthesise(coefficients)


def in_flat_space(table: RadialTable, dimension: int, positions: Floats | None) -> Layers | None:
    """Return the synthesis for all of space, or with lattices of modes that span some positions."""
    density, level = Density.of(table, dimension), float(look_up(*table, math.inf))
    if (
        density.deficit(0) + abs(density.masses.sum() + level - table.at_zero)
        > _LARGEST_DEFICIT * table.at_zero
    ):
        return None
    lattices: list[Synthesis] = []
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
                lattices.append(partial(_of_lattice, density.band(cut, higher), higher, corner, periods))
                cut = higher
            elif not last:
                break
            reach = math.inf if last else min(reach, BAND_REACH / cut)
    return Layers(RandomWaves(density, cut, table.at_zero, np.zeros(dimension)), lattices, max(level, 0))


def _of_lattice(
    band: Density, cut: float, corner: Floats, periods: Floats, rng: np.random.Generator
) -> Realisation:
    """Draw modes on a lattice of wave vectors. Its random shift makes the repeats uncorrelated on average."""
    steps, shifts = 2 * np.pi / periods, rng.random(len(periods)) - 0.5
    halves = np.ceil(cut / steps).astype(int) + 1
    squares = np.zeros(())
    for half, shift, step in zip(halves, shifts, steps * band.length, strict=True):
        squares = np.add.outer(squares, ((np.arange(-half, half) + shift) * step) ** 2)
    stds = np.sqrt(band.per_volume(squares) * np.prod(steps * band.length))
    modes = stds * rng.standard_normal((*stds.shape, 2)).view(complex)[..., 0]

    def realisation(positions: Floats) -> Floats:
        angles = (positions - corner) * steps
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
