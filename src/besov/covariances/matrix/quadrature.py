"""The frequencies at which a matrix density must be summed, on ℝᵈ and on the torus."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from besov.arrays import Floats
from besov.covariances.matrix.waves import Waves, outer_stds, require_density
from besov.domains.charts import all_tuples, lattice, unit_vectors
from besov.domains.outputs import Numbers
from besov.errors import InputError

# Of the outputs' variances: the mass that may be cut off, and the error of a sum.
_TAIL, _TOLERANCE = 1e-9, 1e-8
_MOST_TRIED, _MOST_MODES, _MOST_WAVES = 2**18, 2**16, 2**20
_DIRECTIONS, _OCTAVES, _DIFFERENCES = 48, 45, 12
_NEAR_OCTAVES, _ZOOMED = 5, 2**12
# A Gauss–Legendre panel of this many nodes is exact for waves that turn by so many radians in half of it.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_RADIANS_PER_PANEL = 10

UNRESOLVED = (
    "Bochner's density falls too slowly, or has too sharp a jump or peak, to be summed accurately in {} "
    "dimension(s). If it ends at some frequency, or may be cut there, give that as `band`. Slow tails are "
    "fine in a smooth, real density that depends only on |p|. Make a thin peak a kernel of its own."
)


@dataclass(frozen=True, eq=False)
class Density:
    """A matrix density and what has been found out about it, at unit length."""

    at: Callable[[Floats], Numbers]  # from (k, d) frequencies to (k, q, q)
    dimension: int
    is_real: bool
    band: Floats | None
    _by_panels: dict[bytes, Waves] = field(default_factory=dict)

    @cached_property
    def _rays(self) -> tuple[Floats, Numbers]:
        """Frequencies along rays, as (directions, radii, d), and the share of the mass near each."""
        count = _DIRECTIONS * (self.dimension > 1)
        others = np.random.default_rng(0).standard_normal((count, self.dimension))
        directions = np.vstack([np.eye(self.dimension), others / np.linalg.norm(others, axis=1)[:, None]])
        outputs = self.at(np.ones((1, self.dimension))).shape[1]
        per_octave = 8 if count else max(1024 // outputs**2, 64)
        radii = 2.0 ** np.arange(-_OCTAVES, _OCTAVES, 1 / per_octave)
        frequencies = np.vstack([directions, -directions])[:, None] * radii[:, None]
        rows = frequencies.reshape(-1, self.dimension)
        masses = self.at(rows) * np.tile(radii**self.dimension, 2 * len(directions))[:, None, None]
        masses /= outer_stds(masses)
        require_density(rows, masses, np.roll(masses, len(rows) // 2, axis=0) if self.is_real else None)
        return frequencies, masses.reshape(len(frequencies), len(radii), *masses.shape[1:])

    @cached_property
    def is_isotropic(self) -> bool:
        """Whether it is a real function of |p|."""
        masses = self._rays[1]
        if self.band is not None or np.abs(masses - masses[0].real).sum() >= _TAIL:
            return False
        on_axis = np.linalg.norm(self.thinnest) * np.eye(self.dimension)[0]
        return math.isclose(*self._sizes(np.array([self.thinnest, on_axis])), rel_tol=1e-6)

    @cached_property
    def typical(self) -> float:
        """A frequency with about as much mass below it as above."""
        frequencies, masses = self._rays
        below = np.cumsum(np.einsum("drii->r", masses).real)
        return float(frequencies[0, np.searchsorted(below, below[-1] / 2), 0])

    @cached_property
    def _limits(self) -> Floats:
        """The highest frequency that matters along each axis."""
        if self.band is not None:
            return self.band
        frequencies, masses = self._rays
        along = np.abs(frequencies).reshape(-1, self.dimension)
        sizes = np.einsum("drii->dr", masses).real.ravel()
        order = np.argsort(-along, axis=0)
        last = (np.cumsum(sizes[order], axis=0) > _TAIL).argmax(axis=0)
        limits = 1.1 * np.take_along_axis(along, order, axis=0)[last, np.arange(self.dimension)]
        limits = np.maximum(limits, 1.1 * np.abs(self.thinnest))
        # The rays can miss a thin ridge, which then shows at the edge of the box.
        count = min(int(_MOST_MODES ** (1 / self.dimension)), 255)
        for _ in range(16):
            rows = all_tuples([np.linspace(-limit, limit, count) for limit in limits])
            sizes = np.abs(np.einsum("kii->ki", self.at(rows)))
            at_edges = (np.abs(rows) == limits).T @ sizes
            if not (cut := (at_edges > _TAIL * sizes.sum(axis=0)).any(axis=1)).any():
                return limits
            limits = limits * np.where(cut, 1.3, 1)
        raise InputError(UNRESOLVED.format(self.dimension))

    @cached_property
    def _sharpest(self) -> Floats:
        """Rows of frequencies at which there may be a peak that a grid could step over."""
        frequencies, masses = self._rays
        return np.array([_roughest(frequencies, np.einsum("drii->dr", masses).real), self.thinnest])

    @cached_property
    def thinnest(self) -> Floats:
        """The top of the thinnest peak near the typical frequency, which is sought along far closer rays."""
        dimension, samples = self.dimension, max(_MOST_TRIED // self._rays[1].shape[-1] ** 2, 2**15)
        if dimension > 3:
            return self.typical * np.eye(dimension)[0]
        directions = np.array([[1.0], [-1.0]])
        if dimension > 1:
            # An odd number, since a real density is the same in opposite directions.
            count = int(samples ** (1 - 1 / dimension)) | 1
            directions = unit_vectors(lattice(count, dimension - 1))
        radii = self.typical * 2 ** np.linspace(-_NEAR_OCTAVES, _NEAR_OCTAVES, samples // len(directions))
        frequencies = directions[:, None] * radii[:, None]
        sizes = self._sizes(frequencies.reshape(-1, dimension)).reshape(len(directions), -1)
        near = _roughest(frequencies, sizes * radii**dimension)
        # The rays may have met only its foot.
        steps = np.linspace(-2, 2, round(_ZOOMED ** (1 / dimension))) * (radii[1] / radii[0] - 1)
        rows = near + np.linalg.norm(near) * all_tuples([steps] * dimension)
        return rows[self._sizes(rows).argmax()]

    def _sizes(self, rows: Floats) -> Floats:
        """Return the trace of the density, with each output in a unit of its own."""
        diagonals = np.einsum("kii->ki", self.at(rows)).real
        return (diagonals / (diagonals.sum(axis=0) + 1e-300)).sum(axis=1)

    @cached_property
    def fading(self) -> tuple[Waves, Floats] | None:
        """Evenly spaced waves and the offsets up to which they hold, if the kernel has faded by then."""
        count, uneven = 15, np.sqrt(np.arange(self.dimension) + 1 / 7) % 1
        while self.band is None and count <= min(_MOST_TRIED ** (1 / self.dimension), _MOST_MODES / 2):
            steps = 2 * self._limits / count
            rows = all_tuples([step * (np.arange(count) - count // 2) for step in steps])
            masses = self.at(rows) * steps.prod()
            unshifted = _summed(masses, count, 0 * steps)
            # The repeats that the spacing causes have other phases on a shifted grid, and so come to light.
            errors = (
                _summed(self.at(rows + shift * steps) * steps.prod(), count, shift) - unshifted
                for shift in (uneven, *self._sharpest / steps % 1)
            )
            if masses.any() and all(np.all(abs(one) <= _TOLERANCE * outer_stds(masses)) for one in errors):
                return Waves.of(rows, masses, self.is_real), 0.5 / steps
            count = 2 * int(0.65 * count) + 1
        return None

    def _gauss(self, panels: Floats) -> tuple[Floats, Numbers]:
        """Return a rule with so many panels on each side of zero, where a density often has a kink."""
        halves = self._limits / panels / 2
        nodes = [
            (2 * np.arange(-n, n)[:, None] + 1 + _NODES) * h for n, h in zip(panels, halves, strict=True)
        ]
        weights = (
            all_tuples([np.tile(_WEIGHTS, 2 * int(count)) for count in panels]).prod(axis=1) * halves.prod()
        )
        rows = all_tuples([line.ravel() for line in nodes])
        return rows, self.at(rows) * weights[:, None, None]

    @cached_property
    def _least_panels(self) -> int:
        """How many it takes to integrate the density itself."""
        most = int(_MOST_TRIED ** (1 / self.dimension) + 0.01) // (2 * len(_NODES))
        if most > 1:
            rows, finest = self._gauss(np.full(self.dimension, most))
            whole = finest.sum(axis=0)
            sees_peaks = self.band is not None or all(self._sees(peak, rows) for peak in self._sharpest)
            for panels in 2 ** np.arange(int(math.log2(most)) if sees_peaks else 0):
                error = self._gauss(np.full(self.dimension, panels))[1].sum(axis=0) - whole
                if np.all(np.abs(error) <= _TAIL * outer_stds(finest)):
                    return int(panels)
        raise InputError(UNRESOLVED.format(self.dimension))

    def _sees(self, peak: Floats, rows: Floats) -> bool:
        nearest = rows[np.abs((rows - peak) / self._limits).sum(axis=1).argmin()]
        seen, top = np.einsum("kii->k", self.at(np.array([nearest, peak]))).real
        return bool(seen > top / 2)

    def lasting(self, offsets: Floats) -> Waves:
        """Return waves that hold for points up to these offsets apart, for a kernel that fades slowly."""
        needed = self._least_panels + np.pi * self._limits * offsets / _RADIANS_PER_PANEL
        panels = np.ceil(2 ** (np.ceil(2 * np.log2(needed)) / 2))
        if np.prod(2 * len(_NODES) * panels) > _MOST_WAVES:
            raise InputError(
                f"Points {np.max(self._limits * offsets):.3g} of its shortest waves apart are too far "
                "for a Bochner kernel that fades slowly. Use closer ones, or a smooth density with no band."
            )
        if (key := panels.tobytes()) not in self._by_panels:
            self._by_panels[key] = Waves.of(*self._gauss(panels), self.is_real)
        return self._by_panels[key]

    def on_lattice(self, periods: Floats) -> Waves:
        """Return the waves of a torus, over its volume."""
        if self.band is None:
            shares = periods / np.exp(np.log(periods).mean())
            highest = np.maximum(np.floor((shares * _MOST_MODES ** (1 / self.dimension) - 1) / 2), 1)
        else:
            highest = np.floor(self.band * periods * (1 + 1e-12))
        if np.prod(2 * highest + 1) > _MOST_WAVES:
            raise InputError(f"Bochner's density spans over {_MOST_WAVES:,} modes. Give a narrower band.")
        modes = all_tuples([np.arange(-last, last + 1) for last in highest])
        masses = self.at(modes / periods) / periods.prod()
        outermost = masses[np.any(np.abs(modes) > 0.85 * highest, axis=1)]
        if self.band is None and np.any(np.abs(outermost).sum(axis=0) > _TOLERANCE * outer_stds(masses)):
            raise InputError(UNRESOLVED.format(self.dimension))
        return Waves.of(modes / periods, masses, self.is_real)


def _roughest(frequencies: Floats, sizes: Floats) -> Floats:
    """Return the frequency at which the sizes along some rays are farthest from a smooth curve."""
    roughness = np.abs(np.diff(sizes, _DIFFERENCES))
    direction, radius = np.unravel_index(roughness.argmax(), roughness.shape)
    return frequencies[direction, radius + _DIFFERENCES // 2]


def _summed(masses: Numbers, count: int, shift: Floats) -> Numbers:
    """Return the kernel over one period, from the masses on a grid that is shifted by a share of its step."""
    shaped = masses.reshape((count,) * len(shift) + masses.shape[1:])
    values = np.fft.ifftn(shaped, axes=range(len(shift)), norm="forward").reshape(masses.shape)
    return (
        values * np.exp(2j * np.pi * all_tuples([np.fft.fftfreq(count)] * len(shift)) @ shift)[:, None, None]
    )
