"""Longitudes and latitudes in degrees, minutes and seconds, or with N, S, E and W."""

import math
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from besov.arrays import Floats
from besov.domains.names import fold
from besov.io.notation import Notation
from besov.io.numbers import convert, read_numbers, to_number
from besov.io.table import Table, is_numeric

# The positive hemisphere, then the negative one.
_HEMISPHERES = {"longitude": "EW", "latitude": "NS"}
_PART = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"""(?P<before>[NSEW+−-])?\s*
    (?P<degrees>{_PART})
    (?: (?:\s*(?:[°º˚d:-]|deg)\s*|\s+) (?P<minutes>{_PART})
        (?: (?:\s*(?:['′’´:-]|(?P<lettered>m))\s*|\s+) (?P<seconds>{_PART})
            \s*(?:["″”]|['′’]{{2}}|(?(lettered)s))?
        | \s*['′’´m]? )
    | \s*(?:[°º˚d]|deg)? )
    \s*(?P<after>[NSEWnsew])?""",
    re.VERBOSE,
)


def to_degrees(text: str, hemispheres: str) -> float:
    """Return the signed degrees in a piece of text, or NaN. `hemispheres` is "NS" or "EW"."""
    if (found := _ANGLE.fullmatch(text.strip())) is None:
        return to_number(text)
    signs = [sign.upper() for sign in (found["before"], found["after"]) if sign] or ["+"]
    parts = [to_number(part) for part in found.group("degrees", "minutes", "seconds") if part]
    whole = all(part.is_integer() for part in parts[:-1])
    if len(signs) > 1 or signs[0] not in f"+−-{hemispheres}" or not whole or max(parts[1:], default=0) >= 60:
        return math.nan
    size = sum(part / 60**place for place, part in enumerate(parts))
    return size if signs[0] in f"+{hemispheres[0]}" else -size


def read_angles(table: Table, columns: Sequence[int], notation: Notation) -> list[Floats]:
    """Return the longitudes and the latitudes in two columns, and in any that go on with their parts."""
    lon, after_lon = _with_parts(table, columns[0], notation, "longitude")
    lat, after_lat = _with_parts(table, columns[1], notation, "latitude")
    east, north = _signs(table, after_lon, "EW"), _signs(table, after_lat, "NS")
    if east is None or north is None:
        return [_as_headed(table, columns[0], lon, "west"), _as_headed(table, columns[1], lat, "south")]
    return [np.where(lon < 0, lon, lon * east), np.where(lat < 0, lat, lat * north)]


def _as_headed(table: Table, column: int, angles: Floats, side: str) -> Floats:
    """Return angles that have no signs as negative, if their name or unit gives that side alone."""
    titles = (table.header.names[column], *table.header.units[column : column + 1])
    words = set(re.findall("[a-z]+", " ".join(map(fold, titles)).replace("deg", " ")))
    sides = words & {"e", "w", "n", "s", "east", "west", "north", "south"}
    return -angles if sides and sides <= {side, side[0]} and not (angles < 0).any() else angles


def _with_parts(table: Table, column: int, notation: Notation, name: str) -> tuple[Floats, int]:
    """Return the angles in columns such as lat_deg, lat_min and lat_sec, and the place of the next column."""
    angles, names = _read(table, column, notation, name), [*map(fold, table.header.names), ""]
    stem, degrees, _ = names[column].partition("deg")
    if degrees and not np.any(angles % 1 > 0):
        for word, per_degree in (("min", 60), ("sec", 3600)):
            if not names[column + 1].startswith(stem + word):
                break
            column += 1
            parts = read_numbers(table, column, notation)
            if (beyond := np.flatnonzero(np.abs(parts) >= 60)).size:
                raise table.fault(
                    column, beyond, "is 60 or more. If it is no part of an angle, rename its column."
                )
            angles = angles + np.copysign(parts / per_degree, angles)
    return angles, column + 1


def _read(table: Table, column: int, notation: Notation, name: str) -> Floats:
    if is_numeric(table.columns[column]):
        return read_numbers(table, column, notation)
    # No angle runs into the thousands, so here a comma is always a decimal mark.
    pair = _HEMISPHERES[name]
    degrees, unread = convert(table.texts(column), notation, partial(to_degrees, hemispheres=pair))
    if unread.any():
        raise table.fault(
            column,
            np.flatnonzero(unread),
            f"is not a {name}. Write it as -12.51, 12.51{pair[1]} or 12°30'36\"{pair[1]}.",
        )
    return degrees


def _signs(table: Table, column: int, hemispheres: str) -> Floats | None:
    """Return the signs in a column that holds nothing but hemispheres, as some files put after each angle."""
    if column not in table.columns or is_numeric(table.columns[column]):
        return None
    if not any(text.strip().upper() in tuple(hemispheres) for text in table.texts(column)[:100].to_pylist()):
        return None
    spellings, codes = table.spellings(column)
    known = {hemispheres[0]: 1.0, hemispheres[1]: -1.0}
    signs = np.array([known.get(text.upper(), math.nan) for text in spellings])
    return signs[codes] if all(text.upper() in ("", *known) for text in spellings) else None
