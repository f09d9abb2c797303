"""The posterior when there are no measurements."""

from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.solvers.base import Posterior, Predictor, Problem, State, Trend
from besov.solvers.readings import Read, Reading
from besov.solvers.sums import variance_of_sum


class PriorPosterior(Posterior):
    name = "prior"

    def __init__(self, problem: Problem) -> None:
        self._problem, self.trend = problem, Trend(np.empty(0), np.empty((0, 0)))

    @classmethod
    def solve(cls, problem: Problem) -> Self:
        return cls(problem)

    @classmethod
    def restore(cls, problem: Problem, state: State) -> Self:
        return cls(problem)

    @property
    def state(self) -> State:
        return {}

    def mean(self, x: Floats, design: Floats) -> Floats:
        return np.zeros(len(x))

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self.prior.diagonal(x)

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        return self.prior.between(x, y)

    def read(self, reading: Reading, design: Floats) -> Read:
        return Read(*np.zeros((2, len(reading))))

    def predictor(self, columns: Floats, rng: np.random.Generator) -> Predictor:
        return lambda x, design: np.zeros((len(x), columns.shape[1]))

    def variance_of_sum(self, x: Floats, design: Floats, weights: Floats) -> float:
        return variance_of_sum(self.prior, x, weights)
