"""The model file: a ZIP of one JSON header and plain NumPy arrays. See docs/model-file.md."""

import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.errors import InputError

FORMAT = "besov-field"
VERSION = 1
_HEADER = "header.json"

PathLike = str | os.PathLike[str]


class _Newer(Exception):
    """The file is sound, but of a later format."""


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    folder = target.with_name(f".besov-{uuid.uuid4().hex}")
    folder.mkdir()
    try:
        # The same name, since writers read the format from it and gzip records it.
        scratch = folder / Path(path).name
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        shutil.rmtree(folder)


def write(path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    """Write a model file atomically."""
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as file:
        text = json.dumps({"format": FORMAT, "version": VERSION, **header}, indent=1, allow_nan=False)
        file.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


@contextmanager
def reading(path: PathLike) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
    """Yield a model file's header and arrays. Whatever the block finds amiss is blamed on the file."""
    try:
        with zipfile.ZipFile(path) as file:
            header = json.loads(file.read(_HEADER))
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] > VERSION:
                raise _Newer(header["version"])
            names = [name for name in file.namelist() if name.endswith(".npy")]
            yield header, {name[:-4]: np.lib.format.read_array(file.open(name)) for name in names}
    except _Newer as version:
        raise InputError(
            f"{path} has format version {version}; this besov reads up to {VERSION}. Upgrade besov."
        ) from None
    except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a besov model, or it is cut off or damaged ({error}). Save the model again."
        ) from None
