"""`fit`: from measurements to a field."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Indices, as_number
from besov.domains import Domain
from besov.domains.outputs import as_pairs, holds_complex
from besov.errors import FitWarning, InputError
from besov.fields import tables
from besov.fields.coupling import require_besov
from besov.fields.field import Field
from besov.fields.measurements import Measurements, Noise, column_names, read_measurements, read_noise
from besov.fields.one_output import fit_one
from besov.fields.outputs.choice import choose_for_outputs
from besov.fields.outputs.fitting import fit_alone, fit_together
from besov.fields.poles import in_one_frame
from besov.fields.powers import read_transform
from besov.fields.repeats import find_repeats
from besov.fields.report import Report
from besov.fields.requests import Fitted, Request
from besov.fields.skewed import SkewedField, transformed
from besov.kernels import Adapted, Independent, Kernel
from besov.kernels.base import require_domain
from besov.solvers import check_solver

# Of the posterior std. Solvers aim at a tenth, and their estimate of it is cautious.
_LARGEST_ERROR = 0.3


def fit(
    domain: Domain,
    points: Any,
    values: Any,
    *,
    kernel: Kernel | None = None,
    noise_std: ArrayLike | None = None,
    error_std: Any = None,
    trend: str | None = "auto",
    covariates: Any = None,
    transform: str | float | None = None,
    solver: str = "auto",
    tolerance: float | None = None,
) -> Field:
    """Return the field behind some measurements, with error bars. Whatever is `None` is estimated.

    Args:
        domain: What the measurements live on, such as `Sphere(radius=6371)` or `Euclidean(2)`.
        points: One row of coordinates per measurement, or a table or a Dataset that has them by name.
            The values, errors and covariates may then be the names of its columns.
        values: The measurements, (n,), or (n, q) for q outputs. What is NaN or masked is left out.
        kernel: Its parameters that are `None` are estimated by REML. By default one is chosen from the data.
        noise_std: The noise common to all measurements, or one per output. With 0 the field passes through.
            "coupled" is for exact data and a `Besov` kernel: its levels and ridge follow from the sites.
        error_std: Known errors, one number or one per point or value. Their variance adds to the noise's.
        trend: `None`, `"constant"`, `"linear"` or `"auto"`. That is a constant (none on a Dirichlet box),
            or linear if no kernel is given and that predicts better.
        covariates: More columns of the trend, (n, p). Predictions then need them at the targets.
        transform: For skewed positive values: `"log"`, a Box–Cox power up to 1, or `"boxcox"` to estimate it.
            The kernel and the noise are then those of the transformed values. Results are transformed back.
        solver: `"dense"`, `"neighbors"`, `"iterative"`, `"sparse"`, or `"auto"` for the cheapest.
        tolerance: The RMS error allowed in the mean, as a fraction of the values' standard deviation.
            By default the error is under a tenth of the posterior std.

    Raises:
        InputError: The input cannot be used as given.
        SolveError: The equations could not be solved accurately enough.
    """
    domain = require_domain(domain)
    if not isinstance(kernel, Kernel | None):
        raise InputError(
            f"kernel must be one such as besov.Matern() or besov.Besov(sigma=2), not {kernel!r}."
            + " For one per output, use besov.Independent([...])." * isinstance(kernel, list | tuple)
        )
    tolerance = None if tolerance is None else as_number(tolerance, "tolerance")
    points, values, error_std, covariates, labels = tables.unpack(
        domain, points, values, error_std, covariates
    )
    if holds_complex(values, "values"):
        if kernel is None or kernel.is_scalar:
            raise InputError(
                "values must be real numbers for this kernel. Give the real and imaginary parts as two "
                "columns, or use a complex kernel such as besov.Mapped(besov.Matern(), [[1 + 0j]])."
            )
        values = as_pairs(values)
    measurements, dropped = read_measurements(domain, points, values, error_std, covariates)
    if coupled := isinstance(noise_std, str) and noise_std == "coupled":
        require_besov(kernel)
    noise = read_noise(0 if coupled else noise_std, measurements.values.shape[1:])
    check_solver(solver, len(measurements))
    original = measurements
    if box_cox := None if transform is None else read_transform(transform, domain, original):
        measurements = transformed(original, box_cox)
    measurements, merged = _without_repeats(domain, kernel, measurements, noise)
    labels = replace(labels, outputs=column_names(values))
    request = Request(domain, measurements, kernel, noise, trend, labels, solver, tolerance, coupled)
    fitted = _fitted(request)
    report = _report(request, fitted, dropped, merged, str(box_cox) if box_cox else None)
    for caveat in report.caveats:
        warnings.warn(caveat, FitWarning, stacklevel=2)
    field = Field(measurements, fitted.solution, report, labels)
    return SkewedField(field, box_cox, original) if box_cox else field


def _fitted(request: Request) -> Fitted:
    kernel = request.kernel
    if request.measurements.values.ndim == 1 and (kernel is None or kernel.is_scalar):
        return fit_one(request)
    if request.couples_noise:
        raise InputError('noise_std="coupled" is for one output. Fit one column at a time.')
    if kernel is None:
        return choose_for_outputs(request)
    if isinstance(kernel, Independent):
        return fit_alone(request, kernel.parts)
    if isinstance(kernel, Adapted):
        return fit_alone(request, [kernel] * request.measurements.values.shape[1])
    return fit_together(request, kernel)


def _report(
    request: Request, fitted: Fitted, dropped: Indices, merged: Indices, transform: str | None
) -> Report:
    solution, kernel, noise_std, unknowns, caveats, choices = fitted
    solvers = _listed(latent.posterior.name for latent in solution.latents)
    covariances = {id(latent.problem.covariance): latent.problem.covariance for latent in solution.latents}
    distances = (covariance.correlation_distance() for covariance in covariances.values())
    if len(dropped):
        caveats = [f"Left out {len(dropped):,} row{'s' * (len(dropped) > 1)} with a missing value.", *caveats]
    if not request.tolerance and (error := solution.approximations.get("error", 0)) > _LARGEST_ERROR:
        caveats.append(
            f"The {solvers} solver's mean may be {error:.1f} stds from the exact one, "
            'which its error bars allow for. For the exact mean, use solver="dense" on fewer sites.'
        )
    return Report(
        domain=request.domain,
        sites=len(request.measurements),
        dropped=dropped,
        merged=merged,
        kernel=kernel,
        noise_std=noise_std,
        estimated=unknowns + ("noise_std",) * (request.noise_std is None),
        correlation_distance=math.nan if kernel.reads_points else max(distances),
        trend=_listed(latent.data.basis.kind for latent in solution.latents) or None,
        covariates=request.measurements.covariates.shape[1],
        caveats=tuple(caveats),
        choices=choices,
        solver=solvers,
        tolerance=request.tolerance,
        transform=transform,
        **solution.approximations,
    )


def _listed(names: Iterable[str | None]) -> str:
    return " and ".join(dict.fromkeys(filter(None, names)))


def _without_repeats(
    domain: Domain, kernel: Kernel | None, measurements: Measurements, noise_std: Noise | None
) -> tuple[Measurements, Indices]:
    """Return the measurements without those that repeat an exact one, and the input rows of those."""
    if noise_std is None or np.all(noise_std):
        return measurements, np.empty(0, np.int64)
    observed, positions = measurements.observed, domain.embed(measurements.points)
    repeats, compared = np.zeros_like(observed), in_one_frame(domain, kernel, measurements)
    for index in np.flatnonzero(np.equal(noise_std, 0) & observed.any(axis=0)).tolist():
        own = observed[:, index]
        repeats[own, index] = find_repeats(domain, compared.output(index), positions[own])
    return measurements.without(repeats), measurements.rows[repeats.any(axis=1)]
