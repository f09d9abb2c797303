"""Realisations of curl-free and divergence-free fields: a scalar field's waves, swinging along or across.

That scalar field has the covariance −Δk, whose spectrum is the vector field's energy. Every single wave keeps
the law, so the realisation does too.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from besov.arrays import Floats
from besov.covariances.draws.base import Realisation, Synthesis, mixed
from besov.covariances.draws.random_waves import RandomWaves
from besov.covariances.draws.spectral import Lattice, Layers, divide_bounded, divide_flat, low_modes
from besov.covariances.matrix.helmholtz import Helmholtz
from besov.covariances.matrix.table import MatrixTable
from besov.covariances.matrix.tabulated import Tabulated
from besov.covariances.table import RadialTable, merged
from besov.domains.vectors import Tangents, Vectors

# The share of the variance by which a torus's modes and waves may miss it.
_LARGEST_MISS = 1e-3


def of_vectors(covariance: Helmholtz, positions: Floats | None) -> Synthesis | None:
    space, energy = covariance.domain, covariance.gradient.trace(covariance.domain.width)
    count = None if positions is None else len(positions)
    if isinstance(space, Tangents):
        return _on_sphere(space, covariance.gradient, energy, count)
    if space.wraps.any():
        return _on_torus(covariance, energy, count)
    divided = divide_flat(energy, space.dimension, None if positions is None else space.split(positions)[0])
    if divided is None:
        return None
    lattices = [_PolarisedLattice(space, lattice, shifted=True) for lattice in divided[1]]
    return Layers(partial(_of_waves, space, divided[0]), lattices)


def _on_sphere(
    space: Tangents, gradient: MatrixTable, energy: RadialTable, count: int | None
) -> Synthesis | None:
    """Draw a gradient, whose shortest waves run through space, and turn it if it is to be divergence-free."""
    divided = divide_bounded(space.base, energy, gradient.at_zero, count)
    assert divided is not None
    density, cut = divided
    band, unturned = density.band(cut), replace(space, diverges=True, swirls=False)
    slope = replace(band, dimension=5).table(cut).stretched(1, 1 / 3)
    along = merged(band.table(cut), slope.stretched(1, -3), np.add)
    along.pieces[0] = 0
    high = gradient.with_tables([slope, along])
    low = low_modes(Tabulated(unturned, gradient), high, cut, gradient.at_zero, density.deficit(cut))
    if low is None:
        return None
    waves = RandomWaves(density, cut, energy.at_zero, space.base.wraps)
    layers = Layers(partial(_of_waves, unturned, waves), [low])

    def turned(rng: np.random.Generator) -> Realisation:
        realisation = layers(rng)
        return lambda positions: realisation(space.turned(positions))

    return layers if space.diverges else turned


def _on_torus(covariance: Helmholtz, energy: RadialTable, count: int | None) -> Synthesis | None:
    space, periods = covariance.domain, covariance.domain.base.wraps
    if space.dimension > 3 or (divided := divide_bounded(space.base, energy, energy.at_zero, count)) is None:
        return None
    density, cut = divided
    lattice = Lattice(density.band(0, cut), cut, 0 * periods, periods)
    trace = covariance.diagonal(space.embed(0 * periods[None])).sum() / _rank(space)
    if (
        abs(np.sum(lattice.stds(0 * periods) ** 2) + density.band(cut).masses.sum() - trace)
        > _LARGEST_MISS * trace
    ):
        return None
    waves = RandomWaves(density, cut, trace, periods)
    return Layers(partial(_of_waves, space, waves), [_PolarisedLattice(space, lattice, shifted=False)])


def _rank(space: Vectors) -> int:
    """Return the number of directions in which a wave can swing."""
    return 1 if space.diverges else space.width - 1


def _projected(space: Vectors, vectors: np.ndarray, wave_vectors: Floats) -> np.ndarray:
    """Return the part of each vector that the field's law allows. The first axis holds the components."""
    squares = np.sum(wave_vectors**2, axis=0)
    along = wave_vectors * (np.sum(wave_vectors * vectors, axis=0) / np.where(squares > 0, squares, 1))
    return along if space.diverges else vectors - along


def _of_waves(space: Vectors, scalar: RandomWaves, rng: np.random.Generator) -> Realisation:
    waves = scalar(rng)
    swings = _projected(space, rng.standard_normal(waves.frequencies.T.shape), waves.frequencies.T)
    swings *= waves.amplitudes * np.sqrt(_rank(space) / np.sum(swings**2, axis=0))
    return mixed(space, [replace(waves, amplitudes=np.array(one)) for one in swings], np.eye(space.width))


@dataclass(frozen=True, eq=False)
class _PolarisedLattice:
    space: Vectors
    lattice: Lattice
    shifted: bool

    def __call__(self, rng: np.random.Generator) -> Realisation:
        space, lattice = self.space, self.lattice
        shifts = (rng.random(space.width) - 0.5) * self.shifted
        wave_vectors = np.array(np.meshgrid(*lattice.wavenumbers(shifts), indexing="ij"))
        white = rng.standard_normal((*wave_vectors.shape, 2)).view(complex)[..., 0]
        modes = _projected(space, white, wave_vectors) * lattice.stds(shifts)
        return mixed(space, [lattice.realisation(one, shifts) for one in modes], np.eye(space.width))
