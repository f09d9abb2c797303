"""Griebel, Rieger and Zwicknagl's choice of levels and regularisation for exact data."""

import math
from dataclasses import replace

from besov.arrays import Floats
from besov.domains import Domain
from besov.domains.region import mapped_bounds
from besov.domains.spread import geometry
from besov.errors import InputError
from besov.kernels import Besov, Kernel


def require_besov(kernel: Kernel | None) -> None:
    if not isinstance(kernel, Besov) or isinstance(kernel.length, tuple):
        raise InputError(
            f'noise_std="coupled" needs a Besov kernel with one length, such as besov.Besov(sigma=2), '
            f"not {kernel!r}. Other kernels pass through exact data with noise_std=0."
        )


def couple(kernel: Kernel, domain: Domain, points: Floats) -> tuple[Kernel, float]:
    """Return the kernel with L = ⌈log_b(4/q)⌉ levels, and the root of α = h^(2σ − d).

    The separation q and fill distance h are in the kernel's length, over the region that a map would cover.
    α is a share of the variance, unless that is "spectral" as in the paper. Levels that were given are kept.
    """
    require_besov(kernel)
    assert isinstance(kernel, Besov)
    assert isinstance(kernel.length, float)
    assert kernel.sigma is not None
    fill = geometry(domain, points, bounds=mapped_bounds(domain, points)).fill_distance
    if math.isinf(fill):
        raise InputError(f'noise_std="coupled" needs a site in every part of {domain!r}. Use noise_std=0.')
    share = (fill / kernel.length) ** (2 * kernel.sigma - domain.dimension)
    if kernel.levels == math.inf:
        kernel = replace(kernel, levels="auto").coupled(kernel, domain, domain.embed(points))
    return kernel, math.sqrt(share * (kernel.variance if isinstance(kernel.variance, float) else 1))
