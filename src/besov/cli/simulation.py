"""What `besov simulate` does."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from besov import io
from besov.arrays import Floats
from besov.cli import jobs
from besov.cli.request import Request
from besov.domains import Discrete, Domain, Euclidean
from besov.errors import InputError
from besov.fields import Field, Labels, grids, prior
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr


def prior_field(
    kernel: Kernel, space: str | Discrete | None, coordinates: Sequence[str], request: Request
) -> Field:
    """Return the kernel's field on the domain that the options, or else the targets' columns, describe."""
    if kernel.unknowns:
        flags = " and ".join(f"--{name}" for name in kernel.unknowns)
        raise InputError(f"With no data nothing is estimated. Give {flags}, or a model saved by besov fit.")
    domain: Domain
    if isinstance(space, Discrete):
        domain = space
    elif request.at is not None:
        domain, coordinates = io.domain_of_targets(request.at, coordinates, space)
        return prior(domain, kernel).labelled(Labels(coordinates=tuple(coordinates)))
    elif space is None:
        raise InputError("Say where the field lies, with --domain earth, --domain plane, --mesh or --graph.")
    elif space == "earth":
        domain = io.EARTH
    elif request.bounds is None:
        raise InputError("The plane has no edges, so give the grid's --bounds, such as 0,100,0,50.")
    else:
        domain = Euclidean(len(request.bounds))
    return prior(domain, kernel)


def simulate(
    field: Field, coordinates: Sequence[str], notation: io.Notation, request: Request, size: int, seed: int
) -> str:
    """Draw realisations, write what is requested, and return the summary."""
    targets = jobs.prepare(
        request, field.domain, field.points, field.labels, notation, coordinates, io.sample_columns(size)
    )
    attributes = {"domain": repr(field.domain), "kernel": repr(field.kernel), "seed": seed}
    if targets is None:
        grid = _on_grid(field, request, size, seed).assign_attrs(attributes)
        jobs.deliver_grid(request, field, grid)
    else:
        assert request.output is not None
        results = {io.SAMPLE: _draws(field, targets.points, size, seed, targets.covariates)}
        io.write_points(request.output, targets.table, targets.numbers, results, attributes)
    return jobs.summary(field, request, drew=f"{size:,} realisation{'s' * (size > 1)} with --seed {seed}")


def _draws(field: Field, points: Floats, size: int, seed: int, covariates: Floats | None = None) -> Floats:
    announce("Simulating")
    return field.sample(points, size=size, rng=seed, covariates=covariates)


def _on_grid(field: Field, request: Request, size: int, seed: int) -> "xr.Dataset":
    import xarray as xr

    domain = field.domain
    times = jobs.times_to_map(request, domain, field.points, field.labels)
    lines = field.grid_lines(request.spacing, request.bounds, times)
    shape = [size, *map(len, reversed(lines))]
    require_memory(math.prod(shape), f"--size {size} on this grid", "Lower it, or use a wider --grid.")
    draws = _draws(field, grids.grid_points(lines), size, seed).reshape(shape)
    description = {"long_name": f"realisations of {field.labels.value or 'the field'}"}
    ticks = {axis: (axis, lines[i], domain.axis_attributes(axis)) for i, axis in enumerate(domain.axes)}
    return xr.Dataset(
        {io.SAMPLE: ((io.REALIZATION, *domain.axes[::-1]), draws, description)},
        io.realization_coordinate(size) | ticks | grids.node_labels(domain),
    )
