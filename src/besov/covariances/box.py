"""A spectrum in a box: the covariance of a torus twice its size, added up over reflections in the walls."""

from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, as_variance, bind
from besov.covariances.ewald import Cell
from besov.covariances.lattice import LatticeCovariance, lattice_sum
from besov.domains import Box
from besov.spectra import Spectrum


@bind.register
def _(domain: Box, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    cell = Cell(tuple((2 * domain.sides).tolist()), mirror=-1 if domain.boundary == "dirichlet" else 1)
    terms, kept, log_trace = lattice_sum(cell, spectrum, length)
    variance = as_variance(variance, log_trace, spectrum, length)
    return LatticeCovariance(domain, terms.times(variance), kept * variance)
