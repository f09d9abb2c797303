"""The problem that every solver is given, and the answer that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.domains import Domain
from besov.progress import announce
from besov.solvers.readings import Read, Reading

if TYPE_CHECKING:
    from besov.solvers.local.blocks import Blocks
    from besov.solvers.local.tree import Tree

State = Mapping[str, Floats]
Predictor = Callable[[Floats, Floats], Floats]
"""Takes the positions of targets and their rows of the design, and gives a row of predictions for each."""


@dataclass(frozen=True, eq=False)
class Sites:
    """The positions of the measurements, with the search structures that estimation and solvers share."""

    domain: Domain
    positions: Floats

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def has_many_dimensions(self) -> bool:
        """Whether targets are too far apart to share neighbours, and each needs hundreds of its own."""
        return self.domain.dimension > 4

    @cached_property
    def tree(self) -> "Tree":
        from besov.solvers.local.tree import tree_on

        announce("Sorting the sites")
        return tree_on(self.domain, self.positions)

    @cached_property
    def sample(self) -> "Blocks":
        """Enough blocks of the neighbour factor to stand for the likelihood of all the sites."""
        from besov.solvers.local.blocks import Blocks

        return Blocks.of(self.tree, budget=50_000)


@dataclass(frozen=True, eq=False)
class Problem:
    """values = design · β + field(sites) + noise, with a flat prior on β."""

    covariance: Covariance
    sites: Sites
    values: Floats
    noise: Floats  # a variance per site
    design: Floats
    tolerance: float | None  # the RMS error allowed in the mean, in the unit of the values


class Trend(NamedTuple):
    """The generalised least-squares coefficients β, and a square root of their covariance."""

    coefficients: Floats
    root: Floats

    @classmethod
    def from_whitened(cls, design: Floats, values: Floats) -> Self:
        left, singular, right = np.linalg.svd(design, full_matrices=False)
        # A sample of the sites can miss a rare covariate altogether.
        root = right.T / np.maximum(singular, 1e-14 * singular.max(initial=0) + 1e-300)
        return cls(root @ (left.T @ values), root)


class Inverse(NamedTuple):
    """Parts of C⁻¹, where C is the covariance of the measurements about their trend."""

    columns: Floats  # C⁻¹ · (design, values)
    blocks: list[Floats]  # for each (groups, size) array of sites, the entries within each group


class Posterior(ABC):
    """A solved problem. Each method takes the positions of targets and their rows of the design."""

    name: ClassVar[str]
    trend: Trend
    _problem: Problem

    @property
    def prior(self) -> Covariance:
        """The covariance before the measurements."""
        return self._problem.covariance

    @classmethod
    @abstractmethod
    def solve(cls, problem: Problem) -> Self:
        """Solve the problem, or raise `SolveError`."""

    @classmethod
    @abstractmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        """Return the posterior that had this `state`."""

    @property
    @abstractmethod
    def state(self) -> State:
        """The arrays that spare `restore` the work of solving again."""

    @property
    def approximations(self) -> dict[str, Any]:
        """What was approximated, under the names of the fields of `Report`. Only `solve` measures these."""
        return vars(self).setdefault("_approximations", {})

    @abstractmethod
    def mean(self, x: Floats, design: Floats) -> Floats: ...

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        """Return the mean at `x`, which is the grid of these coordinates with the first varying fastest."""
        return self.mean(x, design)

    @abstractmethod
    def variance(self, x: Floats, design: Floats) -> Floats: ...

    @abstractmethod
    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats: ...

    @abstractmethod
    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        """Return the means that other columns of values at the sites would have given.

        A solver that does not fit their trends draws each from the spread of its own estimate instead.
        """

    @abstractmethod
    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        """Return the variance of the weighted sum of the field's values."""

    def held_out(self, groups: Indices) -> tuple[Floats, Floats] | None:
        """Return each measurement's error given the other groups, and its variance, unless by kriging."""
        return None

    def read(self, reading: Reading, design: Floats) -> Read:
        """Return the estimate of a reading, given that reading of the design.

        This way serves only for the whole field, and for a solver that has no trend.
        """

        def change(x: Floats) -> Floats:
            none = np.empty((len(x), 0))
            return self.covariance(x, none, x, none) - self.prior.between(x, x)

        x = reading.positions
        return Read(reading.combine(self.mean(x, np.empty((len(x), 0)))), reading.variances(change))

    def inverse(self, groups: list[Indices]) -> Inverse | None:
        """Return what predicts each group of sites from the rest, or None if this solver has no short cut.

        Each row of each array is a group, in rising order.
        """
        return None

    def covariance_cost(self, targets: int) -> float:
        """Return roughly the nanoseconds that the data add to the `covariance` of that many targets."""
        return 0.0

    @property
    def prediction_cost(self) -> float:
        """Roughly the nanoseconds that `predictor` takes for each column."""
        return 0.0
