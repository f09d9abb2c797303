"""Translation-invariant covariances: K(x, y) = Σ exp(2πi p·(y − x)) B(p), over weighted frequencies p."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.matrix.base import BlockCovariance, MatrixCovariance
from besov.covariances.matrix.features import Featured
from besov.domains.components import Components
from besov.domains.outputs import Numbers
from besov.errors import InputError

# Of the outputs' variances: what rounding can do to a density, and what all waves that are dropped add up to.
_ROUNDING, _DROPPED = 1e-9, 1e-10
_FEATURES_AT_ONCE = 256


class Waves(NamedTuple):
    frequencies: Floats  # (count, d), in cycles per unit
    roots: Numbers  # (count, q, q), each times its adjoint being the weighted density

    @classmethod
    def of(cls, frequencies: Floats, masses: Numbers, is_real: bool) -> "Waves":
        """Return the waves that matter. For a real kernel, reversing the frequencies must negate them."""
        units = outer_stds(masses)
        masses = masses / units
        require_density(frequencies, masses, masses[::-1] if is_real else None)
        if is_real:
            # The real part of one wave stands for it and for its mirror image.
            pairs = len(masses) // 2
            frequencies, masses = frequencies[pairs:], masses[pairs:]
            masses[len(masses) - pairs :] *= 2
        sizes = np.einsum("kii->k", masses).real
        order = np.argsort(sizes, kind="stable")
        kept = np.sort(order[np.cumsum(sizes[order]) > _DROPPED])
        values, vectors = np.linalg.eigh(masses[kept])
        roots = np.sqrt(units.diagonal())[:, None] * vectors * np.sqrt(values.clip(0))[:, None]
        return cls(frequencies[kept], roots)

    def features(self, places: Floats) -> Numbers:
        """Return Φ as (n, q, count · q), with K(x, y) = Φ(x) Φ(y)*, or its real part if K is real."""
        phases = np.exp(-2j * np.pi * (places @ self.frequencies.T))
        features = np.einsum("nk,kir->nikr", phases, self.roots, order="C")
        return features.reshape(len(places), self.roots.shape[1], len(self.roots) * self.roots.shape[2])

    def stretched(self, length: float, factor: float) -> "Waves":
        return Waves(self.frequencies / length, self.roots * np.sqrt(factor))


def outer_stds(masses: Numbers) -> Floats:
    """Return the unit of each entry: the product of its two outputs' stds."""
    stds = np.sqrt(np.abs(np.einsum("kii->ki", masses)).sum(axis=0))
    if not stds.any():
        raise InputError("Bochner's density is zero at every frequency tried. Widen it, or give its band.")
    return np.outer(*[np.where(stds > 0, stds, stds.max())] * 2)


def require_density(frequencies: Floats, masses: Numbers, mirrored: Numbers | None) -> None:
    """Refuse masses, in the unit of `outer_stds`, that no kernel has. `mirrored` is for a real one, at −p."""
    sizes = np.abs(masses).max(axis=(1, 2))
    rows = np.flatnonzero(sizes > _DROPPED / len(sizes))
    own = masses[rows]
    faults = {
        "is not Hermitian at {}. Make it equal to its conjugate transpose.": own - own.conj().swapaxes(1, 2),
        "has a negative eigenvalue at {}, so the kernel is not positive definite. Shrink its cross terms.": (
            np.linalg.eigvalsh(own)[:, :1, None].clip(max=0)
        ),
    }
    if mirrored is not None:
        fault = "at {} is not the conjugate of that at −p, so the kernel is complex. Pass is_complex=True."
        faults[fault] = own - mirrored[rows].conj()
    for fault, departures in faults.items():
        for row in rows[np.abs(departures).max(axis=(1, 2)) > _ROUNDING * sizes[rows] + 1e-16][:1]:
            raise InputError("Bochner's density " + fault.format(f"p = {frequencies[row]}"))


@dataclass(frozen=True, eq=False, repr=False)
class Superposed(MatrixCovariance):
    """The sum of the waves that `rule` gives for points up to some offset apart, and zero beyond `reach`."""

    domain: Components
    rule: Callable[[Floats], Waves]
    reach: Floats  # along each axis

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        matrix = np.zeros((len(x), len(y)))
        if not matrix.size:
            return matrix
        here, there = self.domain.split(x)[0], self.domain.split(y)[0]
        offsets = np.maximum(here.max(axis=0) - there.min(axis=0), there.max(axis=0) - here.min(axis=0))
        # Phases are taken from one of the points, so that far-off coordinates cost no precision.
        origin = np.append(there[0], np.zeros(self.domain.width))
        waves = self.rule(offsets)
        for rows in slices(len(waves.roots), _FEATURES_AT_ONCE // waves.roots.shape[1]):
            some = Waves(waves.frequencies[rows], waves.roots[rows])
            matrix += Featured(self.domain, some.features).between(x - origin, y - origin)
        for axis in np.flatnonzero(offsets > self.reach):
            matrix[np.abs(here[:, axis, None] - there[:, axis]) > self.reach[axis]] = 0
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        units = np.hstack([np.zeros((self.domain.width, len(self.reach))), np.eye(self.domain.width)])
        weights = self.domain.split(x)[1]
        return np.einsum("ij,ij->i", weights @ self.between(units, units), weights)


@dataclass(frozen=True, eq=False, repr=False)
class Circulant(BlockCovariance):
    """On a cyclic group, K(x, y) = table[y − x]."""

    domain: Components
    table: Floats

    def blocks(self, x: Floats, y: Floats) -> Floats:
        offsets = np.rint(y - x[:, None]).astype(np.int64) % self.table.shape[:-2]
        return self.table[tuple(np.moveaxis(offsets, -1, 0))].transpose(0, 2, 1, 3)
