"""Coordinate reference systems, as WKT. All but the Earth's own go through pyproj."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from besov.arrays import Floats
from besov.domains import Discrete, Domain, Sphere
from besov.errors import InputError
from besov.fields import Labels
from besov.fields.grids import without_time
from besov.io.coordinates import EARTH
from besov.io.datasets import extra

WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433],AXIS["Latitude",NORTH],AXIS["Longitude",EAST],AUTHORITY["EPSG","4326"]]'
)
_WGS84_MAPPING = {
    "grid_mapping_name": "latitude_longitude",
    "semi_major_axis": 6378137.0,
    "inverse_flattening": 298.257223563,
    "longitude_of_prime_meridian": 0.0,
    "crs_wkt": WGS84,
}


def is_map(domain: Domain) -> bool:
    """Whether a domain has two coordinates in space."""
    return not isinstance(domain, Discrete) and len(without_time(domain).axes) == 2


def read_system(text: str, domain: Domain) -> str:
    """Return the system that a code, WKT or a PROJ string names, if the domain's points can be in it."""
    system = _parsed(text)
    if not is_map(domain):
        raise InputError("--crs is for a field over two coordinates. Leave it out.")
    if isinstance(without_time(domain), Sphere) and not system.is_geographic:
        raise InputError(
            f"--crs says what the coordinates are, and {system.name} is not in longitude and latitude. "
            "If they are projected, add --domain plane. To map in it, give --like a grid in that system."
        )
    return system.to_wkt()


def system_of(domain: Domain, labels: Labels) -> str | None:
    """Return the system of a field's coordinates, if it is known."""
    return labels.crs or (WGS84 if without_time(domain) == EARTH else None)


def grid_mapping(system: str) -> dict[str, Any]:
    """Return the attributes that describe a system in the CF conventions."""
    # pyproj warns of parameters that have no attribute, but the WKT beside them has them all.
    with warnings.catch_warnings(action="ignore"):
        mapping = _WGS84_MAPPING if system == WGS84 else _parsed(system).to_cf()
    return {"long_name": "coordinate reference system"} | mapping


def axis_descriptions(system: str) -> list[dict[str, str]]:
    """Return the attributes of a system's x and y in the CF conventions."""
    if system == WGS84:
        return [EARTH.axis_attributes(axis) for axis in EARTH.axes]
    return sorted(_parsed(system).cs_to_cf()[:2], key=lambda attributes: attributes["axis"])


def converted(points: Floats, source: str, target: str) -> Floats:
    """Return points in another system, with NaN for those outside it, or themselves if it is the same."""
    if source == target or _parsed(source).equals(_parsed(target), ignore_axis_order=True):
        return points
    transformer = extra("pyproj", "geotiff").Transformer.from_crs(source, target, always_xy=True)
    moved = np.column_stack(transformer.transform(*points.T))
    return np.where(np.isfinite(moved), moved, np.nan)


def _parsed(text: str) -> Any:
    pyproj = extra("pyproj", "geotiff")
    # Given a mere word, pyproj takes whichever system has a name like it.
    if text.isdecimal() or set(text) & set(":[="):
        with suppress(pyproj.exceptions.CRSError):
            return pyproj.CRS.from_user_input(text)
    raise InputError(
        f"{text[:80]!r} is not a coordinate reference system. Give --crs a code, such as EPSG:32632."
    )
