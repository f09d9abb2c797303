"""Error bars that vary by place, learned from all the tiles. A sample knows only its own clusters."""

import math
from dataclasses import replace

import dask
import numpy as np
from dask.delayed import Delayed

from besov.arrays import Floats
from besov.covariances.local_scale import LocalScale
from besov.distributed.rows import chances
from besov.distributed.tiles import Model
from besov.errors import SolveError
from besov.kernels import Kernel
from besov.solvers.local.kriging import NOT_DEFINITE

_SITES, _FEWEST_PER_TILE, _JUDGES = 50_000, 200, 4000


def with_roughness_of_all(model: Model, homes: list[Delayed], even: Floats) -> Kernel:
    """Return the `Adapted` kernel with its roughness measured again. `even` holds typical positions."""
    quota, sent = max(_SITES // len(homes), _FEWEST_PER_TILE), dask.delayed(model, traverse=False)
    found = np.vstack(dask.compute(*(dask.delayed(_misfits)(rows, sent, quota) for rows in homes)))
    points, sizes = found[:, :-1], found[:, -1]
    scale = LocalScale(model.prior, model.domain.embed(points), sizes, 1.0)
    scale, step = scale.reaching_half_of_its_neighbors(even[:_JUDGES]), -(-len(sizes) // _JUDGES)
    # The factor that leaves the error bars as wide, on the whole, as the kernel has them.
    factor = math.sqrt(np.mean((sizes[::step] / scale.held_out_singly(step)) ** 2) / np.mean(sizes**2))
    return replace(model.kernel, sites=points, roughness=factor * sizes, reach=scale.reach)  # type: ignore[call-arg]


def _misfits(rows: Floats, model: Model, quota: int) -> Floats:
    """Return some of a tile's points, each with its error in stds when predicted from the sites before it."""
    if len(rows) <= len(model.baseline):
        return np.empty((0, len(model.domain.axes) + 1))
    measured, problem = model.sorted_problem(rows)
    blocks = problem.problem.sites.sample
    whitened = blocks.whiten(
        problem.covariance.formula, problem.tree.positions, problem.noise, problem.columns
    )
    if whitened is None:
        raise SolveError(NOT_DEFINITE)
    design, values = whitened[0][:, :-1], whitened[0][:, -1]
    sizes = np.abs(values - design @ np.linalg.lstsq(design, values)[0])
    ends = blocks.neighbors + np.diff(blocks.offsets)
    members = np.concatenate(
        [row[start:end] for row, start, end in zip(blocks.sites, blocks.neighbors, ends, strict=True)]
    )
    own = problem.tree.order[members]
    return np.column_stack([measured.points[own], sizes])[chances(measured.rows[own]).argsort()[:quota]]
