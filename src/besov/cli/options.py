"""The options that several verbs share, and the parsing of those that hold lists."""

from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from besov.cli.request import Request
from besov.errors import InputError

INPUT, OUTPUT, MODEL = "Input", "Output", "Model"
# NetCDF keeps the seed as a 64-bit integer.
_MOST_REALIZATIONS, _LARGEST_SEED = 1_000_000, 2**63 - 1


def option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


Coords = Annotated[
    str | None, option(INPUT, "A,B", "The coordinate columns, if they are not lon, lat or x, y.")
]
Missing = Annotated[
    list[str] | None, option(INPUT, "VALUE", "What stands for no value, such as -9999. Repeatable.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    option(INPUT, "point|comma", "The decimal mark, where a number like 1,234 leaves it open."),
]
Grid = Annotated[
    float | None, option(OUTPUT, "SPACING", "Grid spacing: degrees on the Earth, else the coordinates' unit.")
]
Bounds = Annotated[
    str | None, option(OUTPUT, "W,E,S,N", "The grid's extent. By default it covers the sites.")
]
When = Annotated[
    str | None, option(OUTPUT, "T1,T2", "With --time: the dates or times to map. By default those measured.")
]
At = Annotated[
    Path | None, option(OUTPUT, "FILE", "Give results at the rows of this CSV file instead of on a grid.")
]
Output = Annotated[
    Path | None,
    option(
        OUTPUT,
        "OUT",
        "Write the results: .nc, .csv, .csv.gz or, on a mesh, .vtu, .vtk or .ply.",
        "--output",
        "-o",
    ),
]
Plot = Annotated[Path | None, option(OUTPUT, "PNG", "Draw the results as a picture.")]
Quiet = Annotated[bool, option(OUTPUT, None, "Print only warnings and errors.", "--quiet", "-q")]
Domain = Annotated[
    Literal["earth", "plane"] | None,
    option(INPUT, "earth|plane", "Where the sites lie. By default the columns' names tell."),
]
Mesh = Annotated[
    Path | None, option(INPUT, "FILE", "The surface that the sites lie on: OBJ, PLY, VTK, STL and more.")
]
Graph = Annotated[
    Path | None,
    option(INPUT, "EDGES", "The network that the sites are nodes of: source, target, weight."),
]
Nodes = Annotated[
    Path | None, option(INPUT, "FILE", "With --graph: each node's coordinates, for the picture.")
]
Kernel = Annotated[
    Literal["matern", "besov"] | None,
    option(MODEL, "matern|besov", "The family of kernels. By default Matérn."),
]
Nu = Annotated[float | None, option(MODEL, "NUMBER", "The Matérn kernel's smoothness.")]
Sigma = Annotated[float | None, option(MODEL, "NUMBER", "The Besov kernel's order.")]
Length = Annotated[
    float | None,
    option(MODEL, "NUMBER", "The kernel's length: km on the Earth, else the coordinates' unit."),
]
Variance = Annotated[float | None, option(MODEL, "NUMBER", "The field's variance about its trend.")]

DECIMAL_MARKS = {"point": ".", "comma": ",", None: None}


def check_geometry(**given: object) -> None:
    """Refuse options that describe different domains."""
    for one, other in combinations(("mesh", "graph", "domain", "time"), 2):
        if one in ("mesh", "graph") and given[one] is not None and given[other] is not None:
            raise InputError(f"--{one} and --{other} cannot be used together. Leave one out.")
    if given["nodes"] is not None and given["graph"] is None:
        raise InputError("--nodes describes the nodes of a graph. Add --graph EDGES.csv.")


def check_simulation(request: Request, coords: str | None, model: Path | None, **of_prior: object) -> None:
    """Refuse a simulation that would go nowhere, or whose options would be ignored."""
    given = [name for name, value in of_prior.items() if value is not None]
    if model is not None and given:
        raise InputError(f"{model} has its own domain and kernel. Leave out --{given[0]}, or the model.")
    if not request.written:
        raise InputError("The realisations would go nowhere. Add -o draws.nc or --plot draws.png.")
    if request.at is not None and request.plot is not None:
        raise InputError("--plot shows a grid, not the realisations --at sites. Leave one of them out.")
    if request.at is None and coords is not None:
        raise InputError("--coords names columns of the --at file. Add one, or leave --coords out.")


def check_draws(size: int, seed: int) -> None:
    for flag, number, least, most in (
        ("--size", size, 1, _MOST_REALIZATIONS),
        ("--seed", seed, 0, _LARGEST_SEED),
    ):
        if not least <= number <= most:
            raise InputError(f"{flag} takes a whole number from {least} to {most:,}, not {number}.")


def split_names(text: str | None, flag: str) -> tuple[str, ...]:
    names = () if text is None else tuple(name.strip() for name in text.split(","))
    if not all(names):
        raise InputError(f"{flag} takes column names separated by commas, not {text!r}.")
    return names


def split_condition(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise InputError(f"--where takes COLUMN=VALUE, such as date=2011-07-01, not {text!r}.")
    return name, value


def split_bounds(text: str | None) -> list[tuple[float, float]] | None:
    """Return the (low, high) of each coordinate."""
    if text is None:
        return None
    try:
        numbers = [float(number) for number in text.split(",")]
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        raise InputError(
            f"--bounds takes a low and a high number for each coordinate, such as -10,30,35,60, not {text!r}."
        ) from None
