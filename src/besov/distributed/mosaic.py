"""The tiles on the workers as one posterior: each target gets the weighted answers of those that cover it."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn

import dask
import numpy as np
from dask.delayed import Delayed

from besov.arrays import Floats, Indices, slices
from besov.covariances import Covariance
from besov.covariances.draws import synthesis_of
from besov.distributed.tiles import Model, Question, Tile
from besov.distributed.tiling import Tiling
from besov.errors import InputError
from besov.fields import grids
from besov.fields.solution import Answer, Quantity

_TARGETS_PER_TASK = 2**20
# About how many points of a chunk are looked at to find the tiles that it needs.
_PROBES = 1000


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise InputError(
        "A field in tiles gives means, stds and draws, and this needs all its sites in one place. "
        "Use besov.fit on the region that matters, with this field's kernel and noise_std."
    )


@dataclass(frozen=True, eq=False)
class Mosaic(Answer):
    model: Model
    tiling: Tiling
    for_mean: list[Delayed]
    for_std: list[Delayed]  # these fit the covariates themselves, so their std allows for doing so

    latents = state = property(_refuse)
    covariance = variance_of_sums = held_out = _refuse

    @property
    def prior(self) -> Covariance:
        return self.model.prior

    def place(self, points: Floats, covariates: Floats) -> tuple[Floats, Floats]:
        return self.model.place(points, covariates)

    def noise_scale(self, x: Floats) -> Floats:
        return self.model.scale(x)

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self._at(Tile.mean, self.for_mean, x, design)

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        return self.mean(x, design)

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self._at(Tile.std, self.for_std, x, design) ** 2

    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        return np.array([self.draw_departure(rng)(x, design) for _ in range(size)])

    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        self.require_draws()
        return partial(self._at, partial(Tile.departure, seed=seed_from(rng)), self.for_std)

    def require_draws(self) -> None:
        if not self._has_draws:
            raise InputError(
                f"Tiles cannot share a draw of {self.model.kernel!r} on {self.model.domain!r}. Use besov.fit."
            )

    @cached_property
    def _has_draws(self) -> bool:
        return synthesis_of(self.model.covariance) is not None

    def _at(self, question: Question, tiles: list[Delayed], x: Floats, design: Floats) -> Floats:
        shares = [
            (tiles[tile], rows[part], weights[part])
            for tile, rows, weights in self.tiling.shares(self.model.places(x))
            for part in slices(len(rows), _TARGETS_PER_TASK)
        ]
        answers = dask.compute(
            *(dask.delayed(question)(tile, x[rows], design[rows]) for tile, rows, _ in shares)
        )
        weighted = (
            (rows, weights * answer) for (_, rows, weights), answer in zip(shares, answers, strict=True)
        )
        return _blended(len(x), *weighted)

    def on_grid(self, question: Question, tiles: list[Delayed], lines: list[Floats]) -> Delayed:
        """Return the task for a chunk. Each tile works where it lies, and only its results travel."""
        shares = [
            dask.delayed(_share)(tiles[index], question, self._sent_tiling, index, lines)
            for index in self._needed(lines)
        ]
        return dask.delayed(_blended)(math.prod(map(len, lines)), *shares)

    @cached_property
    def _sent_tiling(self) -> Delayed:
        return dask.delayed(self.tiling, traverse=False)

    def _needed(self, lines: list[Floats]) -> list[int]:
        """Return the tiles with a say in a chunk: no cell is over a step on each axis from a coarse grid."""
        along = round(_PROBES ** (1 / len(lines)))
        coarse = [np.linspace(line.min(), line.max(), along) for line in lines]
        places = self.model.places(self.model.domain.embed(grids.grid_points(coarse)))
        lattice = places.reshape(*[along] * len(lines), -1)
        margin = sum(np.linalg.norm(np.diff(lattice, axis=axis), axis=-1).max() for axis in range(len(lines)))
        return self.tiling.touching(places, margin)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle has to outlive the cluster, so it gathers the tiles.
        return _unpickled, (self.model, self.tiling, *dask.compute(self.for_mean, self.for_std))


def seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def _share(
    tile: Tile, question: Question, tiling: Tiling, index: int, lines: list[Floats]
) -> tuple[Indices, Floats]:
    points = grids.grid_points(lines)
    x, design = tile.model.place(points, np.empty((len(points), 0)))
    for other, rows, weights in tiling.shares(tile.model.places(x)):
        if other == index:
            return rows, weights * question(tile, x[rows], design[rows])
    return np.empty(0, np.int64), np.empty(0)


def _blended(count: int, *shares: tuple[Indices, Floats]) -> Floats:
    total = np.zeros(count)
    for rows, weighted in shares:
        total[rows] += weighted
    return total


def _unpickled(model: Model, tiling: Tiling, for_mean: list[Tile], for_std: list[Tile]) -> Mosaic:
    sent = {id(tile): dask.delayed(tile, traverse=False) for tile in (*for_mean, *for_std)}
    return Mosaic(model, tiling, *([sent[id(tile)] for tile in tiles] for tiles in (for_mean, for_std)))
