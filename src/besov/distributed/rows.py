"""Rows of numbers on the cluster: moving them to their tiles, and giving each a random number."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed

from besov.arrays import Floats, Indices

_TILE = "tile"
_MERGED_AT_ONCE = 4


def kept(tasks: Sequence[Delayed]) -> list[Delayed]:
    """Start the tasks and leave their results on the workers. Dask computes again any that are lost."""
    return list(dask.persist(*tasks))


def reduced(select: Callable[..., Any], parts: Sequence[Delayed]) -> Delayed:
    """Apply `select` to each part and then to a few results at a time, so that no task sees them all."""
    parts = [dask.delayed(select)(part) for part in parts]
    while len(parts) > 1:
        starts = range(0, len(parts), _MERGED_AT_ONCE)
        parts = [dask.delayed(select)(*parts[start : start + _MERGED_AT_ONCE]) for start in starts]
    return parts[0]


def addressed(rows: Floats, tiles: Indices) -> pd.DataFrame:
    """Return rows ready for `regrouped`, each with the tile that it goes to. The first column is a key."""
    return pd.DataFrame(rows, columns=list(map(str, range(rows.shape[1])))).assign(**{_TILE: tiles})


def regrouped(parts: Sequence[Delayed], width: int, tiles: int) -> list[Delayed]:
    """Return the rows that were `addressed` to each tile, in the order of their keys."""
    empty = addressed(np.empty((0, width)), np.empty(0, np.int64))
    table = dd.from_delayed(parts, meta=empty, verify_meta=False)
    # A shuffle made of plain tasks loses only a stopped worker's share, where Dask's default starts again.
    table = table.set_index(_TILE, divisions=list(range(tiles + 1)), shuffle_method="tasks")
    return [dask.delayed(_in_order)(part) for part in table.to_delayed()]


def _in_order(frame: pd.DataFrame) -> Floats:
    rows = frame.to_numpy()
    return rows[rows[:, 0].argsort()]


def chances(keys: Floats | Indices, salt: int = 0) -> Floats:
    """Return a uniform number in (0, 1) for each whole number, the same on whichever worker it lies."""
    bits = pd.util.hash_array(pd.util.hash_array(keys.astype(np.int64)) ^ np.uint64(salt))
    return ((bits >> np.uint64(12)) + 0.5) / 2**52
