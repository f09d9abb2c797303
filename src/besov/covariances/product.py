"""A spectrum with a length for each direction of a domain: k(√(l₁²λ₁ + l₂²λ₂ + …))."""

from typing import Any

import numpy as np

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, bind
from besov.covariances.cylinder import bind_cylinder, is_round
from besov.covariances.cylinder_series import bind_cylinder_series
from besov.covariances.mixture import bind_mixture
from besov.covariances.warped import Warped
from besov.domains import Domain, Euclidean, Product, Sphere
from besov.domains.directions import directions, factors, joined
from besov.errors import InputError
from besov.spectra import MaternSpectrum, Spectrum

Length = Any  # a number, a sequence of them, or a matrix


@bind.register
def _(domain: Product, spectrum: Spectrum, length: float, variance: Variance) -> Covariance:
    return bind_anisotropic(domain, spectrum, length, variance)


def bind_anisotropic(domain: Domain, spectrum: Spectrum, length: Length, variance: Variance) -> Covariance:
    """Return the covariance for any form of length."""
    if variance == "spectral" and any(isinstance(part.domain, Euclidean) for part in factors(domain)):
        raise InputError(
            f'variance="spectral" needs a bounded domain, which {domain!r} is not. Give a number.'
        )
    if flat := flattened(domain, length):
        matrix, inner, common = flat
        return Warped(domain, matrix, bind(inner, spectrum, common, variance))
    lengths = lengths_by_direction(domain, length)
    curved = [part.domain for part in directions(domain) if not isinstance(part.domain, Euclidean)]
    if len(lengths) == 1:
        return bind(domain, spectrum, float(lengths[0]), variance)
    if isinstance(spectrum, MaternSpectrum) and len(curved) == 1 and is_round(curved[0]):
        return bind_cylinder(domain, spectrum, lengths, float(variance))
    if isinstance(spectrum, MaternSpectrum):
        return bind_mixture(domain, spectrum, lengths, variance)
    if len(curved) == 1 and isinstance(curved[0], Sphere):
        return bind_cylinder_series(domain, spectrum, lengths, float(variance))
    raise InputError(
        f"On {domain!r}, only Matern can be computed accurately over both factors at once. "
        "Give each factor a kernel of its own, with besov.Separable(first, second)."
    )


def flattened(domain: Domain, length: Length) -> tuple[Floats, Domain, float] | None:
    """Return a warp, the flat domain that it leads to and the one length there; None if there is none."""
    lines = [part.domain for part in directions(domain)]
    if np.ndim(length) == 2:
        check_matrix(domain, len(np.array(length)))
        common = float(np.exp(np.linalg.slogdet(np.array(length))[1] / len(lines)))
        return common * np.linalg.inv(np.array(length)).T, Euclidean(len(lines)), common
    lengths = lengths_by_direction(domain, length)
    common = float(np.exp(np.log(lengths).mean()))
    inner = joined(lines, common / lengths)
    return None if inner is None else (np.diag(common / lengths), inner, common)


def check_matrix(domain: Domain, size: int) -> None:
    """Refuse a domain on which a size × size matrix is not a length."""
    if not all(isinstance(part.domain, Euclidean) for part in factors(domain)):
        raise InputError(f"A matrix of lengths needs Euclidean space. {_choices(domain)}")
    if size != domain.dimension:
        raise InputError(f"length is a {size} × {size} matrix, but {domain!r} has {domain.dimension} axes.")


def owners(domain: Domain, count: int) -> list[int]:
    """Return which of `count` lengths, one per factor or one per axis, each of the `directions` takes."""
    sizes = [len(directions(part.domain)) for part in factors(domain)]
    if count == sum(sizes):
        return list(range(count))
    if count == len(sizes) > 1:
        return [index for index, size in enumerate(sizes) for _ in range(size)]
    raise InputError(f"length has {count} entr{'y' if count == 1 else 'ies'}. {_choices(domain)}")


def lengths_by_direction(domain: Domain, length: Length) -> Floats:
    lengths = np.array(length)
    return lengths[owners(domain, len(lengths))] if lengths.ndim else np.full(len(directions(domain)), length)


def _choices(domain: Domain) -> str:
    by_factor, by_axis = len(factors(domain)), len(directions(domain))
    choices = ["one number"] + [f"{by_factor} (one per factor)"] * (by_factor > 1)
    choices += [f"{by_axis} (one per axis)"] * (by_axis > by_factor)
    return f"On {domain!r}, give {' or '.join(choices)}."
