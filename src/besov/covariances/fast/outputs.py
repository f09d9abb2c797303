"""Several outputs through a scalar transform: one per output, coupled by a small matrix at each mode."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from besov.arrays import Floats
from besov.covariances.breakup import Split
from besov.covariances.fast.base import Modes, PlainModes, PlainTransform, Sampler, Transform
from besov.covariances.matrix.table import MatrixTable, Profile
from besov.covariances.table import Entry
from besov.domains.components import Components


class MatrixTransform(Transform):
    is_diagonal = False

    def __init__(self, plain: PlainTransform) -> None:
        self.plain, self.covariance, self.error = plain, plain.covariance, plain.error

    @property
    def least_wavenumber(self) -> float:
        return self.plain.least_wavenumber

    def split(self, wavenumber: float, error: float) -> Split:
        return self.plain.split(wavenumber, error)

    def modes(self, wavenumber: float) -> Modes:
        space, profile = self.covariance.domain, self.profile
        assert isinstance(space, Components)
        assert isinstance(profile, MatrixTable)
        entries = [
            entry
            for entry in combinations_with_replacement(range(space.width), 2)
            if profile.is_directional or profile.matrices[:, *entry].any()
        ]
        frame = self.plain.frame if profile.is_directional else None
        return _Stacked(self.plain.modes(wavenumber), space, entries, frame)


@dataclass(frozen=True, eq=False)
class _Stacked(Modes):
    """Coefficients have a row per weight, and a spectrum one per entry."""

    plain: PlainModes
    space: Components
    entries: list[Entry]  # of the upper triangle, but for those that are zero
    frame: Floats | None  # the axes that weights are turned to

    @property
    def bandwidth(self) -> int:
        return self.plain.bandwidth

    def cost(self, points: int) -> float:
        width = self.space.width
        own = points if self.frame is not None else points // width
        return width * self.plain.cost(own) + len(self.entries) * self.plain.cost(0) / 10

    def spectrum(self, near: Profile) -> Floats:
        return np.array([self.plain.spectrum(near, entry) for entry in self.entries])

    def weigh(self, spectrum: Floats, coefficients: Floats) -> Floats:
        weighed = np.zeros((self.space.width, spectrum.shape[1]))
        for (row, column), own in zip(self.entries, spectrum, strict=True):
            weighed[row] += own * coefficients[column]
            if row != column:
                weighed[column] += own * coefficients[row]
        return weighed

    def at(self, positions: Floats) -> Sampler:
        places, weights = self.space.split(positions)
        weights = weights if self.frame is None else weights @ self.frame
        parts = [
            (output, rows, column[rows], self.plain.at(places[rows]))
            for output, column in enumerate(weights.T)
            if len(rows := np.flatnonzero(column))
        ]

        def synthesise(coefficients: Floats) -> Floats:
            values = np.zeros(len(positions))
            for output, rows, factors, sampler in parts:
                values[rows] += factors * sampler.synthesise(coefficients[output])
            return values

        def analyse(values: Floats) -> Floats:
            found = {output: one.analyse(factors * values[rows]) for output, rows, factors, one in parts}
            zero = np.zeros(max(map(len, found.values()), default=1))
            return np.array([found.get(output, zero) for output in range(self.space.width)])

        return Sampler(synthesise, analyse)
