"""Fitting several outputs: as independent scalar fields where they decouple, and else as one problem."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from besov.domains.components import Components
from besov.errors import InputError
from besov.fields.measurements import Noise
from besov.fields.model import Data
from besov.fields.one_output import fit_one
from besov.fields.outputs.components import ComponentData, balancing_scales
from besov.fields.outputs.estimation import estimate_outputs, require_values
from besov.fields.outputs.mixture import Mixture, decouple, separate_noise
from besov.fields.outputs.side_by_side import SideBySide
from besov.fields.requests import Fitted, Request
from besov.fields.solution import Answer
from besov.kernels import Coregional, Independent, Kernel
from besov.limits import require_memory
from besov.solvers import check_solver, solve
from besov.solvers.siblings import solve_siblings

_PROBES = 16


def fit_alone(request: Request, kernels: Sequence[Kernel | None]) -> Fitted:
    """Fit each output with its own kernel, or with one that is chosen for it."""
    measurements, fits = request.measurements, []
    if measurements.values.shape[1:] != (len(kernels),):
        raise InputError(
            f"values has shape {measurements.values.shape} for {len(kernels)} kernels. "
            "Give one column for each."
        )
    require_values(measurements)
    for index, kernel in enumerate(kernels):
        noise = None if request.noise_std is None else np.broadcast_to(request.noise_std, len(kernels))[index]
        fits.append(
            fit_one(request._replace(measurements=measurements.output(index), kernel=kernel, noise_std=noise))
        )
    named = list(
        zip(request.labels.outputs or [f"Output {index}" for index in range(len(fits))], fits, strict=True)
    )
    return Fitted(
        SideBySide(tuple(fit.solution.latents[0] for fit in fits)),
        Independent(tuple(fit.kernel for fit in fits)),
        np.array([fit.noise_std for fit in fits]),
        tuple(f"{unknown}[{index}]" for index, fit in enumerate(fits) for unknown in fit.unknowns),
        [f"{name}: {caveat}" for name, fit in named for caveat in fit.caveats],
        tuple(f"{name} {choice}" for name, fit in named for choice in fit.choices),
    )


def fit_together(request: Request, kernel: Kernel) -> Fitted:
    domain, measurements, _, noise_std, trend, labels, *_ = request
    outputs = measurements.observed.shape[1]
    require_memory(8 * outputs**2, f"A fit of {outputs:,} outputs", "Give one column per output.")
    if kernel.is_scalar:
        # Each output needs a variance of its own, unless one was given for all.
        kernel = Coregional(kernel, None if kernel.variance_is_open else np.eye(outputs))
    space = kernel.for_values(np.eye(outputs)).space(domain)
    assert isinstance(space, Components)
    if space.outputs != outputs:
        raise InputError(
            f"values has shape {measurements.values.shape}, but {kernel!r} has {space.outputs} outputs on "
            f"{domain!r}. Give one column for each."
        )
    if isinstance(trend, str) and trend == "auto":
        trend = space.usual_trend
    # The sites and their trend, which all outputs share. Its values only stand in.
    blank = np.zeros(len(measurements))
    shared = Data.of(domain, replace(measurements, values=blank, error_std=blank), trend, labels.covariates)
    found, noise_std, caveats, choices = estimate_outputs(
        shared, space, measurements, kernel, noise_std, request.kernel is None
    )
    found = kernel.coupled(found, domain, shared.sites.positions)
    if measurements.values.ndim == 1:
        noise_std = float(np.squeeze(noise_std))
    elif np.ndim(noise_std) or not space.shares_noise:
        noise_std = np.broadcast_to(noise_std, outputs)
    solution = _decoupled(request, shared, found, noise_std) or _joint(request, shared, found, noise_std)
    return Fitted(solution, found, noise_std, kernel.unknowns, caveats, choices)


def _decoupled(request: Request, shared: Data, kernel: Kernel, noise_std: Noise) -> Answer | None:
    measurements, separated = request.measurements, kernel.separated()
    if separated is None or measurements.values.ndim == 1 or not measurements.observed.all():
        return None
    if (noise := separate_noise(noise_std**2 + measurements.error_std**2)) is None:
        return None
    scalar, matrix = separated
    covariance = scalar.on(request.domain)
    variance = float(covariance.diagonal(shared.sites.positions[:_PROBES]).max()) or 1.0
    decoupling = decouple(matrix, variance, *noise)
    solved = partial(solve_siblings, solve=partial(solve, solver=request.solver))
    return Mixture.of(shared, measurements.values, decoupling, covariance, request.tolerance, solved)


def _joint(request: Request, shared: Data, kernel: Kernel, noise_std: Noise) -> Answer:
    measurements, covariance = request.measurements, kernel.on(request.domain)
    check_solver(request.solver, int(measurements.observed.sum()))
    space = covariance.domain
    assert isinstance(space, Components)
    variances = covariance.diagonal(space.embed(measurements.points[:_PROBES])).reshape(-1, space.outputs)
    scales = balancing_scales(space, variances.max(axis=0) + noise_std**2)
    data = ComponentData.lift(space, measurements, scales, shared.basis.kind, request.labels.covariates)
    return request.solved(data, covariance, noise_std)
