"""What `besov simulate` does."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from besov import io
from besov.arrays import Floats
from besov.cli import jobs
from besov.cli.delivery import deliver_grids, reach, summary, write_at_targets
from besov.cli.inputs import Geometry, Reading
from besov.cli.model import KernelChoice
from besov.cli.places import domain_without_data, settle
from besov.cli.request import Request
from besov.errors import InputError
from besov.fields import Field, prior
from besov.progress import announce

if TYPE_CHECKING:
    import xarray as xr

# NetCDF keeps the seed as a 64-bit integer.
_MOST_REALIZATIONS, _LARGEST_SEED = 1_000_000, 2**63 - 1


def field_to_draw(
    model: Path | None, geometry: Geometry, choice: KernelChoice, reading: Reading, request: Request
) -> Field:
    """Return the saved field or the kernel's, unless draws would go nowhere or an option would be ignored."""
    if model is not None and (given := [*geometry.given, *choice.given]):
        raise InputError(f"{model} has its own domain and kernel. Leave out --{given[0]}, or the model.")
    if not request.written:
        raise InputError("The realisations would go nowhere. Add -o draws.nc or --plot draws.png.")
    if request.at is not None and request.plot is not None:
        raise InputError("--plot shows a grid, not the realisations --at sites. Leave one of them out.")
    if request.quantiles is not None:
        raise InputError("--quantiles is for predictions, not realisations. Leave it out.")
    if request.at is None and reading.coords is not None:
        raise InputError("--coords names columns of the --at file. Add one, or leave --coords out.")
    request.check(model, *geometry.files)
    if model is not None:
        return jobs.saved_field(model)
    kernel = choice.complete()
    if (described := domain_without_data(geometry, reading, request.at, request.bounds)) is None:
        raise InputError("Say where the field lies, with --domain earth, --domain plane, --mesh or --graph.")
    if geometry.domain == "plane" and not (request.at or request.like or request.bounds):
        raise InputError("The plane has no edges, so give the grid's --bounds, such as 0,100,0,50.")
    domain, labels = described
    field = prior(domain, kernel)
    components = tuple("uvw"[: field.shape[0]]) if field.shape in ((2,), (3,)) else ()
    return field.labelled(replace(labels, outputs=components))


def simulate(field: Field, reading: Reading, request: Request, size: int, seed: int) -> str:
    """Draw realisations, write what is requested, and return the summary."""
    for flag, number, least, most in (
        ("--size", size, 1, _MOST_REALIZATIONS),
        ("--seed", seed, 0, _LARGEST_SEED),
    ):
        if not least <= number <= most:
            raise InputError(f"{flag} takes a whole number from {least} to {most:,}, not {number}.")
    outputs = io.output_names(field.labels, field.shape)
    columns = [
        name for output in outputs for name in io.sample_columns(size, io.result_name(output, io.SAMPLE))
    ]
    places = settle(
        request, field.domain, field.points, field.labels, reading.notation, reading.coordinates, columns
    )
    field = field.labelled(places.labels)

    def draws(points: Floats, covariates: Floats | None) -> dict[str, Floats]:
        announce("Simulating")
        return {io.SAMPLE: field.sample(points, size=size, rng=seed, covariates=covariates)}

    if (targets := places.targets) is not None:
        results = io.evaluate(field, draws, targets.points, targets.covariates, reach(field, request))
        write_at_targets(field, request, targets, results, {"seed": seed})

    def on_cluster() -> "xr.Dataset":
        from besov import distributed

        return distributed.ensemble(
            field, size, request.grid, bounds=request.extent, times=places.times, rng=seed
        )

    deliver_grids(field, request, places, draws, {"seed": seed}, on_cluster if request.scheduler else None)
    return summary(field, request.written, drew=f"{size:,} realisation{'s' * (size > 1)} with --seed {seed}")
