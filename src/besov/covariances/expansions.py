"""A function sampled on a grid, expanded in the eigenfunctions of its domain, and summed again."""

import math
from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.covariances.jacobi import polynomials
from besov.domains import Box, Discrete, Domain, Jacobi, Sphere, Torus
from besov.domains.cyclic import Cyclic
from besov.errors import InputError
from besov.threads import thread_count

_MOST_POLYNOMIALS = 1024


class Expansion(NamedTuple):
    """Values have one axis per line. The eigenfunctions are orthonormal under a probability measure."""

    lines: list[Floats]
    shares: Floats | float  # of the measure at each point of the grid, up to a factor
    frequencies: Floats  # √λ for each coefficient
    analyse: Callable[[Floats], NDArray[Any]]
    synthesise: Callable[[NDArray[Any]], Floats]
    limit: float  # no frequency below this is missing
    unit: float  # the length in which the lowest frequency above 0 is about 1


@singledispatch
def expansion(domain: Domain, cells: int) -> Expansion:
    """Return the expansion on a grid of about this many cells."""
    raise InputError(
        f"{domain!r} has no transform to split a function into bands. "
        "Use a Sphere, a Torus, a Box, Euclidean space, a Jacobi interval, a graph or a mesh."
    )


@expansion.register
def _(domain: Sphere, cells: int) -> Expansion:
    from ducc0 import sht
    from scipy.special import roots_legendre

    rings = max(round(math.sqrt(cells / 2)), 2)
    heights, shares = roots_legendre(rings)
    orders, degrees = np.triu_indices(rings)
    # A coefficient of positive order also stands for the negative one.
    scales = np.sqrt(np.where(orders > 0, 2, 1) / (4 * np.pi))
    options = {"spin": 0, "lmax": rings - 1, "geometry": "GL", "nthreads": thread_count()}

    # The transform counts its rings from the north. Read from the south they show the mirror image.
    def analyse(values: Floats) -> NDArray[Any]:
        return scales * sht.analysis_2d(map=np.ascontiguousarray(values.T)[None], **options)[0]

    def synthesise(coefficients: NDArray[Any]) -> Floats:
        (values,) = sht.synthesis_2d(
            alm=(coefficients / scales)[None], ntheta=rings, nphi=2 * rings, **options
        )
        return values.T

    lines = [np.arange(-rings, rings) * 180 / rings, np.degrees(np.arcsin(heights))]
    frequencies = np.sqrt(degrees * (degrees + 1.0)) / domain.radius
    return Expansion(lines, shares, frequencies, analyse, synthesise, rings / domain.radius, domain.radius)


@expansion.register
def _(domain: Torus, cells: int) -> Expansion:
    from scipy import fft

    axes = list(zip(domain.periods, _counts(domain.wraps, cells), strict=True))
    waves = [2 * np.pi * fft.fftfreq(count, period / count) for period, count in axes]
    return _flat(
        [period * np.arange(count) / count for period, count in axes],
        waves,
        lambda values: fft.fftn(values, norm="forward"),
        lambda coefficients: fft.ifftn(coefficients, norm="forward").real,
        max(domain.periods) / (2 * math.pi),
    )


# It is a kind of torus, but has no points between the whole ones.
expansion.register(Cyclic, expansion.dispatch(Domain))


@expansion.register
def _(domain: Box, cells: int) -> Expansion:
    from scipy import fft

    counts, sines = _counts(domain.sides, cells), domain.boundary == "dirichlet"
    axes, scale = list(zip(domain.bounds, counts, strict=True)), math.sqrt(math.prod(counts))
    forward, backward = (fft.dstn, fft.idstn) if sines else (fft.dctn, fft.idctn)
    return _flat(
        [low + (high - low) * (np.arange(count) + 0.5) / count for (low, high), count in axes],
        [np.pi * (np.arange(count) + sines) / (high - low) for (low, high), count in axes],
        lambda values: forward(values, norm="ortho") / scale,
        lambda coefficients: backward(coefficients, norm="ortho") * scale,
        float(domain.sides.max()) / math.pi,
    )


@expansion.register
def _(domain: Jacobi, cells: int) -> Expansion:
    from scipy.special import roots_jacobi

    count = min(cells, _MOST_POLYNOMIALS)
    nodes = roots_jacobi(count, domain.alpha, domain.beta)[0]
    basis, degrees = polynomials(domain, nodes, count), np.arange(count)
    shares = 1 / np.sum(basis**2, axis=1)
    frequencies = np.sqrt(degrees * (degrees + domain.alpha + domain.beta + 1))
    return Expansion(
        [nodes],
        shares,
        frequencies,
        lambda values: shares * values @ basis,
        basis.__matmul__,
        frequencies[-1],
        1.0,
    )


@expansion.register
def _(domain: Discrete, cells: int) -> Expansion:
    from besov.covariances.discrete.nodal import MOST_EIGENPAIRS

    if domain.node_count > MOST_EIGENPAIRS:
        raise InputError(
            f"Bands need all the eigenpairs of {domain!r}, and the limit is {MOST_EIGENPAIRS:,} nodes. "
            "Coarsen it."
        )
    (eigenvalues, vectors), mass = domain.pencil.eigenpairs, domain.pencil.mass
    indices: Any = np.arange(domain.size)
    positions = domain.embed(domain.check(indices))
    # Several vertices can share a node, and unused ones lie between nodes or outside the surface.
    own = np.flatnonzero((positions[:, 3] == 1) & ~np.isin(positions[:, 0], domain.loose))
    nodes, first = np.unique(positions[own, 0].astype(np.int64), return_index=True)
    shares, reading, root = np.zeros(domain.size), domain.reading(positions), math.sqrt(domain.volume)
    shares[own[first]] = mass.sum(axis=1)[nodes]
    frequencies = np.sqrt(eigenvalues)
    return Expansion(
        [indices],
        shares,
        frequencies,
        lambda values: mass[:, nodes] @ values[own[first]] @ vectors / root,
        lambda coefficients: reading @ (vectors @ coefficients) * root,
        math.inf,
        1 / frequencies[frequencies > 1e-6 * frequencies[-1]].min(initial=frequencies[-1] or 1.0),
    )


def _counts(sides: Floats, cells: int) -> list[int]:
    """Return the number of nearly square cells along each side."""
    if 2 ** len(sides) > cells:
        raise InputError(f"A grid along {len(sides)} axes has more than {cells:,} cells. Give more cells.")
    step = math.exp((np.log(sides).sum() - math.log(cells)) / len(sides))
    if (thin := sides < 2 * step).any() and not thin.all():
        counts = np.full(len(sides), 2)
        counts[~thin] = _counts(sides[~thin], cells >> int(thin.sum()))
        return counts.tolist()
    return np.maximum(np.rint(sides / step), 2).astype(int).tolist()


def _flat(
    lines: list[Floats],
    waves: list[Floats],
    analyse: Callable[[Floats], NDArray[Any]],
    synthesise: Callable[[NDArray[Any]], Floats],
    unit: float,
) -> Expansion:
    frequencies = np.sqrt(sum(np.meshgrid(*(wave**2 for wave in waves), indexing="ij", sparse=True)))
    limit = min(np.abs(wave).max() + abs(wave[1] - wave[0]) for wave in waves)
    return Expansion(lines, 1.0, frequencies, analyse, synthesise, limit, unit)
