"""The radial table of a spectrum on the unit sphere of any dimension d, against the squared chord.

The series is Σ m(l) k(l) G_l(cos θ), where m counts the harmonics of degree l and G_l is Gegenbauer's
polynomial with G_l(1) = 1 (Legendre's for d = 2). Rough or short kernels need far too many terms, so a smooth
step splits it. Low degrees are summed. For high ones, with a = (d − 1)/2 and ω = l + a, Hilb's expansion

    G_l(cos θ) = (θ / sin θ)^a · Σ_j c_j(θ) Λ_{d+2j}(ωθ),    c_j = O(θ^2j),

turns the sum into a few flat radial transforms; Λ_n is the mean of a plane wave in n dimensions.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import count, islice

import numpy as np
from scipy.special import erfc, hyp0f1, poch

from besov.arrays import Floats
from besov.covariances import hankel
from besov.covariances.crossover import fading_radius
from besov.covariances.table import RadialTable, look_up, table_nodes, tabulate
from besov.spectra import Spectrum

_OCTAVES = range(-120, 2)
DEGREES = 512
STEP_CENTRE, _STEP_WIDTH = 230.0, 0.14
# Below this octave the summed degrees are linear in the squared chord, to rounding.
_LINEAR_BELOW = -42
_MOST_DOUBLINGS, _MOST_REFINEMENTS, _MOST_CORRECTIONS = 5, 2, 12
_MOST_CACHED_DETAIL = 16
# Of the variance: what the expansion may leave out, high degrees may amount to far away, and cells may miss.
_ROUNDING, _FADED, _UNRESOLVED = 1e-14, 1e-11, 1e-9
_ANGLES = np.pi / 2 * 2.0 ** np.linspace(-3, 0, 128)


@lru_cache(maxsize=8)
def spherical_table(
    spectrum: Spectrum, length: float, dimension: int = 2, folded: bool = False
) -> tuple[RadialTable, float]:
    """Return the correlation, and the log of the variance Σ m(l) k(l) that it was divided by.

    With `folded` the space is the sphere of radius 2 with opposite points taken as one, which keeps the even
    degrees. Its angles also run up to π, and the table is against the chord that they have on a unit circle.
    """
    # Narrow bands ring for longer than the expansion holds, unless the summed degrees take them in.
    for doublings in range(_MOST_DOUBLINGS + 1):
        series = _Series(spectrum, length, dimension, folded, doublings)
        if series.high_is_local:
            break
    # The chord hardly changes near the antipode, so ringing that reaches it can need finer cells.
    for refinement in range(_MOST_REFINEMENTS + 1):
        nodes = _Nodes(dimension, folded, spectrum.detail << refinement, doublings)
        table = tabulate(partial(series.correlation, nodes), _OCTAVES, nodes.detail, series.at_zero)
        if abs(look_up(*table, 4.0) - series.low @ nodes.at_antipode) < _UNRESOLVED:
            break
    return table, series.log_variance


class _Series:
    """The masses of the low and high degrees, as shares of the untruncated variance."""

    def __init__(self, spectrum: Spectrum, length: float, dimension: int, folded: bool, doublings: int):
        self.centre, offset = STEP_CENTRE * 2**doublings, (dimension - 1) / 2
        degrees = np.arange(DEGREES << doublings)
        high_omega = self.centre * hankel.frequencies(spectrum.detail)
        omega = np.append(degrees + offset, high_omega)
        with np.errstate(divide="ignore"):
            low_shares = smooth_step(self.centre / (degrees + offset)) * (degrees % (1 + folded) == 0)
            high_shares = smooth_step(high_omega / self.centre) * high_omega * hankel.log_step(high_omega)
            logs = np.log(np.append(low_shares, high_shares / (1 + folded)))
        u = length / (1 + folded) * np.sqrt(np.maximum(omega**2 - offset**2, 0))
        logs += spectrum.log_shape(u) + _log_multiplicity(np.maximum(omega - offset, 0), dimension)
        whole = np.exp(logs - logs.max())
        variance = whole[: len(degrees)].sum() + hankel.total(whole[len(degrees) :])
        self.low, self.high = np.split(whole * spectrum.kept(u) / variance, [len(degrees)])
        self.log_variance = math.log(variance) + float(logs.max())
        self.at_zero = self.low.sum() + hankel.total(self.high)
        self.leading = hankel.transform(self.high, dimension)

    @property
    def high_is_local(self) -> bool:
        # Waves meet again at the antipode, as strong as if they had run along a line.
        antipode = hankel.transform(self.high, 1)(self.centre * np.linspace(3, np.pi, 16))
        return self.high_radius(_FADED) < 1.4 and np.abs(antipode).max() < _FADED

    def high_radius(self, level: float) -> float:
        """Return the angle, up to a right angle, past which the high degrees stay below `level`."""
        return max(fading_radius(self.leading, level, self.centre * _ANGLES) / self.centre, _ANGLES[0])

    def correlation(self, nodes: "_Nodes", squared_chords: Floats) -> Floats:
        """Return the series at the table's nodes."""
        dimension, angles = nodes.dimension, nodes.angles
        # Rounding grows with the dimension, and (θ / sin θ)^a would magnify it.
        angles = angles[angles < self.high_radius(_ROUNDING * dimension)]
        flat = high = self.leading(self.centre * angles)
        for order, factor in enumerate(nodes.corrections, 1):
            if np.abs(factor[: len(angles)] * flat).max() < _ROUNDING:
                break
            flat = hankel.transform(self.high, dimension + 2 * order)(self.centre * angles)
            high = high + factor[: len(angles)] * flat
        values = nodes.summed(self.low)
        values[: len(angles)] += (angles / np.sin(angles)) ** ((dimension - 1) / 2) * high
        return values


@lru_cache(maxsize=4)
@dataclass(frozen=True)
class _Nodes:
    """What is known at the table's nodes before the spectrum is. Equal arguments give the same object."""

    dimension: int
    folded: bool
    detail: int
    doublings: int

    @cached_property
    def angles(self) -> Floats:
        """On the unit sphere, before any folding."""
        return np.arcsin(np.sqrt(table_nodes(_OCTAVES, self.detail)) / 2) * (1 if self.folded else 2)

    @cached_property
    def corrections(self) -> list[Floats]:
        return _hilb_factors(self.angles[self.angles <= np.pi / 2], self.dimension)

    @cached_property
    def at_antipode(self) -> Floats:
        """Each G_l at the greatest distance."""
        degrees = np.arange(DEGREES << self.doublings)
        if not self.folded:
            return (-1.0) ** degrees
        even = degrees[: len(degrees) // 2 - 1] * 2
        return np.repeat(np.cumprod(np.append(1, -(even + 1) / (even + self.dimension))), 2) * (
            degrees % 2 == 0
        )

    def summed(self, masses: Floats) -> Floats:
        """Return Σ mass · G_l."""
        degrees, squares = np.arange(len(masses)), (2 * np.sin(self.angles / 2)) ** 2
        slope = masses @ (degrees * (degrees + self.dimension - 1)) / (2 * self.dimension)
        if self.doublings or self.detail > _MOST_CACHED_DETAIL:
            curved = sum(map(np.multiply, masses, self._polynomials()), np.zeros(1))
        else:
            curved = masses @ self._matrix
        return np.append(masses.sum() - slope * squares[: -len(curved)], curved)

    def _polynomials(self) -> Iterator[Floats]:
        angles = self.angles[self.angles**2 > 2.0 ** (_LINEAR_BELOW - 2 * self.doublings)]
        return gegenbauer_polynomials((2 * np.sin(angles / 2)) ** 2, self.dimension)

    @cached_property
    def _matrix(self) -> Floats:
        return np.array(list(islice(self._polynomials(), DEGREES)))


def gegenbauer_polynomials(squared_chord: Floats, dimension: int) -> Iterator[Floats]:
    """Yield G₀, G₁, … by a recurrence on their differences, which keeps its precision at short chords."""
    value, difference = np.ones_like(squared_chord), -squared_chord / 2
    for degree in count(1):
        yield value
        value = value + difference
        pull = (degree + (dimension - 1) / 2) * squared_chord * value
        difference = (degree * difference - pull) / (degree + dimension - 1)


def _log_multiplicity(degrees: Floats, dimension: int) -> Floats:
    if dimension == 1:
        return math.log(2) * (degrees > 0)
    return sum(
        (np.log1p(degrees / j) for j in range(1, dimension - 1)), np.log1p(2 * degrees / (dimension - 1))
    )


def _hilb_factors(angles: Floats, dimension: int) -> list[Floats]:
    """Return c₁, c₂, …, from the series of (cos φ − cos θ)^(a − 1) in 1 − φ²/θ² within Mehler's integral."""
    a, quarter = (dimension - 1) / 2, angles**2 / 4
    base = [
        quarter**j
        * hyp0f1(j + 1.5, -quarter)
        / (poch(1.5, j) * math.factorial(j + 1) * np.sinc(angles / np.pi))
        for j in range(_MOST_CORRECTIONS + 1)
    ]
    power = [np.ones_like(angles)]
    for j in range(1, _MOST_CORRECTIONS + 1):
        power.append(np.sum([(a * i - j) * base[i] * power[j - i] for i in range(1, j + 1)], axis=0) / j)
    return [power[j] * poch(a, j) / poch(a + 0.5, j) for j in range(1, _MOST_CORRECTIONS + 1)]


def smooth_step(ratio: Floats) -> Floats:
    """Rise from 0 to 1 around ratio 1, such that step(x) + step(1/x) = 1."""
    return erfc(-np.log(ratio) / _STEP_WIDTH) / 2
