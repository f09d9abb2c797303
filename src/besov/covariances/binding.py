"""How each domain turns a spectrum into a covariance. A new domain registers itself with `bind`."""

import math
from functools import singledispatch
from typing import Literal

from besov.covariances.base import Covariance
from besov.covariances.flat import flat_table
from besov.covariances.spherical import spherical_table
from besov.covariances.stationary import Stationary
from besov.domains import Domain, Euclidean, Sphere
from besov.errors import InputError
from besov.spectra import Spectrum

Variance = float | Literal["spectral"]

# Curved domains are accurate over these lengths, in radii.
_SHORTEST, _LONGEST = 1e-13, 1e8


@singledispatch
def bind(domain: Domain, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    """Return the covariance with multiplier k(length · u), scaled to the given variance."""
    raise InputError(f"{domain!r} is not a domain. Use one such as besov.Sphere() or besov.Euclidean(2).")


def as_variance(variance: Variance, log_trace: float, spectrum: Spectrum, length: float) -> float:
    """Return the variance as a number, given the log of the sum of the spectrum's shape over all modes."""
    if variance != "spectral":
        return variance
    logarithm = log_trace + spectrum.log_scale(length)
    if abs(logarithm) > 700:
        raise InputError(
            f'variance="spectral" comes to 1e{logarithm / math.log(10):.0f} at length={length:g}, '
            "which floating point cannot hold. Give a number."
        )
    return math.exp(logarithm)


@bind.register
def _(domain: Euclidean, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    if variance == "spectral":
        raise InputError(
            f'variance="spectral" needs a bounded domain, which {domain!r} is not. Give a number.'
        )
    table, _ = flat_table(spectrum, domain.dimension)
    return Stationary(domain, table.stretched(length, variance))


@bind.register
def _(domain: Sphere, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    return bind_round(domain, spectrum, length, variance, radius=domain.radius)


def bind_round(
    domain: Domain,
    spectrum: Spectrum,
    length: float,
    variance: Variance,
    radius: float = 1,
    folded: bool = False,
) -> Covariance:
    """Return the covariance on a sphere of the domain's dimension; see `spherical_table`."""
    require_length(domain, length, radius)
    table, log_variance = spherical_table(spectrum, length / radius, domain.dimension, folded)
    return Stationary(domain, table.stretched(radius, as_variance(variance, log_variance, spectrum, length)))


def require_length(domain: Domain, length: float, radius: float = 1) -> None:
    if not _SHORTEST <= length / radius <= _LONGEST:
        raise InputError(
            f"length={length:g} is outside {_SHORTEST:g} to {_LONGEST:g} radii of {domain!r}. "
            "Give it in the unit of the radius."
        )
