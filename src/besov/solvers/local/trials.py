"""Measuring how much detail neighbourhoods need, by predicting a few targets at one level after another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.domains.components import moved_to, places_of
from besov.solvers.local.cells import distances_to_sites
from besov.solvers.local.neighborhoods import Detail, Grain
from besov.solvers.local.sorted_problem import SortedProblem

_MERGE_BELOW = (8e-3, 1.5e-3, 3e-4, 5e-5, 5e-6, 1e-7, 0.0)
_AMONG_SITES = tuple(map(Grain, (60, 110, 190, 320, 550, 950, 1900), _MERGE_BELOW))
_IN_GAPS = tuple(map(Grain, (200, 300, 450, 650, 950, 1400, 2000), _MERGE_BELOW))
RUNGS = len(_MERGE_BELOW)
LEVELS = tuple(Detail(among_sites, in_gaps) for in_gaps in _IN_GAPS for among_sites in _AMONG_SITES)
"""Every pair of a rung for cells among the sites and one for gaps. Model files hold indices into this."""

_HIGHEST_BY_DEFAULT = 4
# Up to this many, a finer rung costs under a second, and keeps seams out of a map of the std.
_FEW_SITES = 50_000
# The error allowed in the mean by default, as a fraction of the posterior std.
DEFAULT_ERROR = 0.1
# Of the std at 95% of targets, where 5% is promised.
_STD_ERROR = 0.025
# The next rung has an error of its own.
_SAFETY = 1.4
# With few sites the edges of crowds, which the trials seldom hit, are a large share of all places.
_SAFETY_AMONG_FEW = 2.0
# An absolute error is mostly that in the widest gaps, which they are likelier still to miss.
_SAFETY_OF_TOLERANCE = 5.0
_CELLS_AMONG_SITES, _CELLS_ANYWHERE, _TARGETS_PER_CELL, _CANDIDATES = 48, 16, 8, 256


class Trial(NamedTuple):
    mean: Floats  # about the trend
    std: Floats
    neighbors: float


@dataclass(frozen=True, eq=False)
class Trials:
    problem: SortedProblem
    _done: dict[tuple[int, int], Trial] = field(default_factory=dict)

    @cached_property
    def targets(self) -> Floats:
        return np.concatenate(self._kinds)

    @cached_property
    def _kinds(self) -> tuple[Floats, Floats]:
        """Small clumps of positions in cells among the sites, and in gaps, the widest of them first."""
        tree, domain = self.problem.tree, self.problem.covariance.domain
        count, width, base = len(tree.order), len(tree.wraps), places_of(domain)
        kriging, steps = self.problem.kriging(LEVELS[1]), np.arange(_CELLS_ANYWHERE) / _CELLS_ANYWHERE
        sites = ((np.arange(_CELLS_AMONG_SITES) + 0.5) / _CELLS_AMONG_SITES * count).astype(int)
        # A step the size of that between two other neighbours leads from a site to a typical new one.
        here, after, next_after = (
            tree.positions[np.minimum(sites + ahead, count - 1), :width] for ahead in range(3)
        )
        among = base.settle(here + after - next_after)
        candidates = base.settle(tree.centre[0] + tree.half_sides[0] * _scatter(_CANDIDATES, width))
        emptiest = np.argsort(-distances_to_sites(tree, candidates), kind="stable")
        anywhere = candidates[emptiest[(steps**2 * _CANDIDATES).astype(int)]]
        cells = kriging.cells(np.concatenate([among, anywhere]))
        # In many dimensions each target of a clump has a cell of its own to pay for.
        offsets = 0.85 * _scatter(
            2 if self.problem.problem.sites.has_many_dimensions else _TARGETS_PER_CELL, width
        )
        clumps = cells.centre[:, None] + cells.half_sides[:, None] * offsets
        inside, gaps = (clumps[kind].reshape(-1, width) for kind in (cells.node >= 0, cells.node < 0))
        examples = self.problem.examples
        return moved_to(domain, examples, base.settle(inside)), moved_to(domain, examples, base.settle(gaps))

    def _try(self, kind: int, rung: int) -> Trial:
        if (kind, rung) not in self._done:
            trial = Trial(np.empty(0), np.empty(0), 0.0)
            if len(targets := self._kinds[kind]):
                kriged = self.problem.kriging(LEVELS[rung * (RUNGS + 1)])(targets, variance=True)
                mean = kriged.columns @ np.append(-self.problem.trend.coefficients, 1)
                variance = np.maximum(kriged.variance, 1e-13 * self.problem.variance)
                trial = Trial(mean, np.sqrt(variance), kriged.neighbors.mean())
            self._done[kind, rung] = trial
        return self._done[kind, rung]

    def at(self, level: int) -> Trial:
        sites, gaps = self._try(0, level % RUNGS), self._try(1, level // RUNGS)
        return Trial(
            np.append(sites.mean, gaps.mean),
            np.append(sites.std, gaps.std),
            sites.neighbors or gaps.neighbors,
        )

    @property
    def design(self) -> Floats:
        """Plausible rows of the design at the targets, where covariates are not known."""
        rows = self.problem.columns[:, :-1]
        return rows[np.linspace(0, len(rows) - 1, len(self.targets)).astype(int)]

    @cached_property
    def _allowed(self) -> Floats:
        tolerance = self.problem.problem.tolerance
        return np.full(len(self.targets), tolerance) if tolerance else DEFAULT_ERROR * self.at(0).std

    @property
    def least_allowed(self) -> float:
        """The error allowed where the field is best known."""
        return float(np.quantile(self._allowed, 0.1))

    @property
    def typical_allowed(self) -> float:
        return float(np.median(self._allowed))

    def excess(self, errors: Floats) -> float:
        """Return the RMS of errors in the mean at the targets, as a multiple of what is allowed."""
        return float(np.sqrt(np.mean((errors / self._allowed) ** 2)))

    def relative_error(self, excess: float) -> float:
        """Turn an excess into a fraction of the posterior std."""
        return excess / self.excess(self.at(0).std)

    def level_for_mean(self, highest: int = RUNGS) -> tuple[int, float]:
        """Return the first level that is accurate enough, and its excess. Sites go up to rung `highest`."""
        tolerance = self.problem.problem.tolerance

        def excess(coarse: Trial, fine: Trial, safety: float) -> float:
            errors = (coarse.mean - fine.mean) / (tolerance or DEFAULT_ERROR * fine.std)
            return (_SAFETY_OF_TOLERANCE if tolerance else safety) * float(np.sqrt(np.mean(errors**2)))

        last = RUNGS - 2 if tolerance else _HIGHEST_BY_DEFAULT
        return self._climb(excess, (min(highest, last), last))

    def level_for_parts(self) -> int:
        """Return the finest level that is affordable."""
        return (_HIGHEST_BY_DEFAULT - (len(self.problem.noise) > _FEW_SITES)) * (RUNGS + 1)

    def level_for_std(self) -> int:
        def excess(coarse: Trial, fine: Trial, safety: float) -> float:
            return safety * float(np.quantile(np.abs(coarse.std / fine.std - 1), 0.95)) / _STD_ERROR

        # Where each target pays for a factor of its own, the last rung would treble the time to gain 2%.
        return self._climb(
            excess, (_HIGHEST_BY_DEFAULT - self.problem.problem.sites.has_many_dimensions,) * 2
        )[0]

    @property
    def _lowest(self) -> tuple[int, int]:
        # Trials often miss the rims of gaps, and in more dimensions the sites that hide in a summary.
        flat = self.problem.covariance.domain.dimension <= 2
        return (1 if flat and len(self.problem.noise) > _FEW_SITES else 2), 2

    def _climb(
        self, compare: Callable[[Trial, Trial, float], float], last: tuple[int, int]
    ) -> tuple[int, float]:
        level, squares = 0, 0.0
        safeties = _SAFETY_AMONG_FEW if len(self.problem.noise) <= _FEW_SITES else _SAFETY, _SAFETY
        for kind, targets in enumerate(self._kinds):
            for rung in range(min(self._lowest[kind], last[kind]), last[kind] + 1):
                pair = self._try(kind, rung), self._try(kind, rung + 1)
                excess = compare(*pair, safeties[kind]) if len(targets) else 0.0
                if excess <= 1 or rung == last[kind]:
                    level += rung * RUNGS**kind
                    squares += excess**2 * len(targets) / len(self.targets)
                    break
        return level, squares**0.5


def _scatter(count: int, width: int) -> Floats:
    """Return well-spread points of [−1, 1]^width, from the powers of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (width + 1))
    return 2 * ((0.5 + np.outer(np.arange(1, count + 1), ratio ** -np.arange(1.0, width + 1))) % 1) - 1
