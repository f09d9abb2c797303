"""The options of `besov design`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from besov.cli.console import reporting, say
from besov.cli.groups import INPUT, OUTPUT, grouped, option
from besov.cli.inputs import Geometry, Reading, refuse_together
from besov.cli.model import Model
from besov.cli.paths import check_paths
from besov.cli.request import Quiet
from besov.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Known:
    """What has been measured so far."""

    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE",
            help="A field saved by besov fit --save, or with --value a table of measurements to fit.",
            show_default=False,
        ),
    ] = None
    value: Annotated[str | None, option(INPUT, "COL", "The column of FILE to fit.")] = None
    sites: Annotated[
        Path | None, option(INPUT, "FILE", "Instead of FILE: a table of the sites so far, without values.")
    ] = None
    reading: Reading
    geometry: Geometry

    def __post_init__(self) -> None:
        if self.file is not None and self.sites is not None:
            raise InputError(f"{self.file} has its own sites. Leave out --sites, or the file.")
        if self.file is None and self.value is not None:
            raise InputError("--value names a column of a table of measurements. Give that file first.")


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """How many sites, where they may go, and what to write."""

    count: Annotated[int, option(OUTPUT, "N", "How many sites to add.", "--count", "-n")]
    candidates: Annotated[
        Path | None, option(INPUT, "FILE", "Choose among the rows of this table, not anywhere.")
    ] = None
    mask: Annotated[Path | None, option(INPUT, "GEOJSON", "Put sites only inside these polygons.")] = None
    bounds: Annotated[
        str | None, option(INPUT, "W,E,S,N", "Put sites only here. By default, on the map of the data.")
    ] = None
    output: Annotated[
        Path | None, option(OUTPUT, "CSV", "Write the sites, the most useful first.", "--output", "-o")
    ] = None
    plot: Annotated[Path | None, option(OUTPUT, "PNG", "Map the worst error before and after.")] = None

    def __post_init__(self) -> None:
        refuse_together(candidates=self.candidates, bounds=self.bounds)
        if self.count < 1:
            raise InputError(f"--count takes a whole number, 1 or more, not {self.count}.")
        if self.output is None and self.plot is None:
            raise InputError("The sites would go nowhere. Add -o sites.csv or --plot sites.png.")


@grouped
def design(known: Known, wanted: Wanted, model: Model, quiet: Quiet = False) -> None:
    """Say where to measure next: each site where the error can be largest, given those before it.

    With no data give --domain, --mesh, --graph, --sites or --candidates, and if you can a --length.
    """
    check_paths(
        [known.file, known.sites, *known.geometry.files, wanted.candidates, wanted.mask],
        {"-o": wanted.output, "--plot": wanted.plot},
    )
    with reporting(quiet):
        from besov.cli.siting import choose_sites

        summary = choose_sites(known, wanted, model)
    if not quiet:
        say(summary)
