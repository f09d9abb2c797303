"""Measuring how much detail neighbourhoods need, by predicting a few targets at one level after another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.solvers.cells import distances_to_sites
from besov.solvers.neighborhoods import Detail
from besov.solvers.sorted_problem import SortedProblem

LEVELS = (
    Detail(60, 200, 8e-3),
    Detail(110, 300, 1.5e-3),
    Detail(190, 450, 3e-4),
    Detail(320, 650, 5e-5),
    Detail(550, 950, 5e-6),
    Detail(950, 1400, 1e-7),
    Detail(1900, 2000, 0.0),
)
_HIGHEST_BY_DEFAULT = 4
# The error allowed in the mean by default, as a fraction of the posterior std.
DEFAULT_ERROR = 0.1
# Half of what is promised of the std, at 95% of targets.
_STD_ERROR = 0.025
# The next level has an error of its own, and a few trial targets can miss the worst places.
_SAFETY = 2.2
# An absolute error is mostly that in the widest gaps, which they are likelier still to miss.
_SAFETY_OF_TOLERANCE = 5.0
_CELLS, _TARGETS_PER_CELL, _CANDIDATES = 16, 8, 256


class Trial(NamedTuple):
    mean: Floats  # about the trend
    std: Floats
    neighbors: float


@dataclass(frozen=True, eq=False)
class Trials:
    problem: SortedProblem
    _done: dict[int, Trial] = field(default_factory=dict)

    @cached_property
    def targets(self) -> Floats:
        """Small clumps of positions: half where the sites are, half anywhere in their box, gaps first."""
        tree, domain = self.problem.tree, self.problem.covariance.domain
        count, width = tree.positions.shape
        kriging, steps = self.problem.kriging(LEVELS[1]), np.arange(_CELLS) / _CELLS
        sites = ((steps + 0.5 / _CELLS) * count).astype(int)
        # A step the size of that between two other neighbours leads from a site to a typical new one.
        here, after, next_after = (tree.positions[np.minimum(sites + ahead, count - 1)] for ahead in range(3))
        among = domain.settle(here + after - next_after)
        candidates = domain.settle(tree.centre[0] + tree.half_sides[0] * _scatter(_CANDIDATES, width))
        emptiest = np.argsort(-distances_to_sites(tree, candidates), kind="stable")
        anywhere = candidates[emptiest[(steps**2 * _CANDIDATES).astype(int)]]
        cells = kriging.cells(np.concatenate([among, anywhere]))
        offsets = 0.85 * _scatter(_TARGETS_PER_CELL, width)
        clumps = cells.centre[:, None] + cells.half_sides[:, None] * offsets
        return domain.settle(clumps.reshape(-1, width))

    def at(self, level: int) -> Trial:
        if level not in self._done:
            kriged = self.problem.kriging(LEVELS[level])(self.targets, variance=True)
            mean = kriged.columns @ np.append(-self.problem.trend.coefficients, 1)
            least = 1e-13 * self.problem.covariance.variance
            self._done[level] = Trial(
                mean, np.sqrt(np.maximum(kriged.variance, least)), kriged.neighbors.mean()
            )
        return self._done[level]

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

    def level_for_mean(self, highest: int = len(LEVELS)) -> tuple[int, float]:
        """Return the first level that is accurate enough or else the highest, and the excess there."""
        highest = min(highest, len(LEVELS) - 2 if self.problem.problem.tolerance else _HIGHEST_BY_DEFAULT)
        safety = _SAFETY_OF_TOLERANCE if self.problem.problem.tolerance else _SAFETY
        return self._climb(lambda coarse, fine: safety * self.excess(coarse.mean - fine.mean), highest)

    def level_for_std(self) -> int:
        def excess(coarse: Trial, fine: Trial) -> float:
            return _SAFETY * float(np.quantile(np.abs(coarse.std / fine.std - 1), 0.95)) / _STD_ERROR

        return self._climb(excess, _HIGHEST_BY_DEFAULT)[0]

    def _climb(self, compare: Callable[[Trial, Trial], float], highest: int) -> tuple[int, float]:
        for level in range(highest + 1):
            excess = compare(self.at(level), self.at(level + 1))
            if excess <= 1:
                break
        return level, excess


def _scatter(count: int, width: int) -> Floats:
    """Return well-spread points of [−1, 1]^width, from the powers of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (width + 1))
    return 2 * ((0.5 + np.outer(np.arange(1, count + 1), ratio ** -np.arange(1.0, width + 1))) % 1) - 1
