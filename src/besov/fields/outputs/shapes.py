"""The open parameters of the scalar kernel inside a `Coregional`, as a vector of logarithms."""

import math
from dataclasses import replace

import numpy as np

from besov.arrays import Floats
from besov.domains import Discrete
from besov.fields import discrete_search
from besov.fields.estimation import estimate
from besov.fields.model import Data
from besov.fields.survey import take_survey
from besov.kernels import Coregional, Kernel
from besov.kernels.survey import Survey

_NUDGE = 1e-3
# Of its variance: a kernel that varies less between neighbours is a constant.
_CONSTANT = 2e-12


def survey_places(data: Data, values: Floats) -> Survey:
    survey = take_survey(data.sites, values)
    if isinstance(data.domain, Discrete):
        return survey._replace(spans=discrete_search.spans_of(data.domain, len(data.sites)))
    return survey


class Shape:
    """Gives the kernel's matrices on some groups of positions, and their slopes."""

    def __init__(self, term: Coregional, survey: Survey, groups: list[Floats]) -> None:
        self.term, self._survey, self._groups = term, survey, groups
        self._searches = term.kernel.searches(survey)
        searches = self._searches.values()
        self.low, self.high = np.log([(each.low, each.high) for each in searches]).reshape(-1, 2).T
        medians, spreads = np.reshape([each.belief for each in searches], (-1, 2)).T
        self._expected, self.firmness = np.log(medians), spreads**-2.0
        self._latest: dict[bytes, tuple[list[Floats], float]] = {}
        # The search steps round parameters that are refused, but the user must see a refusal of the first.
        self.kernel(self.start(0.5)).on(survey.domain)

    def start(self, stretch: float) -> Floats:
        return np.log([search.start for search in self.term.kernel.searches(self._survey, stretch).values()])

    def kernel(self, x: Floats) -> Kernel:
        logs = zip(self._searches.items(), x, strict=True)
        return self.term.kernel.filled(
            {name: each.origin + min(math.exp(log), each.high) for (name, each), log in logs}
        )

    def surprise(self, x: Floats) -> tuple[float, Floats]:
        """Return the cost that the prior adds, and its gradient."""
        gradient = self.firmness * (x - self._expected)
        return float(gradient @ (x - self._expected)) / 2, gradient

    def matrices(self, x: Floats) -> list[Floats]:
        """Return the matrices. An open variance makes neighbours vary by 1, which the data fix best."""
        return self._evaluated(x)[0]

    def slopes(self, x: Floats) -> list[Floats]:
        """Return, for each group, the slopes of its matrix in each parameter."""
        here, nudges = self.matrices(x), np.where(x + _NUDGE > self.high, -_NUDGE, _NUDGE)
        slopes: list[Floats] = [np.zeros((len(x), *matrix.shape)) for matrix in here]
        for index in np.flatnonzero(self.low < self.high):
            there = self.matrices(x + np.diag(nudges)[index])
            for own, before, after in zip(slopes, here, there, strict=True):
                own[index] = (after - before) / nudges[index]
        return slopes

    def filled(self, x: Floats, matrix: Floats) -> Coregional:
        """Return the term whose covariance is `matrices(x)` times this matrix."""
        kernel, matrix = self.kernel(x), matrix / self._evaluated(x)[1]
        if self.term.matrix is None:
            return Coregional(kernel, matrix)
        factor = float(np.trace(matrix) / np.trace(self.term.matrix))
        return replace(self.term, kernel=kernel.scaled(factor) if self.term.variance_is_open else kernel)

    def _evaluated(self, x: Floats) -> tuple[list[Floats], float]:
        if (key := x.tobytes()) not in self._latest:
            covariance, unit = self.kernel(x).on(self._survey.domain), 1.0
            matrices = [covariance.between(own, own) for own in self._groups]
            if self.term.variance_is_open and not self.term.reads_points:
                variation, variance = covariance.variation(2 * self._survey.spans.spacing), matrices[0].max()
                is_constant = not len(x) and variation <= _CONSTANT * variance
                unit = variance if is_constant else variation
            self._latest = {key: ([matrix / unit for matrix in matrices], unit)}
        return self._latest[key]


def with_shape_from(data: Data, column: Floats, term: Coregional, exact: bool) -> Coregional:
    """Return the term with the shape that one column of values suggests, by the scalar search."""
    own = ~np.isnan(column)
    data = replace(data, measurements=replace(data.measurements, values=column)).where(own)
    (shape, _), _ = estimate(data, term.kernel, 0.0 if exact else None)
    if not term.kernel.variance_is_open:
        return replace(term, kernel=shape)
    if "variance" in term.kernel.unknowns:
        return replace(term, kernel=replace(shape, variance=None))  # type: ignore[call-arg]
    return replace(term, kernel=shape) if term.matrix is None else term
