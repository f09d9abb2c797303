"""When to stop iterating. A residual says little of the error in the mean, so the mean itself is watched."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.linalg.cg import Iterate
from besov.progress import announce
from besov.solvers.base import State
from besov.solvers.local.trials import Trials

# The mean is looked at each time the residual has fallen this much, so its change bounds the error left.
_FALL = 3.0
_SETTLED = 0.4
DIFFERENTIABLE = 1e-11
"""The error of a transform whose results may be differenced over a short step."""


class Solution(ABC):
    """The mean about the trend, as a function of positions."""

    @abstractmethod
    def __call__(self, x: Floats, lines: list[Floats] | None = None) -> Floats:
        """Return the values at `x`, which may be the grid of `lines`."""

    @abstractmethod
    def of_part(self, part: Covariance) -> "Solution":
        """Return the mean of the terms of the field that have this covariance, fit to be differentiated."""

    @abstractmethod
    def solver(self, trials: Trials) -> Callable[[Floats], list["Solved"]]:
        """Return a function that solves in the same way for each row of other values at the sorted sites."""

    @property
    @abstractmethod
    def state(self) -> State: ...


class Solved(NamedTuple):
    solution: Solution
    coefficients: Floats  # of the trend
    steps: int
    excess: float  # the error left, as a multiple of what is allowed
    misfit: Floats | None  # of the equations at a few sites
    bandwidth: int
    truncation: float


def iterate(
    iterates: Iterator[Iterate],
    predict: Callable[[Floats], Floats],
    trials: Trials,
    most: int,
    largest_residual: float = math.inf,
) -> tuple[Floats, int, float] | None:
    """Return the solution, the steps taken and the error as a multiple of what is allowed; None if unsolved.

    `predict` gives an iterate's mean at the trial targets.
    """
    start = next(iterates)
    looked, before = math.inf, None
    for step, (solution, residual, size) in enumerate(chain([start], islice(iterates, most))):
        announce(f"Solving, step {step}")
        if size <= 1e-15 * start.size:
            return solution, step, 0.0
        if size < looked / _FALL and np.linalg.norm(residual) < largest_residual:
            mean = predict(solution)
            if before is not None and (change := trials.excess(mean - before)) < _SETTLED:
                return solution, step, change * size / looked
            looked, before = size, mean
    return None
