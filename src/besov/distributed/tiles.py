"""One tile's share of the fit: its own sites, and all others as averages that grow with distance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.covariances.draws import synthesis_of
from besov.covariances.warped import Warped
from besov.distributed.rows import addressed, chances
from besov.distributed.table import unpacked
from besov.distributed.tiling import Tiling, as_places
from besov.domains import Domain
from besov.fields import Field
from besov.fields.measurements import Measurements
from besov.fields.trends import TrendBasis
from besov.kernels import Kernel
from besov.seeds import Streams
from besov.solvers import Posterior, Problem, Sites, check_solver, restore, solve
from besov.solvers.base import State
from besov.solvers.local.sorted_problem import SortedProblem
from besov.solvers.local.tree import Tree
from besov.solvers.local.trials import RUNGS, Trials
from besov.solvers.neighbors import NeighborsPosterior
from besov.threads import serial_blas

# By dimension: sites are averaged once they are this many times their group's radius from the tile.
SEPARATIONS = {1: 200, 2: 30, 3: 14, 4: 8}
_NODES_PER_TILE = 2**32
# Iterating on fewer rows takes a second or so, and past this rung neighbours cost more than iterating.
_FEW_ROWS, _RUNG = 20_000, 3

Question = Callable[["Tile", Floats, Floats], Floats]
"""Takes a tile, and what `Model.place` gives."""


def _without_caches(record: Any) -> tuple[Any, ...]:
    return type(record), tuple(getattr(record, field.name) for field in fields(record))


@dataclass(frozen=True, eq=False)
class Model:
    """What all tiles share."""

    kernel: Kernel
    noise_std: float
    basis: TrendBasis
    baseline: Floats  # rough coefficients of the trend, so that offsets cost no precision
    tolerance: float | None  # in the unit of the values

    @classmethod
    def of(cls, sample: Field, tolerance: float | None) -> Self:
        data = sample.solution.latents[0].data
        return cls(sample.kernel, sample.noise_std, data.basis, data.baseline, tolerance)

    __reduce__ = _without_caches

    @property
    def domain(self) -> Domain:
        return self.basis.domain

    @cached_property
    def prior(self) -> Covariance:
        return self.kernel.on(self.domain)

    @property
    def covariance(self) -> Covariance:
        """The prior on `evened` positions."""
        return self.prior.inner if isinstance(self.prior, Warped) else self.prior

    def evened(self, x: Floats) -> Floats:
        """Return positions stretched so that distance means the same in all directions."""
        return self.prior.warp(x) if isinstance(self.prior, Warped) else x

    @cached_property
    def scale(self) -> Callable[[Floats], Floats]:
        """The factor on the error bars at some positions."""
        return self.kernel.local_scale(self.domain) or (lambda x: np.ones(len(x)))

    def place(self, points: Floats, covariates: Floats) -> tuple[Floats, Floats]:
        """Return the positions of points and their rows of the design."""
        x = self.domain.embed(points)
        return x, self.basis.design(x, covariates)

    def places(self, x: Floats) -> Floats:
        """Return where positions lie for the tiling."""
        return as_places(self.evened(x), self.covariance.domain.wraps)

    def problem(self, evened: Floats, values: Floats, noise: Floats, design: Floats) -> Problem:
        x, values, noise, design = map(np.ascontiguousarray, (evened, values, noise, design))
        return Problem(
            self.covariance, Sites(self.covariance.domain, x), values, noise, design, self.tolerance
        )

    def sorted_problem(self, rows: Floats) -> tuple[Measurements, SortedProblem]:
        """Return some `packed` measurements, and their problem."""
        measured = unpacked(self.domain, rows)
        x, design = self.place(measured.points, measured.covariates)
        values, noise = measured.values - design @ self.baseline, self.noise_std**2 + measured.error_std**2
        return measured, SortedProblem(self.problem(self.evened(x), values, noise, design))

    @property
    def width(self) -> int:
        """The columns of a tile's row: a key, the noise's variance, the design, the value, the position."""
        return 3 + len(self.baseline) + len(self.covariance.domain.wraps)


def sent_home(rows: Floats, model: Model, tiling: Tiling) -> pd.DataFrame:
    """Address each of the `packed` measurements to the tile that it lies in."""
    x = model.domain.embed(unpacked(model.domain, rows).points)
    return addressed(rows, tiling.homes(model.places(x)))


def views(rows: Floats, home: int, model: Model, tiling: Tiling) -> pd.DataFrame:
    """Address to every tile its view of the measurements of one, as rows of `Model.width`."""
    if not len(rows):
        return addressed(np.empty((0, model.width)), np.empty(0, np.int64))
    _, problem = model.sorted_problem(rows)
    centres = as_places(problem.tree.centre, problem.tree.wraps)
    separation = SEPARATIONS[model.domain.dimension]
    seen = [_seen(problem.tree, centres, tiling, tile, separation) for tile in range(len(tiling))]
    nodes, summaries = np.concatenate(seen), problem.summaries
    keys = float(home * _NODES_PER_TILE) + nodes
    return addressed(
        np.column_stack([keys, summaries.error[nodes], problem.averages[nodes], summaries.centroid[nodes]]),
        np.repeat(np.arange(len(tiling)), list(map(len, seen))),
    )


def _seen(tree: Tree, centres: Floats, tiling: Tiling, tile: int, separation: float) -> Indices:
    """Return the largest nodes that look small from a tile. Every site is in one of them."""
    nodes, chosen = np.zeros(1, np.int64), []
    while len(nodes):
        small = tiling.distances(tile, centres[nodes]) > separation * tree.radius[nodes]
        whole = small | (tree.size[nodes] == 1)
        chosen.append(nodes[whole])
        nodes = nodes[~whole]
        nodes = np.concatenate([nodes + 1, nodes + 2 * tree.size[nodes + 1]])
    return np.concatenate(chosen)


@dataclass(frozen=True, eq=False)
class Tile:
    """The posterior given one tile's view."""

    model: Model
    rows: Floats
    held: Floats  # the last coefficients of the trend, if they are given and not fitted
    solver: str
    state: State
    approximations: dict[str, Any]

    @classmethod
    def solved(cls, rows: Floats, model: Model, solver: str, held: Floats) -> Self:
        check_solver(solver, len(rows))
        problem = cls(model, rows, held, solver, {}, {})._problem
        posterior = _from_neighbors(problem, solver) or solve(problem, solver)
        tile = cls(model, rows, held, posterior.name, dict(posterior.state), posterior.approximations)
        vars(tile).update(_problem=problem, _posterior=posterior)
        return tile

    def holding(self, held: Floats, solver: str) -> Self:
        """Return the tile solved again, with the covariates' coefficients given."""
        return self.solved(self.rows, self.model, solver, held)

    __reduce__ = _without_caches

    def __sizeof__(self) -> int:
        # Dask sends work to where large results lie, and spills by size. Most of it is the solver's tree.
        return 8 * self.rows.nbytes

    @property
    def _free(self) -> int:
        return len(self.model.baseline) - len(self.held)

    @cached_property
    def _problem(self) -> Problem:
        terms = len(self.model.baseline)
        noise, design, values = self.rows[:, 1], self.rows[:, 2 : 2 + terms], self.rows[:, 2 + terms]
        values = values - design[:, self._free :] @ self.held
        return self.model.problem(self.rows[:, 3 + terms :], values, noise, design[:, : self._free])

    @cached_property
    def _posterior(self) -> Posterior:
        return restore(self._problem, self.solver, self.state)

    def last_coefficients(self, count: int) -> tuple[Floats, Floats]:
        """Return the last coefficients of the trend, and the inverse of their covariance."""
        coefficients, root = self._posterior.trend
        return coefficients[-count:], np.linalg.pinv(root[-count:] @ root[-count:].T, hermitian=True)

    def mean(self, x: Floats, design: Floats) -> Floats:
        free, given = np.ascontiguousarray(design[:, : self._free]), design[:, self._free :]
        return (
            self._posterior.mean(self.model.evened(x), free)
            + given @ self.held
            + design @ self.model.baseline
        )

    def std(self, x: Floats, design: Floats) -> Floats:
        variance = self._posterior.variance(self.model.evened(x), design)
        return np.sqrt(np.maximum(variance, 0)) * self.model.scale(x)

    def departure(self, x: Floats, design: Floats, seed: int) -> Floats:
        """Return a draw less the mean. Tiles with one seed share the prior's draw and each site's noise."""
        streams, problem, evened = Streams.of(seed), self._problem, self.model.evened(x)
        with serial_blas():
            synthesis = synthesis_of(problem.covariance)
            assert synthesis is not None
            prior = synthesis(streams.generator(0))
            noise = np.sqrt(problem.noise) * ndtri(chances(self.rows[:, 0], seed))
            predict = self._posterior.predictor(
                (prior(problem.sites.positions) + noise)[:, None], streams.generator(1)
            )
            return (prior(evened) - predict(evened, design)[:, 0]) * self.model.scale(x)

    def draw(self, x: Floats, design: Floats, seed: int) -> Floats:
        return self.mean(x, design) + self.departure(x, design, seed)


def _from_neighbors(problem: Problem, solver: str) -> Posterior | None:
    """Return the posterior that suits a large tile, whose sites are too uneven to iterate on cheaply."""
    if solver != "auto" or len(problem.sites) <= _FEW_ROWS or problem.sites.has_many_dimensions:
        return None
    trials = Trials(SortedProblem(problem))
    # Each rung beyond those needed halves the error, and with it the seams between neighbourhoods.
    needed, excess = trials.level_for_mean(_RUNG - 1)
    level = max(needed // RUNGS, _RUNG) * RUNGS + _RUNG
    return NeighborsPosterior.at_level(trials, level, excess) if excess <= 1 else None


def pooled(estimates: Sequence[tuple[Floats, Floats]]) -> Floats:
    """Return the average of the tiles' `last_coefficients`, each weighted by what its tile knows."""
    information = np.sum([weight for _, weight in estimates], axis=0)
    return np.linalg.solve(information, np.sum([weight @ own for own, weight in estimates], axis=0))
