"""The Matérn kernel on any product, as a mixture of products of the factors' heat kernels.

It takes about a hundred terms, so it is as many times slower than the products that have a table.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, as_variance, bind
from besov.covariances.heat_times import HEAT, heat_times
from besov.domains import Domain, Euclidean
from besov.domains.directions import directions
from besov.spectra import MaternSpectrum

# Shorter times are lumped into this one, which shows only within 1e-6 lengths.
_SHORTEST_TIME = 2.0**-46
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class HeatMixture(Covariance):
    domain: Domain
    weights: Floats
    terms: list[list[Covariance]]  # for each weight, a covariance along each of the `directions`

    def __repr__(self) -> str:
        return f"<covariance on {self.domain!r}>"

    def _distinct(self, x: Floats) -> list[tuple[Floats, Indices]]:
        """Return each direction's distinct positions, which are often few, and where each row's is."""
        return [
            np.unique(x[:, part.columns], axis=0, return_inverse=True) for part in directions(self.domain)
        ]

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix, rows, columns = np.zeros((len(x), len(y))), self._distinct(x), self._distinct(y)
        for weight, term in zip(self.weights, self.terms, strict=True):
            factors = (
                heat.between(here, there).take(i.ravel(), 0).take(j.ravel(), 1)
                for heat, (here, i), (there, j) in zip(term, rows, columns, strict=True)
            )
            matrix += weight * reduce(np.multiply, factors)
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        diagonal, rows = np.zeros(len(x)), self._distinct(x)
        for weight, term in zip(self.weights, self.terms, strict=True):
            factors = (heat.diagonal(here)[i.ravel()] for heat, (here, i) in zip(term, rows, strict=True))
            diagonal += weight * reduce(np.multiply, factors)
        return diagonal


def bind_mixture(domain: Domain, spectrum: MaternSpectrum, lengths: Floats, variance: Variance) -> Covariance:
    nu, half, parts = spectrum.nu, domain.dimension / 2, [part.domain for part in directions(domain)]
    times, weights = heat_times(nu, 1.0, _SHORTEST_TIME)
    if times[0] < 2 * _SHORTEST_TIME:
        weights[0] += 1 - weights.sum()
    times, weights = times[weights > _NEGLIGIBLE], weights[weights > _NEGLIGIBLE]
    heats = [
        [
            _heat(part, length * math.sqrt(2 * time))
            for part, length in zip(parts, lengths.tolist(), strict=True)
        ]
        for time in times.tolist()
    ]
    weights *= times**half * [math.prod(trace for _, trace in term) for term in heats]
    log_constant = half * math.log(2) + (
        0 if math.isinf(nu) else half * math.log(nu) + math.lgamma(nu) - math.lgamma(nu + half)
    )
    common = float(np.exp(np.log(lengths).mean()))
    variance = as_variance(variance, math.log(weights.sum()) + log_constant, spectrum, common)
    return HeatMixture(
        domain, variance * weights / weights.sum(), [[heat for heat, _ in term] for term in heats]
    )


@lru_cache(maxsize=512)
def _heat(domain: Domain, length: float) -> tuple[Covariance, float]:
    """Return the heat kernel of unit variance, and its trace up to a factor that no length changes."""
    heat = bind(domain, HEAT, length, 1.0)
    if isinstance(domain, Euclidean):
        return heat, 1 / length
    position = domain.ray(np.zeros(1))
    return heat, float(
        bind(domain, HEAT, length, "spectral").diagonal(position)[0] / heat.diagonal(position)[0]
    )
