"""Finite series of real eigenfunctions at scattered positions, through a nonuniform transform."""

from besov.covariances.series.base import Series
from besov.covariances.series.sphere import SphereSeries
from besov.covariances.series.waves import WaveSeries

__all__ = ["Series", "SphereSeries", "WaveSeries"]
