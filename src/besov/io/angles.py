"""Longitudes and latitudes in degrees, minutes and seconds, or with N, S, E and W."""

import math
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from besov.arrays import Floats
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
    """Return the longitudes and the latitudes in two columns."""
    angles = [
        _read(table, column, notation, name) for column, name in zip(columns, _HEMISPHERES, strict=True)
    ]
    east, north = _signs(table, columns[0] + 1, "EW"), _signs(table, columns[1] + 1, "NS")
    if east is None or north is None:
        return angles
    return [
        np.where(angle < 0, angle, angle * sign) for angle, sign in zip(angles, (east, north), strict=True)
    ]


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
