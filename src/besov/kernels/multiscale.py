"""The kernel that learns how much the field varies at each scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from besov.arrays import Floats, as_floats, as_number
from besov.covariances import Covariance
from besov.domains import Domain
from besov.errors import InputError
from besov.kernels import lengths
from besov.kernels.base import Kernel, bind_spectrum
from besov.kernels.matern import SMOOTHNESS
from besov.kernels.survey import Belief, Search, Survey
from besov.spectra import MultiscaleSpectrum

_SMALLEST_RATIO = 1.2
# The local smoothness is estimated at knots this many octaves apart, and expected to change by about 1.
_OCTAVES_PER_KNOT, _MOST_KNOTS, _MOST_OCTAVES = 2, 6, 16
_BEND = Search(1.0, math.exp(-6), math.exp(6), belief=Belief(1.0, 1.0))


@dataclass(frozen=True, kw_only=True, repr=False)
class Multiscale(Kernel):
    """The Besov kernel's frequency bands, each with its own variance.

    Band l holds the frequencies from about b^l/length to b^(l+1)/length, with a variance near `weights[l]`.
    The last weight also covers all finer bands, which fall off steadily. K(x, x) is the sum of the weights.

    Without `weights`, `fit` estimates them, smooth across bands, from the sites' extent to their spacing.
    With them, `length` defaults to 1. It may be one per axis or a matrix, as for `Matern`.
    """

    weights: tuple[float, ...] | None = None
    b: float = 2.0
    length: lengths.OpenLength = None

    def __post_init__(self) -> None:
        ratio = as_number(self.b, "Multiscale's b", above=_SMALLEST_RATIO, or_equal=True)
        length = lengths.read(self.length, "Multiscale's length")
        if self.weights is not None:
            weights = as_floats(self.weights, "Multiscale's weights")
            if weights.ndim != 1 or len(weights) < 2 or not np.all((weights > 0) & np.isfinite(weights)):
                raise InputError(
                    f"Multiscale's weights must be two or more positive numbers, not {self.weights!r}. "
                    "Give the variance of each band from coarse to fine, or None to estimate them."
                )
            object.__setattr__(self, "weights", tuple(weights.tolist()))
            length = length or 1.0
        object.__setattr__(self, "b", ratio)
        object.__setattr__(self, "length", length)

    @property
    def variance(self) -> float | None:
        return math.fsum(self.weights) if self.weights else None

    @property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(name for name in ("weights", "length") if lengths.is_open(getattr(self, name)))

    @property
    def variance_is_open(self) -> bool:
        return self.weights is None

    def scaled(self, factor: float) -> Kernel:
        return replace(self, weights=self.weights and tuple(factor * weight for weight in self.weights))

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        if self.weights is not None:
            return lengths.searches(self.length, survey, stretch)
        searches, spans = lengths.searches(self.length, survey, 1), survey.spans
        # The weights decide the scales, which leaves only the ratios of lengths to be found.
        for first in searches.keys() & {"length", "length 0"}:
            searches[first] = Search.at(searches[first].start)
        longest = spans.lengths(1).start
        if not lengths.is_open(self.length):
            spans, longest = lengths.spans_in_lengths(survey, self.length), 1.0
        octaves = min(max(math.log2(math.pi * longest / spans.spacing), 3), _MOST_OCTAVES)
        bands = max(round(octaves / math.log2(self.b)), 3)
        knots = min(round(octaves / _OCTAVES_PER_KNOT), _MOST_KNOTS, bands - 1)
        searches |= {f"bend {knot}": _BEND for knot in range(knots - 1)}
        searches |= {"nu": SMOOTHNESS._replace(origin=survey.domain.least_smoothness)}
        searches |= {"bands": Search.at(bands)}
        starts = self.like_matern(searches, 1.0, spans.lengths(stretch).start / longest, survey.domain)
        return searches | {name: searches[name].starting(value) for name, value in starts.items()}

    def like_matern(
        self, searches: Mapping[str, Search], nu: float, length: float, domain: Domain
    ) -> dict[str, float]:
        """Return the values that imitate a Matérn kernel, whose length is given as a share of this one's."""
        knots, half = 1 + sum(name.startswith("bend ") for name in searches), domain.dimension / 2
        squares = self.b ** (2 * np.linspace(1, searches["bands"].start - 1, knots))
        local = (nu + half) * squares / (squares - 1 + 2 * nu / length**2) - half
        return {"nu": local[-1]} | {f"bend {knot}": bend for knot, bend in enumerate(np.exp(np.diff(local)))}

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        length = lengths.filled(self.length, values)
        if self.weights is not None:
            return replace(self, length=length)
        bends = np.log([value for name, value in values.items() if name.startswith("bend ")])
        at_knots = values["nu"] - np.append(np.cumsum(bends[::-1])[::-1], 0)
        between_bands = np.linspace(0, len(bends), round(values["bands"]) - 1)
        slopes = -2 * math.log(self.b) * np.interp(between_bands, np.arange(len(at_knots)), at_knots)
        logs = np.append(0, np.cumsum(slopes))
        weights = np.exp((logs - logs.max()).clip(-200))
        weights[-1] = weights[-2] / math.expm1(-slopes[-1])
        return replace(self, weights=tuple(variance * weights / weights.sum()), length=length)

    def spectrum(self, dimension: int) -> MultiscaleSpectrum:
        assert self.weights is not None
        weights: Floats = np.array(self.weights)
        slopes = np.append(np.diff(np.log(weights[:-1])), -math.log1p(weights[-2] / weights[-1]))
        # Rounded, so that kernels that differ only in their variance share one table.
        return MultiscaleSpectrum(tuple(float(f"{slope:.9e}") for slope in slopes), self.b, dimension)

    def _bind(self, domain: Domain) -> Covariance:
        return bind_spectrum(domain, self.spectrum(domain.dimension), self.length, self.variance)
