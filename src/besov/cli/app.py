"""The verbs."""

import random
from pathlib import Path
from typing import Annotated

import typer

from besov import __version__
from besov.cli.console import reporting, say
from besov.cli.design import design
from besov.cli.groups import OUTPUT, grouped, option
from besov.cli.inputs import Geometry, Reading, Source
from besov.cli.model import KernelChoice, Model
from besov.cli.request import Quiet, Request
from besov.cli.validation import validate

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"besov {__version__}")
        raise typer.Exit


@app.callback()
def besov(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Scattered measurements in, a field with honest error bars out."""


@app.command(epilog="Example: besov fit stations.csv --value temp_c --grid 1 -o map.nc --plot map.png")
@grouped
def fit(
    source: Source,
    request: Request,
    model: Model,
    save: Annotated[Path | None, option(OUTPUT, "MODEL", "Save the fitted field for besov predict.")] = None,
    quiet: Quiet = False,
) -> None:
    """Fit a field to a table of measurements, and map it or predict at other sites.

    Parameters of the model that are left out are estimated.
    """
    request.check(*source.files, save=save)
    with reporting(quiet), request.cluster():
        from besov.cli import jobs

        summary = jobs.fit_file(source, model, request, save)
    if not quiet:
        say(summary)


@app.command(epilog="Example: besov predict model.besov --at sites.csv -o out.csv")
@grouped
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A field saved by besov fit --save.")],
    reading: Reading,
    request: Request,
    quiet: Quiet = False,
) -> None:
    """Map a saved field or predict at other sites, without fitting again."""
    request.check(model)
    with reporting(quiet), request.cluster():
        from besov.cli import jobs

        summary = jobs.predict_saved(model, reading, request)
    if not quiet:
        say(summary)


@app.command(epilog="Example: besov simulate --domain earth --nu 1.5 --length 800 --size 10 -o draws.nc")
@grouped
def simulate(
    *,
    model: Annotated[
        Path | None,
        typer.Argument(
            metavar="MODEL", help="A field saved by besov fit --save, if any.", show_default=False
        ),
    ] = None,
    geometry: Geometry,
    reading: Reading,
    size: Annotated[int, option(OUTPUT, "N", "How many realisations. By default one.")] = 1,
    seed: Annotated[
        int | None, option(OUTPUT, "N", "Repeat a run. By default a new seed is reported.")
    ] = None,
    request: Request,
    choice: KernelChoice,
    quiet: Quiet = False,
) -> None:
    """Draw random fields: from a saved model, true to its data, or from a kernel alone.

    A kernel needs --length and --nu or --sigma. Its variance is 1 by default.
    """
    seed = random.SystemRandom().getrandbits(31) if seed is None else seed
    with reporting(quiet), request.cluster():
        from besov.cli import simulation

        field = simulation.field_to_draw(model, geometry, choice, reading, request)
        summary = simulation.simulate(field, reading, request, size, seed)
    if not quiet:
        say(summary)


app.command(epilog="Example: besov validate stations.csv --value temp_c --plot check.png")(validate)
app.command(epilog="Example: besov design model.besov --count 50 -o sites.csv --plot sites.png")(design)
