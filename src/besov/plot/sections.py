"""What a picture shows of a domain that does not lie flat on a page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats
from besov.domains import Discrete, Domain, Euclidean, Hypersphere, Product, Rotations, Sphere, Torus
from besov.domains.directions import factors
from besov.domains.region import read_bounds
from besov.errors import InputError
from besov.fields import Labels, grids, regions
from besov.fields.tables import as_days
from besov.io.times import date_texts, to_dates

# A section shows the sites within this share of each fixed coordinate's range.
_NEARBY = 0.01
_CELLS_A_SIDE = 250


class _Coordinates(NamedTuple):
    """A domain with a regular grid that stands for one factor, and the way there and back."""

    domain: Domain
    names: tuple[str, ...]
    of_points: Callable[[Floats], Floats] = np.asarray
    to_points: Callable[[Floats], Floats] = np.asarray


@dataclass(frozen=True, eq=False)
class Section:
    """The one or two coordinates that vary in a picture, and the values at which the others are held."""

    domain: Domain
    labels: Labels
    sites: Floats
    at: Mapping[str, Any]

    @cached_property
    def _parts(self) -> list[_Coordinates]:
        names = iter(self.labels.coordinates if self._is_labelled else self.domain.axes)
        return [
            _coordinates(part.domain, tuple(next(names) for _ in part.domain.axes))
            for part in factors(self.domain)
        ]

    @property
    def _is_labelled(self) -> bool:
        return len(self.labels.coordinates) == len(self.domain.axes)

    @cached_property
    def _whole(self) -> Domain:
        return reduce(Product, (part.domain for part in self._parts))

    @cached_property
    def _names(self) -> list[str]:
        return [name for part in self._parts for name in part.names]

    @cached_property
    def _sites(self) -> Floats:
        if len(self._parts) == 1:
            return self._parts[0].of_points(self.sites)
        columns = _split(self.sites, [part.domain for part in factors(self.domain)])
        return np.hstack([part.of_points(own) for part, own in zip(self._parts, columns, strict=True)])

    @cached_property
    def _given(self) -> dict[int, float]:
        columns = {
            name: index for names in (self._whole.axes, self._names) for index, name in enumerate(names)
        }
        for name in self.at.keys() - columns.keys():
            raise InputError(f"at names {name!r}, but the coordinates are {', '.join(self._names)}.")
        return {columns[name]: self._read(columns[name], value) for name, value in self.at.items()}

    def _is_dated(self, column: int) -> bool:
        return self.labels.dates and column == len(self._names) - 1

    def _read(self, column: int, value: Any) -> float:
        if self._is_dated(column) and np.asarray(value).dtype.kind not in "fiu":
            try:
                value = as_days([value])[0]
            except (TypeError, ValueError):
                raise InputError(f"at has {value!r}, which is not a date such as '2011-07-01'.") from None
        if (number := as_floats(value, "at")).ndim or not np.isfinite(number):
            raise InputError(f"at must give {self._names[column]} one finite number, not {value!r}.")
        return float(number)

    @cached_property
    def _view(self) -> tuple[Domain | None, list[int]]:
        """The factor that is shown whole, if there is one, and the columns that vary."""
        spaces = [part.domain for part in factors(self._whole)]
        columns = _split(np.arange(len(self._names))[None], spaces)
        for space, (own,) in zip(spaces, columns, strict=True):
            if isinstance(space, Sphere | Discrete) and not self._given.keys() & set(own):
                return space, own.tolist()
        if not (free := [column for column in range(len(self._names)) if column not in self._given]):
            raise InputError("at holds every coordinate, so there is nothing to draw. Leave one or two free.")
        return self._whole if free == list(range(len(self._names))) and len(free) <= 2 else None, free[:2]

    @cached_property
    def _held(self) -> dict[int, float]:
        """The fixed coordinates: as given, or else the middle one among the sites'."""
        return {
            column: self._given.get(column, _middle(self._sites[:, column]))
            for column in range(len(self._names))
            if column not in self._view[1]
        }

    @property
    def space(self) -> Domain:
        """The domain of the picture."""
        return self._view[0] or Euclidean(len(self._view[1]))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._names[column] for column in self._view[1])

    @property
    def caption(self) -> str:
        """Where the section lies, or nothing if it is the whole domain."""
        return ", ".join(
            place_text(self._names[column], value, self._is_dated(column))
            for column, value in self._held.items()
        )

    @property
    def shows_dates(self) -> bool:
        return self._is_dated(self._view[1][-1])

    def nearby(self) -> tuple[Any, Floats]:
        """Return which sites lie close to the section, and where on it they are."""
        near = np.ones(len(self._sites), bool)
        for column, value in self._held.items():
            near &= is_near(self._sites[:, column], value)
        return near, self._shown(self._sites[near])

    def _shown(self, coordinates: Floats) -> Floats:
        return coordinates[:, self._view[1]] if self._held else coordinates

    def lines(self, spacing: ArrayLike | None, bounds: ArrayLike | None) -> list[Floats]:
        """Return the grid's values along each coordinate that varies."""
        space, sites = self.space, self._shown(self._sites)
        if isinstance(space, Sphere | Discrete):
            covered = sites if len(sites) or bounds is not None else regions.corners(space)
            return grids.grid_lines(space, covered, spacing, bounds)
        if bounds is None:
            covered = self._sites if len(sites) else regions.corners(self._whole)
            extent = self._whole.extent(covered)[self._view[1]]
        else:
            extent = read_bounds(space, bounds)
        spans = np.ptp(extent, axis=1)
        if spacing is None and len(spans) == 2 and spans.all():
            # The coordinates may be in different units.
            spacing = spans / _CELLS_A_SIDE
        lines = grids.grid_lines(space, sites, spacing, extent)
        if self._view[0] is not None:
            return lines
        # Round numbers can lie beyond a wall or a pole.
        return [np.unique(line.clip(*ends)) for line, ends in zip(lines, extent, strict=True)]

    def targets(self, lines: list[Floats]) -> Floats:
        """Return the domain's points on the grid."""
        varying = grids.grid_points(lines)
        coordinates = np.empty((len(varying), len(self._names)))
        coordinates[:, self._view[1]], coordinates[:, list(self._held)] = varying, list(self._held.values())
        columns = _split(coordinates, [part.domain for part in self._parts])
        return np.hstack([part.to_points(own) for part, own in zip(self._parts, columns, strict=True)])


def is_near(coordinates: Floats, value: float) -> Any:
    return np.abs(coordinates - value) <= _NEARBY * (np.ptp(coordinates) if len(coordinates) else 0)


def place_text(name: str, value: float, is_date: bool) -> str:
    return date_texts(to_dates(np.array([value])))[0] if is_date else f"{name} = {value:g}"


def _middle(coordinates: Floats) -> float:
    return float(np.quantile(coordinates, 0.5, method="lower")) if len(coordinates) else 0.0


def _split(points: Any, domains: list[Domain]) -> list[Any]:
    return np.split(points, np.cumsum([len(domain.axes) for domain in domains])[:-1], axis=1)


def _coordinates(factor: Domain, names: tuple[str, ...]) -> _Coordinates:
    if isinstance(factor, Rotations):
        return _Coordinates(Product(Sphere(), Torus(360)), ("lon", "lat", "twist"), _tilts, _rotations)
    if not isinstance(factor, Hypersphere):
        return _Coordinates(factor, names)
    if factor.d == 1:
        return _Coordinates(Torus(360), ("angle",), lambda units: _angles(units) % 360, _unit_vectors)
    domain = Sphere() if factor.d == 2 else Product(Sphere(), Euclidean(factor.d - 2))
    return _Coordinates(
        domain, ("lon", "lat", *(f"lat{k}" for k in range(2, factor.d))), _angles, _unit_vectors
    )


def _angles(units: Floats) -> Floats:
    """Return the longitude, and then how far each further coordinate rises from the earlier ones' span."""
    across = np.hypot.accumulate(units, axis=1)[:, :-1]
    across[:, 0] = units[:, 0]
    return np.degrees(np.arctan2(units[:, 1:], across))


def _unit_vectors(angles: Floats) -> Floats:
    units = np.ones((len(angles), 1))
    for angle in np.radians(angles).T[:, :, None]:
        units = np.hstack([units * np.cos(angle), np.sin(angle)])
    return units


def _tilts(quaternions: Floats) -> Floats:
    """Return the longitude and latitude to which each rotation takes the z axis, and its twist about that."""
    x, y, z, w = quaternions.T
    half_twist, tilt = np.arctan2(z, w), 2 * np.arctan2(np.hypot(x, y), np.hypot(z, w))
    return np.degrees(
        np.column_stack([half_twist - np.arctan2(x, y), np.pi / 2 - tilt, 2 * half_twist % (2 * np.pi)])
    )


def _rotations(tilts: Floats) -> Floats:
    lon, lat, twist = np.radians(tilts).T
    turn, across, along = twist / 2 - lon, np.sin(np.pi / 4 - lat / 2), np.cos(np.pi / 4 - lat / 2)
    return np.column_stack(
        [across * np.sin(turn), across * np.cos(turn), along * np.sin(twist / 2), along * np.cos(twist / 2)]
    )
