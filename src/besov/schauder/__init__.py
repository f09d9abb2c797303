"""The Faber–Schauder basis on the unit cube, and Gaussian fields built level by level in it."""

from besov.schauder.basis import Basis
from besov.schauder.decomposition import Decomposition, Draw, decompose

__all__ = ["Basis", "Decomposition", "Draw", "decompose"]
