"""A spectrum on a torus."""

import math
from dataclasses import dataclass
from functools import cached_property

from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, as_variance, bind
from besov.covariances.ewald import Cell
from besov.covariances.flat import flat_table
from besov.covariances.lattice import LatticeCovariance, lattice_sum
from besov.covariances.table import RadialTable
from besov.domains import Torus
from besov.spectra import Spectrum


@dataclass(frozen=True, eq=False, repr=False)
class Periodic(LatticeCovariance):
    """The kernel of flat space, summed over all repeats."""

    spectrum: Spectrum
    length: float
    log_density: float  # of the factor on the spectrum's shape, in flat space at unit length

    @cached_property
    def radial(self) -> RadialTable:
        table, log_variance = flat_table(self.spectrum, self.domain.dimension)
        return table.stretched(self.length, math.exp(log_variance + self.log_density))


@bind.register
def _(domain: Torus, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    cell = Cell(domain.periods, mirror=0)
    terms, kept, log_trace = lattice_sum(cell, spectrum, length)
    variance = as_variance(variance, log_trace, spectrum, length)
    log_density = math.log(variance) - log_trace + cell.log_volume - domain.dimension * math.log(length)
    return Periodic(domain, terms.times(variance), kept * variance, spectrum, length, log_density)
