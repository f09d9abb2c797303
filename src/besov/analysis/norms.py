"""A function's frequency bands, and the norms that are made of them."""

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besov.analysis.methods import Kriging, has_weights, require_few, solution_of
from besov.arguments import as_count, evaluated
from besov.arrays import Floats, as_floats, as_number
from besov.covariances import bind
from besov.covariances.expansions import Expansion, expansion
from besov.domains import Box, Discrete, Domain, Euclidean
from besov.domains.region import as_returned, read_bounds, read_region
from besov.errors import FitWarning, InputError
from besov.fields import Field, grids
from besov.kernels import Adapted, Besov, Kernel, Multiscale
from besov.kernels.base import SpectralKernel, require_domain
from besov.kernels.besov import untruncated
from besov.limits import require_memory
from besov.spectra.besov import cutoff

if TYPE_CHECKING:
    import xarray

Source = Field | Callable[[Floats], ArrayLike] | ArrayLike
"""A field's mean, a function of an array of points, or one value for each node of a graph or a mesh."""

_CELLS_ON_A_LINE, _USUAL_CELLS, _CELLS_PER_SITE, _MOST_CELLS = 2**13, 2**17, 16, 2**24
# Of the largest coefficient. Smaller ones are rounding errors, which a norm's weights would magnify.
_ROUNDING = 1e-13
# The share of a norm that may come from the finest octave of the grid.
_UNRESOLVED = 0.02


class _Sampled(NamedTuple):
    domain: Domain
    grid: Expansion
    values: Floats
    coefficients: NDArray[Any]

    def filtered(self, multipliers: Floats) -> Floats:
        return self.grid.synthesise(multipliers * self.coefficients)


def bands(
    source: Source,
    domain: Domain | None = None,
    *,
    length: float | None = None,
    b: float | None = None,
    levels: int | None = None,
    bounds: ArrayLike | None = None,
    cells: int | None = None,
) -> "xarray.DataArray":
    """Return a function's frequency bands on a grid. They add up to it.

    Band 0 is φ(u) f and band ℓ is [φ(u/b^ℓ) − φ(u/b^(ℓ−1))] f, at u = length · √λ. The last, `levels`, holds
    all that is finer too; by default it is the finest that the grid resolves. The coordinate `wavelength`
    tells where each band peaks. The other arguments are those of `norm`.
    """
    import xarray

    sampled = _sample(source, domain, bounds, cells)
    length, b = _scales(source, sampled, length, b)
    u, grid, axes = length * sampled.grid.frequencies, sampled.grid, sampled.domain.axes
    finest = (
        _level(min(length * grid.limit / b, u.max()), b) if levels is None else as_count(levels, "levels")
    )
    require_memory(3 * finest * sampled.values.size, f"A split into {finest:,} bands", "Ask for fewer.")
    below = [sampled.filtered(cutoff(u / b**level, b)) for level in range(finest)]
    parts = np.diff([*below, sampled.values], axis=0, prepend=0)
    return xarray.DataArray(
        parts.transpose(0, *range(len(axes), 0, -1)),
        {
            axis: (axis, line, sampled.domain.axis_attributes(axis))
            for axis, line in zip(axes, grid.lines, strict=True)
        }
        | {
            "band": np.arange(finest + 1),
            "wavelength": ("band", 2 * np.pi * length / b ** np.arange(finest + 1)),
        }
        | grids.node_labels(sampled.domain),
        ("band", *axes[::-1]),
        "bands",
    )


def norm(
    source: Source,
    domain: Domain | None = None,
    *,
    sigma: float | None = None,
    p: float = 2,
    q: float = 2,
    length: float | None = None,
    b: float | None = None,
    bounds: ArrayLike | None = None,
    cells: int | None = None,
) -> float:
    """Return the norm in the Besov space B^σ_{p,q}: the ℓ^q norm, over the bands, of b^σℓ ‖band ℓ‖_p.

    The measure has total 1 and the cutoffs are the modified ones of Griebel, Rieger and Zwicknagl's (33). So
    with p = q = 2 it is the norm of `Besov(sigma=sigma, length=length, variance="spectral")`. It is computed
    on a grid, with a warning if the finest octave still matters.

    Args:
        source: A field, for its mean; a function of an array of points; or one value for each node.
        domain: Where a function or values live. Euclidean space is taken as a `Box`.
        sigma: The smoothness. Like `length` and `b`, it defaults to that of a field's `Besov` kernel.
        p: The exponent over space, from 1 to inf.
        q: The exponent over the bands, from above 0 to inf.
        length: The scale of band 0. By default the lowest frequency is about 1/length: a sphere's radius.
        b: The ratio of one band's frequencies to the last's; 2 by default.
        bounds: In Euclidean space, a (low, high) per coordinate. By default those of a field's sites.
        cells: About how many points the grid has.
    """
    if sigma is None and (sigma := _own_besov(source).sigma) is None:
        raise InputError(
            "Give sigma, the smoothness of the norm. Only a field with a Besov kernel has its own."
        )
    sigma = as_number(sigma, "sigma")
    p, q = as_number(p, "p", above=1, or_equal=True, infinite=True), as_number(q, "q", infinite=True)
    sampled = _sample(source, domain, bounds, cells)
    length, b = _scales(source, sampled, length, b)
    u, shares = length * sampled.grid.frequencies, np.broadcast_to(sampled.grid.shares, sampled.values.shape)
    terms, before = [], np.zeros_like(u)
    for level in range(_level(u.max(), b) + 1):
        kept = cutoff(u / b**level, b) ** 2
        band = sampled.filtered((u if level else b) ** sigma * np.sqrt(np.maximum(kept - before, 0)))
        terms.append(_power_sum(band, p, shares / shares.sum()))
        before = kept
    resolved = b ** np.arange(len(terms)) < length * sampled.grid.limit / 2
    return _checked(_power_sum(np.array(terms), q), _power_sum(terms * resolved, q))


def native_norm(
    source: Source, domain: Domain | None = None, *, kernel: Kernel | None = None, cells: int | None = None
) -> float:
    """Return the norm in the space of a kernel, which is the one that `worst_case_error` asks for.

    For a field alone it is that of its mean less its trend, under its own kernel, exactly and on any domain.
    No function through the same exact data has a smaller one. With a `kernel` it is √Σ|f_j|²/k(u_j), on a
    grid as in `norm`, with all bands kept.
    """
    if kernel is None and isinstance(source, Field) and not has_weights(source):
        require_few(len(source.points), "A field's own norm", "Pass kernel=field.kernel to use a grid.")
        problem = solution_of(source).problem
        return math.sqrt(max(Kriging.solve(problem).squared_norm, 0)) if len(source.points) else 0.0
    kernel = require_spectrum(getattr(source, "kernel", None) if kernel is None else kernel)
    if isinstance(getattr(source, "domain", domain), Euclidean):
        raise InputError("A kernel's norm needs all of the domain on a grid. Use a Box or a Torus.")
    sampled = _sample(source, domain, None, cells)
    present, spectrum = sampled.coefficients != 0, kernel.spectrum(sampled.domain.dimension)
    frequencies, length = sampled.grid.frequencies[present], as_number(kernel.length, "length")
    logs = spectrum.log_shape(length * frequencies) + spectrum.log_scale(length)
    with np.errstate(over="ignore"):
        terms = np.abs(sampled.coefficients[present]) * np.exp(-logs / 2)
    terms /= math.sqrt(spectral_factor(kernel, sampled.domain))
    return _checked(_power_sum(terms, 2), _power_sum(terms[frequencies < sampled.grid.limit / 2], 2))


def require_spectrum(kernel: object) -> SpectralKernel | Multiscale:
    """Return the kernel with all its bands, if it is one function of the spectrum at one length."""
    kernel = kernel.kernel if isinstance(kernel, Adapted) else kernel
    whole = untruncated(kernel) if isinstance(kernel, Kernel) else None
    if (
        not isinstance(whole, SpectralKernel | Multiscale)
        or whole.unknowns
        or not isinstance(whole.length, float)
    ):
        raise InputError(
            "This needs a kernel such as Matern or Besov, with one length and every parameter given, "
            f"not {kernel!r}."
        )
    return whole


def spectral_factor(kernel: SpectralKernel | Multiscale, domain: Domain) -> float:
    """Return the kernel on a bounded domain over the sum of its defining formula."""
    x = domain.embed(read_region(domain).probes(1)[:1])
    formula = bind(domain, kernel.spectrum(domain.dimension), as_number(kernel.length, "length"), "spectral")
    return float(kernel.on(domain).diagonal(x)[0] / formula.diagonal(x)[0])


def _sample(source: Source, domain: Domain | None, bounds: ArrayLike | None, cells: int | None) -> _Sampled:
    if isinstance(source, Field):
        if domain not in (None, source.domain) or source.shape or source.measurements.covariates.size:
            raise InputError("This needs a field of one output with no covariates, on its own domain.")
        domain, sites, source = source.domain, source.points, source.mean
    else:
        domain, sites = require_domain(domain), np.empty((0, 0))
    if isinstance(domain, Euclidean):
        if bounds is None and not len(sites):
            raise InputError(f"{domain!r} has no edges, so give the bounds.")
        domain = Box(domain.extent(sites) if bounds is None else read_bounds(domain, bounds))
    elif bounds is not None:
        raise InputError(f"Bands are those of all of {domain!r}, so leave out the bounds.")
    usual = _USUAL_CELLS if domain.dimension > 1 else _CELLS_ON_A_LINE
    if cells is None:
        cells = min(max(usual, _CELLS_PER_SITE * len(sites)), _MOST_CELLS // 4)
    if as_count(cells, "cells", 4) > _MOST_CELLS:
        raise InputError(f"cells is {cells:,}, and the limit is {_MOST_CELLS:,}. Ask for fewer.")
    grid = expansion(domain, cells)
    values = _values(source, domain, grids.grid_points(grid.lines))
    values = values.reshape([len(line) for line in grid.lines], order="F")
    coefficients = grid.analyse(values)
    coefficients[np.abs(coefficients) < _ROUNDING * np.abs(coefficients).max()] = 0
    return _Sampled(domain, grid, values, coefficients)


def _values(source: Any, domain: Domain, points: Floats) -> Floats:
    if callable(source):
        return evaluated(source, as_returned(domain, points), "The function")
    values = as_floats(source, "source")
    if not isinstance(domain, Discrete) or values.shape != (domain.size,) or not np.isfinite(values).all():
        raise InputError(
            "source must be a field, a function of points, or one finite value for each node of a graph or a "
            "mesh. Fit a field to scattered values first."
        )
    return values


def _own_besov(source: Source) -> Besov:
    kernel = source.kernel if isinstance(source, Field) and not has_weights(source) else None
    return kernel if isinstance(kernel, Besov) else Besov()


def _scales(source: Source, sampled: _Sampled, length: float | None, b: float | None) -> tuple[float, float]:
    own = _own_besov(source)
    usual = own.length if isinstance(own.length, float) else sampled.grid.unit
    return as_number(usual if length is None else length, "length"), Besov(b=own.b if b is None else b).b


def _level(u: float, b: float) -> int:
    """Return the least L for which bands 0…L hold all of the frequency u."""
    return math.ceil(math.log(max(u, 1)) / math.log(b) - 1e-9)


def _power_sum(values: Floats, power: float, shares: Floats | float = 1.0) -> float:
    """Return (Σ shares · |values|^power)^(1/power), without overflow."""
    sizes = np.abs(values) * (np.asarray(shares) > 0)
    largest = float(sizes.max(initial=0))
    if math.isinf(power) or not 0 < largest < math.inf:
        return largest
    return largest * float(np.sum(shares * (sizes / largest) ** power)) ** (1 / power)


def _checked(whole: float, resolved: float) -> float:
    if resolved < (1 - _UNRESOLVED) * whole:
        warnings.warn(
            "The finest octave of the grid still adds to the norm, so the true one is larger or infinite. "
            "Use more cells, or a lower smoothness.",
            FitWarning,
            stacklevel=3,
        )
    return whole
