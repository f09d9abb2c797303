"""Grids and ensembles as Dask arrays, which are worked out chunk by chunk when they are asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import product

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from numpy.typing import ArrayLike

from besov import io
from besov.arguments import as_count
from besov.arrays import Floats, slices
from besov.covariances.draws import synthesis_of
from besov.distributed.field import TiledField
from besov.distributed.mosaic import seed_from
from besov.distributed.tiles import Tile
from besov.domains import Discrete
from besov.errors import InputError
from besov.fields import Field, grids
from besov.limits import require_memory
from besov.seeds import Seed, Streams

MOST_CELLS, MOST_CHUNKS = 10**11, 100_000
_FEWEST_CELLS_PER_CHUNK, _USUAL_MOST_CHUNKS = 2**18, 10_000


class _Chunks(ABC):
    """Makes the tasks for one chunk, given its grid lines. Each gives a row for each grid point."""

    sites: int  # how many a task works through

    @abstractmethod
    def mean(self, lines: list[Floats]) -> Delayed: ...

    @abstractmethod
    def std(self, lines: list[Floats]) -> Delayed: ...

    @abstractmethod
    def draw(self, lines: list[Floats], seed: int) -> Delayed: ...

    @property
    @abstractmethod
    def splits_draws(self) -> bool:
        """Return whether a seed gives one realisation, whichever of its chunks a worker is asked for."""


class _WholeField(_Chunks):
    """Every worker that has a chunk gets a copy of the field."""

    def __init__(self, field: Field) -> None:
        # In the graph, unlike a scattered copy, it outlives any worker.
        self._field, self._sent = field, dask.delayed(field, traverse=False)
        self.sites = field.report.sites

    def mean(self, lines: list[Floats]) -> Delayed:
        return self._sent.mean(dask.delayed(grids.grid_points)(lines))

    def std(self, lines: list[Floats]) -> Delayed:
        return self._sent.std(dask.delayed(grids.grid_points)(lines))

    def draw(self, lines: list[Floats], seed: int) -> Delayed:
        return dask.delayed(_drawn)(self._sent, lines, seed, self.splits_draws)

    @cached_property
    def splits_draws(self) -> bool:
        return not isinstance(self._field.domain, Discrete) and all(
            synthesis_of(latent.posterior.prior) is not None for latent in self._field.solution.latents
        )


def _drawn(field: Field, lines: list[Floats], seed: int, in_part: bool) -> Floats:
    points = grids.grid_points(lines)
    return field.draw(seed)(points) if in_part else field.sample(points, rng=seed)[0]


class _InTiles(_Chunks):
    """The work goes to the tiles."""

    def __init__(self, field: TiledField) -> None:
        self._mosaic, self.sites = field.mosaic, field.report.sites // field.tiles

    def mean(self, lines: list[Floats]) -> Delayed:
        return self._mosaic.on_grid(Tile.mean, self._mosaic.for_mean, lines)

    def std(self, lines: list[Floats]) -> Delayed:
        return self._mosaic.on_grid(Tile.std, self._mosaic.for_std, lines)

    def draw(self, lines: list[Floats], seed: int) -> Delayed:
        # The seed that `field.draw(seed)` gives its tiles.
        draw = partial(Tile.draw, seed=seed_from(Streams.of(seed).generator()))
        return self._mosaic.on_grid(draw, self._mosaic.for_mean, lines)

    @property
    def splits_draws(self) -> bool:
        self._mosaic.require_draws()
        return True


def grid(
    field: Field,
    spacing: ArrayLike | None = None,
    *,
    bounds: ArrayLike | None = None,
    times: ArrayLike | None = None,
    chunks: int | Mapping[str, int] | None = None,
) -> xr.Dataset:
    """Return what `field.grid` would, as Dask arrays. Nothing is predicted until they are needed.

    `chunks` is the number of cells along each side of a chunk: one number, or a mapping from the axes.
    """
    source, lines = _source(field), field.grid_lines(spacing, bounds, times, MOST_CELLS)
    sides = _sides(field, lines, chunks, source.sites, 1)
    mean, std = (_assembled(task, lines, sides, field.shape) for task in (source.mean, source.std))
    return grids.dataset(field.report, field.labels, lines, {"mean": mean, "std": std})


def ensemble(
    field: Field,
    size: int,
    spacing: ArrayLike | None = None,
    *,
    bounds: ArrayLike | None = None,
    times: ArrayLike | None = None,
    rng: Seed = None,
    chunks: int | Mapping[str, int] | None = None,
) -> xr.Dataset:
    """Return `size` realisations on a grid, as a Dask array `sample` with the dimension `realization` first.

    Each is one field across all its chunks, and follows from `rng` and its number. The rest is `grid`'s.
    """
    size, streams, source = as_count(size, "size", 1), Streams.of(rng), _source(field)
    lines = field.grid_lines(spacing, bounds, times, MOST_CELLS)
    sides = _sides(field, lines, chunks if source.splits_draws else -1, source.sites, size)
    seeds = [seed_from(streams.generator(member)) for member in range(size)]
    members = [_assembled(partial(source.draw, seed=seed), lines, sides, field.shape) for seed in seeds]
    first = grids.dataset(field.report, field.labels, lines, {io.SAMPLE: members[0]})
    description = {"long_name": f"realisations of {field.labels.value or 'the field'}"}
    draws = (io.REALIZATION, *first[io.SAMPLE].dims), da.stack(members), description
    return first.assign({io.SAMPLE: draws}).assign_coords(io.realization_coordinate(size))


def _source(field: Field) -> _Chunks:
    if not isinstance(field, Field):
        raise InputError(f"field must come from a fit, not be a {type(field).__name__}.")
    return _InTiles(field) if isinstance(field, TiledField) else _WholeField(field)


def _sides(
    field: Field, lines: list[Floats], chunks: int | Mapping[str, int] | None, sites: int, copies: int
) -> list[int]:
    """Return the number of cells along each axis of a chunk. A side of −1 is the whole axis."""
    axes, shape = field.domain.axes, tuple(map(len, lines))
    if isinstance(chunks, Mapping):
        for name in chunks.keys() - set(axes):
            raise InputError(f"chunks names {name!r}, but the grid's axes are {', '.join(axes)}.")
    elif chunks is not None:
        chunks = dict.fromkeys(axes, chunks)
    elif isinstance(field.domain, Discrete):
        # Any one node costs as much as all of them.
        chunks = {axes[0]: -1}
    given = {
        axis: side if side == -1 else as_count(side, "chunks", 1) for axis, side in (chunks or {}).items()
    }
    # Each chunk repeats work that grows with the sites.
    cells = max(_FEWEST_CELLS_PER_CHUNK, 2 * sites, copies * math.prod(shape) // _USUAL_MOST_CHUNKS)
    sizes = da.core.normalize_chunks(tuple(given.get(axis, "auto") for axis in axes), shape, cells, np.uint8)
    if (count := copies * math.prod(map(len, sizes))) > MOST_CHUNKS:
        raise InputError(f"This makes {count:,} chunks, and the limit is {MOST_CHUNKS:,}. Use larger chunks.")
    sides = [max(along) for along in sizes]
    numbers = math.prod(sides) * (4 * len(axes) + math.prod(field.shape))
    require_memory(
        numbers, f"A chunk of {math.prod(sides):,} cells", "Use smaller chunks or a wider spacing."
    )
    return sides


def _assembled(
    task: Callable[[list[Floats]], Delayed], lines: list[Floats], sides: list[int], outputs: tuple[int, ...]
) -> da.Array:
    """Return the chunks as one array, with the outputs first and then the axes backwards."""
    pieces = [[line[cut] for cut in slices(len(line), side)] for line, side in zip(lines, sides, strict=True)]
    blocks = np.empty([len(along) for along in reversed(pieces)], object)
    for index, own in zip(np.ndindex(blocks.shape), product(*reversed(pieces)), strict=True):
        shape = (*outputs, *map(len, own))
        blocks[index] = da.from_delayed(
            dask.delayed(_shaped)(task(list(own[::-1])), shape), shape, np.float64
        )
    return da.block(blocks.tolist())


def _shaped(rows: Floats, shape: tuple[int, ...]) -> Floats:
    return rows.T.reshape(shape)
