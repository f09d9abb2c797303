"""The Box–Cox transform, and the distribution of a value whose transform is Gaussian."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss

from besov.arrays import Floats, slices
from besov.fields.scores import standard_scores

# Integrals over a standard normal reach this far beyond their peak, with this many nodes.
_REACH, _NODES = 7.5, 48
_FARTHEST = 30.0  # not far beyond, the density underflows
_AT_ONCE = 2048
_HERMITE_TERMS = 10


@dataclass(frozen=True)
class BoxCox:
    """z = ((y / scale)^power − 1) / power, or log(y / scale) at power 0. A z below that of 0 stands for 0.

    With several outputs there is a power and a scale for each, along the last axis of every array.
    """

    power: float | tuple[float, ...]
    scale: float | tuple[float, ...]

    def __str__(self) -> str:
        powers = ", ".join(f"{power:.3g}" for power in np.ravel(self.power))
        return f"Box-Cox, power {powers}" if np.any(self.power) else "log"

    def __call__(self, values: Floats) -> Floats:
        from scipy.special import boxcox

        return boxcox(values / self.scale, self.power)

    def inverse(self, z: Floats) -> Floats:
        return _inverse(z, np.asarray(self.power)) * self.scale

    def error_at(self, values: Floats, error_std: Floats) -> Floats:
        """Return the transformed size of errors: half the image of an interval of width 2 · error_std.

        The interval's ends have the value as their geometric mean, so it never reaches below zero.
        """
        high = np.hypot(values, error_std) + error_std
        low = values * np.divide(values, high, out=np.zeros_like(high), where=high > 0)
        return np.where(error_std == 0, 0.0, (self(high) - self(low)) / 2)

    def mean(self, mean: Floats, std: Floats) -> Floats:
        """Return the mean of values whose transforms have this mean and std."""
        return self._each(_Law.mean, mean, std) if np.any(self.power) else self.inverse(mean + std**2 / 2)

    def std(self, mean: Floats, std: Floats) -> Floats:
        if np.any(self.power):
            return self._each(_Law.std, mean, std)
        return self.inverse(mean + std**2) * np.sqrt(-np.expm1(-(std**2)))

    def crps(self, mean: Floats, std: Floats, values: Floats) -> Floats:
        """Return the CRPS of each measured value, in its own unit."""
        return self._each(
            _Law.crps, mean, std, values / self.scale, standard_scores(self(values) - mean, std)
        )

    def slope(self, mean: Floats, std: Floats) -> Floats:
        """Return the coefficient of the values' regression on their transforms."""
        covariance = self._each(lambda law: law.hermite(1), mean, std)
        return np.divide(covariance, std, out=np.zeros_like(std), where=std > 0)

    def covariance(self, x: tuple[Floats, Floats], y: tuple[Floats, Floats], transformed: Floats) -> Floats:
        """Return the covariance of values, given that of their transforms, and their means and stds."""
        if not np.any(self.power):
            return np.outer(self.mean(*x), self.mean(*y)) * np.expm1(transformed)
        stds = np.outer(x[1], y[1])
        correlation = np.divide(transformed, stds, out=stds, where=stds > 0).clip(-1, 1)
        # Mehler's formula, by Horner's rule.
        total = np.zeros_like(correlation)
        for left, right in reversed(list(zip(self._series(*x), self._series(*y), strict=True))):
            total += np.outer(left, right)
            total *= correlation
        return total

    def _series(self, mean: Floats, std: Floats) -> Iterator[Floats]:
        """Yield the values' Hermite coefficients from degree 1, and last the root of all the rest."""
        rest = self.std(mean, std) ** 2
        for degree in range(1, _HERMITE_TERMS):
            term = self._each(lambda law, degree=degree: law.hermite(degree), mean, std)
            rest -= term**2
            yield term
        yield np.sqrt(np.maximum(rest, 0))

    def _each(self, quantity: Callable[..., Floats], mean: Floats, std: Floats, *more: Floats) -> Floats:
        columns = [array.reshape(-1, 1) for array in np.broadcast_arrays(self.power, mean, std, *more)]
        result = np.empty(mean.size)
        for rows in slices(mean.size, _AT_ONCE):
            power, centre, spread, *others = (column[rows] for column in columns)
            result[rows] = quantity(_Law(power, centre, spread), *others)[:, 0]
        return result.reshape(mean.shape) * self.scale


def _inverse(z: Floats, power: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        logs = np.log1p(np.maximum(power * z, -1)) / np.where(power > 0, power, 1)
        return np.exp(np.where(power > 0, logs, z))


@dataclass(frozen=True)
class _Law:
    """That of Y = inverse(centre + spread · X) for a standard normal X. The arrays are columns."""

    power: Floats
    centre: Floats
    spread: Floats

    def mean(self) -> Floats:
        _, weights, values = self._rule()
        return _sum(weights * values)

    def std(self) -> Floats:
        from scipy.special import ndtr

        _, weights, values = self._rule()
        mean = _sum(weights * values)
        return np.sqrt(_sum(weights * (values - mean) ** 2) + ndtr(self._zero()) * mean**2)

    def hermite(self, degree: int) -> Floats:
        """Return E[Y h(X)] for the orthonormal Hermite polynomial h."""
        from scipy.special import eval_hermitenorm

        x, weights, values = self._rule()
        # Where Y is never 0 a constant adds nothing, and taking it out keeps the digits of a small spread.
        level = np.where(self._zero() < -_REACH, _sum(weights * values), 0)
        return _sum(weights * (values - level) * eval_hermitenorm(degree, x)) / math.factorial(degree) ** 0.5

    def crps(self, observed: Floats, z: Floats) -> Floats:
        """Return 2 E[(Y − y)([X > z] − Φ(X))], where the `observed` y is the value at X = z."""
        from scipy.special import ndtr

        _, weights, values = self._rule(z)
        above = _sum(weights * (values - observed))
        x, weights, values = self._rule()
        at_zero = -observed * ndtr(self._zero()) ** 2 / 2
        return 2 * (above - _sum(weights * (values - observed) * ndtr(x)) - at_zero)

    def _zero(self) -> Floats:
        """Return the X below which Y is 0."""
        rate = self.power * self.spread
        return np.divide(-1 - self.power * self.centre, rate, out=np.full_like(rate, -np.inf), where=rate > 0)

    def _rule(self, start: Floats | float = -np.inf) -> tuple[Floats, Floats, Floats]:
        """Return nodes, weights and the values of Y there, for integrals over X > start where Y > 0."""
        from scipy.special import ndtr

        level, rate = 1 + self.power * self.centre, self.power * self.spread
        # Y² times the density peaks where x · (level + rate · x) = 2 · spread.
        peak = 4 * self.spread / np.maximum(level + np.sqrt(level**2 + 8 * rate * self.spread), 1e-300)
        first = np.maximum(self._zero(), start)
        low = first.clip(-_REACH, _FARTHEST)
        high = np.maximum(peak.clip(max=_FARTHEST), low) + _REACH
        x = low + (high - low) * (_UNIT_NODES + 1) / 2
        weights = _UNIT_WEIGHTS * np.exp(-(x**2) / 2)
        weights *= ndtr(-first) / _sum(weights)
        return x, weights, _inverse(self.centre + self.spread * x, self.power)


_UNIT_NODES, _UNIT_WEIGHTS = leggauss(_NODES)


def _sum(terms: Floats) -> Floats:
    return terms.sum(axis=1, keepdims=True)
