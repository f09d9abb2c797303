"""The names that people give to coordinates."""

import re
import unicodedata
from collections.abc import Sequence

_PLACE = r"((decimal|station|site|gps) ?)?"
_DEGREES = r"( ?(deg|degrees?|dd|decimal|dms|wgs ?84))*"
_LENGTH = r"( (m|km|ft|metres|meters|coord))?"
_SPELLINGS = {
    "lon": rf"{_PLACE}(lon|long|lng|longitude)s?{_DEGREES}( e| east)?",
    "lat": rf"{_PLACE}(lat|latitude)s?{_DEGREES}( n| north)?",
    "x": rf"(x|easting){_LENGTH}",
    "y": rf"(y|northing){_LENGTH}",
    "z": rf"z{_LENGTH}",
}


def fold(name: str) -> str:
    """Return a name without the differences that a user does not see or mean."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def axis_of(name: str) -> str | None:
    """Return the axis that a column's name stands for: lon, lat, x, y, z or none."""
    words = " ".join(re.findall(r"[^\W_]+", fold(name)))
    return next((axis for axis, spelling in _SPELLINGS.items() if re.fullmatch(spelling, words)), None)


def column_order(axes: Sequence[str], names: Sequence[object]) -> list[int]:
    """Return a column for each axis: those named for longitude and latitude, and the others in turn."""
    meanings = [axis_of(str(name)) for name in names]
    named = {axis: meanings.index(axis) for axis in ("lon", "lat") if axis in axes and axis in meanings}
    others = [index for index in range(len(names)) if index not in named.values()]
    return [named.pop(axis) if axis in named else others.pop(0) for axis in axes]
