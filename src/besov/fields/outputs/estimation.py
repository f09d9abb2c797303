"""Estimating a kernel of several outputs and their noise, with care where the data cannot decide them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.domains import Discrete
from besov.domains.components import Components
from besov.errors import InputError
from besov.fields import estimation
from besov.fields.measurements import Measurements, Noise
from besov.fields.model import Data
from besov.fields.outputs import joint_search, shared_search, sum_search
from besov.fields.outputs.shapes import with_shape_from
from besov.fields.repeats import find_copies
from besov.fields.survey import take_survey
from besov.kernels import Coregional, Kernel, Sum
from besov.progress import announce

# Of an output's magnitude: a spread below this is rounding.
_ROUNDING = 16e-15
_LEAST_WIDENING = 1.03
# With more outputs, estimation leaves out the rows that have gaps if enough remain.
_MOST_OUTPUTS_WITH_GAPS, _ENOUGH_ROWS = 8, 1000


class Estimate(NamedTuple):
    kernel: Kernel
    noise_std: Noise
    caveats: list[str]
    choices: tuple[str, ...] = ()


def estimate_outputs(
    shared: Data,
    space: Components,
    measurements: Measurements,
    kernel: Kernel,
    noise_std: Noise | None,
    is_default: bool,
) -> Estimate:
    """Return the completed parameters. `shared` has the sites and the trend of the measurements.

    A default model's error bars allow for the estimates' own errors. Another's do so only with few sites.
    """
    if not kernel.unknowns and noise_std is not None:
        return Estimate(kernel, noise_std, [])
    announce("Estimating the kernel")
    observed, caveats = measurements.observed, []
    require_values(measurements)
    if noise_std is None and (copies := _copies(measurements, shared.sites.positions)).any():
        caveats.append(estimation.COPIES.format(copies.any(axis=1).sum()))
        shared = shared.where((observed & ~copies).sum(axis=1) > 0)
        measurements = measurements.without(copies)
        observed = measurements.observed

    values = measurements.values.reshape(observed.shape)
    magnitudes = np.nanmax(np.abs(values), axis=0)
    magnitudes[magnitudes == 0] = 1
    residuals = _residuals(values, shared.design)
    residuals[:, np.nanmax(np.abs(residuals), axis=0) <= _ROUNDING * magnitudes] *= 0
    survey = take_survey(shared.sites, np.ones(1))
    counts = observed.sum(axis=0).clip(max=len(np.unique(survey.sample, axis=0)))
    places = int(counts.min())
    if places < 3 or places - shared.design.shape[1] < 2:
        guess = _assume(shared, space, kernel, noise_std, 4 * magnitudes**2, magnitudes / 5)
        return Estimate(*guess, [*caveats, estimation.TOO_FEW.format(places)])
    if not np.nansum(residuals**2):
        rounding = 1e-15 * magnitudes
        guess = _assume(shared, space, kernel, noise_std, rounding**2, rounding)
        return Estimate(*guess, [*caveats, estimation.CONSTANT])

    seen = _covariance(residuals, (_ROUNDING * magnitudes) ** 2)
    found, noise = _maximise(shared, space, measurements, residuals, seen, kernel, noise_std)
    if isinstance(kernel, Coregional) and kernel.matrix is None:
        found = _with_room(found, shared, seen.diagonal() * min(0.5, 4 / len(measurements)))
    # Each output has a variance, a part in the shape and in some correlations, and perhaps a noise.
    shape, correlations = max(len(kernel.unknowns) - 2, 1) / space.outputs, min(space.outputs - 1, 3) / 2
    sites_per_parameter = (counts - shared.design.shape[1]) / (1 + shape + correlations + (noise_std is None))
    few = sites_per_parameter.min() < estimation.ENOUGH_SITES_PER_PARAMETER
    factors = np.array([estimation.student_factor(own) for own in sites_per_parameter])
    if not kernel.variance_is_open or not (few or (is_default and factors.max() > _LEAST_WIDENING)):
        return Estimate(found, noise, caveats)
    found, factor = _widened(kernel, found, factors)
    noise = noise * (factor if noise_std is None else 1)
    if few:
        return Estimate(found, noise, [*caveats, estimation.FEW.format(places, factors.max())])
    reason = f"error bars up to {factors.max() - 1:.0%} wider: an output has only {places:,} sites"
    return Estimate(found, noise, caveats, (reason,))


def _terms(kernel: Kernel) -> list[Coregional]:
    """Return the terms of a sum of `Coregional` kernels, or none for any other kernel."""
    parts = kernel.parts if isinstance(kernel, Sum) else (kernel,)
    terms = [part for part in parts if isinstance(part, Coregional)]
    return terms if len(terms) == len(parts) else []


def _widened(given: Kernel, found: Kernel, factors: Floats) -> tuple[Kernel, Noise]:
    """Return the kernel with wider stds, and the factors: each output's own if the matrices were open."""
    if not _terms(given) or any(term.matrix is not None for term in _terms(given)):
        return found.scaled(float(factors.max()) ** 2), float(factors.max())
    terms, shared = [], factors.min() ** 2
    for term in _terms(found):
        # Beyond the shared factor, only what the other outputs leave open may grow, or the mean would move.
        matrix = np.array(term.matrix)
        stds = np.sqrt(matrix.diagonal()) + 1e-150
        precisions = np.linalg.inv(matrix / np.outer(stds, stds) + 1e-9 * np.eye(len(stds))).diagonal()
        terms.append(
            replace(term, matrix=shared * matrix + np.diag((factors**2 - shared) * stds**2 / precisions))
        )
    return Sum(tuple(terms)) if len(terms) > 1 else terms[0], factors


def require_values(measurements: Measurements) -> None:
    if not (present := measurements.observed.any(axis=0)).all():
        raise InputError(f"Column {present.argmin()} of values has no value to estimate from. Leave it out.")


def _copies(measurements: Measurements, positions: Floats) -> NDArray[np.bool_]:
    observed = measurements.observed
    copies = np.zeros_like(observed)
    for index, own in enumerate(observed.T):
        copies[own, index] = find_copies(measurements.output(index), positions[own])
    return copies


def _residuals(values: Floats, design: Floats) -> Floats:
    """Return what least squares leaves of each output. The second pass removes the first's rounding."""
    residuals = values.copy()
    for column in residuals.T:
        own = ~np.isnan(column)
        terms = design[own]
        for _ in range(2):
            column[own] -= terms @ np.linalg.lstsq(terms.T @ terms, column[own] @ terms)[0]
    return residuals


def _covariance(residuals: Floats, least: Floats) -> Floats:
    """Return a semidefinite covariance of the outputs. Gaps weaken only its correlations."""
    filled, counts = np.nan_to_num(residuals), np.isfinite(residuals).sum(axis=0)
    return filled.T @ filled / np.sqrt(np.outer(counts, counts)) + np.diag(least)


def _maximise(
    shared: Data,
    space: Components,
    measurements: Measurements,
    residuals: Floats,
    seen: Floats,
    kernel: Kernel,
    noise_std: Noise | None,
) -> tuple[Kernel, Noise]:
    """Use the quickest search that suits the kernel and the gaps."""
    if not (terms := _terms(kernel)):
        return joint_search.maximise(shared, space, measurements, seen, kernel.for_values(seen), noise_std)
    observed, errors = measurements.observed, measurements.error_std.reshape(residuals.shape)
    if len(terms) == 1 and isinstance(shared.domain, Discrete) and terms[0].kernel.unknowns:
        # Only the scalar search is quick on a large mesh or graph.
        exact = noise_std is not None and not np.any(noise_std) and not errors.any()
        terms = [with_shape_from(shared, _leading(residuals, seen), terms[0], exact)]
    complete = observed.sum(axis=1) == space.outputs
    enough = space.outputs > _MOST_OUTPUTS_WITH_GAPS and complete.sum() >= min(
        len(complete) / 2, _ENOUGH_ROWS
    )
    if len(terms) == 1 and not errors.any() and (complete.all() or enough):
        data = shared if complete.all() else shared.where(complete)
        return shared_search.maximise(data, residuals[complete], terms[0], noise_std)
    return sum_search.maximise(shared, residuals, errors, seen, terms, noise_std)


def _leading(residuals: Floats, seen: Floats) -> Floats:
    """Return the first principal component, or the output with the most values if there are gaps."""
    if (gaps := np.isnan(residuals).sum(axis=0)).any():
        return residuals[:, gaps.argmin()]
    stds = np.sqrt(seen.diagonal())
    return residuals / stds @ np.linalg.eigh(seen / np.outer(stds, stds))[1][:, -1]


def _assume(
    shared: Data, space: Components, kernel: Kernel, noise_std: Noise | None, variances: Floats, noise: Floats
) -> tuple[Kernel, Noise]:
    """Fill in the open parameters without the likelihood."""
    kernel, variance = (
        kernel.for_values(np.diag(variances)),
        variances.max() if space.shares_noise else variances[0],
    )
    survey = take_survey(shared.sites, np.array([math.sqrt(variance)]))
    guesses = {name: search.origin + search.start for name, search in kernel.searches(survey).items()}
    if noise_std is None:
        noise_std = float(noise.max()) if space.shares_noise else noise
    return kernel.filled(guesses, variance), noise_std


def _with_room(kernel: Kernel, shared: Data, least: Floats) -> Kernel:
    """Raise each output's variance to `least`: a field too weak to detect may still be there."""
    assert isinstance(kernel, Coregional)
    matrix, variance = (
        np.array(kernel.matrix),
        kernel.kernel.on(shared.domain).diagonal(shared.sites.positions[:16]).max(),
    )
    return replace(kernel, matrix=matrix + np.diag((least / variance - matrix.diagonal()).clip(0)))
