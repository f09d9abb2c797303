"""Dates, which a field sees as days since 1970."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.errors import InputError
from besov.io.numbers import to_number
from besov.io.table import Mask, Table, quote

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FORMAT = "Write the year first, as in 2011-07-01 or 2011-07-01T14:30."
_LONE_DIGIT = re.compile(r"(?<=[- T])\d(?!\d)")
_MOST_TIMES_MAPPED, _TIMES_SPREAD = 62, 12


def holds_dates(cells: list[str]) -> bool:
    """Whether a column of times is to be read as dates. 20110731 is one: the next day is not 70 later."""
    if math.isnan(to_number(cells[0])):
        return True
    return all(
        len(text := cell.strip()) == 8 and "18" < text < "22" and math.isfinite(to_days(text))
        for cell in cells
    )


def to_days(text: str, pattern: str | None = None) -> float:
    """Return the days since 1970 of a date in ISO form or in `pattern`, or NaN. The default zone is UTC."""
    with suppress(ValueError, re.error):
        text = text if pattern is None else datetime.strptime(text.strip(), pattern).isoformat()
    text = _LONE_DIGIT.sub(r"0\g<0>", text.strip().replace("/", "-"))
    try:
        moment = datetime.fromisoformat(f"{text}-01" if len(text) == len("2011-07") else text)
    except ValueError:
        return math.nan
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) / timedelta(days=1)


def read_dates(table: Table, column: int, needed: Mask, pattern: str | None) -> Floats:
    spellings, codes = table.spellings(column)
    days = np.array([to_days(text, pattern) for text in spellings])[codes]
    if (unread := np.flatnonzero(needed & np.isnan(days))).size:
        raise table.fault(
            column, unread, f"is not a date. {_FORMAT} Or give its form, as in --dates %d/%m/%Y."
        )
    return days


def choose_times(wanted: str | None, measured: Floats, dates: bool) -> Floats:
    """Return the times that `wanted` lists, or else those measured, or a few across them if they are many."""
    if wanted is None:
        times = np.unique(measured)
        return times if len(times) <= _MOST_TIMES_MAPPED else np.linspace(times[0], times[-1], _TIMES_SPREAD)
    texts = wanted.split(",")
    times = np.array([(to_days if dates else to_number)(text) for text in texts])
    if not np.isfinite(times).all():
        problem = f"a date. {_FORMAT}" if dates else "a number, as the fitted times were."
        raise InputError(f"--when has {quote(texts[np.isfinite(times).argmin()])}, which is not {problem}")
    return np.unique(times)


def to_dates(days: Floats) -> NDArray[Any]:
    return np.round(days * 86_400).astype("datetime64[s]")


def date_texts(dates: NDArray[Any]) -> list[str]:
    whole_days = (dates == dates.astype("datetime64[D]")).all()
    return np.datetime_as_string(dates, "D" if whole_days else "s").tolist()
