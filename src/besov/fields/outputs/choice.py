"""The model for several outputs when no kernel is given: the simplest that no other clearly beats."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.domains import Discrete
from besov.errors import InputError, SolveError
from besov.fields.defaults.choice import verdict
from besov.fields.estimation import NO_STRUCTURE
from besov.fields.folds import layout, spatial_blocks
from besov.fields.likelihood import Groups
from besov.fields.model import Data
from besov.fields.outputs.fitting import fit_alone, fit_together
from besov.fields.requests import Fitted, Request
from besov.fields.scores import gaussian_crps
from besov.kernels import Coregional, Matern

Fitter = Callable[[Request], Fitted]

# More outputs are samples of one profile, and fewer values cannot tell models apart.
_MOST_OUTPUTS, _FEWEST_VALUES = 12, 30
# An output with fewer values shows no correlation, and would make a guess of the others' kernel too.
_FEWEST_TO_RELATE = 4
# The models are compared on at most this many sites.
_MOST_SITES = 1000
# Two scales have twice the parameters and do not decouple. They pay where outputs fill each other's gaps.
_MOST_OUTPUTS_AT_TWO_SCALES, _MOST_VALUES_AT_TWO_SCALES, _LEAST_GAPS = 4, 2000, 0.1
_BLOCK_SITES, _FEWEST_BLOCKS = (1, 4, 16), 8
_CLEAR_GAIN = 0.02
# Of an output's spread. Halving an error far below this is worth little of another output's.
_SLIGHT = 0.02


def choose_for_outputs(request: Request) -> Fitted:
    try:
        return _best_model(request)
    except SolveError:
        # Where exact outputs differ by a smooth function, no one kernel suits them and their difference.
        alone = fit_alone(request, [None] * request.measurements.observed.shape[1])
        reason = verdict("each output alone", True, "their joint equations could not be solved")
        return alone._replace(choices=(reason, *alone.choices))


def _best_model(request: Request) -> Fitted:
    """Try a second scale by its likelihood, and each output alone on held-out sites and blocks."""
    observed, kernel = request.measurements.observed, Coregional(Matern())
    outputs, has_gaps = observed.shape[1], 1 - observed.mean(axis=0) >= _LEAST_GAPS
    if outputs == 1 or observed.sum(axis=0).min() < _FEWEST_TO_RELATE <= observed.sum(axis=0).max():
        return fit_alone(request, [None] * outputs)
    sample = _sample(request)
    if outputs > _MOST_OUTPUTS or sample.measurements.observed.sum(axis=0).min() < _FEWEST_VALUES:
        return fit_together(request, kernel)
    best, reasons = fit_together(sample, kernel), []
    fitter: Fitter = partial(fit_together, kernel=kernel)
    # A rival that cannot be fitted has lost.
    with suppress(InputError, SolveError):
        if (
            has_gaps.any()
            and not isinstance(request.domain, Discrete)  # where each step of its search filters every node
            and outputs <= _MOST_OUTPUTS_AT_TWO_SCALES
            and observed.sum() <= _MOST_VALUES_AT_TWO_SCALES
        ):
            rival = fit_together(sample, kernel + kernel)
            data, added = best.solution.latents[0].data, outputs * (outputs + 1) // 2 + 2
            gain = _cost(data, best) - _cost(data, rival)
            if wins := gain > added:  # Akaike's criterion
                best, fitter = rival, partial(fit_together, kernel=kernel + kernel)
            reasons.append(verdict("two scales", wins, f"{gain:.1f} nats for {added} more parameters"))
    with suppress(InputError, SolveError):
        rival = fit_alone(sample, [None] * outputs)
        change = np.expm1(np.log(_scores(sample, rival, has_gaps) / _scores(sample, best, has_gaps)).mean())
        only_noise = sum(caveat.endswith(NO_STRUCTURE) for caveat in rival.caveats) == outputs
        # Noise that outputs share at a site helps only to fill gaps.
        if wins := change < -_CLEAR_GAIN or (only_noise and not has_gaps.any()):
            best, fitter = rival, partial(fit_alone, kernels=[None] * outputs)
        reasons.append(verdict("each output alone", wins, f"held-out CRPS {change:+.1%}"))
    best = best if sample is request else fitter(request)
    return best._replace(choices=(*reasons, *best.choices))


def _cost(data: Data, fitted: Fitted) -> float:
    """Return the negative log likelihood of a model, up to a constant."""
    columns, everything = np.column_stack([data.design, data.residuals]), [np.arange(len(data.sites))]
    likelihood = Groups(data.sites.positions, data.noise_variances(fitted.noise_std), columns, everything)
    innovations = likelihood.innovations(fitted.kernel.on(data.domain), 0.0)
    return innovations.cost if innovations else np.inf


def _sample(request: Request) -> Request:
    """Return the request for all the sites, or for a thin sample of them and four neighbourhoods."""
    measurements = request.measurements
    if len(measurements) <= _MOST_SITES and request.solver in ("auto", "dense"):
        return request
    order = np.random.default_rng(0).permutation(len(measurements))
    kept = np.zeros(len(measurements), bool)
    kept[order[: _MOST_SITES // 3 if len(measurements) > _MOST_SITES else None]] = True
    if not kept.all():
        places = layout(request.domain, request.domain.embed(measurements.points))
        for seed in places[order[:4]]:
            squares = np.einsum("ij,ij->i", places - seed, places - seed)
            kept[np.argpartition(squares, _MOST_SITES // 10)[: _MOST_SITES // 10]] = True
    return request._replace(measurements=measurements.where(kept), solver="auto")


def _scores(request: Request, fitted: Fitted, has_gaps: NDArray[np.bool_]) -> Floats:
    """Return each output's mean CRPS. The other outputs in a block help only one that has gaps."""
    measurements, solution = request.measurements, fitted.solution
    positions, (site, output) = request.domain.embed(measurements.points), np.nonzero(measurements.observed)
    crps, folds = np.zeros(len(output)), np.zeros(measurements.rows.max() + 1, np.int64)
    for size in _BLOCK_SITES:
        count, rng = max(len(positions) // size, _FEWEST_BLOCKS), np.random.default_rng(0)
        blocks = spatial_blocks(request.domain, positions, count, rng) if size > 1 else np.arange(count)
        folds[measurements.rows] = blocks
        errors, variances = solution.held_out(folds)
        if has_gaps.any() and len(solution.latents) == 1:
            alone = solution.latents[0].held_out_rows(blocks[site] * len(has_gaps) + output)
            errors, variances = np.where(has_gaps[output], alone, (errors, variances))
        crps += np.nan_to_num(gaussian_crps(errors, np.sqrt(variances.clip(0)))) / len(_BLOCK_SITES)
    spreads = np.nanstd(measurements.values, axis=0)
    return np.where(spreads > 0, np.bincount(output, crps) / np.bincount(output) + _SLIGHT * spreads, 1)
