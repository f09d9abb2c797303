"""The options that say what to write."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from besov.cli.groups import OUTPUT, option
from besov.cli.inputs import refuse_together
from besov.cli.paths import check_paths
from besov.errors import InputError

Quiet = Annotated[bool, option(OUTPUT, None, "Print only warnings and errors.", "--quiet", "-q")]
Bounds = Annotated[
    str | None, option(OUTPUT, "W,E,S,N", "The grid's extent. By default it covers the sites.")
]


@dataclass(frozen=True, kw_only=True)
class Request:
    """`output` holds the results at the rows of `at` if that is given, and otherwise the grid."""

    grid: Annotated[
        float | None,
        option(OUTPUT, "SPACING", "Grid spacing: degrees on the Earth, else the coordinates' unit."),
    ] = None
    bounds: Bounds = None
    like: Annotated[
        Path | None, option(OUTPUT, "GRID", "Use the grid of this .nc, .zarr or .tif file, cell for cell.")
    ] = None
    mask: Annotated[
        str | None,
        option(
            OUTPUT, "DISTANCE|auto", "Leave results blank farther than this from every site: km on the Earth."
        ),
    ] = None
    when: Annotated[
        str | None,
        option(OUTPUT, "T1,T2", "With --time: the dates or times to map. By default those measured."),
    ] = None
    at: Annotated[
        Path | None, option(OUTPUT, "FILE", "Give results at the rows of this table instead of on a grid.")
    ] = None
    quantiles: Annotated[
        str | None, option(OUTPUT, "P1,P2", "Add these quantiles of the field, such as 0.05,0.95.")
    ] = None
    crs: Annotated[
        str | None,
        option(OUTPUT, "CODE", "The reference system of the sites' coordinates, such as EPSG:32632."),
    ] = None
    output: Annotated[
        Path | None,
        option(
            OUTPUT,
            "OUT",
            "Write the results: .nc, .tif, .zarr, .csv, .parquet or, on a mesh, .vtu, .vtk or .ply.",
            "--output",
            "-o",
        ),
    ] = None
    plot: Annotated[Path | None, option(OUTPUT, "PNG", "Draw the results as a picture.")] = None
    scheduler: Annotated[
        str | None, option(OUTPUT, "ADDRESS", "Work on the Dask cluster whose scheduler has this address.")
    ] = None

    @property
    def extent(self) -> list[tuple[float, float]] | None:
        return split_bounds(self.bounds)

    @property
    def probabilities(self) -> tuple[float, ...]:
        numbers = () if self.quantiles is None else tuple(map(_number, self.quantiles.split(",")))
        if not all(0 < number < 1 for number in numbers):
            raise InputError(
                f"--quantiles takes numbers between 0 and 1, such as 0.05,0.95, not {self.quantiles!r}."
            )
        return numbers

    @property
    def needs_grid(self) -> bool:
        return self.plot is not None or (self.output is not None and self.at is None)

    @property
    def streams(self) -> bool:
        """Whether a cluster can write the grid chunk by chunk, so that no machine holds it."""
        is_zarr = self.output is not None and self.output.suffix.lower() == ".zarr"
        return (
            bool(self.scheduler)
            and is_zarr
            and not (self.at or self.like or self.mask or self.quantiles or self.plot)
        )

    def cluster(self) -> AbstractContextManager[object]:
        """Return the connection to the scheduler, if there is one."""
        if self.scheduler is None:
            return nullcontext()
        from besov.distributed import connect

        return connect(self.scheduler)

    @property
    def written(self) -> list[Path]:
        return [path for path in (self.output, self.plot) if path is not None]

    def check(self, *sources: Path | None, save: Path | None = None) -> None:
        """Refuse options that contradict each other, and paths that cannot or must not be written."""
        if self.at is not None and self.output is None:
            raise InputError("--at needs a file for the predictions. Add -o out.csv.")
        refuse_together(like=self.like, grid=self.grid)
        refuse_together(like=self.like, bounds=self.bounds)
        if self.mask not in (None, "auto") and not _number(self.mask) > 0:
            raise InputError(f"--mask takes a distance above 0, or auto, not {self.mask!r}.")
        if (self.mask or self.probabilities) and not self.written:
            raise InputError("The results would go nowhere. Add -o map.nc or --plot map.png.")
        if (self.grid, self.extent, self.like, self.when) != (None,) * 4 and not self.needs_grid:
            raise InputError(
                "-o holds predictions --at sites or a grid, not both. Leave out --at or the grid."
                if self.at is not None
                else "The grid would go nowhere. Add -o map.nc or --plot map.png."
            )
        check_paths((*sources, self.at, self.like), {"--save": save, "-o": self.output, "--plot": self.plot})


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


def _number(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        return math.nan
