"""The options that say what to read."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from besov.cli.groups import INPUT, option
from besov.errors import InputError

if TYPE_CHECKING:
    from besov.domains import Discrete
    from besov.fields import Labels
    from besov.io import Measurements, Notation

_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table."""

    coords: Annotated[
        str | None, option(INPUT, "A,B", "The coordinate columns, if they are not lon, lat or x, y.")
    ] = None
    missing: Annotated[
        list[str] | None, option(INPUT, "VALUE", "What stands for no value, such as -9999. Repeatable.")
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None,
        option(INPUT, "point|comma", "The decimal mark, where a number like 1,234 leaves it open."),
    ] = None
    dates: Annotated[
        str | None, option(INPUT, "FORMAT", "How dates are written, unless the year is first: %d/%m/%Y.")
    ] = None
    separator: Annotated[
        str | None,
        option(INPUT, "CHAR", "What separates cells, if it is misread: a character, tab or space."),
    ] = None
    header: Annotated[
        int | None, option(INPUT, "LINE", "The line that names the columns, if it is misread. 0 for none.")
    ] = None
    encoding: Annotated[
        str | None, option(INPUT, "NAME", "The encoding of text that is not Unicode or Windows-1252.")
    ] = None
    sheet: Annotated[
        str | None, option(INPUT, "NAME", "The sheet of a workbook that has several tables.")
    ] = None

    @property
    def coordinates(self) -> tuple[str, ...]:
        return split_names(self.coords, "--coords")

    @property
    def notation(self) -> "Notation":
        from besov.io import Notation

        separator = _SEPARATORS.get(self.separator or "", self.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n' or not separator.isascii()):
            raise InputError(f"--separator takes one character, or tab or space, not {separator!r}.")
        if (self.header or 0) < 0:
            raise InputError(
                f"--header takes a line's number, or 0 if no line names the columns, not {self.header}."
            )
        decimal = {"point": ".", "comma": ",", None: None}[self.decimal]
        return Notation(
            tuple(self.missing or ()), decimal, self.encoding, separator, self.header, self.sheet, self.dates
        )


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Where the sites lie."""

    domain: Annotated[
        Literal["earth", "plane"] | None,
        option(INPUT, "earth|plane", "Where the sites lie. By default the columns' names tell."),
    ] = None
    mesh: Annotated[
        Path | None, option(INPUT, "FILE", "The surface that the sites lie on: OBJ, PLY, VTK, STL and more.")
    ] = None
    graph: Annotated[
        Path | None,
        option(INPUT, "EDGES", "The network that the sites are nodes of: source, target, weight."),
    ] = None
    nodes: Annotated[
        Path | None, option(INPUT, "FILE", "With --graph: each node's coordinates, for the picture.")
    ] = None

    def __post_init__(self) -> None:
        refuse_together(mesh=self.mesh, graph=self.graph, domain=self.domain)
        if self.nodes is not None and self.graph is None:
            raise InputError("--nodes describes the nodes of a graph. Add --graph EDGES.csv.")

    @property
    def given(self) -> list[str]:
        """The options that were used."""
        return [name for name, value in vars(self).items() if value is not None]

    @property
    def files(self) -> tuple[Path | None, ...]:
        return self.mesh, self.graph, self.nodes

    def read(self, notation: "Notation") -> "Discrete | str | None":
        """Return the mesh or the graph, or else "earth" or "plane" if one was chosen."""
        from besov import io

        if self.mesh is not None:
            return io.read_mesh(self.mesh)
        return (
            self.domain
            if self.graph is None
            else io.read_graph(self.graph, self.nodes, notation.for_other_files())
        )


@dataclass(frozen=True, kw_only=True)
class Source:
    """A table of measurements, and which of its columns and rows to use."""

    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="The measurements: CSV or other text, xlsx, Parquet, NetCDF, or - for stdin."
        ),
    ]
    value: Annotated[
        list[str], option(INPUT, "COL", "The column to map, by name or position. For several: u,v.")
    ]
    reading: Reading
    geometry: Geometry
    time: Annotated[
        str | None, option(INPUT, "COL", "The column of dates or times: fit in space and time.")
    ] = None
    where: Annotated[
        list[str] | None, option(INPUT, "COL=VALUE", "Use only the rows with this value. Repeatable.")
    ] = None
    error: Annotated[
        str | None,
        option(INPUT, "COL", "The column of each value's known standard error, or one per --value."),
    ] = None
    covariates: Annotated[
        str | None, option(INPUT, "A,B", "Columns to add to the trend. The targets need them too.")
    ] = None
    units: Annotated[
        str | None,
        option(INPUT, "UNIT", "The values' unit, such as degC, or one per --value, for the output."),
    ] = None

    def __post_init__(self) -> None:
        refuse_together(mesh=self.geometry.mesh, graph=self.geometry.graph, time=self.time)
        if self.file.suffix == ".besov":
            raise InputError(f"{self.file} is a saved field. Give the table of measurements instead.")

    @property
    def files(self) -> tuple[Path | None, ...]:
        return self.file, *self.geometry.files

    @property
    def wanted(self) -> "Labels":
        """The columns as the user gave them."""
        from besov.fields import Labels

        return Labels(
            outputs=tuple(self.value),
            coordinates=self.reading.coordinates,
            covariates=split_names(self.covariates, "--covariates"),
            error=self.error,
            units=split_names(self.units, "--units"),
        )

    @property
    def conditions(self) -> list[tuple[str, str]]:
        return [_split_condition(text) for text in self.where or ()]

    def read(self) -> "Measurements":
        from besov.io import read_measurements

        wanted, conditions = self.wanted, self.conditions
        notation = self.reading.notation
        space = self.geometry.read(notation)
        return read_measurements(self.file, wanted, notation, domain=space, time=self.time, where=conditions)


def refuse_together(**options: object) -> None:
    """Refuse more than one of these options."""
    given = [name for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"--{given[0]} and --{given[1]} cannot be used together. Leave one out.")


def split_names(text: str | None, flag: str) -> tuple[str, ...]:
    names = () if text is None else tuple(name.strip() for name in text.split(","))
    if not all(names):
        raise InputError(f"{flag} takes names separated by commas, not {text!r}.")
    return names


def _split_condition(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise InputError(f"--where takes COLUMN=VALUE, such as date=2011-07-01, not {text!r}.")
    return name, value
