"""From a field to the files that were asked for."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from besov import io
from besov.cli.places import Places
from besov.cli.request import Request
from besov.errors import InputError
from besov.fields import Field
from besov.fields.grids import without_time
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr


def write_at_targets(
    field: Field,
    request: Request,
    targets: io.Targets,
    results: Mapping[str, Any],
    attributes: Mapping[str, Any],
) -> None:
    assert request.output is not None
    columns, descriptions = io.by_output(field, results)
    descriptions |= io.site_descriptions(field, [targets.table.header.names[axis] for axis in targets.axes])
    attributes = io.fit_attributes(field) | dict(attributes)
    io.write_points(request.output, targets.table, targets.numbers, columns, attributes, descriptions)


def deliver_grids(
    field: Field,
    request: Request,
    places: Places,
    quantities: io.Quantities,
    attributes: Mapping[str, Any],
    whole: "Callable[[], xr.Dataset] | None" = None,
) -> None:
    """Write and draw `quantities` on the grid. `whole` is a faster way to them on all nodes of the lines."""

    def on(nodes: io.Nodes) -> "xr.Dataset":
        results = io.evaluate(field, quantities, nodes.points, nodes.covariates, reach(field, request))
        return nodes.dataset(field, results)

    grid = template = None if places.template is None else on(places.template)
    if places.lines is not None:
        grid = whole() if whole and request.mask is None else on(io.Nodes.along(field.domain, places.lines))
    if grid is None:
        return
    if request.streams:
        from besov.distributed.cluster import require_shared

        require_shared(*request.written)
    else:
        grid.load()
    if request.output is not None and request.at is None:
        described = io.as_cf(grid if template is None else template, field)
        io.write_grid(request.output, described.assign_attrs(attributes), field.domain)
    if request.plot is not None:
        from besov.plot import save_picture

        announce(f"Drawing {request.plot.name}")
        if grid is template:
            axes = io.grid_axes(grid)
            names = {
                axis: own for axis, own in zip(axes, field.domain.axes[::-1], strict=True) if axis != own
            }
            grid = grid.reset_coords(drop=True).sortby(axes).rename(names)
        save_picture(request.plot, field, grid)


def reach(field: Field, request: Request) -> float | None:
    """Return the distance from the sites beyond which results are left blank, if there is one."""
    if request.mask is not None and len(field.points) < field.report.sites:
        raise InputError(
            "--mask needs all the sites on one machine, and this field is in tiles. Leave it out."
        )
    if request.mask != "auto":
        return None if request.mask is None else float(request.mask)
    if not (distance := field.report.correlation_distance) > 0:
        raise InputError("This field has no single distance at which its correlation fades. Give --mask one.")
    return distance


def summary(field: Field, written: Sequence[Path | None], **more: str) -> str:
    """Return the account of a job, with `more` lines by their headings."""
    labels, lines = field.labels, {}
    if subject := ", ".join(labels.outputs) or labels.value:
        lines["field"] = (
            f"{subject} over {', '.join(labels.coordinates or field.domain.axes)}"
            + ", with distances in km" * (without_time(field.domain) == io.EARTH)
            + ", time in days" * labels.dates
        )
    if not len(field.points):
        return account(lines | {"domain": repr(field.domain), "kernel": repr(field.kernel)} | more, written)
    return "\n".join(filter(None, [account(lines), str(field.report), account(more, written)]))


def account(lines: Mapping[str, str], written: Sequence[Path | None] = ()) -> str:
    """Return lines under their headings, and then the files that were written."""
    lines = {**lines, "wrote": ", ".join(map(str, filter(None, written)))}
    return "\n".join(f"{heading:<12} {text}" for heading, text in lines.items() if text)
