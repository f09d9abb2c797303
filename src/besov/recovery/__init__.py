"""Recovery by linear methods with guarantees: weighted least squares, and networks on spheres."""

from besov.recovery.basis import Basis, eigenbasis
from besov.recovery.complex_field import ComplexField
from besov.recovery.expansion import Expansion, least_squares
from besov.recovery.networks import Network, network
from besov.recovery.sites import WeightedSites

__all__ = [
    "Basis",
    "ComplexField",
    "Expansion",
    "Network",
    "WeightedSites",
    "eigenbasis",
    "least_squares",
    "network",
]
