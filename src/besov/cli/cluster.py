"""The fit of a Parquet table on a cluster, where no one machine reads all its rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from besov import distributed, io
from besov.cli.inputs import Source
from besov.cli.model import Model
from besov.cli.request import Request
from besov.errors import InputError
from besov.fields import Field
from besov.io.datasets import PARQUET, parquet_schema
from besov.io.measurements import choose_columns
from besov.io.table import Header, quote


def tiled_fit(source: Source, model: Model, request: Request, save: Path | None) -> Field | None:
    """Fit and save a table on the cluster, or return `None` if this machine must read and fit it."""
    geometry = source.geometry
    if source.file.suffix.lower() not in PARQUET or geometry.mesh or geometry.graph or model.transform:
        return None
    schema = parquet_schema(source.file)
    header = Header(source.file, tuple(schema.names), 0)
    chosen = choose_columns(header, source.wanted, geometry.domain, source.time)
    kinds = [
        schema.types[column]
        for column in chosen.values + chosen.coordinates + chosen.errors + chosen.covariates
    ]
    if len(chosen.values) > 1 or not all(
        pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in kinds
    ):
        return None
    if request.mask is not None:
        raise InputError("--mask needs all the sites on one machine. Leave out --mask or --scheduler.")
    if request.output is not None:
        io.output_format(request.output, chosen.domain if request.at is None else None)
    if save is not None and save.exists():
        raise InputError(
            f"--save {save} exists, and a fit in tiles is saved to a new folder. Choose another name."
        )
    labels = replace(chosen.labels, crs=request.crs and io.read_system(request.crs, chosen.domain))
    assert labels.value is not None
    field = distributed.fit(
        chosen.domain,
        source.file,
        labels.value,
        coordinates=labels.coordinates,
        error_std=labels.error,
        covariates=labels.covariates,
        missing=source.reading.notation.missing,
        filters=[_filter(schema.field(header.find(name)), text) for name, text in source.conditions] or None,
        **model.arguments(),
    ).labelled(labels)
    if save is not None:
        field.save(save)
    return field


def _filter(column: Any, text: str) -> tuple[str, str, Any]:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    try:
        return column.name, "==", pa.scalar(text.strip()).cast(kind).as_py()
    except pa.ArrowException:
        raise InputError(
            f"--where has {quote(text)}, but column {quote(column.name)} holds {kind}."
        ) from None
