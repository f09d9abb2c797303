"""A first look at the data, which tells estimation where to search."""

import math

import numpy as np

from besov.arrays import Floats
from besov.kernels.survey import Survey, measure_spans
from besov.solvers import Sites

_SAMPLE = 1000


def take_survey(sites: Sites, values: Floats) -> Survey:
    """Return rough scales of the data, from a sample of fixed size."""
    golden = (np.arange(_SAMPLE) * (math.sqrt(5) - 1) / 2 % 1 * len(sites)).astype(int)
    # Taken from the middle outwards, the sample depends neither on the rows' order nor on the axes.
    offsets = sites.positions - sites.positions.mean(axis=0)
    order = np.argsort(np.einsum("ij,ij->i", offsets, offsets))
    sample = sites.positions[order[golden] if len(sites) > _SAMPLE else order]
    (spans,) = measure_spans([sites.domain], [sample], len(sites))
    return Survey(sites.domain, sample, len(sites), spans, float(np.mean(values**2)))
