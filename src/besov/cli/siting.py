"""What `besov design` does."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from besov import io
from besov.arrays import Floats
from besov.cli import jobs
from besov.cli.delivery import account, summary
from besov.cli.design import Known, Wanted
from besov.cli.inputs import Source
from besov.cli.model import Model
from besov.cli.places import domain_without_data
from besov.cli.request import split_bounds
from besov.design import Design, greedy
from besov.domains import Discrete, Domain, Graph, Sphere
from besov.domains.region import mapped_bounds
from besov.errors import InputError
from besov.fields import Field, Labels, grids
from besov.fields.regions import corners
from besov.io.areas import Area, read_area
from besov.io.times import date_texts, to_dates
from besov.progress import announce

_ERROR = "worst_error"


class _Start(NamedTuple):
    """The state before the design. Any fit is put off until the other inputs have been read."""

    domain: Domain
    labels: Labels
    sites: Floats
    source: Callable[[], Field | Domain]
    options: dict[str, Any]


def choose_sites(known: Known, wanted: Wanted, model: Model) -> str:
    """Find the design, write what is requested, and return the summary."""
    bounds: Any = split_bounds(wanted.bounds)
    if wanted.output is not None:
        io.output_format(wanted.output)
    start = _start(known, wanted, model)
    _check(start, wanted)
    mask = None if wanted.mask is None else _read_mask(wanted.mask, start.domain)
    options, candidates = dict(start.options), None
    if wanted.candidates is not None:
        reading = known.reading
        candidates = io.read_targets(
            wanted.candidates, start.domain, start.labels, reading.notation, reading.coordinates, [_ERROR]
        )
        options.update(candidates=candidates.points, covariates=candidates.covariates)
    elif bounds is None:
        bounds = (
            mask.bounds if mask and len(start.domain.axes) == 2 else mapped_bounds(start.domain, start.sites)
        )
    source = start.source()
    design = greedy(source, wanted.count, bounds=bounds, mask=mask, **options)

    if wanted.output is not None:
        _write(wanted.output, design, start, candidates)
    if wanted.plot is not None:
        _draw(wanted.plot, design, start, bounds, candidates)
    before, after = design.errors[[0, -1]]
    is_transformed = isinstance(source, Field) and source.report.transform is not None
    lines = {} if isinstance(source, Field) else {"domain": repr(source), "kernel": repr(design.kernel)}
    lines["design"] = f"{len(design):,} new site{'s' * (len(design) > 1)}, after {len(start.sites):,}"
    lines["worst error"] = (
        f"falls from {before:.4g} to {after:.4g}, by {1 - after / before if before else 0:.0%} "
        f"(the largest std{' of the transformed values' * is_transformed} where sites may go)"
    )
    written = [wanted.output, wanted.plot]
    return summary(source, written, **lines) if isinstance(source, Field) else account(lines, written)


def _start(known: Known, wanted: Wanted, model: Model) -> _Start:
    if known.file is not None and known.value is not None:
        model.arguments()
        data = Source(
            file=known.file, value=[known.value], reading=known.reading, geometry=known.geometry
        ).read()
        if data.values.ndim > 1:
            raise InputError("A design serves one output. Give --value the column that matters most.")
        return _Start(data.domain, data.labels, data.sites, lambda: model.fit(data), {})
    plain = vars(Model(choice=model.choice, noise=model.noise))
    if given := [name for name, value in vars(model).items() if value != plain[name]]:
        raise InputError(
            f"--{given[0]} is for fitting. Leave it out, or give measurements and their --value."
        )
    if known.file is None:
        return _without_data(known, wanted, model)
    if given := [*known.geometry.given, *model.choice.given]:
        raise InputError(
            f"A saved field has its own domain and kernel. Leave out --{given[0]}, or add --value."
        )
    try:
        field = jobs.saved_field(known.file)
    except InputError as error:
        hint = " If it is a table of measurements, add --value COLUMN." * (known.file.suffix != ".besov")
        raise InputError(f"{error}{hint}") from None
    return _Start(field.domain, field.labels, field.points, lambda: field, {"noise_std": model.noise_std})


def _without_data(known: Known, wanted: Wanted, model: Model) -> _Start:
    reading, table = known.reading, known.sites or wanted.candidates
    if (described := domain_without_data(known.geometry, reading, table, wanted.bounds)) is None:
        raise InputError("Give a saved field or measurements, or else --domain, --mesh, --graph or --sites.")
    domain, labels = described
    sites = domain.check([])
    if known.sites is not None:
        sites = io.read_targets(known.sites, domain, labels, reading.notation, reading.coordinates, ()).points
    kernel = model.choice.build() if model.choice.given else None
    return _Start(
        domain,
        labels,
        sites,
        lambda: domain,
        {"kernel": kernel, "sites": sites, "noise_std": model.noise_std},
    )


def _check(start: _Start, wanted: Wanted) -> None:
    if start.labels.covariates and (wanted.candidates is None or wanted.plot is not None):
        raise InputError("This field has covariates, so it needs --candidates that have them, and no --plot.")
    if wanted.plot is not None and len(start.domain.axes) > 2:
        raise InputError(f"--plot needs one or two coordinates, and there are {len(start.domain.axes)}.")


def _read_mask(path: Path, domain: Domain) -> Area:
    space = grids.without_time(domain)
    if len(space.axes) != 2:
        raise InputError(f"--mask is for the Earth or the plane. On {domain!r}, list the --candidates.")
    return read_area(path, degrees=isinstance(space, Sphere))


def _write(path: Path, design: Design, start: _Start, candidates: io.Targets | None) -> None:
    errors, rows, domain = {_ERROR: design.errors[1:]}, design.indices, start.domain
    if candidates is not None:
        assert rows is not None
        numbers = {column: values[rows] for column, values in candidates.numbers.items()}
        return io.write_points(path, candidates.table.take(rows), numbers, errors)
    if isinstance(domain, Discrete):
        labels = {name: values[rows] for name, (_, values) in grids.node_labels(domain).items()}
        # A graph's nodes go by the name of the column that they were read from.
        named = start.labels.coordinates if isinstance(domain, Graph) else ()
        nodes = labels.pop(domain.noun, rows)
        return io.write_table(path, {(named or domain.axes)[0]: nodes} | labels | errors)
    columns: list[Any] = list(design.points.reshape(len(design), -1).T)
    if start.labels.dates:
        columns[-1] = date_texts(to_dates(columns[-1]))
    return io.write_table(
        path, dict(zip(start.labels.coordinates or domain.axes, columns, strict=True)) | errors
    )


def _draw(path: Path, design: Design, start: _Start, bounds: Any, candidates: io.Targets | None) -> None:
    import xarray as xr

    from besov.plot.designs import save_design
    from besov.plot.layout import Scene

    announce(f"Drawing {path.name}")
    domain, old, new = start.domain, start.sites, start.domain.check(design.points)
    if isinstance(domain, Discrete):
        covered, old, new = new, _at_vertices(old), _at_vertices(new)
    elif candidates is not None:
        covered = np.vstack([old, candidates.points])
    else:
        covered = corners(domain) if bounds is None and isinstance(domain, Sphere) else np.vstack([old, new])
    lines = grids.grid_lines(domain, covered, None, bounds)
    targets, axes, shape = grids.grid_points(lines), domain.axes, [len(line) for line in lines[::-1]]
    maps = {
        name: (axes[::-1], design.std(targets, count).reshape(shape))
        for name, count in (("before", 0), ("after", len(design)))
    }
    scene = Scene(domain, start.labels.coordinates or axes, start.labels.value, old, np.zeros(len(old)))
    save_design(path, scene, new, xr.Dataset(maps, dict(zip(axes, lines, strict=True))))


def _at_vertices(points: Floats) -> Floats:
    """Return points of a graph or a surface, with those between vertices moved to the nearest."""
    if points.shape[1] == 1:
        return points
    return np.take_along_axis(points, points[:, 3:].argmax(axis=1)[:, None], axis=1)
