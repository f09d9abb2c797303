"""Realisations of a covariance as functions of position. See docs/random-fields.md."""

from besov.covariances.draws.base import Realisation, Synthesis
from besov.covariances.draws.choice import synthesis_of

__all__ = ["Realisation", "Synthesis", "synthesis_of"]
