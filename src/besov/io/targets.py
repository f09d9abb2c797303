"""A file of places at which a field is wanted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from besov.arrays import Floats
from besov.domains import Discrete, Domain
from besov.errors import InputError
from besov.fields import Labels
from besov.io.columns import read_errors, read_points, read_quantity
from besov.io.coordinates import choose_coordinates, match_coordinates
from besov.io.notation import Notation
from besov.io.reading import read_table
from besov.io.results import RESULTS
from besov.io.table import Table, quote


@dataclass(frozen=True)
class Targets:
    """The whole file as text, and what a field needs of it. `numbers` holds each converted column."""

    table: Table
    numbers: dict[int, Floats]
    axes: list[int]
    points: Floats
    covariates: Floats | None
    error_std: Floats | None


def domain_of_targets(
    path: Path, names: Sequence[str], domain: str | None, notation: Notation
) -> tuple[Domain, list[str]]:
    """Return the domain and the coordinates that a file's columns stand for, as with measurements."""
    header = read_table(path, notation).header
    space, columns = choose_coordinates(header, names, domain, (), ())
    return space, [header.names[column] for column in columns]


def read_targets(
    path: Path,
    domain: Domain,
    labels: Labels,
    notation: Notation,
    coordinates: Sequence[str] = (),
    results: Sequence[str] = RESULTS,
) -> Targets:
    """Read the targets of a field fitted to the columns in `labels`. Its error column is optional."""
    table = read_table(path, notation)
    header = table.header
    for name in results:
        if name in header.names:
            raise InputError(f"{path} already has a column {quote(name)}, which the output adds. Rename it.")
    axes = match_coordinates(header, domain, labels.coordinates, coordinates)
    covariates = [header.find(name) for name in labels.covariates]
    found = [header.lookup(name) for name in header.split(labels.error)] if labels.error else []
    errors = [] if None in found else [column for column in found if column is not None]
    points = read_points(table, axes, domain, notation, needed=None, dates=labels.dates)
    every_row = np.ones(len(points), bool)
    numbers = {column: read_quantity(table, column, notation, needed=every_row) for column in covariates}
    error_std = read_errors(table, errors, notation, None) if errors else None
    if error_std is not None:
        numbers |= zip(errors, error_std.T, strict=True)
    # Names of nodes and dates stay text.
    if not isinstance(domain, Discrete):
        numbers |= zip(axes[: len(axes) - labels.dates], points.T, strict=False)
    return Targets(
        table=table,
        numbers=numbers,
        axes=axes,
        points=points,
        covariates=np.column_stack([numbers[column] for column in covariates]) if covariates else None,
        error_std=error_std if labels.outputs or error_std is None else error_std[:, 0],
    )
