"""What the kernel's matrix at some sites tells: stability, Bernstein's inequality and covering numbers."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigvalsh

from besov.analysis.certificates import RESOLUTION, worst_case_error
from besov.analysis.methods import require_few
from besov.analysis.norms import require_spectrum, spectral_factor
from besov.arrays import Floats, as_number
from besov.covariances import bind
from besov.covariances.flat import flat_table
from besov.domains import Discrete, Domain, Euclidean
from besov.domains.region import FEWEST_PROBES, read_region
from besov.domains.spread import quasi_uniform
from besov.errors import InputError
from besov.fields import fit
from besov.kernels import Kernel
from besov.kernels.base import require_domain
from besov.kernels.besov import untruncated
from besov.kernels.required import require_scalar
from besov.spectra import Spectrum

_MOST_COVERING_SITES = 1024


class Stability(NamedTuple):
    """Of the kernel's matrix at the sites. What rounding hides is given as 0 or inf."""

    smallest_eigenvalue: float
    """It falls as q^(2σ − d) with the separation q."""
    condition: float
    truncation_loss: float
    """√λ_max(K_L⁻¹K): the most by which leaving out bands raises the norm of an interpolant."""


class Covering(NamedTuple):
    """A bound on a covering number, and what it was found from."""

    log_number: float
    """The natural logarithm of the bound."""
    sites: int
    smallest_eigenvalue: float


def stability(domain: Domain, points: ArrayLike, kernel: Kernel) -> Stability:
    """Return how well posed interpolation at the points is, from all the eigenvalues, in O(n³) time."""
    matrix = _matrix(domain, points, kernel)
    eigenvalues = eigvalsh(matrix)
    if not _is_resolved(eigenvalues[0], matrix):
        return Stability(0.0, math.inf, 1.0 if untruncated(kernel) is kernel else math.inf)
    loss = (
        1.0 if untruncated(kernel) is kernel else _ratio(_matrix(domain, points, untruncated(kernel)), matrix)
    )
    return Stability(float(eigenvalues[0]), float(eigenvalues[-1] / eigenvalues[0]), loss)


def bernstein_ratio(domain: Domain, points: ArrayLike, kernel: Kernel) -> float:
    """Return the largest ratio of the kernel's norm to the L² norm among sums of K(·, xᵢ).

    It grows as q^−σ with the separation q. The measure has total 1, but is Lebesgue's in Euclidean space.
    """
    kernel = require_spectrum(kernel)
    matrix, spectrum = _matrix(domain, points, kernel), kernel.spectrum(domain.dimension)
    length, squared = as_number(kernel.length, "length"), _Squared(spectrum)
    # The L² products of the K(·, xᵢ) are the kernel whose multiplier is k².
    if isinstance(domain, Euclidean):
        log_factor = flat_table(squared, domain.d)[1] - 2 * flat_table(spectrum, domain.d)[1]
        variance = matrix[0, 0] ** 2 * length**domain.d * math.exp(log_factor)
        products = bind(domain, squared, length, variance)(points)
    else:
        products = spectral_factor(kernel, domain) ** 2 * bind(domain, squared, length, "spectral")(points)
    if not _is_resolved(eigvalsh(products, subset_by_index=(0, 0))[0], products):
        raise InputError(
            f"The points are too close for the L² norms of {kernel!r} to be told from rounding. "
            "Use fewer points or a shorter length."
        )
    return _ratio(matrix, products)


def covering_number(
    domain: Domain, kernel: Kernel, eta: float, *, radius: float = 1.0, bounds: ArrayLike | None = None
) -> Covering:
    """Bound how many balls of radius `eta` in the uniform norm cover the functions of norm up to `radius`.

    If N quasi-uniform sites have a worst error up to η/2R, ln 𝒩 ≤ N ln(8 (sup K)^(3/2) N R / (η λ_min)).
    The inequality is proved; the worst error that decides N comes from a search, except on graphs and meshes.
    """
    eta, radius = as_number(eta, "eta"), as_number(radius, "radius")
    if eta > radius / 2:
        raise InputError(
            f"The bound holds for eta up to half the radius, which is {radius / 2:g}, not {eta:g}."
        )
    region, kernel = read_region(require_domain(domain), None, bounds), untruncated(require_scalar(kernel))
    covariance = kernel.on(domain)
    _, largest = region.maximum(lambda points: covariance.diagonal(domain.embed(points)), FEWEST_PROBES)

    @cache
    def suffices(count: int) -> bool:
        points = quasi_uniform(domain, count, bounds=bounds)
        field = fit(domain, points, np.zeros(count), kernel=kernel, noise_std=0, trend=None, solver="dense")
        return worst_case_error(field, bounds=bounds) <= eta / (2 * radius)

    most = _MOST_COVERING_SITES
    if isinstance(domain, Discrete):
        most = min(most, domain.node_count - len(domain.loose))
    enough = 1
    while not suffices(enough):
        if enough == most:
            raise InputError(
                f"eta={eta:g} needs more than {most:,} sites, which is the limit. Use a larger one."
            )
        enough = min(2 * enough, most)
    count = bisect_left(range(enough), True, lo=enough // 2 + 1, key=suffices)
    smallest = stability(domain, quasi_uniform(domain, count, bounds=bounds), kernel).smallest_eigenvalue
    number = 8 * largest**1.5 * count * radius / (eta * smallest) if smallest else math.inf
    return Covering(count * math.log(max(number, 1)), count, smallest)


@dataclass(frozen=True)
class _Squared(Spectrum):
    root: Spectrum

    def log_shape(self, u: Floats) -> Floats:
        return 2 * self.root.log_shape(u)

    def log_scale(self, length: float) -> float:
        return 2 * self.root.log_scale(length)

    @property
    def detail(self) -> int:
        return self.root.detail


def _matrix(domain: Domain, points: ArrayLike, kernel: Kernel) -> Floats:
    sites = require_domain(domain).check(points)
    if not len(sites):
        raise InputError("There are no points. Give at least one.")
    require_few(len(sites), "Finding all the eigenvalues", "Ask about the densest part of them.")
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"kernel must be one such as besov.Besov(sigma=2, length=1, variance=1), not {kernel!r}."
        )
    return kernel.on(domain)(sites)


def _is_resolved(eigenvalue: float, matrix: Floats) -> bool:
    return bool(eigenvalue > RESOLUTION**2 * matrix.diagonal().max())


def _ratio(numerator: Floats, denominator: Floats) -> float:
    """Return the largest √(aᵀ · numerator · a / aᵀ · denominator · a)."""
    return math.sqrt(eigvalsh(numerator, denominator)[-1])
