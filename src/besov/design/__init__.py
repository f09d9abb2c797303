"""Where to measure."""

from besov.design.nets import Net, net
from besov.design.sequential import Design, greedy
from besov.domains.spread import Geometry, geometry, quasi_uniform

__all__ = ["Design", "Geometry", "Net", "geometry", "greedy", "net", "quasi_uniform"]
