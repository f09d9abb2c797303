"""What every domain offers."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats, require
from besov.domains.names import column_order
from besov.errors import InputError


class Domain(ABC):
    """A space that measurements live on.

    Users give *points*, in the domain's own coordinates. Everything below the door works on *positions*:
    Cartesian coordinates in which a small straight-line distance is the distance on the domain.
    """

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The number of independent directions."""

    @property
    def axes(self) -> tuple[str, ...]:
        """The names of a point's coordinates."""
        return cartesian_axes(self.dimension)

    @property
    def wraps(self) -> Floats:
        """The period of each coordinate of a position, or 0 where it has none."""
        return np.zeros(self.dimension)

    @property
    def reach(self) -> float:
        """The longest distance along `ray`."""
        return math.inf

    @property
    def least_smoothness(self) -> float:
        """The Matérn ν that a kernel must exceed for its variance to be finite everywhere."""
        return 0.0

    @property
    def usual_trend(self) -> str | None:
        """What `trend="auto"` stands for."""
        return "constant"

    def shaped(self, points: ArrayLike, name: str) -> Floats:
        """Return `points` as an (n, len(axes)) array. A table's longitude and latitude are found by name."""
        array, width = as_floats(points, name), len(self.axes)
        if array.ndim < 2 and (width == 1 or array.size in (0, width)):
            array = array.reshape(-1, width)
        if array.ndim != 2 or array.shape[1] != width:
            remedy = "Transpose it." if array.ndim == 2 and len(array) == width else "Give one row per point."
            raise InputError(
                f"{name} has shape {array.shape}, but {self!r} needs (n, {width}): "
                f"{', '.join(self.axes)}. {remedy}"
            )
        return array[:, column_order(self.axes, points.columns)] if hasattr(points, "columns") else array

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        """Return `points` in shape, or raise an `InputError` naming the rows that are not on the domain."""
        array = self.shaped(points, name)
        require(
            np.isfinite(array),
            f"A coordinate is missing or infinite in {{rows}} of {name}. Fix or remove it.",
        )
        return array

    def embed(self, points: Floats) -> Floats:
        """Return the positions of checked points."""
        # Compiled loops would be compiled again for an array that is read-only.
        return np.require(points, requirements=["C", "W"])

    def settle(self, positions: Floats) -> Floats:
        """Return the nearest positions that lie on the domain."""
        return positions

    def chords(self, x: Floats, y: Floats) -> Floats:
        """Return the matrix of straight-line distances between two sets of positions."""
        return np.sqrt(squared_distances(x, y.T, self.wraps))

    def ray(self, distances: Floats) -> Floats:
        """Return positions at the given distances from `ray(0)`, along one geodesic."""
        return np.outer(distances, np.eye(self.dimension)[0])

    def linear_terms(self, positions: Floats) -> dict[str, Floats]:
        """Return the columns that a linear trend adds to a constant, by name."""
        return dict(zip(cartesian_axes(positions.shape[1]), positions.T, strict=True))

    def noise_at(self, positions: Floats, variance: float | Floats) -> float | Floats:
        """Return the noise's variance at each position, given the common one or each output's."""
        return variance

    def extent(self, points: Floats) -> Floats:
        """Return the (low, high) of each coordinate that a map of these points should cover."""
        return np.column_stack([points.min(axis=0), points.max(axis=0)])

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        """Return, for each coordinate, the multiples of its spacing that cover its extent."""
        steps = extent / spacing[:, None]
        return [
            np.arange(math.floor(low + 1e-9), math.ceil(high - 1e-9) + 1) * step
            for (low, high), step in zip(steps, spacing, strict=True)
        ]

    def axis_attributes(self, axis: str) -> dict[str, str]:
        """Return the NetCDF attributes of a grid's coordinate."""
        return {}


def squared_distances(x: Floats, y_by_axis: Floats, wraps: Floats) -> Floats:
    """Return the squared distances between rows and columns, the short way round where an axis wraps."""
    total = np.zeros((len(x), y_by_axis.shape[1]))
    for here, line, period in zip(x.T, y_by_axis, wraps, strict=True):
        offsets = here[:, None] - line
        if period:
            offsets -= period * np.rint(offsets / period)
        total += np.square(offsets, out=offsets)
    return total


def cartesian_axes(count: int) -> tuple[str, ...]:
    return ("x", "y", "z")[:count] if count <= 3 else tuple(f"x{axis}" for axis in range(count))


def require_domain(domain: object) -> Domain:
    if not isinstance(domain, Domain):
        raise InputError(
            "The domain must be one such as besov.Sphere() or besov.Euclidean(2), "
            f"not {type(domain).__name__}."
        )
    return domain
