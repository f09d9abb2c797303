"""The covariance of a field that is one number per node."""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.covariances.binding import Variance
from besov.covariances.discrete.filters import EigenFilter, Filter, RationalFilter
from besov.covariances.discrete.multiplier import NEGLIGIBLE, Multiplier
from besov.domains import Discrete
from besov.errors import InputError

# Up to the first, all eigenpairs cost less than starting the compiler. The second is their limit.
FEW_NODES, MOST_EIGENPAIRS = 2100, 11_000
# Relative errors in the spectrum: the least and the most that are aimed at, and the most that is accepted.
_FINEST, _COARSEST, _WORST = 1e-8, 1e-6, 1e-3
_LEAST_NEGLIGIBLE = 1e-15
# The highest degree of a rational filter, and how many numbers all its factors may hold.
_HIGHEST_DEGREE, _FACTOR_ROOM = 80, 0.75 * 2**30
_MOST_REMEMBERED = 2**26


@dataclass(frozen=True, eq=False, repr=False)
class Nodal(Covariance):
    """K = S F S, for a filter F and a diagonal S that sets the variance. Both are computed on first use."""

    domain: Discrete
    multiplier: Multiplier
    variance: Variance
    accuracy: float | None = None
    """That of a rational filter. None leaves the choice of filter to the size of the domain."""
    negligible: float = NEGLIGIBLE
    _memory: dict[str, Any] = field(default_factory=lambda: {"lock": threading.Lock()}, init=False)

    def __repr__(self) -> str:
        return f"<covariance on {self.domain!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Nodal, (self.domain, self.multiplier, self.variance, self.accuracy, self.negligible)

    def factored(self, noise_share: float) -> Self:
        """Return this covariance by sparse factors, aiming at an error below the variance `noise_share`.

        With the noise over the number of sites, that is Nε < α in Griebel, Rieger and Zwicknagl's Theorem 9.
        """
        wanted = 0.0 if self.variance == "spectral" else noise_share / self.variance / 2
        accuracy = _FINEST if self.multiplier.whole_power else float(np.clip(wanted, _FINEST, _COARSEST))
        # An absolute error passes straight into the posterior variance, which is often well below the noise.
        negligible = float(np.clip(wanted / 10, _LEAST_NEGLIGIBLE, NEGLIGIBLE)) if wanted else NEGLIGIBLE
        factored = replace(self, accuracy=accuracy, negligible=negligible)
        # Later questions to this covariance need not pay for a filter of their own.
        self._memory.setdefault("factored", factored)
        return factored

    @cached_property
    def filter(self) -> Filter:
        if self.accuracy is None and "factored" in self._memory:
            return self._memory["factored"].filter
        return self._filter_for(self.multiplier)

    def _filter_for(self, multiplier: Multiplier) -> Filter:
        pencil = self.domain.pencil
        if self.accuracy or len(pencil) > FEW_NODES:
            rational = self.rational_filter(self.accuracy or _FINEST, multiplier)
            if _relative_error(multiplier, rational, multiplier.likely_mean()) <= _WORST:
                return rational
            if len(pencil) > MOST_EIGENPAIRS:
                raise InputError(
                    f"The kernel's spectrum is too abrupt for sparse filters, and {self.domain!r} is too "
                    f"large for all eigenpairs ({MOST_EIGENPAIRS:,} at most). Use one such as Matern."
                )
        return EigenFilter(pencil, multiplier(pencil.eigenpairs[0]))

    def rational_filter(self, accuracy: float, multiplier: Multiplier | None = None) -> RationalFilter:
        pencil = self.domain.pencil
        most = int(np.clip(_FACTOR_ROOM // pencil.factoriser.elimination.size, 2, _HIGHEST_DEGREE))
        return RationalFilter(
            pencil, (multiplier or self.multiplier).fractions(accuracy, most, self.negligible)
        )

    @cached_property
    def _mean_of_filter(self) -> float:
        """The mean over the domain of the filter's diagonal, with all bands kept."""
        whole = replace(self.multiplier, truncated=False)
        trace = (self._filter_for(whole) if self.multiplier.drops_bands else self.filter).trace
        mean = whole.mean_diagonal(trace)
        if not mean > 1e-280 or self.truncation > 10 * _WORST:
            raise InputError(f"The kernel's spectrum vanishes on {self.domain!r}. Use a shorter length.")
        return float(mean)

    @cached_property
    def mean_variance(self) -> float:
        if self.variance != "spectral":
            return self.variance
        return self.multiplier.unit * self.domain.volume * self._mean_of_filter

    @cached_property
    def scales(self) -> Floats:
        """The diagonal of S."""
        squares, loose = np.full(self.domain.node_count, 1 / self._mean_of_filter), self.domain.loose
        if len(loose):
            squares[loose] = self.domain.pencil.mass.diagonal()[loose] / self.multiplier(np.zeros(1))
        return np.sqrt(self.mean_variance * squares)

    @property
    def truncation(self) -> float:
        """A bound on the error of an entry at nodes of ordinary mass and variance, over that variance."""
        if not isinstance(self.filter, RationalFilter):
            return 0.0
        return 2 * _relative_error(
            self.multiplier, self.filter, abs(self.filter.trace) / self.domain.node_count
        )

    def precision(self) -> sparse.csr_array:
        """Return K⁻¹, for a whole power on a lumped mass."""
        assert self.multiplier.whole_power is not None
        (shift, power), pencil = self.multiplier.whole_power, self.domain.pencil
        lowest = np.array(pencil.bounds[:1])
        step = (pencil.stiffness + shift * pencil.mass) / (shift + lowest[0])
        matrix = step / self.multiplier(lowest)[0]
        for _ in range(power - 1):
            matrix = matrix @ sparse.diags_array(1 / pencil.mass.diagonal()) @ step
        unscale = sparse.diags_array(1 / self.scales)
        return sparse.csr_array(unscale @ matrix @ unscale)

    def scaled(self, reading: sparse.csr_array) -> sparse.csr_array:
        """Return reading · S, which is what the filter takes."""
        return sparse.csr_array(
            (reading.data * self.scales[reading.indices], reading.indices, reading.indptr), reading.shape
        )

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        with self._memory["lock"]:
            if isinstance(self.filter, RationalFilter):
                self.filter.factorised()
            left = self.scaled(self.domain.reading(x))
            if x is not y and (columns := self._columns(x, y)) is not None:
                return left @ columns
        return self.filter.between(left, left if y is x else self.scaled(self.domain.reading(y)))

    def _columns(self, x: Floats, y: Floats) -> Floats | None:
        """Return F S yᵀ if it is worth keeping: a dense solver asks for one piece of it after another."""
        count = self.domain.node_count
        if self._memory.get("y") is not y:
            if (
                isinstance(self.filter, EigenFilter)
                or len(x) < len(y)
                or count * len(y) > _MOST_REMEMBERED
                or len(y) < 100
            ):
                return None
            columns = self.filter.between(
                sparse.eye_array(count, format="csr"), self.scaled(self.domain.reading(y))
            )
            self._memory.update(y=y, columns=columns)
        return self._memory["columns"]

    def diagonal(self, x: Floats) -> Floats:
        return self.filter.diagonal(self.scaled(self.domain.reading(x)))


def _relative_error(multiplier: Multiplier, rational: RationalFilter, mean: float) -> float:
    values = multiplier(multiplier.samples)
    return float(np.max(rational.fractions.errors(multiplier.samples, values) / (values + mean + 1e-300)))
