"""The radial table of a spectrum in flat space."""

import math
from functools import lru_cache

import numpy as np

from besov.covariances import hankel
from besov.covariances.table import RadialTable, tabulate
from besov.spectra import Spectrum

_OCTAVES = range(-128, 30)


@lru_cache(maxsize=8)
def flat_table(spectrum: Spectrum, dimension: int) -> tuple[RadialTable, float]:
    """Return the correlation at unit length, and the log of the variance (2π)^−d ∫ k behind it."""
    u = hankel.frequencies(spectrum.detail)
    log_masses = spectrum.log_shape(u) + dimension * np.log(u)
    masses = np.exp(log_masses - log_masses.max())
    whole = hankel.total(masses)
    kept = masses * spectrum.kept(u) / whole
    profile = hankel.transform(kept, dimension)
    table = tabulate(lambda s: profile(np.sqrt(s)), _OCTAVES, spectrum.detail, hankel.total(kept), beyond=0.0)
    log_measure = log_sphere_area(dimension) - dimension * math.log(2 * math.pi)
    return table, math.log(whole * hankel.log_step(u)) + log_masses.max() + log_measure


def log_sphere_area(dimension: int) -> float:
    """Return the log of the area of the unit sphere in that many dimensions."""
    return math.log(2) + dimension / 2 * math.log(math.pi) - math.lgamma(dimension / 2)
