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

# The sphere's table is accurate over these lengths, in radii.
_SHORTEST, _LONGEST = 1e-13, 1e8


@singledispatch
def bind(domain: Domain, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    """Return the covariance with multiplier k(length · u), scaled to the given variance."""
    raise InputError(f"{domain!r} is not a domain. Use one such as besov.Sphere() or besov.Euclidean(2).")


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
    if not _SHORTEST <= length / domain.radius <= _LONGEST:
        raise InputError(
            f"length={length:g} is outside {_SHORTEST:g} to {_LONGEST:g} radii of {domain!r}. "
            "Give it in the unit of the radius."
        )
    table, log_variance = spherical_table(spectrum, length / domain.radius)
    if variance == "spectral":
        variance = math.exp(log_variance + spectrum.log_scale(length))
    return Stationary(domain, table.stretched(domain.radius, variance))
