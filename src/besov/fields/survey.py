"""A first look at the data, which tells estimation where to search."""

import math

import numpy as np

from besov.arrays import Floats
from besov.kernels.base import Spans, Survey
from besov.solvers import Sites

_PROBES, _SAMPLE = 200, 1000


def take_survey(sites: Sites, values: Floats) -> Survey:
    """Return rough scales of the data, from a sample of fixed size."""
    domain = sites.domain
    golden = (np.arange(_SAMPLE) * (math.sqrt(5) - 1) / 2 % 1 * len(sites)).astype(int)
    sample = sites.positions[golden] if len(sites) > _SAMPLE else sites.positions
    distances = domain.chords(sample[:: -(-len(sample) // _PROBES)], sample)
    extent = float(distances.max()) or min(domain.reach, 1.0)
    nearest = np.where(distances > 1e-7 * extent, distances, extent).min(axis=1)
    spacing = float(np.median(nearest)) * (len(sample) / len(sites)) ** (1 / domain.dimension)
    return Survey(domain, sample, len(sites), Spans(spacing, extent), float(np.mean(values**2)))
