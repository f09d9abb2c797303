"""What estimation tells a kernel about the data, and where the kernel then asks it to search."""

import math
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.domains import Domain
from besov.domains.directions import Part

_PROBES = 200


class Belief(NamedTuple):
    """A log-normal prior, for a parameter that the data may leave undecided."""

    median: float
    spread: float  # of its logarithm


class Search(NamedTuple):
    """Where estimation looks for a parameter: in log(value − origin). The others are that excess."""

    start: float
    low: float
    high: float
    origin: float = 0.0
    belief: Belief = Belief(1.0, math.inf)

    @classmethod
    def at(cls, value: float) -> "Search":
        """Return the search for a value that the survey has settled already."""
        return cls(value, value, value)

    def starting(self, value: float) -> "Search":
        """Return the same search, from as near to the value as its bounds allow."""
        return self._replace(start=min(max(value - self.origin, self.low), self.high))


class Spans(NamedTuple):
    """Rough distances among some sites."""

    spacing: float  # between neighbours
    extent: float  # across them all

    def lengths(self, stretch: float) -> Search:
        """Return the lengths that the sites can tell apart, starting short at `stretch` 0 and long at 1."""
        short, long = 2 * self.spacing, max(self.extent / 2, 2 * self.spacing)
        return Search(short ** (1 - stretch) * long**stretch, self.spacing / 10, 10 * self.extent)


class Survey(NamedTuple):
    """What estimation tells a kernel about the data."""

    domain: Domain
    sample: Floats  # the positions of at most a thousand sites
    sites: int
    spans: Spans
    variance: float  # of the values about their trend

    @property
    def places(self) -> int:
        """The number of distinct positions in the sample."""
        return len(np.unique(self.sample, axis=0))

    def split(self, parts: list[Part]) -> list["Survey"]:
        """Return the survey of each part of the domain, whose units may have nothing in common."""
        samples = [self.sample[:, part.columns] for part in parts]
        spans = measure_spans([part.domain for part in parts], samples, self.sites)
        return [
            self._replace(domain=part.domain, sample=sample, spans=own)
            for part, sample, own in zip(parts, samples, spans, strict=True)
        ]


def measure_spans(domains: list[Domain], samples: list[Floats], sites: int) -> list[Spans]:
    """Return the spans along each factor of a product, given a sample of the sites' positions on each."""
    count, dimension = len(samples[0]), max(sum(domain.dimension for domain in domains), 1)
    extents, steps, squares = [], [], np.zeros((1, 1))
    for domain, sample in zip(domains, samples, strict=True):
        distances = domain.chords(sample[:: -(-count // _PROBES)], sample)
        extents.append(float(distances.max()) or min(domain.reach, 1.0))
        shares = distances / extents[-1]
        squares = squares + shares**2
        # Where sites share their coordinates, as on the days of a record, none are closer than one step.
        repeated = len(domains) > 1 and np.median(np.count_nonzero(distances == 0, axis=1)) > 3
        steps.append(_nearest(shares) if repeated else 0.0)
    spacing = _nearest(np.sqrt(squares)) * (count / sites) ** (1 / dimension)
    return [Spans(max(spacing, step) * extent, extent) for extent, step in zip(extents, steps, strict=True)]


def _nearest(shares: Floats) -> float:
    """Return the typical distance to the nearest other site, given distances as shares of the extent."""
    return float(np.median(np.where(shares > 1e-7, shares, 1.0).min(axis=1)))
