"""Overlapping boxes that hold about equally many sites, with weights that add up to one everywhere."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats, Indices

# The share of a tile's sites that lie in the overlap along one of its sides.
_OVERLAP = 0.04


@dataclass(frozen=True, eq=False)
class Tiling:
    """A k-d tree whose cuts have a width. Across each, the weight passes smoothly from one side to the other.

    It works on *places*, which are positions with no axis that wraps. Each row of `cuts` holds an axis, where
    the overlap starts and ends, and the number of tiles on the low side. The rows are in depth-first order.
    """

    cuts: Floats

    @classmethod
    def of(cls, sample: Floats, tiles: int) -> Self:
        """Return up to that many tiles, from an even sample of the sites' places."""
        return cls(np.array(_cuts(sample, tiles)).reshape(-1, 4))

    def __len__(self) -> int:
        return len(self.cuts) + 1

    def homes(self, places: Floats) -> Indices:
        """Return the one tile that each place belongs to."""
        homes = np.empty(len(places), np.int64)
        for tile, rows, _ in self._descend(places, width=0):
            homes[rows] = tile
        return homes

    def shares(self, places: Floats) -> Iterator[tuple[int, Indices, Floats]]:
        """Yield each tile that has a say at some of the places, their rows, and its weights there."""
        return self._descend(places, width=1)

    def _descend(self, places: Floats, width: float) -> Iterator[tuple[int, Indices, Floats]]:
        waiting = [(0, 0, len(self), np.arange(len(places)), np.ones(len(places)))]
        while waiting:
            cut, first, count, rows, weights = waiting.pop()
            if len(rows) and count == 1:
                yield first, rows, weights
            elif len(rows):
                axis, start, end, below = self.cuts[cut]
                across, low = np.clip((places[rows, int(axis)] - start) / (end - start), 0, 1), int(below)
                high_share = across**2 * (3 - 2 * across) if width else np.round(across)
                sides = (cut + 1, first, low), (cut + low, first + low, count - low)
                for side, share in zip(sides, (1 - high_share, high_share), strict=True):
                    waiting.append((*side, rows[share > 0], (weights * share)[share > 0]))

    @cached_property
    def _limits(self) -> Floats:
        """The low and the high end of each tile's say, along the axes up to the last that is cut."""
        limits = np.full((2, len(self), int(self.cuts[:, 0].max(initial=0)) + 1), np.inf)
        limits[0] = -np.inf
        waiting = [(0, 0, len(self))]
        while waiting:
            cut, first, count = waiting.pop()
            if count > 1:
                axis, start, end, below = self.cuts[cut]
                lows, highs = limits[:, first : first + count, int(axis)]
                low = int(below)
                lows[low:], highs[:low] = np.maximum(lows[low:], start), np.minimum(highs[:low], end)
                waiting += [(cut + 1, first, low), (cut + low, first + low, count - low)]
        return limits

    def distances(self, tile: int, places: Floats) -> Floats:
        """Return how far each place is from where a tile has a say."""
        low, high = self._limits[:, tile]
        places = places[:, : len(low)]
        return np.linalg.norm(places - places.clip(low, high), axis=1)

    def touching(self, places: Floats, margin: float) -> list[int]:
        """Return the tiles that have a say within `margin` of any of the places."""
        return [tile for tile in range(len(self)) if self.distances(tile, places).min() <= margin]


def as_places(positions: Floats, wraps: Floats) -> Floats:
    """Return positions with each periodic axis bent into a circle, so that its ends meet."""
    radii = wraps[wraps > 0] / (2 * math.pi)
    angles = positions[:, wraps > 0] / radii
    return np.hstack([positions[:, wraps == 0], radii * np.cos(angles), radii * np.sin(angles)])


def _cuts(sample: Floats, tiles: int) -> list[tuple[float, float, float, float]]:
    if tiles < 2 or not np.ptp(sample, axis=0).any():
        return []
    axis, below = int(sample.std(axis=0).argmax()), tiles // 2
    line = sample[:, axis]
    # A cut passes about √tiles of them.
    middle, half = below / tiles, _OVERLAP / 2 / math.sqrt(tiles)
    start, end = np.quantile(line, [middle - half, middle + half])
    if end - start <= 1e-9 * np.ptp(line):
        # Many sites share the coordinate, as on a raster, so the cut goes beside them.
        before, after = line[line < start], line[line > end]
        start, end = (
            (before.max(), start) if len(before) > len(after) * middle / (1 - middle) else (end, after.min())
        )
    low = line <= (start + end) / 2
    first, second = _cuts(sample[low], below), _cuts(sample[~low], tiles - below)
    return [(axis, start, end, len(first) + 1), *first, *second]
