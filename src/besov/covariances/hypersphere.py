"""A spectrum on a sphere of any dimension, and on the rotations: a 3-sphere with q and −q taken as one."""

from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, bind, bind_round
from besov.domains import Hypersphere, Rotations
from besov.spectra import Spectrum

bind.register(Hypersphere, bind_round)


@bind.register
def _(domain: Rotations, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    return bind_round(domain, spectrum, length, variance, folded=True)
