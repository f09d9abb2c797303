"""The verbs and their options."""

import random
from pathlib import Path
from typing import Annotated, Literal

import typer

from besov import __version__
from besov.cli import options
from besov.cli.console import reporting, say
from besov.cli.options import INPUT, MODEL, OUTPUT, option
from besov.cli.request import Request
from besov.errors import InputError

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
def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The measurements: CSV, plain or gzipped.")],
    value: Annotated[str, option(INPUT, "COL", "The column to map.")],
    coords: options.Coords = None,
    domain: options.Domain = None,
    mesh: options.Mesh = None,
    graph: options.Graph = None,
    nodes: options.Nodes = None,
    time: Annotated[
        str | None, option(INPUT, "COL", "The column of dates or times: fit in space and time.")
    ] = None,
    where: Annotated[
        list[str] | None, option(INPUT, "COL=VALUE", "Use only the rows with this value. Repeatable.")
    ] = None,
    error: Annotated[
        str | None, option(INPUT, "COL", "The column of each value's known standard error.")
    ] = None,
    covariates: Annotated[
        str | None, option(INPUT, "A,B", "Columns to add to the trend. The --at file needs them too.")
    ] = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    grid: options.Grid = None,
    bounds: options.Bounds = None,
    when: options.When = None,
    at: options.At = None,
    output: options.Output = None,
    plot: options.Plot = None,
    save: Annotated[Path | None, option(OUTPUT, "MODEL", "Save the fitted field for besov predict.")] = None,
    quiet: options.Quiet = False,
    kernel: options.Kernel = None,
    nu: options.Nu = None,
    sigma: options.Sigma = None,
    length: options.Length = None,
    variance: options.Variance = None,
    noise: Annotated[
        float | None, option(MODEL, "NUMBER", "The standard deviation of the noise. 0 interpolates.")
    ] = None,
    trend: Annotated[
        Literal["auto", "none", "constant", "linear"],
        option(MODEL, "KIND", "auto (the default), none, constant or linear."),
    ] = "auto",
    solver: Annotated[
        str, option(MODEL, "NAME", "auto (the default), or one such as dense, neighbors or sparse.")
    ] = "auto",
    tolerance: Annotated[
        float | None,
        option(MODEL, "NUMBER", "The RMS error allowed in the mean, over the values' standard deviation."),
    ] = None,
) -> None:
    """Fit a field to a table of measurements, and map it or predict at other sites.

    Parameters of the model that are left out are estimated.
    """
    request = Request(grid, options.split_bounds(bounds), at, output, plot, save, when)
    options.check_geometry(domain=domain, mesh=mesh, graph=graph, nodes=nodes, time=time)
    if time is not None and length is not None:
        raise InputError("Space and time each have a length, so leave out --length and both are estimated.")
    request.check(file, mesh, graph, nodes)
    coordinates = options.split_names(coords, "--coords")
    covariate_names = options.split_names(covariates, "--covariates")
    conditions = [options.split_condition(text) for text in where or ()]
    with reporting(quiet):
        from besov.cli import jobs
        from besov.fields import Labels
        from besov.io import Notation, read_measurements

        chosen = jobs.choose_kernel(kernel, nu=nu, sigma=sigma, length=length, variance=variance)
        model = jobs.Model(chosen, noise, None if trend == "none" else trend, solver, tolerance)
        notation = Notation(tuple(missing or ()), options.DECIMAL_MARKS[decimal])
        wanted = Labels(value=value, coordinates=coordinates, covariates=covariate_names, error=error)
        space = jobs.read_space(mesh, graph, nodes, notation) or domain
        data = read_measurements(file, wanted, notation, domain=space, time=time, where=conditions)
        summary = jobs.fit_file(file, data, notation, model, request)
    if not quiet:
        say(summary)


@app.command(epilog="Example: besov predict model.besov --at sites.csv -o out.csv")
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A field saved by besov fit --save.")],
    coords: options.Coords = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    grid: options.Grid = None,
    bounds: options.Bounds = None,
    when: options.When = None,
    at: options.At = None,
    output: options.Output = None,
    plot: options.Plot = None,
    quiet: options.Quiet = False,
) -> None:
    """Map a saved field or predict at other sites, without fitting again."""
    request = Request(grid, options.split_bounds(bounds), at, output, plot, when=when)
    request.check(model)
    coordinates = options.split_names(coords, "--coords")
    with reporting(quiet):
        from besov.cli import jobs
        from besov.io import Notation

        notation = Notation(tuple(missing or ()), options.DECIMAL_MARKS[decimal])
        summary = jobs.predict_saved(model, coordinates, notation, request)
    if not quiet:
        say(summary)


@app.command(epilog="Example: besov simulate --domain earth --nu 1.5 --length 800 --size 10 -o draws.nc")
def simulate(
    model: Annotated[
        Path | None,
        typer.Argument(
            metavar="MODEL", help="A field saved by besov fit --save, if any.", show_default=False
        ),
    ] = None,
    domain: options.Domain = None,
    mesh: options.Mesh = None,
    graph: options.Graph = None,
    nodes: options.Nodes = None,
    coords: options.Coords = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    size: Annotated[int, option(OUTPUT, "N", "How many realisations. By default one.")] = 1,
    seed: Annotated[
        int | None,
        option(OUTPUT, "N", "Repeat a run. By default a new seed is reported."),
    ] = None,
    grid: options.Grid = None,
    bounds: options.Bounds = None,
    when: options.When = None,
    at: options.At = None,
    output: options.Output = None,
    plot: options.Plot = None,
    quiet: options.Quiet = False,
    kernel: options.Kernel = None,
    nu: options.Nu = None,
    sigma: options.Sigma = None,
    length: options.Length = None,
    variance: options.Variance = None,
) -> None:
    """Draw random fields: from a saved model, true to its data, or from a kernel alone.

    A kernel needs --length and --nu or --sigma. Its variance is 1 by default.
    """
    request = Request(grid, options.split_bounds(bounds), at, output, plot, when=when)
    geometry = {"domain": domain, "mesh": mesh, "graph": graph, "nodes": nodes}
    parameters = {"nu": nu, "sigma": sigma, "length": length, "variance": variance}
    options.check_simulation(request, coords, model, kernel=kernel, **geometry, **parameters)
    options.check_geometry(**geometry, time=None)
    request.check(model, mesh, graph, nodes)
    coordinates = options.split_names(coords, "--coords")
    seed = random.SystemRandom().getrandbits(31) if seed is None else seed
    options.check_draws(size, seed)
    with reporting(quiet):
        from besov.cli import jobs, simulation
        from besov.io import Notation

        notation = Notation(tuple(missing or ()), options.DECIMAL_MARKS[decimal])
        if model is None:
            chosen = jobs.choose_kernel(kernel, **parameters | ({"variance": 1} if variance is None else {}))
            space = jobs.read_space(mesh, graph, nodes, notation) or domain
            field = simulation.prior_field(chosen, space, coordinates, request)
        else:
            field = jobs.saved_field(model, request)
        summary = simulation.simulate(field, coordinates, notation, request, size, seed)
    if not quiet:
        say(summary)
