"""Where to measure."""

from besov.design.nets import Net, net
from besov.domains.spread import Geometry, geometry, quasi_uniform

__all__ = ["Geometry", "Net", "geometry", "net", "quasi_uniform"]
