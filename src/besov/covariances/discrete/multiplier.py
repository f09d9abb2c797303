"""A kernel's spectrum as a function of the eigenvalues of one discrete domain."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from besov.arguments import frozen
from besov.arrays import Floats
from besov.domains import Discrete
from besov.errors import InputError
from besov.linalg import rational
from besov.linalg.rational import Complexes, Fractions
from besov.spectra import MaternSpectrum, Spectrum

# Of the mean multiplier: an error that is harmless however small f is there, unless the noise is tiny too.
NEGLIGIBLE = 1e-10
_NEARLY = 300
_SAMPLES_PER_E_FOLD = 24


@dataclass(frozen=True, eq=False)
class Multiplier:
    """f(λ) = k(length · √λ), scaled to at most about 1. The covariance is a multiple of Σ f(λ) e eᵀ."""

    domain: Discrete
    spectrum: Spectrum
    length: float
    truncated: bool = True
    """False keeps all bands, even those that the spectrum leaves out."""

    def __call__(self, eigenvalues: Floats) -> Floats:
        u = self.length * np.sqrt(eigenvalues)
        values = np.exp(self.spectrum.log_shape(u) - self._log_peak)
        if not np.isfinite(values).all():
            raise InputError(
                f"The kernel's spectrum is not finite at λ = {eigenvalues[np.isfinite(values).argmin()]:g}, "
                f"which {self.domain!r} may have as an eigenvalue. Use one that is."
            )
        return values * self.spectrum.kept(u) if self.truncated else values

    @cached_property
    def _log_peak(self) -> float:
        logs = self.spectrum.log_shape(self.length * np.sqrt(np.append(self.samples, self._likely)))
        return float(logs[np.isfinite(logs)].max(initial=-1e300))

    @property
    def unit(self) -> float:
        """The factor that turns f into the kernel's defining formula."""
        return math.exp(self._log_peak + self.spectrum.log_scale(self.length))

    @cached_property
    def drops_bands(self) -> bool:
        return self.truncated and bool(np.any(self.spectrum.kept(self.length * np.sqrt(self.samples)) != 1))

    @cached_property
    def samples(self) -> Floats:
        """Rising values of λ that resolve f wherever there may be eigenvalues."""
        lowest, highest = self.domain.pencil.bounds
        first = max(lowest, 1e-3 * min(self.length**-2, highest, self.domain.reach**-2 * 1e3))
        count = _SAMPLES_PER_E_FOLD * min(self.spectrum.detail, 32) ** 0.7 * max(math.log(highest / first), 1)
        return np.append(lowest, np.geomspace(first, highest * 1.001, 2 * round(count / 2)))

    @cached_property
    def _likely(self) -> Floats:
        """A guess at the eigenvalues by Weyl's law, at ranks that grow geometrically."""
        pencil = self.domain.pencil
        guesses = pencil.bounds[0] + 2 * pencil.typical * (_ranks(self.domain.node_count) / len(pencil)) ** (
            2 / (self.domain.dimension or 2)
        )
        return np.minimum(guesses, pencil.bounds[1])

    @cached_property
    def _at_likely(self) -> Floats:
        return self(self._likely)

    def likely_mean(self, lag: float = math.inf) -> float:
        """Guess the mean of f over the eigenvalues, counting only what varies within the distance `lag`."""
        varying = 1.0 if math.isinf(lag) else -np.expm1(-self._likely * lag**2 / 4)
        count = self.domain.node_count
        return float(np.trapezoid(self._at_likely * varying, _ranks(count))) / count

    def mean_diagonal(self, trace: float) -> float:
        """Return the mean of Σ f(λ) e(x)² on the domain, given Σ f(λ), to which loose nodes add f(0)."""
        loose = len(self.domain.loose)
        return float(trace - (loose and loose * self(np.zeros(1))[0])) / self.domain.volume

    @property
    def whole_power(self) -> tuple[float, int] | None:
        """Return s and p if f is proportional to (s + λ)^−p for a whole p."""
        if isinstance(self.spectrum, MaternSpectrum):
            power = self.spectrum.nu + self.spectrum.dimension / 2
            if float(power).is_integer():
                return 2 * self.spectrum.nu / self.length**2, int(power)
        return None

    def fractions(self, accuracy: float, most: int, negligible: float = NEGLIGIBLE) -> Fractions:
        """Return f as partial fractions, with that relative accuracy if a degree of `most` can reach it.

        Errors below the share `negligible` of the mean of f do not count. It rises if rounding demands that.
        """
        values = self(self.samples)
        while True:
            scales = values + min(negligible, NEGLIGIBLE) / accuracy * self.likely_mean() + 1e-300
            found = rational.approximate(
                self.samples, values, scales, accuracy, most, self._circles(accuracy)
            )
            if negligible >= NEGLIGIBLE or np.all(
                found.errors(self.samples, values) < _NEARLY * accuracy * scales
            ):
                return found
            negligible *= 10

    def _circles(self, accuracy: float) -> Iterator[Complexes]:
        """Spread a multiple pole on a circle: m poles at a relative distance ρ are wrong by ρ^m."""
        if self.whole_power is None:
            return
        shift, power = self.whole_power
        for count in range(power, power + 12):
            turns = np.exp(2j * np.pi * np.arange(count) / count + 1j * np.pi / count).round(14)
            yield shift * ((accuracy / 2) ** (1 / count) * turns[turns.imag >= 0] * (count > 1) - 1)


@lru_cache(maxsize=4)
def _ranks(count: int) -> Floats:
    return frozen(np.geomspace(1, count + 1, 200) - 1)
