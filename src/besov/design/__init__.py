"""Where to measure."""

from besov.design.densities import christoffel, proved_budget, sampling_density
from besov.design.nets import Net, net
from besov.design.sequential import Design, greedy
from besov.design.subsampling import subsample
from besov.domains.spread import Geometry, geometry, quasi_uniform

__all__ = [
    "Design",
    "Geometry",
    "Net",
    "christoffel",
    "geometry",
    "greedy",
    "net",
    "proved_budget",
    "quasi_uniform",
    "sampling_density",
    "subsample",
]
