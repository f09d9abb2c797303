"""The Matérn kernel on a sphere or a circle × flat space, such as the globe through time.

With the flat axes rescaled to the sphere's length, it is the flat Matérn function of the straight-line
distance plus a correction for curvature. That is a mixture of heat kernels, less their flat counterparts.
At a given squared distance s it is a polynomial in the sphere's share of s, of low degree where s is small:
so each coefficient is a radial table, and near pairs need only two or three of them.

Distances are in diameters of the sphere throughout.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from besov.arrays import Floats, Indices, slices
from besov.covariances.base import Covariance
from besov.covariances.binding import bind
from besov.covariances.compiled import WORTH_COMPILING, Compiled
from besov.covariances.flat import flat_table
from besov.covariances.heat_times import HEAT, heat_times
from besov.covariances.table import PANEL_CELLS, TERMS, RadialTable, look_up, table_nodes, tabulate
from besov.covariances.warped import Warped
from besov.domains import Domain, Euclidean, Hypersphere, Sphere, Torus
from besov.domains.base import squared_distances
from besov.domains.directions import Stretched, directions
from besov.errors import InputError
from besov.spectra import MaternSpectrum

# Below this octave of s, and of the heat kernels' times, curvature is lost in rounding.
_FLAT_BELOW = -46
_SHARES = 20
_NEGLIGIBLE = 1e-13
# A heat kernel has vanished at this many octaves of s above its time, and is constant after that time.
_FADED, _MIXED = 8, 64.0
_LONGEST = 1e8
_ENTRIES_PER_PIECE = 2**14


class CylinderTable(NamedTuple):
    flat: RadialTable
    powers: Floats  # [cell, j] is a piece of the correction's coefficient of share^j
    first_cell: int
    shift: int
    terms: Indices  # how many powers matter in each cell
    round_start: int  # the sphere's columns of a position
    round_stop: int
    wraps: bool  # whether the sphere is a circle, whose positions run from 0 to 2

    @staticmethod
    def loop() -> Callable[..., None]:
        from besov.covariances.product_loops import fill_cylinder

        return fill_cylinder


def share(on_sphere: Any, squared_distance: Any) -> Any:
    """Return the sphere's part of a squared distance, from −1 for none to 1 for the most it can be."""
    return 2 * on_sphere / (np.minimum(squared_distance, 1.0) + 1e-300) - 1


@dataclass(frozen=True, eq=False, repr=False)
class Cylinder(Compiled):
    domain: Domain
    table: CylinderTable

    @property
    def formula(self) -> CylinderTable:
        return self.table

    @property
    def variance(self) -> float:
        return self.table.flat.at_zero + float(self.table.powers[0, 0, 0])

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        if len(x) * len(y) * (1 + self.table.terms.max()) > WORTH_COMPILING:
            return super().between(x, y, upper)
        flat, powers, first_cell, shift, _, start, stop, _ = self.table
        by_power = powers.swapaxes(0, 1).reshape(powers.shape[1], -1)
        matrix, columns, wraps = np.zeros((len(x), len(y))), np.ascontiguousarray(y.T), self.domain.wraps
        for rows in slices(len(x), _ENTRIES_PER_PIECE // max(len(y), 1)):
            first = rows.start if upper else 0
            squares = squared_distances(x[rows], columns[:, first:], wraps)
            on_sphere = squared_distances(x[rows, start:stop], columns[start:stop, first:], wraps[start:stop])
            shares, correction = share(on_sphere, squares), 0
            for pieces in by_power[::-1]:
                correction = correction * shares + look_up(pieces, first_cell, shift, 1.0, squares)
            matrix[rows, first:] = correction + look_up(*flat, squares)
        return matrix


def is_round(domain: Domain) -> bool:
    return isinstance(domain, Sphere | Hypersphere) or (isinstance(domain, Torus) and domain.dimension == 1)


def bind_cylinder(domain: Domain, spectrum: MaternSpectrum, lengths: Floats, variance: float) -> Covariance:
    """Return the covariance on a product of one round factor and Euclidean ones."""
    index, (sphere, columns) = next(
        (index, part)
        for index, part in enumerate(directions(domain))
        if not isinstance(part.domain, Euclidean)
    )
    length = float(lengths[index]) / _diameter(sphere)
    if length > _LONGEST:
        raise InputError(
            f"length={lengths[index]:g} is over {_LONGEST:g} diameters of {sphere!r}. "
            "Give it in the unit of the radius."
        )
    constant, powers, terms = _correction(sphere, spectrum.nu, length)
    factor = variance / (1 + constant.at_zero)
    table = CylinderTable(
        flat_table(MaternSpectrum(spectrum.nu, 3), 3)[0].stretched(length, factor),
        factor * powers,
        constant.first_cell,
        constant.shift,
        terms,
        columns.start,
        columns.stop,
        isinstance(sphere, Torus),
    )
    stretched = Stretched(domain, length / lengths)
    return Warped(domain, np.diag(stretched.columns), Cylinder(stretched, table))


@lru_cache(maxsize=4)
def _correction(sphere: Domain, nu: float, length: float) -> tuple[RadialTable, Floats, Indices]:
    """Return what curvature adds: the table of share⁰, the pieces of all powers, and how many matter."""
    times, weights = heat_times(nu, length, 2.0**_FLAT_BELOW)
    needed = weights * np.maximum(times, times ** (sphere.dimension / 2)) > _NEGLIGIBLE / 100
    octaves = _octaves(times[needed].max(initial=2.0**_FLAT_BELOW))
    at_zero, samples = 0.0, np.zeros((len(table_nodes(octaves, 1)), _SHARES))
    for time, weight in zip(times[needed], weights[needed], strict=True):
        excess, bend = _bend(sphere, float(time))
        at_zero += weight * excess
        samples[: len(bend)] += weight * bend
    series = (samples @ _samples_to_series()).reshape(len(octaves), -1, _SHARES)
    matters = np.abs(series).max(axis=1) > _NEGLIGIBLE * (1 + at_zero)
    terms = (matters * np.arange(1, _SHARES + 1)).max(axis=1).clip(1)
    series *= (np.arange(_SHARES) < terms[:, None])[:, None]
    coefficients = series.reshape(-1, _SHARES) @ _series_to_powers()
    tables = [
        tabulate(lambda _: coefficients[:, power], octaves, 1, at_zero * (power == 0), beyond=0.0)  # noqa: B023
        for power in range(terms.max())
    ]
    powers = np.stack([table.pieces.reshape(-1, TERMS) for table in tables], axis=1)
    return tables[0], powers, np.pad(terms.repeat(PANEL_CELLS), 1, constant_values=1)


@lru_cache(maxsize=256)
def _bend(sphere: Domain, time: float) -> tuple[float, Floats]:
    """Return the product's heat kernel less e^(−s/4τ), its flat counterpart: at zero, and at the nodes."""
    squares = table_nodes(_octaves(time), 1)[:, None]
    on_sphere = np.minimum(squares, 1) * (1 + chebyshev.chebpts1(_SHARES)) / 2
    heat = _heat(sphere, min(time, _MIXED), np.append(on_sphere, 0))
    heat *= max(time / _MIXED, 1) ** (sphere.dimension / 2)
    curved = heat[:-1].reshape(on_sphere.shape) * np.exp((on_sphere - squares) / (4 * time))
    return heat[-1] - 1, curved - np.exp(-squares / (4 * time))


def _heat(sphere: Domain, time: float, squares: Floats) -> Floats:
    """Return the round factor's heat kernel over the flat one's value at zero."""
    if isinstance(sphere, Torus):
        repeats = math.ceil(7 * math.sqrt(time))
        return sum(
            np.exp(-((np.sqrt(squares) + 2 * n) ** 2) / (4 * time)) for n in range(-repeats, repeats + 1)
        )  # type: ignore[return-value]
    shortest = 2.0**_FLAT_BELOW
    to_flat = (time / shortest) ** (sphere.dimension / 2) / _heat_table(sphere, shortest).at_zero
    return to_flat * look_up(*_heat_table(sphere, time), _diameter(sphere) ** 2 * squares)


@lru_cache(maxsize=2)
def _heat_table(sphere: Domain, time: float) -> RadialTable:
    table = bind(sphere, HEAT, _diameter(sphere) * math.sqrt(2 * time), "spectral").radial
    assert table is not None
    return table


def _diameter(sphere: Domain) -> float:
    """Return the longest distance between positions: through a sphere, but round a circle."""
    return sphere.reach if isinstance(sphere, Torus) else 2 * sphere.reach / math.pi


def _octaves(time: float) -> range:
    return range(_FLAT_BELOW, math.ceil(math.log2(time)) + _FADED)


@cache
def _samples_to_series() -> Floats:
    return np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(_SHARES), _SHARES - 1)).T


@cache
def _series_to_powers() -> Floats:
    rows = map(chebyshev.cheb2poly, np.eye(_SHARES))
    return np.array([np.pad(row, (0, _SHARES - len(row))) for row in rows])
