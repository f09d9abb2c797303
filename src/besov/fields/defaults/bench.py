"""Where models are compared: by a quick likelihood, and by predicting sites across holes around them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.linalg import lapack

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.fields.likelihood import Groups, Likelihood
from besov.fields.model import Data
from besov.solvers import Sites, Trend, dense

HOLE_RATIO = 8
_LEAST_SITES_PER_HOLE = 6
_EXACT_TARGETS = 160


@dataclass(frozen=True, eq=False)
class Bench(ABC):
    """Some sites, on which any `Data` measured there can be tried, whatever its trend."""

    sites: Sites

    is_exact: ClassVar[bool] = False

    @property
    def holes(self) -> list[int]:
        """How many sites are held out together: the target, and those nearest to it."""
        sizes = (HOLE_RATIO**power for power in range(6))
        return [size for size in sizes if size * _LEAST_SITES_PER_HOLE <= len(self.sites)]

    @abstractmethod
    def likelihood(self, data: Data) -> Likelihood:
        """Return a likelihood that is quick to evaluate."""

    @abstractmethod
    def in_sequence(self, data: Data) -> tuple[Likelihood, Indices]:
        """Return a likelihood that takes many sites from coarse to fine, and the row of each innovation."""

    @abstractmethod
    def held_out(self, data: Data, covariance: Covariance, noise: float) -> tuple[Floats, Floats] | None:
        """Return the errors and their predicted stds, as (holes, targets); None if there are none."""


def arrays_of(data: Data) -> tuple[Floats, Floats, Floats]:
    """Return what a `Likelihood` is made from."""
    return (
        data.sites.positions,
        data.measurements.error_std**2,
        np.column_stack([data.design, data.residuals]),
    )


class ExactBench(Bench):
    is_exact = True

    @cached_property
    def _distances(self) -> Floats:
        return self.sites.domain.chords(self.sites.positions, self.sites.positions)

    @cached_property
    def _order(self) -> Indices:
        """Each site is the farthest from those before it, so the order of the input does not matter."""
        order, gaps = [], self._distances.sum(axis=1)
        for _ in range(len(gaps)):
            # The margin keeps rounding from deciding between the equal gaps of gridded data.
            order.append(int(np.argmax(gaps >= (1 - 1e-6) * gaps.max())))
            gaps = np.minimum(gaps if order[1:] else np.inf, self._distances[order[-1]])
            gaps[order[-1]] = -1
        return np.array(order)

    @cached_property
    def _nearest(self) -> Indices:
        targets = self._order[:: -(-len(self._order) // _EXACT_TARGETS)]
        distances = self._distances[targets]
        distances[np.arange(len(targets)), targets] = -1
        return np.argsort(distances, axis=1, kind="stable")

    def likelihood(self, data: Data) -> Likelihood:
        return Groups(*arrays_of(data), [self._order])

    def in_sequence(self, data: Data) -> tuple[Likelihood, Indices]:
        return self.likelihood(data), self._order

    def held_out(self, data: Data, covariance: Covariance, noise: float) -> tuple[Floats, Floats] | None:
        positions, errors, _ = arrays_of(data)
        factor = dense.cholesky(covariance, positions, errors + noise)
        if factor is None:
            return None
        white = dense.whiten(factor, data.design)
        root = Trend.from_whitened(white, np.zeros(len(white))).root
        inverse = np.tril(lapack.dpotri(factor, lower=True)[0])
        inverse += np.tril(inverse, -1).T
        by_trend = inverse @ data.design @ root
        precision = inverse - by_trend @ by_trend.T
        weights, held = precision @ data.residuals, []
        for size in self.holes:
            hole = self._nearest[:, :size]
            blocks = precision[hole[:, :, None], hole[:, None]]
            # A hole can hold all that is known of a covariate. The ridge then gives a huge std.
            first = np.linalg.solve(blocks + 1e-14 * inverse.max() * np.eye(size), np.eye(size)[0])
            held.append([np.einsum("ij,ij->i", first, weights[hole]), np.sqrt(np.abs(first[:, 0]))])
        errors, stds = np.swapaxes(held, 0, 1)
        return errors, stds
