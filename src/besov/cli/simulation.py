"""What `besov simulate` does."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from besov import io
from besov.arrays import Floats
from besov.cli import jobs
from besov.cli.inputs import Geometry, Reading
from besov.cli.model import KernelChoice
from besov.cli.request import Request
from besov.domains import Discrete, Domain, Euclidean
from besov.errors import InputError
from besov.fields import Field, Labels, grids, prior
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr

# NetCDF keeps the seed as a 64-bit integer.
_MOST_REALIZATIONS, _LARGEST_SEED = 1_000_000, 2**63 - 1


def field_to_draw(
    model: Path | None, geometry: Geometry, choice: KernelChoice, reading: Reading, request: Request
) -> Field:
    """Return the saved field or the kernel's, unless draws would go nowhere or an option would be ignored."""
    given = [name for name, value in (vars(geometry) | choice.given).items() if value is not None]
    if model is not None and given:
        raise InputError(f"{model} has its own domain and kernel. Leave out --{given[0]}, or the model.")
    if not request.written:
        raise InputError("The realisations would go nowhere. Add -o draws.nc or --plot draws.png.")
    if request.at is not None and request.plot is not None:
        raise InputError("--plot shows a grid, not the realisations --at sites. Leave one of them out.")
    if request.at is None and reading.coords is not None:
        raise InputError("--coords names columns of the --at file. Add one, or leave --coords out.")
    request.check(model, *geometry.files)
    if model is not None:
        return jobs.saved_field(model)
    return _prior_field(choice.complete(), geometry.read(reading.notation), reading.coordinates, request)


def _prior_field(
    kernel: Kernel, space: str | Discrete | None, coordinates: Sequence[str], request: Request
) -> Field:
    """Return the kernel's field on the domain that the options, or else the targets' columns, describe."""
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
    elif request.extent is None:
        raise InputError("The plane has no edges, so give the grid's --bounds, such as 0,100,0,50.")
    else:
        domain = Euclidean(len(request.extent))
    return prior(domain, kernel)


def simulate(field: Field, reading: Reading, request: Request, size: int, seed: int) -> str:
    """Draw realisations, write what is requested, and return the summary."""
    for flag, number, least, most in (
        ("--size", size, 1, _MOST_REALIZATIONS),
        ("--seed", seed, 0, _LARGEST_SEED),
    ):
        if not least <= number <= most:
            raise InputError(f"{flag} takes a whole number from {least} to {most:,}, not {number}.")
    targets = jobs.prepare(
        request,
        field.domain,
        field.points,
        field.labels,
        reading.notation,
        reading.coordinates,
        io.sample_columns(size),
    )
    attributes = {"domain": repr(field.domain), "kernel": repr(field.kernel), "seed": seed}
    if targets is None:
        grid = _on_grid(field, request, size, seed).assign_attrs(attributes)
        jobs.deliver_grid(request, field, grid)
    else:
        assert request.output is not None
        results = {io.SAMPLE: _draws(field, targets.points, size, seed, targets.covariates)}
        io.write_points(request.output, targets.table, targets.numbers, results, attributes)
    return jobs.summary(
        field, request.written, drew=f"{size:,} realisation{'s' * (size > 1)} with --seed {seed}"
    )


def _draws(field: Field, points: Floats, size: int, seed: int, covariates: Floats | None = None) -> Floats:
    announce("Simulating")
    return field.sample(points, size=size, rng=seed, covariates=covariates)


def _on_grid(field: Field, request: Request, size: int, seed: int) -> "xr.Dataset":
    import xarray as xr

    domain = field.domain
    times = jobs.times_to_map(request, domain, field.points, field.labels)
    lines = field.grid_lines(request.grid, request.extent, times)
    shape = [size, *map(len, reversed(lines))]
    require_memory(math.prod(shape), f"--size {size} on this grid", "Lower it, or use a wider --grid.")
    draws = _draws(field, grids.grid_points(lines), size, seed).reshape(shape)
    description = {"long_name": f"realisations of {field.labels.value or 'the field'}"}
    ticks = {axis: (axis, lines[i], domain.axis_attributes(axis)) for i, axis in enumerate(domain.axes)}
    return xr.Dataset(
        {io.SAMPLE: ((io.REALIZATION, *domain.axes[::-1]), draws, description)},
        io.realization_coordinate(size) | ticks | grids.node_labels(domain),
    )
