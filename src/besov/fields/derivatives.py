"""The gradient of a field, and the divergence, vorticity and Helmholtz parts of a vector field."""

from collections.abc import Sequence
from functools import partial, singledispatch
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, slices
from besov.covariances.matrix.parts import Keep, is_curl_free, is_divergence_free, select, terms_of
from besov.domains.components import Components
from besov.errors import InputError
from besov.fields.model import Data
from besov.fields.outputs.mixture import Mixture
from besov.fields.outputs.side_by_side import SideBySide
from besov.fields.outputs.trend_alone import TrendAlone
from besov.fields.solution import Answer, Solution
from besov.fields.stencils import Derivative, Differences, Term, require_axes
from besov.solvers import Trend
from besov.solvers.readings import Reading

_TARGETS_AT_ONCE = 2**18


class Estimate(NamedTuple):
    """The best estimate of a quantity at some targets, and its standard deviation."""

    mean: Floats
    std: Floats


class HelmholtzParts(NamedTuple):
    """The two parts of a vector field. Any trend belongs to neither."""

    curl_free: Estimate
    divergence_free: Estimate


def gradient(answer: Answer, points: Floats, shape: tuple[int, ...]) -> Estimate:
    """Return the derivatives of outputs of this `shape` along each axis, which comes last."""
    require_axes(answer.latents[0].data.domain)
    return _estimate(_gradient(answer, points).reshape(2, len(points), *shape, points.shape[1]))


def divergence(answer: Answer, points: Floats) -> Estimate:
    solution, terms = _of_vectors(answer), [(1.0, axis, axis) for axis in range(points.shape[1])]
    return _estimate(
        _derivative(solution, points, terms, "divergence", lambda term: not is_divergence_free(term))
    )


def vorticity(answer: Answer, points: Floats) -> Estimate:
    solution, dimension = _of_vectors(answer), points.shape[1]
    if dimension > 3:
        raise InputError(f"Vorticity needs two or three dimensions, not {dimension}. Use `gradient`.")
    components = [
        _derivative(
            solution, points, [(1, j, i), (-1, i, j)], "vorticity", lambda term: not is_curl_free(term)
        )
        for i, j in ([(0, 1)] if dimension == 2 else [(1, 2), (2, 0), (0, 1)])
    ]
    return _estimate(components[0] if dimension == 2 else np.stack(components, axis=-1))


def helmholtz(answer: Answer, points: Floats) -> HelmholtzParts:
    solution = _of_vectors(answer)
    if not all(is_curl_free(term) or is_divergence_free(term) for term in terms_of(solution.prior)):
        raise InputError(
            "The kernel has a term that belongs to neither part. Fit CurlFree(…) + DivergenceFree(…)."
        )

    def part(keep: Keep) -> Estimate:
        moments = np.zeros((2, *points.shape))
        for rows in slices(len(points), _TARGETS_AT_ONCE) if any(map(keep, terms_of(solution.prior))) else ():
            x = solution.prior.domain.embed(points[rows])
            reading = Reading(x[None], np.ones(1), partial(select, keep), is_distant=True)
            mean, change = solution.posterior.read(
                reading, np.zeros((len(x), len(solution.posterior.trend.root)))
            )
            variance = reading.select(solution.prior).diagonal(x) + change
            moments[:, rows] = np.reshape([mean, variance], (2, -1, points.shape[1]))
        return _estimate(moments)

    return HelmholtzParts(part(is_curl_free), part(is_divergence_free))


def _estimate(moments: Floats) -> Estimate:
    return Estimate(moments[0], np.sqrt(np.maximum(moments[1], 0)))


def _of_vectors(answer: Answer) -> Solution:
    terms = terms_of(answer.prior)
    if isinstance(answer, Solution) and any(is_curl_free(term) or is_divergence_free(term) for term in terms):
        return answer
    raise InputError(
        "This needs a vector field. Fit one with the kernel besov.CurlFree(…) + besov.DivergenceFree(…), "
        "or use `gradient` for the derivatives of each output."
    )


@singledispatch
def _gradient(answer: Answer, points: Floats) -> Floats:
    """Return the means and the variances, as (2, points, outputs, axes)."""
    raise InputError("This field has no gradient. Take differences of the draws of `sample`.")


@_gradient.register
def _(answer: Solution, points: Floats) -> Floats:
    space = answer.prior.domain
    outputs, axes = range(space.outputs if isinstance(space, Components) else 1), range(points.shape[1])
    entries = [
        [_derivative(answer, points, [(1, output, axis)], "gradient") for axis in axes] for output in outputs
    ]
    return np.moveaxis(np.array(entries), (0, 1), (2, 3))


@_gradient.register
def _(answer: TrendAlone, points: Floats) -> Floats:
    derivatives = [Derivative(answer.data.domain, [(1, 0, axis)]) for axis in range(points.shape[1])]
    return np.stack([_of_trend(answer.data, answer.trend, one, points) for one in derivatives], axis=-1)[
        :, :, None
    ]


@_gradient.register
def _(answer: SideBySide, points: Floats) -> Floats:
    return np.concatenate([_gradient(part, points) for part in answer.parts], axis=2)


@_gradient.register
def _(answer: Mixture, points: Floats) -> Floats:
    means, variances = np.concatenate([_gradient(part, points) for part in answer.parts], axis=2)
    return np.array([answer.mixing.T @ means, answer.mixing.T**2 @ variances])


def _derivative(
    solution: Solution, points: Floats, terms: Sequence[Term], name: str, keep: Keep = lambda term: True
) -> Floats:
    """Return the mean and the variance. The terms of the kernel that are not kept have no such derivative."""
    data, posterior, derivative = solution.data, solution.posterior, Derivative(solution.prior.domain, terms)
    if not any(map(keep, terms_of(solution.prior))):
        coefficients, root = posterior.trend
        return _of_trend(data, Trend(data.baseline + coefficients, root), derivative, points)
    differences = Differences(derivative, solution.prior, keep)
    moments = np.empty((2, len(points)))
    for group, steps in differences.groups(points):
        if steps is None:
            raise InputError(
                f"The kernel is too rough for the field to have a {name}: its std would be infinite. "
                "Fit one such as Matern(nu=1.5), or Matern(nu=2.5) inside CurlFree and DivergenceFree."
            )
        for rows in (group[piece] for piece in slices(len(group), _TARGETS_AT_ONCE)):
            reading = derivative.reading(points[rows], steps[-1], keep)
            design = _design(data, reading)
            mean, change = posterior.read(reading, design)
            variance = differences.prior_variance(points[rows], steps) + change
            moments[:, rows] = (
                mean + design @ data.baseline,
                variance * solution.noise_scale(reading.stencil[0]) ** 2,
            )
    return moments


def _of_trend(data: Data, trend: Trend, derivative: Derivative, points: Floats) -> Floats:
    size = max(np.abs(points).max(initial=0), np.abs(data.measurements.points).max(initial=0)) or 1.0
    step = 2.0 ** np.floor(np.log2(1e-5 * min(derivative.reach, size)))
    design = _design(data, derivative.reading(points, step, lambda term: True))
    return np.array([design @ trend.coefficients, np.sum((design @ trend.root) ** 2, axis=1)])


def _design(data: Data, reading: Reading) -> Floats:
    """Return the reading of the trend's columns, with the covariates held at one site's."""
    positions, covariates = reading.positions, data.measurements.covariates
    held = np.broadcast_to(covariates[:1].sum(axis=0), (len(positions), covariates.shape[1]))
    return reading.combine(data.basis.design(positions, held))
