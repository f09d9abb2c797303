"""The covariances of curl-free and of divergence-free fields, from the spectrum of their potential.

With k the potential's covariance they are −∇∇ᵀk and (∇∇ᵀ − Δ)k; on a sphere the second is the first turned by
a right angle. Both are A·I + B·zzᵀ/|z|² in the offset z. Differentiating a table would lose half its digits,
so −Δk is made from its own spectrum, and A and B follow by integration.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, singledispatch
from itertools import product
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.covariances.binding import Variance, as_variance
from besov.covariances.ewald import Cell
from besov.covariances.flat import flat_table
from besov.covariances.lattice import LatticeSum, lattice_sum
from besov.covariances.matrix.periodic import PeriodicVectors, VectorLattice
from besov.covariances.matrix.table import MatrixTable
from besov.covariances.matrix.tabulated import Tabulated
from besov.covariances.spherical import spherical_table
from besov.covariances.table import RadialTable, look_up, table_nodes, tabulate
from besov.domains import Domain, Sphere, Torus
from besov.domains.vectors import Vectors
from besov.errors import InputError
from besov.spectra import Spectrum

_GAUSS = np.polynomial.legendre.leggauss(5)
_LEAST_LOG_VARIANCE = -300


@dataclass(frozen=True)
class Steepened(Spectrum):
    """u² k(u): how the energy of a field's gradient is spread over frequencies."""

    potential: Spectrum

    def log_shape(self, u: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.potential.log_shape(u) + 2 * np.log(u) + np.log(self.potential.kept(u))

    def log_scale(self, length: float) -> float:
        return self.potential.log_scale(length)

    @property
    def detail(self) -> int:
        return self.potential.detail


class Potential(NamedTuple):
    spectrum: Spectrum
    length: float
    variance: Variance

    def has_gradient(self, dimension: int) -> bool:
        u = 2.0 ** np.array([70.0, 80.0])
        far, farther = Steepened(self.spectrum).log_shape(u) + (dimension + 0.01) * np.log(u)
        return bool(farther <= far)

    def energy(self, log_trace: float, steepened_log_trace: float) -> float:
        """Return the mean square of the gradient, given the logs of both spectra's sums."""
        if not steepened_log_trace - log_trace > _LEAST_LOG_VARIANCE:
            raise InputError(f"At length={self.length:g} the potential is constant. Use a shorter length.")
        variance = as_variance(self.variance, log_trace, self.spectrum, self.length)
        return variance * math.exp(steepened_log_trace - log_trace) / self.length**2


@dataclass(frozen=True, eq=False, repr=False)
class Helmholtz(Covariance):
    """The covariance of a field that is curl-free or divergence-free, as its `domain` says."""

    domain: Vectors
    gradient: MatrixTable  # the curl-free covariance with the same potential; on a torus, that of flat space


@dataclass(frozen=True, eq=False, repr=False)
class _Isotropic(Tabulated, Helmholtz):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class _Periodic(PeriodicVectors, Helmholtz):
    pass


@singledispatch
def bind_helmholtz(domain: Domain, space: Vectors, potential: Potential) -> Covariance:
    """Return the covariance of the field on `space` that has this potential."""
    gradient, table = _in_flat_space(space, potential, flat_table(potential.spectrum, domain.dimension)[1])
    return _Isotropic(domain=space, gradient=gradient, table=table)


@bind_helmholtz.register
def _(domain: Sphere, space: Vectors, potential: Potential) -> Covariance:
    length = potential.length / domain.radius
    shape, log_trace = spherical_table(Steepened(potential.spectrum), length, 2, False)
    energy = potential.energy(spherical_table(potential.spectrum, length, 2, False)[1], log_trace)
    gradient, table = _tables(space, shape.stretched(domain.radius, energy), curved=True)
    return _Isotropic(domain=space, gradient=gradient, table=table)


class _MeanlessCell(Cell):
    """A torus for a spectrum with no constant mode, so that errors are weighed against the longest waves."""

    @property
    def lowest(self) -> float:
        return float(self.wavenumbers.min())

    def __hash__(self) -> int:
        # Plans are cached by their cell, and must not be taken for those of a plain one.
        return hash((*self, "meanless"))


@bind_helmholtz.register
def _(domain: Torus, space: Vectors, potential: Potential) -> Covariance:
    cell, (spectrum, length, _) = Cell(domain.periods, 0), potential
    log_trace = lattice_sum(cell, spectrum, length)[2]
    terms, _, steepened_log_trace = lattice_sum(_MeanlessCell(*cell), Steepened(spectrum), length)
    terms = terms.times(potential.energy(log_trace, steepened_log_trace))
    # The kernel of flat space has the same density of variance over the wave vectors.
    variance = as_variance(potential.variance, log_trace, spectrum, length)
    log_flat_trace = log_trace - cell.log_volume + domain.dimension * math.log(length)
    gradient, flat = _in_flat_space(space, potential._replace(variance=variance), log_flat_trace)
    near = _tables(space, terms.near)[1]
    near = near.with_tables([table.cut(terms.radius) for table in near.tables])
    modes, amplitudes = _polarised(terms, space.diverges)
    lattice = VectorLattice(terms.periods, near, terms.radius, modes, amplitudes, int(terms.highest.max()))
    return _Periodic(domain=space, gradient=gradient, terms=lattice, in_flat_space=flat)


def _in_flat_space(space: Vectors, potential: Potential, log_trace: float) -> tuple[MatrixTable, MatrixTable]:
    shape, steepened_log_trace = flat_table(Steepened(potential.spectrum), space.dimension)
    return _tables(space, shape.stretched(potential.length, potential.energy(log_trace, steepened_log_trace)))


def _tables(space: Vectors, laplacian: RadialTable, curved: bool = False) -> tuple[MatrixTable, MatrixTable]:
    """Return the gradient's covariance and the field's own, from −Δk. If `curved`, its unit is the radius."""
    dimension, octaves, detail = space.dimension, laplacian.octaves, laplacian.detail
    s, at = table_nodes(octaves, detail), partial(look_up, *laplacian._replace(scale=1.0))
    cosine, foreshortening = 1 - curved * s / 2, 1 - curved * s / 4
    # By the divergence theorem, the slope at a distance is the mean of −Δk within it, over the dimension.
    *within, whole = _means_within(at, np.append(s, 2.0**octaves.stop), dimension)
    values, means = at(s) - curved * whole, np.array(within) - curved * whole
    slope = means / (dimension * foreshortening)
    along = (values - dimension * cosine * slope) / foreshortening

    def table(plain: Floats, along: Floats, variance: float) -> MatrixTable:
        beyond = None if curved else 0.0
        first = tabulate(lambda _: plain, octaves, detail, variance, beyond)._replace(scale=laplacian.scale)
        second = tabulate(lambda _: along, octaves, detail, 0.0, beyond)._replace(scale=laplacian.scale)
        return MatrixTable.of([first, second], [np.eye(space.width)])

    each = (laplacian.at_zero - curved * whole) / dimension
    gradient = table(slope, along, each)
    if space.diverges:
        return gradient, gradient
    return gradient, table(
        values - cosine * slope, curved * s * slope - cosine * along, (dimension - 1) * each
    )


def _means_within(function: Callable[[Floats], Floats], s: Floats, dimension: int) -> Floats:
    """Return the means of a function of the squared radius over balls, given their rising squared radii."""
    nodes, weights = _GAUSS
    radii = np.sqrt(s)
    inner = np.append(0, radii[:-1])
    samples = inner[:, None] + np.outer(radii - inner, (nodes + 1) / 2)
    shells = (function(samples**2) * samples ** (dimension - 1)) @ weights * (radii - inner) / 2
    return dimension * np.cumsum(shells) / radii**dimension


def _polarised(terms: LatticeSum, longitudinal: bool) -> tuple[np.ndarray, Floats]:
    """Return a scalar series' modes as waves that swing along their direction, or else across it."""
    dimension, kept = len(terms.periods), terms.weights > 0
    signs = np.array(list(product((1, -1), repeat=dimension)))
    modes = (terms.modes[kept, None] * signs).reshape(-1, dimension)
    # A product of cosines is the mean of the waves of every sign, and opposite waves are alike.
    modes *= np.sign(modes[np.arange(len(modes)), (modes != 0).argmax(axis=1)])[:, None]
    modes, which = np.unique(modes, axis=0, return_inverse=True)
    stds = np.sqrt(np.bincount(which.ravel(), np.repeat(terms.weights[kept], len(signs))) / len(signs))
    bases = np.linalg.qr((modes / terms.periods)[:, :, None], mode="complete")[0].mT
    directions = (bases[:, :1] if longitudinal else bases[:, 1:]) * stds[:, None, None]
    return np.repeat(modes, directions.shape[1], axis=0), np.ascontiguousarray(
        directions.reshape(-1, dimension)
    )
