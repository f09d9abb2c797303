"""The part of a domain over which sites are spread and errors are sought."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besov.arguments import evaluated
from besov.arrays import Floats, Indices, as_floats
from besov.domains import Discrete, Domain
from besov.domains.charts import Chart, chart, lattice
from besov.domains.directions import factors
from besov.domains.hypersphere import Directions
from besov.errors import InputError

Mask = Callable[[Floats], ArrayLike] | ArrayLike | None
"""True where sites may go: a function of points, or one boolean for each candidate or node."""
Function = Callable[[Floats], Floats]

FEWEST_PROBES, MOST_PROBES = 2**12, 2**22
# The search climbs from the best share of the probes, and after each stage goes on with the best of those.
_FIRST_SHARE, _LATER_SHARE, _FEWEST_CLIMBERS = 1 / 16, 1 / 4, 8
_STAGES, _STEPS_PER_STAGE, _TRIALS, _SHRINKAGE = 10, 4, 8, 0.6
_EMPTY = "The mask leaves no points to choose from. It must be true where sites may go."


@dataclass(frozen=True, eq=False)
class Region(ABC):
    domain: Domain

    @abstractmethod
    def probes(self, count: int) -> Floats:
        """Return about `count` evenly spread points, or all that there are if the region is finite."""

    @abstractmethod
    def peaks(
        self, function: Function, count: int, margin: float = 0, level: float = math.inf
    ) -> tuple[Floats, Floats]:
        """Return points where a function is large, and its values there, starting from `count` probes.

        The best probes climb, and so do all within the share `margin` of the best value or of `level`.
        """

    def maximum(self, function: Function, count: int, margin: float = 0) -> tuple[Floats, float]:
        """Return the point with the largest value that was found, and that value."""
        points, values = self.peaks(function, count, margin)
        return points[values.argmax()], float(values.max())


@dataclass(frozen=True, eq=False)
class Listed(Region):
    """Finitely many points, so that maxima are exact."""

    everything: Floats  # the candidates or nodes
    rows: Indices  # those that the mask leaves

    def probes(self, count: int) -> Floats:
        return self.everything[self.rows]

    def peaks(
        self, function: Function, count: int, margin: float = 0, level: float = math.inf
    ) -> tuple[Floats, Floats]:
        points = self.probes(count)
        return points, function(points)


@dataclass(frozen=True, eq=False)
class Charted(Region):
    """A continuum, on which maxima are estimated from below."""

    chart: Chart
    mask: Callable[[Floats], ArrayLike] | None

    def probes(self, count: int) -> Floats:
        return self.chart.place(self._cube(count)[0])

    def quadrature(self, count: int) -> tuple[Floats, Floats]:
        """Return the probes, and the measure that each stands for."""
        cube, total = self._cube(count)
        points = self.chart.place(cube)
        return points, np.full(len(points), self.chart.density(points) / total)

    def peaks(
        self, function: Function, count: int, margin: float = 0, level: float = math.inf
    ) -> tuple[Floats, Floats]:
        cube, total = self._cube(count)
        spacing = total ** (-1 / self.chart.dimension)
        # Errors and distances often peak on the boundary, so the outermost probes get copies on it.
        outermost = np.abs(cube - 0.5) > (1 - spacing) / 2
        cube = np.vstack([cube, np.where(outermost, np.rint(cube), cube)[outermost.any(axis=1)]])
        values, steps = self._values(function, cube), np.full(cube.shape, spacing)
        rng, share = np.random.default_rng(0), _FIRST_SHARE
        for stage in range(_STAGES):
            rivals = np.count_nonzero(values > min(values.max(), level) * (1 - margin / 2**stage))
            kept = max(round(share * len(cube)), _FEWEST_CLIMBERS, int(rivals))
            best, share = np.argsort(-values, kind="stable")[:kept], _LATER_SHARE
            cube, values, steps = cube[best], values[best], steps[best]
            for _ in range(_STEPS_PER_STAGE):
                self._climb(function, cube, values, steps, rng)
        return self.chart.place(cube), values

    def _climb(
        self, function: Function, cube: Floats, values: Floats, steps: Floats, rng: np.random.Generator
    ) -> None:
        """Move each row to the best of a few random neighbours, or shorten its step. Kinks do no harm."""
        # Near a pole the axes of the cube differ widely in scale, so each learns a step of its own.
        strides = steps[:, None] * np.exp(rng.normal(size=(len(cube), _TRIALS, cube.shape[1])))
        trials = np.clip(cube[:, None] + strides * rng.uniform(-1, 1, strides.shape), 0, 1)
        found = self._values(function, trials.reshape(-1, cube.shape[1])).reshape(-1, _TRIALS)
        better = found.max(axis=1) > values
        best = better, found[better].argmax(axis=1)
        cube[better], values[better], steps[better] = trials[best], found[best], strides[best]
        steps[~better] *= _SHRINKAGE

    def _values(self, function: Function, cube: Floats) -> Floats:
        points, values = self.chart.place(cube), np.full(len(cube), -np.inf)
        if (inside := _allowed(self.mask, points)).any():
            values[inside] = function(points[inside])
        return values

    def _cube(self, count: int) -> tuple[Floats, int]:
        """Return about `count` rows of a lattice that pass the mask, and the size of the whole lattice."""
        total = min(count, MOST_PROBES)
        while True:
            cube = lattice(total, self.chart.dimension)
            cube = cube if self.mask is None else cube[_allowed(self.mask, self.chart.place(cube))]
            if len(cube) >= 0.9 * count or total == MOST_PROBES:
                if not len(cube):
                    raise InputError(_EMPTY)
                return cube, total
            total = min(math.ceil(total * count / max(len(cube), 1)), MOST_PROBES)


def read_region(
    domain: Domain,
    sites: Floats | None = None,
    bounds: ArrayLike | None = None,
    mask: Mask = None,
    candidates: ArrayLike | None = None,
) -> Region:
    """Return the candidates, or the nodes, or what lies within bounds, or the whole domain; less the mask."""
    if candidates is not None:
        if bounds is not None:
            raise InputError("Give either candidates or bounds. To leave out some candidates, use a mask.")
        points = domain.check(candidates, "candidates")
        if not len(points):
            raise InputError("There are no candidates. Give at least one, or leave the argument out.")
        return _listed(domain, points, _allowed(mask, points))
    if bounds is not None and not _has_bounds(domain):
        raise InputError(f"Bounds do not mark out a part of {domain!r}. Use a mask.")
    if isinstance(domain, Discrete):
        points = domain.check(np.arange(domain.size))
        attached = ~np.isin(domain.embed(points)[:, 0], domain.loose)
        return _listed(domain, points, attached & _allowed(mask, points))
    if not (mask is None or callable(mask)):
        raise InputError("A mask of booleans needs the candidates that it belongs to. Or give a function.")
    extent = None if bounds is None else read_bounds(domain, bounds)
    return Charted(domain, chart(domain, extent, domain.check([]) if sites is None else sites), mask)


def read_bounds(domain: Domain, bounds: ArrayLike) -> Floats:
    extent = as_floats(bounds, "bounds")
    if extent.size != 2 * len(domain.axes):
        raise InputError(
            f"bounds must be a low and a high for each of {', '.join(domain.axes)}, not {bounds!r}."
        )
    extent = extent.reshape(-1, 2)
    domain.check(extent.T, "bounds")
    for axis, (low, high) in zip(domain.axes, extent, strict=True):
        if low > high:
            hint = " To cross the date line, count on past 180, as in 170 to 190." * (axis == "lon")
            raise InputError(
                f"The bounds of {axis} run backwards, {low:g} to {high:g}. Give the low one first.{hint}"
            )
    return extent


def mapped_bounds(domain: Domain, sites: Floats) -> Floats | None:
    """Return the bounds of a map of these sites, which on the sphere may be regional; None if it has none."""
    if not len(sites) or not _has_bounds(domain):
        return None
    extent = domain.extent(sites)
    return extent if np.ptp(extent, axis=1).all() else None


def as_returned(domain: Domain, points: Floats) -> Floats:
    """Return checked points as users write them: (n,) if they have one coordinate, and whole for nodes."""
    if points.shape[1] > 1:
        return points
    return points[:, 0].astype(np.int64 if isinstance(domain, Discrete) else float)


def _has_bounds(domain: Domain) -> bool:
    return not any(isinstance(part.domain, Discrete | Directions) for part in factors(domain))


def _listed(domain: Domain, points: Floats, kept: NDArray[np.bool_]) -> Listed:
    if not kept.any():
        raise InputError(_EMPTY)
    return Listed(domain, points, np.flatnonzero(kept))


def _allowed(mask: Mask, points: Floats) -> NDArray[np.bool_]:
    if mask is None:
        return np.ones(len(points), bool)
    if callable(mask):
        return evaluated(mask, points, "mask") != 0
    flags = np.asarray(mask)
    if flags.dtype != np.bool_ or flags.shape != (len(points),):
        raise InputError(
            f"mask holds {flags.dtype} in shape {flags.shape}. Give a function of points, "
            f"or one boolean for each of the {len(points):,} candidates."
        )
    return flags
