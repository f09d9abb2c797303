"""Maps from the unit cube onto a domain, under which evenly spread points stay evenly spread."""

import math
from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.domains import Discrete, Domain, Euclidean, Hypersphere, Jacobi, Product, Rotations, Sphere
from besov.domains.cyclic import Cyclic
from besov.errors import InputError


class Chart(NamedTuple):
    dimension: int
    place: Callable[[Floats], Floats]  # the points, given rows of the cube
    density: Callable[[Floats], Floats | float]  # the domain's measure per volume of the cube, at points


def all_tuples(lines: Sequence[Floats]) -> Floats:
    """Return every combination as a row, with the last axis running fastest."""
    return np.stack(np.meshgrid(*lines, indexing="ij", copy=False), axis=-1).reshape(-1, len(lines))


def lattice(count: int, dimension: int) -> Floats:
    """Return evenly spread rows of the unit cube: in equal steps along the last axis, and irrational ones
    along the others. In two dimensions this is the Fibonacci lattice."""
    ratio = 2.0
    for _ in range(60):  # the generalised golden ratio: x^dimension = x + 1
        ratio = (1 + ratio) ** (1 / dimension)
    index = np.arange(count)
    return np.column_stack(
        [(0.5 + np.outer(index, ratio ** -np.arange(1, dimension))) % 1, (index + 0.5) / count]
    )


@singledispatch
def chart(domain: Domain, extent: Floats | None, sites: Floats) -> Chart:
    """Return the chart of a (low, high) per coordinate, or else of all the domain.

    What has no edges ends where the `sites` do.
    """
    low, high = (domain.extent(sites) if extent is None else extent).T
    volume = float(np.prod(high - low))
    return Chart(len(low), lambda cube: low + cube * (high - low), lambda points: volume)


@chart.register
def _(domain: Euclidean, extent: Floats | None, sites: Floats) -> Chart:
    if extent is None and not (len(sites) and np.ptp(sites, axis=0).any()):
        raise InputError(
            f"{domain!r} has no edges, so give the bounds: a low and a high for each coordinate."
        )
    return chart.dispatch(Domain)(domain, extent, sites)


@chart.register
def _(domain: Cyclic, extent: Floats | None, sites: Floats) -> Chart:
    low, high = (domain.extent(sites) - [0, 1] if extent is None else extent).T
    volume = float(np.prod(high - low + 1))
    return Chart(
        len(low), lambda cube: np.minimum(low + cube * (high - low + 1) // 1, high), lambda points: volume
    )


@chart.register
def _(domain: Sphere, extent: Floats | None, sites: Floats) -> Chart:
    (west, east), latitudes = np.array([[-180, 180], [-90, 90]]) if extent is None else extent
    width, (bottom, top) = min(east - west, 360), np.sin(np.radians(latitudes))

    def place(cube: Floats) -> Floats:
        heights = np.clip(bottom + cube[:, 1] * (top - bottom), -1, 1)
        return np.column_stack([west + cube[:, 0] * width, np.degrees(np.arcsin(heights))])

    return Chart(2, place, lambda points: domain.radius**2 * math.radians(width) * (top - bottom))


@chart.register
def _(domain: Jacobi, extent: Floats | None, sites: Floats) -> Chart:
    low, high = domain.embed(domain.extent(sites) if extent is None else extent)[0]

    def density(points: Floats) -> Floats:
        x = points[:, 0]
        return (high - low) * (1 - x) ** (domain.alpha + 0.5) * (1 + x) ** (domain.beta + 0.5)

    return Chart(1, lambda cube: np.sin(low + cube * (high - low)), density)


@chart.register
def _(domain: Hypersphere, extent: Floats | None, sites: Floats) -> Chart:
    half = (domain.d + 1) / 2
    return Chart(domain.d, unit_vectors, lambda points: 2 * math.pi**half / math.gamma(half))


@chart.register
def _(domain: Rotations, extent: Floats | None, sites: Floats) -> Chart:
    # The quaternions with w ≥ 0 hold each rotation once.
    return Chart(
        3, lambda cube: unit_vectors(cube * [1, 1, 0.5] + [0, 0, 0.5]), lambda points: 8 * math.pi**2
    )


@chart.register
def _(domain: Discrete, extent: Floats | None, sites: Floats) -> Chart:
    return Chart(
        1, lambda cube: np.minimum(cube * domain.size // 1, domain.size - 1), lambda points: domain.volume
    )


@chart.register
def _(domain: Product, extent: Floats | None, sites: Floats) -> Chart:
    cut = len(domain.first.axes)
    first = chart(domain.first, None if extent is None else extent[:cut], sites[:, :cut])
    second = chart(domain.second, None if extent is None else extent[cut:], sites[:, cut:])
    return Chart(
        first.dimension + second.dimension,
        lambda cube: np.hstack(
            [first.place(cube[:, : first.dimension]), second.place(cube[:, first.dimension :])]
        ),
        lambda points: first.density(points[:, :cut]) * second.density(points[:, cut:]),
    )


def unit_vectors(cube: Floats) -> Floats:
    from scipy.special import betaincinv

    angles = 2 * np.pi * cube[:, 0]
    vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    for dimension, shares in enumerate(cube.T[1:], 2):
        # The height of a uniform point on a sphere of this dimension has a beta distribution.
        heights = 2 * betaincinv(dimension / 2, dimension / 2, shares)[:, None] - 1
        vectors = np.hstack([np.sqrt(1 - heights**2) * vectors, heights])
    return vectors
