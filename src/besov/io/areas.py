"""The polygons of a GeoJSON file, as a mask."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.errors import InputError


@dataclass(frozen=True, eq=False)
class Area:
    """Polygons, each an outer ring and then its holes. Call it on points to tell which are inside."""

    polygons: list[list[Floats]]
    degrees: bool  # whether the first coordinate repeats every 360

    @property
    def bounds(self) -> Floats:
        corners = np.vstack([rings[0] for rings in self.polygons])
        return np.column_stack([corners.min(axis=0), corners.max(axis=0)])

    def __call__(self, points: Floats) -> NDArray[np.bool_]:
        from matplotlib.path import Path as Outline

        inside, places = np.zeros(len(points), bool), points[:, :2].copy()
        for rings in self.polygons:
            low, high = rings[0].min(axis=0), rings[0].max(axis=0)
            if self.degrees:
                places[:, 0] = low[0] + (points[:, 0] - low[0]) % 360
            near = np.flatnonzero(((places >= low) & (places <= high)).all(axis=1))
            inside[near] |= np.logical_xor.reduce(
                [Outline(ring).contains_points(places[near]) for ring in rings]
            )
        return inside


def read_area(path: Path, degrees: bool) -> Area:
    try:
        polygons = [
            [np.array([corner[:2] for corner in ring], float).reshape(len(ring), 2) for ring in rings]
            for rings in _polygons(json.loads(path.read_bytes()))
            if rings
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot read {path} as GeoJSON ({error}). Export the area in that format."
        ) from None
    if not polygons or any(
        len(ring) < 3 or not np.isfinite(ring).all() for rings in polygons for ring in rings
    ):
        raise InputError(
            f"{path} must hold polygons, each of three corners or more, round where sites may go."
        )
    return Area(polygons, degrees)


def _polygons(item: Any) -> Iterator[Any]:
    if item["type"] == "Polygon":
        yield item["coordinates"]
    elif item["type"] == "MultiPolygon":
        yield from item["coordinates"]
    for part in filter(None, [*item.get("features", ()), *item.get("geometries", ()), item.get("geometry")]):
        yield from _polygons(part)
