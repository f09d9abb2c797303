"""A stand-in for a discrete domain, on which estimation can try many kernels quickly."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, bind
from besov.covariances.discrete import nodal
from besov.covariances.discrete.banks import Bank, EigenBank, Mixture, ResolventBank
from besov.covariances.discrete.multiplier import Multiplier
from besov.domains import Discrete, Domain
from besov.spectra import Spectrum

_RAY = -1
# An error of this share of the spectrum moves the estimates by much less than their own uncertainty.
_TOLERANCE = 0.03


@dataclass(frozen=True, eq=False, repr=False)
class Rehearsal(Domain):
    """Knows the covariances of the real domain only within the groups of a bank.

    A position is a group and a site's number in it. Those of `ray` stand for a typical place.
    """

    real: Discrete
    bank: Bank
    bound: deque["Rehearsed"] = field(default_factory=lambda: deque(maxlen=16))
    """The latest covariances, through which `improve` finds the terms of a sum."""

    @classmethod
    def of(cls, real: Discrete, groups: list[Floats], longest: float) -> Self:
        """Prepare for groups of positions, and for lengths up to about `longest`."""
        readings = [real.reading(positions) for positions in groups]
        if real.node_count <= nodal.FEW_NODES:
            return cls(real, EigenBank(real.pencil, readings))
        return cls(real, ResolventBank(real.pencil, readings, 3 * longest))

    def improve(self, bind_kernel: Callable[[Domain], Covariance], noise_density: float) -> bool:
        """Refine the bank if it serves a kernel poorly and can do better. Return whether it did."""
        self.bound.clear()
        bind_kernel(self)
        errors = [(part.error(noise_density), part.multiplier.length) for part in self.bound]
        error, length = max(errors, default=(0.0, 0.0))
        return error > _TOLERANCE and self.bank.refine(length)

    def hidden_noise(self, covariance: Covariance) -> float:
        """Return the variance of the noise that a covariance on this domain has built in."""
        own = covariance.diagonal(self.sites(0, self.bank.sizes[0]))
        return self.bank.resolution * float(np.median(own))

    def __repr__(self) -> str:
        return repr(self.real)

    @property
    def dimension(self) -> int:
        return self.real.dimension

    @property
    def wraps(self) -> Floats:
        return np.zeros(2)

    def ray(self, distances: Floats) -> Floats:
        return np.column_stack([np.full(len(distances), _RAY), distances])

    def sites(self, group: int, count: int) -> Floats:
        """Return the positions of a group's sites."""
        return np.column_stack([np.full(count, group), np.arange(count)]).astype(float)


@dataclass(frozen=True, eq=False, repr=False)
class Rehearsed(Covariance):
    domain: Rehearsal
    multiplier: Multiplier
    variance: Variance

    @cached_property
    def _mixture(self) -> Mixture:
        return self.domain.bank.mixture(self.multiplier)

    @cached_property
    def _amplitude(self) -> float:
        """The covariance over the filter."""
        if self.variance == "spectral":
            return self.multiplier.unit * self.domain.real.volume
        whole = replace(self.multiplier, truncated=False) if self.multiplier.drops_bands else self.multiplier
        return self.variance / max(whole.mean_diagonal(self.domain.bank.trace(whole)), 1e-200)

    def _typical(self, lag: float) -> float:
        real = self.domain.real
        return self._amplitude * self.multiplier.likely_mean(lag) * real.node_count / real.volume

    def variation(self, lag: float) -> float:
        return max(self._typical(lag), 1e-12 * self._typical(np.inf), 1e-200)

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        if x[0, 0] == _RAY:
            return self._typical(np.inf) - np.vectorize(self._typical)(np.abs(x[:, 1:] - y[:, 1]))
        block = self.domain.bank.block(int(x[0, 0]), self._mixture)
        block[np.diag_indices_from(block)] *= 1 + self.domain.bank.resolution
        if block.shape != (len(x), len(y)):
            block = block[np.ix_(x[:, 1].astype(int), y[:, 1].astype(int))]
        block *= self._amplitude
        return block

    def diagonal(self, x: Floats) -> Floats:
        return np.full(len(x), self._typical(np.inf)) if x[0, 0] == _RAY else self.between(x, x).diagonal()

    def error(self, noise_density: float) -> float:
        """Return the bank's largest relative error in the spectrum of field and noise together."""
        spectrum = self.multiplier(self.domain.bank.samples) + noise_density / self._amplitude
        return float(
            np.max(self._mixture.errors / (spectrum + 1e-6 * self.multiplier.likely_mean() + 1e-200))
        )


@bind.register
def _(domain: Rehearsal, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    domain.bound.append(Rehearsed(domain, Multiplier(domain.real, spectrum, length), variance))
    return domain.bound[-1]
