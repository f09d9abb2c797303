"""Predicting each group of measurements from all the others, with the trend fitted again.

With P = C⁻¹ − C⁻¹F(FᵀC⁻¹F)⁻¹FᵀC⁻¹, a group G has the errors P_GG⁻¹(Py)_G, of covariance P_GG⁻¹. A solver
that can give those blocks of C⁻¹ so answers for all groups at once. Otherwise each is solved for anew.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.errors import InputError
from besov.progress import announce
from besov.solvers.base import Inverse, Posterior, Problem, Sites, Trend
from besov.solvers.choice import solve

MOST_REFITS = 200
# A term of the trend is lost with a group if the other sites hold less than this share of its squares.
_LOST = 1e-10


class HeldOut(NamedTuple):
    """Both are NaN for a measurement whose trend the other groups say nothing of."""

    errors: Floats  # each measurement less its prediction
    variances: Floats  # that these errors should have


def held_out(problem: Problem, posterior: Posterior, groups: Indices) -> HeldOut:
    """Return how each measurement compares with those of the other groups. `groups` numbers them from 0."""
    if (own := posterior.held_out(groups)) is not None:
        return HeldOut(*own)
    result = HeldOut(*np.full((2, len(groups)), np.nan))
    basis = np.linalg.qr(problem.design)[0]
    quick: list[Indices] = []
    slow: list[Indices] = []
    for members in _by_size(groups):
        squares = np.einsum("gsp,gsp->g", basis[members], basis[members])
        loses_trend = squares > 1 - _LOST
        suspects = basis[members[loses_trend]]
        loses_trend[loses_trend] = (
            np.linalg.eigvalsh(suspects.mT @ suspects).max(axis=1, initial=0) > 1 - _LOST
        )
        quick.append(members[~loses_trend])
        slow.extend(members[loses_trend] if members.shape[1] > 1 else [])
    quick = [members for members in quick if len(members)]
    announce("Validating")
    if quick and (inverse := posterior.inverse(quick)) is not None:
        _fill_from_inverse(result, quick, inverse, posterior.trend)
    else:
        slow.extend(group for members in quick for group in members)
    if len(slow) > MOST_REFITS:
        raise InputError(
            f"The {posterior.name} solver would have to solve again for each of {len(slow):,} folds, and the "
            f"limit is {MOST_REFITS}. Use fewer, as in folds=10."
        )
    for done, group in enumerate(slow):
        announce("Validating", done / len(slow))
        _fill_by_solving(result, group, problem, basis, "dense" if posterior.name == "dense" else "auto")
    return result


def _by_size(groups: Indices) -> list[Indices]:
    """Return, for each size of group, an array with a row of members for each group."""
    sizes, order = np.bincount(groups), np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    return [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes[sizes > 0])]


def _fill_from_inverse(result: HeldOut, groups: list[Indices], inverse: Inverse, trend: Trend) -> None:
    by_trend = inverse.columns[:, :-1] @ trend.root
    weights = inverse.columns @ np.append(-trend.coefficients, 1)
    for members, blocks in zip(groups, inverse.blocks, strict=True):
        precisions = blocks - by_trend[members] @ by_trend[members].mT
        covariances = np.linalg.inv(precisions) if members.shape[1] > 1 else 1 / precisions
        variances = np.einsum("gii->gi", covariances)
        # An approximate trend can claim to know more than there is to a site that all but decides it.
        result.variances[members] = np.where(variances > 0, variances, np.nan)
        result.errors[members] = np.where(
            variances > 0, np.einsum("gij,gj->gi", covariances, weights[members]), np.nan
        )


def _fill_by_solving(result: HeldOut, group: Indices, problem: Problem, basis: Floats, solver: str) -> None:
    kept = np.ones(len(basis), bool)
    kept[group] = False
    shares, directions = np.linalg.eigh(basis[kept].T @ basis[kept])
    known = shares > _LOST
    group = group[np.square(basis[group] @ directions[:, ~known]).sum(axis=1) < _LOST]
    if not len(group):
        return
    design = problem.design if known.all() else basis @ directions[:, known]
    posterior = solve(_among(replace(problem, design=design), kept), solver)
    targets = problem.sites.positions[group], design[group]
    result.errors[group] = problem.values[group] - posterior.mean(*targets)
    result.variances[group] = np.maximum(posterior.variance(*targets), 0) + problem.noise[group]


def _among(problem: Problem, kept: NDArray[np.bool_]) -> Problem:
    sites = Sites(problem.sites.domain, problem.sites.positions[kept])
    rows = {name: getattr(problem, name)[kept] for name in ("values", "noise", "design")}
    return replace(problem, sites=sites, **rows)
