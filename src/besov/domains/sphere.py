"""The globe."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_number, require
from besov.domains.base import Domain
from besov.domains.hypersphere import normalised

# Two turns admit every convention for longitude and still catch projected coordinates.
_LARGEST_LONGITUDE = 720.0
# A map goes all the way round unless the sites leave this many degrees of longitude empty.
_WIDEST_MAPPED_GAP = 120.0


@dataclass(frozen=True)
class Sphere(Domain):
    """The surface of a ball. Points are (n, 2): longitude and latitude in degrees.

    Lengths are in the unit of `radius`, so `Sphere(radius=6371)` is the Earth in kilometres.
    """

    radius: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "radius", as_number(self.radius, "radius"))

    @property
    def dimension(self) -> int:
        return 2

    @property
    def axes(self) -> tuple[str, ...]:
        return ("lon", "lat")

    @property
    def wraps(self) -> Floats:
        return np.zeros(3)

    @property
    def reach(self) -> float:
        return math.pi * self.radius

    def check(self, points: ArrayLike, name: str = "points") -> Floats:
        array = super().check(points, name)
        plane = "If they are metres or other projected coordinates, use the plane, Euclidean(2)."
        require(
            (array >= -_LARGEST_LONGITUDE) & (array <= _LARGEST_LONGITUDE),
            f"The coordinates in {{rows}} of {name} are too large for degrees of longitude and latitude. "
            + plane,
        )
        require(
            (array[:, 1] >= -90) & (array[:, 1] <= 90),
            f"The latitude is outside ±90° in {{rows}} of {name}. The order is lon, lat: "
            f"are the columns swapped? {plane}",
        )
        return array

    def embed(self, points: Floats) -> Floats:
        # Rough kernels notice distances of 1e-16, so every name of a place must give the very same position.
        lon = np.radians(points[:, 0] - 360 * np.floor(points[:, 0] / 360 + 0.5))
        ring = self.radius * np.sin(np.radians(90 - np.abs(points[:, 1])))
        height = self.radius * np.sin(np.radians(points[:, 1]))
        return np.column_stack([ring * np.cos(lon), ring * np.sin(lon), height])

    def settle(self, positions: Floats) -> Floats:
        return self.radius * normalised(positions)

    def ray(self, distances: Floats) -> Floats:
        angles = distances / self.radius
        return self.radius * np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])

    def extent(self, points: Floats) -> Floats:
        lon = np.sort((points[:, 0] + 180) % 360 - 180)
        gaps = np.diff(lon, prepend=lon[-1] - 360)
        west = int(gaps.argmax())
        south, north = points[:, 1].min(), points[:, 1].max()
        if gaps[west] > _WIDEST_MAPPED_GAP:
            return np.array([[lon[west], lon[west - 1] + (360 if west else 0)], [south, north]])
        # Sites that go all the way round are a globe, a polar cap or a belt.
        if north - south > 90:
            south, north = -90, 90
        return np.array([[-180.0, 180.0], [-90 if south < -60 else south, 90 if north > 60 else north]])

    def grid_lines(self, extent: Floats, spacing: Floats) -> list[Floats]:
        lon, lat = super().grid_lines(extent, spacing)
        return [lon[lon < lon[0] + 360 - 1e-9], np.clip(lat[np.abs(lat) < 90 + 1e-9], -90, 90)]

    def axis_attributes(self, axis: str) -> dict[str, str]:
        name, direction = {"lon": ("longitude", "east"), "lat": ("latitude", "north")}[axis]
        return {"standard_name": name, "units": f"degrees_{direction}"}
