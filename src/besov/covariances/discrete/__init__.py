"""A spectrum on a graph, a mesh or an operator."""

from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, bind
from besov.domains import Discrete
from besov.spectra import Spectrum


@bind.register
def _(domain: Discrete, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    # SciPy's sparse matrices are loaded only for the domains that need them.
    from besov.covariances.discrete.multiplier import Multiplier
    from besov.covariances.discrete.nodal import Nodal

    return Nodal(domain, Multiplier(domain, spectrum, length), variance)
