"""`fit`: from measurements to a field."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import as_number
from besov.domains import Domain
from besov.errors import FitWarning, InputError
from besov.fields.estimation import estimate
from besov.fields.field import Field
from besov.fields.measurements import column_names, read_measurements
from besov.fields.model import Data, Labels
from besov.fields.repeats import find_repeats
from besov.fields.report import Report
from besov.fields.trends import TrendBasis
from besov.kernels import Kernel, Matern
from besov.kernels.base import require_domain
from besov.solvers import Sites, check_solver, solve

# Of the posterior std. Solvers aim at a tenth, and their estimate of it is cautious.
_LARGEST_ERROR = 0.3


def fit(
    domain: Domain,
    points: ArrayLike,
    values: ArrayLike,
    *,
    kernel: Kernel | None = None,
    noise_std: float | None = None,
    error_std: ArrayLike | None = None,
    trend: str | None = "auto",
    covariates: ArrayLike | None = None,
    solver: str = "auto",
    tolerance: float | None = None,
) -> Field:
    """Return the field behind some measurements, with error bars. Whatever is `None` is estimated.

    Args:
        domain: What the measurements live on, such as `Sphere(radius=6371)` or `Euclidean(2)`.
        points: One row of coordinates per measurement.
        values: The measurements. Rows where they are NaN or masked are left out, with a warning.
        kernel: `Matern()` by default. Its parameters that are `None` are estimated by REML.
        noise_std: The noise common to all measurements. With 0 the field passes through them.
        error_std: Known errors, one number or one per point. Their variance adds to the common noise's.
        trend: `None`, `"constant"`, `"linear"` or `"auto"`, which is a constant (none on a Dirichlet box).
        covariates: More columns of the trend, (n, p). Predictions then need them at the targets.
        solver: `"dense"`, `"neighbors"`, `"iterative"`, `"sparse"`, or `"auto"` for the cheapest.
        tolerance: The RMS error allowed in the mean, as a fraction of the values' standard deviation.
            By default the error is under a tenth of the posterior std.

    Raises:
        InputError: The input cannot be used as given.
        SolveError: The equations could not be solved accurately enough.
    """
    domain = require_domain(domain)
    kernel = Matern() if kernel is None else kernel
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"kernel must be one such as besov.Matern() or besov.Besov(sigma=2), not {kernel!r}."
        )
    noise_std = None if noise_std is None else as_number(noise_std, "noise_std", or_equal=True)
    tolerance = None if tolerance is None else as_number(tolerance, "tolerance")
    measurements, dropped = read_measurements(domain, points, values, error_std, covariates)
    check_solver(solver, len(measurements))

    positions, merged = domain.embed(measurements.points), np.empty(0, np.int64)
    if noise_std == 0:
        repeats = find_repeats(domain, measurements, positions)
        merged = measurements.rows[repeats]
        measurements, positions = measurements.where(~repeats), positions[~repeats]
    names = column_names(covariates)
    basis = TrendBasis.over(domain, trend, positions, measurements.covariates, names)
    data = Data(domain, measurements, Sites(domain, positions), basis)

    estimated = kernel.unknowns + ("noise_std",) * (noise_std is None)
    (found, noise_std), caveats = estimate(data, kernel, noise_std)
    kernel = kernel.coupled(found, domain, positions)
    problem = data.problem(kernel, noise_std, tolerance)
    posterior = solve(problem, solver)

    if len(dropped):
        caveats.insert(0, f"Left out {len(dropped):,} row{'s' * (len(dropped) > 1)} with a missing value.")
    if not tolerance and (error := posterior.approximations.get("error", 0)) > _LARGEST_ERROR:
        caveats.append(
            f"The {posterior.name} solver's mean may be {error:.1f} stds from the exact one, "
            'which its error bars allow for. For the exact mean, use solver="dense" on fewer sites.'
        )
    for caveat in caveats:
        warnings.warn(caveat, FitWarning, stacklevel=2)
    report = Report(
        domain=domain,
        sites=len(measurements),
        dropped=dropped,
        merged=merged,
        kernel=kernel,
        noise_std=noise_std,
        estimated=estimated,
        correlation_distance=problem.covariance.correlation_distance(),
        trend=basis.kind,
        covariates=measurements.covariates.shape[1],
        caveats=tuple(caveats),
        solver=posterior.name,
        **posterior.approximations,
    )
    return Field(data, tolerance, posterior, report, Labels(covariates=names))
