"""White noise as the masses of cells, each level drawn given the one above."""

from collections.abc import Iterator

import numpy as np

from besov.arguments import as_count, evaluated, frozen
from besov.arrays import Floats, slices
from besov.domains import Discrete, Domain
from besov.errors import InputError
from besov.kernels.base import require_domain
from besov.limits import require_memory
from besov.noise.cells import CellMeasure, Cells, Density, Dyadic, Nodes
from besov.seeds import Seed, Streams

# The share of a pairing's variance that may be lost to the function's changes within cells.
_MOST_LOST = 0.01
_MASSES_AT_ONCE = 2**19


class WhiteNoise:
    """Realisations of the noise W for which W(A) ~ N(0, μ(A)), independently on disjoint sets.

    It has masses and pairings, but no values at points. Every call describes the same realisations.
    """

    def __init__(self, domain: Domain, cells: Cells, size: int | None, streams: Streams) -> None:
        self.domain, self.size = domain, size
        self._cells, self._streams = cells, streams
        # Coarse cells add up fine ones, since a rule of their own would be too crude.
        self._measures = [frozen(cells.totals(cells.weights(cells.usual_level)))]
        for _ in range(cells.usual_level):
            self._measures.insert(0, frozen(cells.totals(self._measures[0])))

    def __repr__(self) -> str:
        return f"<WhiteNoise on {self.domain!r}, of total measure {self._measures[0].sum():.6g}>"

    def edges(self, level: int) -> list[Floats]:
        """Return the 2^level + 1 edges of the cells along each coordinate."""
        return self._cells.edges(self._checked(level))

    def measures(self, level: int = 0) -> Floats:
        """Return μ of each cell, which is the variance of its mass. Axis i is coordinate i."""
        return self._measures_down_to(self._checked(level))[-1]

    def masses(self, level: int = 0) -> Floats:
        """Return W of each cell, after an axis of `size` if that was given. Cells add up to their parents."""
        measures = self._measures_down_to(self._checked(level))
        count = self.size or 1
        require_memory(count * measures[-1].size, f"size={count:,} at level {level}", "Lower one of them.")
        masses = np.empty((count, *measures[-1].shape))
        for rows, batch in self._batches(measures):
            masses[rows] = batch
        return masses[0] if self.size is None else masses

    def pair(self, function: Density, level: int | None = None) -> Floats:
        """Return ∫ function dW, for each realisation. Two pairings have covariance ∫ η₁η₂ dμ.

        The function is averaged over the cells of `level`. By default they are fine enough to keep 99% of the
        variance, and far more for a smooth function.
        """
        cells = self._cells
        levels = range(cells.usual_level, cells.finest_level + 1) if level is None else [self._checked(level)]
        for tried in levels:
            averages, lost = self._averages(function, tried)
            if lost <= _MOST_LOST or level is not None:
                break
        else:
            raise InputError(
                f"The function varies so much within the finest cells that {lost:.0%} of the variance "
                f"would be lost. Smooth it, or accept that with level={tried}."
            )
        batches = self._batches(self._measures_down_to(tried))
        pairings = np.concatenate([(batch * averages).reshape(len(batch), -1).sum(1) for _, batch in batches])
        return pairings[0] if self.size is None else pairings

    def _checked(self, level: int) -> int:
        if as_count(level, "level") > (finest := self._cells.finest_level):
            raise InputError(f"The finest level of white noise on {self.domain!r} is {finest}, not {level}.")
        return int(level)

    def _averages(self, function: Density, level: int) -> tuple[Floats, float]:
        """Return the function's mean in each cell, and the share of its square that the means miss."""
        cells, fine = self._cells, max(level, self._cells.usual_level)
        weights = cells.weights(fine)
        values = evaluated(function, cells.nodes(fine), "The function").reshape(weights.shape)
        sums, whole = np.stack([weights * values, weights]), np.sum(weights * values**2)
        for _ in range(fine - level + 1):
            sums = cells.totals(sums)
        averages = _ratio(sums[0], sums[1], otherwise=0)
        return averages, 1 - np.sum(averages * sums[0]) / whole if whole else 0.0

    def _measures_down_to(self, level: int) -> list[Floats]:
        measures = self._measures[: level + 1]
        for finer in range(len(measures), level + 1):
            # Scaled to their parents, so that the measure stays additive whatever the rule's error.
            shares = self._shares(self._cells.totals(self._cells.weights(finer)))
            measures.append(shares * _spread(measures[-1], shares.ndim))
        return measures

    def _shares(self, measure: Floats) -> Floats:
        """Return each cell's share of its parent."""
        return _ratio(
            measure, _spread(self._cells.totals(measure), measure.ndim), otherwise=0.5**measure.ndim
        )

    def _batches(self, measures: list[Floats]) -> Iterator[tuple[slice, Floats]]:
        """Yield the masses of the last level, for a few realisations at a time."""
        generators = [self._streams.generator(level) for level in range(len(measures))]
        stds, shares = list(map(np.sqrt, measures)), list(map(self._shares, measures[1:]))
        for rows in slices(self.size or 1, _MASSES_AT_ONCE // measures[-1].size):
            masses, *finer = (
                std * generator.standard_normal((rows.stop - rows.start, *std.shape))
                for std, generator in zip(stds, generators, strict=True)
            )
            # Independent masses, conditioned on their sum, share out the shortfall as their variances do.
            for free, share in zip(finer, shares, strict=True):
                masses = free + share * _spread(masses - self._cells.totals(free), share.ndim)
            yield rows, masses


def white_noise(
    domain: Domain,
    *,
    density: Density | None = None,
    measure: CellMeasure | None = None,
    size: int | None = None,
    rng: Seed = None,
) -> WhiteNoise:
    """Draw Gaussian white noise for a measure μ: one realisation, or `size` of them.

    μ is the domain's own length, area, volume or weight, times `density(points)` if that is given.
    Or else `measure(low, high)` gives μ of the cells with those (m, d) corners, which allows for atoms.
    """
    domain = require_domain(domain)
    if measure is not None and (density is not None or isinstance(domain, Discrete)):
        raise InputError("measure replaces density, and needs cells with corners. Give density alone.")
    if measure is not None and not callable(measure):
        raise InputError(f"measure must be a function of the cells' low and high corners, not {measure!r}.")
    size = None if size is None else as_count(size, "size", least=1)
    cells = Nodes(domain, density) if isinstance(domain, Discrete) else Dyadic(domain, density, measure)
    return WhiteNoise(domain, cells, size, Streams.of(rng))


def _spread(parents: Floats, dimension: int) -> Floats:
    """Repeat each cell's number in all of its children."""
    for axis in range(-dimension, 0):
        parents = np.repeat(parents, 2, axis)
    return parents


def _ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    return np.divide(top, bottom, out=np.full(top.shape, float(otherwise)), where=bottom > 0)
