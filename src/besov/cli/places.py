"""Where results are wanted. This is settled before the fit, so that a typo loses no work."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from besov import io
from besov.arrays import Floats
from besov.cli.inputs import Geometry, Reading
from besov.cli.request import Request, split_bounds
from besov.domains import Discrete, Domain, Euclidean
from besov.errors import InputError
from besov.fields import Labels
from besov.fields.grids import MOST_CELLS, grid_lines, space_of, without_time
from besov.fields.regions import corners
from besov.limits import require_memory


@dataclass(frozen=True)
class Places:
    """The rows of --at, the nodes of --like, and the lines of a grid of besov's own. Any may be absent."""

    labels: Labels
    targets: io.Targets | None = None
    template: io.Nodes | None = None
    lines: list[Floats] | None = None
    times: Floats | None = None

    @property
    def cells(self) -> int:
        """The size of the larger grid."""
        own = 0 if self.lines is None else math.prod(map(len, self.lines))
        return own if self.template is None else max(own, len(self.template.points))


def domain_without_data(
    geometry: Geometry, reading: Reading, table: Path | None, bounds: str | None
) -> tuple[Domain, Labels] | None:
    """Return the domain that the options, or else the columns of a table of sites, describe, if they do."""
    space = geometry.read(reading.notation)
    if isinstance(space, Discrete):
        return space, Labels()
    if table is not None:
        domain, names = io.domain_of_targets(table, reading.coordinates, space, reading.notation)
        return domain, Labels(coordinates=tuple(names))
    if space is None:
        return None
    extent = split_bounds(bounds)
    return io.EARTH if space == "earth" else Euclidean(2 if extent is None else len(extent)), Labels()


def settle(
    request: Request,
    domain: Domain,
    sites: Floats,
    labels: Labels,
    notation: io.Notation,
    coordinates: Sequence[str],
    columns: Sequence[str],
) -> Places:
    """Refuse outputs that this field could not give, and read the targets, which are to gain `columns`."""
    if request.output is not None:
        io.output_format(request.output, domain if request.at is None else None)
    if request.plot is not None:
        from besov.plot import check_drawable

        check_drawable(domain)
    if request.mask is not None and (isinstance(domain, Discrete) or not len(sites)):
        raise InputError("--mask needs sites on the Earth or in flat space, to measure from. Leave it out.")
    if request.crs is not None:
        labels = replace(labels, crs=io.read_system(request.crs, domain))
    places = Places(labels)
    if request.at is not None:
        places = replace(
            places, targets=io.read_targets(request.at, domain, labels, notation, coordinates, columns)
        )
    if not request.needs_grid:
        return places
    times = _times(request, domain, sites, labels)
    template = None if request.like is None else _template(request, domain, sites, labels, times)
    needs_lines = template is None or (request.plot is not None and not template.is_aligned)
    if needs_lines and labels.covariates:
        raise InputError(
            "A grid or a --plot has no values for the covariates. Predict --at a table that has them, "
            "or --like a grid in the sites' coordinates that has them."
        )
    lines = _lines(request, domain, sites, times) if needs_lines else None
    places = replace(places, template=template, lines=lines, times=times)
    if not request.streams:
        require_memory(
            places.cells * len(columns), "Holding the results", "Use a wider --grid, or ask for fewer."
        )
    return places


def _lines(request: Request, domain: Domain, sites: Floats, times: Floats | None) -> list[Floats]:
    most_cells = MOST_CELLS
    if request.streams:
        from besov.distributed import lazy

        most_cells = lazy.MOST_CELLS
    covered = sites if len(sites) or request.extent else corners(domain, times)
    try:
        return grid_lines(domain, covered, request.grid, request.extent, times, most_cells)
    except InputError as error:
        if not error.rows:
            raise
        order = ", then ".join(f"the low and the high {axis}" for axis in without_time(domain).axes)
        raise InputError(f"--bounds is outside the domain. Give {order}.") from None


def _template(
    request: Request, domain: Domain, sites: Floats, labels: Labels, times: Floats | None
) -> io.Nodes:
    assert request.like is not None
    space = without_time(domain)
    nodes = io.read_template(request.like, space, labels)
    if request.output is not None:
        io.check_layout(request.output, nodes)
    if len(sites) and io.system_of(domain, labels) is None:
        low, high = space.extent(sites[:, : len(space.axes)]).T
        if (np.nanmax(nodes.points, axis=0) < low).any() or (np.nanmin(nodes.points, axis=0) > high).any():
            warnings.warn(
                f"{request.like} lies apart from the sites. If their system differs, name it with --crs.",
                stacklevel=1,
            )
    return nodes if times is None else nodes.through(domain.axes[-1], times)


def _times(request: Request, domain: Domain, sites: Floats, labels: Labels) -> Floats | None:
    """Return the times to map. A picture alone needs only the one that it shows."""
    if space_of(domain) is None:
        if request.when is not None:
            raise InputError("--when is for a field in space and time. Fit it with --time COLUMN.")
        return None
    if request.when is None and not len(sites):
        raise InputError("This field has no measurements to take its times from. Give them with --when.")
    times = io.choose_times(request.when, sites[:, -1], labels.dates)
    return times if request.output is not None and request.at is None else times[[len(times) // 2]]
