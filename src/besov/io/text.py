"""A file's bytes as text, unpacked and decoded."""

import bz2
import gzip
import lzma
import math
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO, Any

from besov.errors import InputError
from besov.limits import LARGEST_ARRAY_BYTES

STANDARD_INPUT = Path("-")
# Reading holds about four copies of a table.
LARGEST_TABLE_BYTES = LARGEST_ARRAY_BYTES // 4

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BYTES_AT_ONCE = 2**27
# A few accents among digits are too little to tell one code page from another, so only one is offered.
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def require_size(path: Path, size: int) -> None:
    """Refuse a table that takes this many bytes when unpacked, if they pass the limit."""
    if size > LARGEST_TABLE_BYTES:
        raise InputError(
            f"{path} holds more than {LARGEST_TABLE_BYTES / 2**30:g} GiB, the limit for a table. "
            "Keep only the rows and columns that you need, or fit it from Parquet with --scheduler."
        )


def read_text(path: Path, encoding: str | None) -> str:
    """Return the text of a file, which may be compressed, or of the standard input."""
    from charset_normalizer import from_bytes

    data = _standard_input(sys.stdin.buffer) if path == STANDARD_INPUT else _unpacked(path)
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{path} cannot be read with --encoding {encoding} ({error}).") from None
    # Tables do not look like prose, so the library gets no sample to judge: what decodes is right.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_USUAL_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Add its --encoding, such as cp1251, "
            "or end its name in .xlsx, .parquet, .nc or .gz if that is what it is."
        )
    return str(match)


def _unpacked(path: Path) -> bytes:
    require_size(path, path.stat().st_size)
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            return _contents(path, file)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{path} is cut off or damaged, or not what its name says ({error}).") from None


@cache
def _standard_input(stream: IO[bytes]) -> bytes:
    """Return what was piped in. It can be read only once, and a file of targets may be asked for twice."""
    return _contents(STANDARD_INPUT, stream)


def _contents(path: Path, file: IO[bytes]) -> bytes:
    pieces: list[bytes] = []
    while piece := file.read(_BYTES_AT_ONCE):
        pieces.append(piece)
        require_size(path, sum(map(len, pieces)))
    return b"".join(pieces)
