"""REML for a sum of `Coregional` kernels, with any gaps and known errors, by average information.

One inverse per step gives the gradient in every entry of every matrix, so the cost of a step hardly grows
with the number of parameters (Gilmour, Thompson and Cullis, 1995).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack, orth

from besov.arrays import Floats, Indices
from besov.errors import InputError, SolveError
from besov.fields.measurements import Noise
from besov.fields.model import Data
from besov.fields.outputs.groups import choose_groups
from besov.fields.outputs.shapes import Shape, survey_places
from besov.fields.outputs.variance_components import root_of
from besov.fields.scoring import _bounded_step
from besov.kernels import Coregional, Kernel, Sum
from besov.threads import serial_blas, spread

_MOST_EXACT_VALUES, _GROUP_VALUES, _FEWEST_SITES = 1200, 200, 20
# Of the kernel's variance. Below this, rounding decides the likelihood.
_LEAST_NOISE = 1e-11
_MOST_STEPS, _BACKTRACKING = 60, (1.0, 0.4, 0.1, 0.02)
# The longest step in the logarithm of a shape's parameter, and the range of one in a noise, as its multiple.
_LONGEST_STEP, _NOISE_STEPS = 1.0, (-0.95, 30.0)


class _Group(NamedTuple):
    """One entry per measured value."""

    site: Indices
    output: Indices
    values: Floats
    errors: Floats  # the known variances
    trend: Floats  # orthonormal columns


class _Term(NamedTuple):
    """Its matrix is R Rᵀ, where R = fixed + parameters · directions."""

    shape: Shape
    fixed: Floats
    directions: Floats
    first: int  # where its parameters begin: those of the shape, then those of R

    def parts(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the shape's vector, and R."""
        middle = self.first + len(self.shape.low)
        own = x[middle : middle + len(self.directions)]
        return x[self.first : middle], self.fixed + np.tensordot(own, self.directions, 1)


class _Weighed(NamedTuple):
    cost: float
    factor: Floats
    white_trend: Floats  # orthonormal
    white_residuals: Floats


def maximise(
    data: Data,
    residuals: Floats,
    errors: Floats,
    seen: Floats,
    kernels: Sequence[Coregional],
    noise_std: Noise | None,
) -> tuple[Kernel, Noise]:
    """Return the most likely kernel and noise. `seen` is about the covariance of the outputs."""
    stds = np.sqrt(seen.diagonal())
    members = _members(data, ~np.isnan(residuals))
    known = (errors**2 + (0 if noise_std is None else noise_std**2)) / stds**2
    groups = [_group(residuals[rows] / stds, known[rows], data.design[rows]) for rows in members]
    survey, places = survey_places(data, np.ones(1)), [data.sites.positions[rows] for rows in members]
    terms, first = [], 0
    for kernel in kernels:
        terms.append(_Term(Shape(kernel, survey, places), *_roots(kernel, stds), first))
        first += len(terms[-1].shape.low) + len(terms[-1].directions)
    model = _Model(terms, groups, len(stds) if noise_std is None else 0)
    with serial_blas():
        x = model.descend(model.starts(seen / np.outer(stds, stds)), 2e-3 if len(groups) == 1 else 0.05)
    found = []
    for term in terms:
        own, root = term.parts(x)
        found.append(term.shape.filled(own, root @ root.T * np.outer(stds, stds)))
    noise = stds * np.sqrt(x[first:]) if noise_std is None else noise_std
    return Sum(tuple(found)) if len(found) > 1 else found[0], noise


def _members(data: Data, observed: Floats) -> list[Indices]:
    """Return the sites of each group. An output that is rarely measured has further groups of its own."""
    pools = [np.arange(len(observed))]
    if observed.sum() > _MOST_EXACT_VALUES:
        pools += [np.flatnonzero(own) for own in np.unique(observed.T, axis=0) if own.mean() < 0.3]
    members = []
    for pool in pools:
        per_site = observed[pool].sum() / len(pool)
        exact, size = (
            max(round(count / per_site), _FEWEST_SITES) for count in (_MOST_EXACT_VALUES, _GROUP_VALUES)
        )
        groups = choose_groups(data.domain, data.sites.positions[pool], exact, size, 1 / len(pools))
        members += [pool[rows] for rows in groups]
    return members


def _group(values: Floats, errors: Floats, design: Floats) -> _Group:
    site, output = np.nonzero(~np.isnan(values))
    trend = (np.eye(values.shape[1])[output, :, None] * design[site, None]).reshape(len(site), -1)
    return _Group(
        site, output, values[site, output], errors[site, output], orth(trend, 1e-9) if trend.size else trend
    )


def _roots(kernel: Coregional, stds: Floats) -> tuple[Floats, Floats]:
    """Return what is fixed of R, and its directions: a triangle's entries, one factor, or none."""
    count = len(stds)
    if kernel.matrix is None:
        return np.zeros((count, count)), np.eye(count**2)[np.tri(count, dtype=bool).ravel()].reshape(
            -1, count, count
        )
    root = root_of(np.array(kernel.matrix) / np.outer(stds, stds))
    if kernel.variance_is_open:
        return 0 * root, root[None] / np.linalg.norm(root)
    return root, np.empty((0, count, count))


@dataclass(frozen=True, eq=False)
class _Model:
    """The vector holds each term's parameters, and then the noise variances that are open."""

    terms: list[_Term]
    groups: list[_Group]
    noises: int

    def starts(self, correlation: Floats) -> list[Floats]:
        """Return starts from short lengths to long ones. Terms that started alike would stay alike."""
        offsets = np.linspace(0.3, -0.3, len(self.terms)) * (len(self.terms) > 1)
        root = np.linalg.cholesky(0.9 * correlation + 0.1 * np.eye(len(correlation)))
        starts = []
        for stretch, amplitude, noise in ((0.3, 0.2, 0.1), (0.7, 0.02, 0.003), (0.7, 0.05, 0.4)):
            parts = []
            for term, offset in zip(self.terms, offsets, strict=True):
                own = (
                    np.tensordot(term.directions, root)
                    if len(term.directions) > 1
                    else np.ones(len(term.directions))
                )
                parts += [term.shape.start(stretch + offset), own * math.sqrt(amplitude / len(self.terms))]
            starts.append(np.concatenate([*parts, np.full(self.noises, noise)]))
        return starts

    def descend(self, starts: list[Floats], negligible: float) -> Floats:
        x, (cost, weighed) = min(
            ((start, self._weigh(start)) for start in starts), key=lambda each: each[1][0]
        )
        if not weighed:
            raise SolveError(
                "The covariance of the sites is not positive definite. Set noise_std above zero."
            )
        for _ in range(_MOST_STEPS if len(x) else 0):
            gradient, information = self._slopes(x, weighed)
            step = _bounded_step(gradient, information, *self._limits(x))
            for share in _BACKTRACKING:
                if -(slope := share * gradient @ step) / 2 < negligible:
                    return x
                if (trial := self._weigh(x + share * step))[0] < cost + 0.1 * slope:
                    x, (cost, weighed) = x + share * step, trial
                    break
            else:
                return x
        return x

    def _limits(self, x: Floats) -> Floats:
        """Return the least and the most that one step may add to each parameter."""
        limits = []
        for term in self.terms:
            own, root = term.parts(x)
            limits.append(
                (np.array([term.shape.low, term.shape.high]) - own).clip(-_LONGEST_STEP, _LONGEST_STEP)
            )
            sizes = np.tensordot(
                np.abs(term.directions) > 0, np.outer(np.linalg.norm(root, axis=1), np.ones(len(root)))
            )
            limits.append(np.outer([-1, 1], sizes))
        return np.hstack([*limits, np.outer(_NOISE_STEPS, x[len(x) - self.noises :])])

    def _weigh(self, x: Floats) -> tuple[float, list[_Weighed]]:
        """Return the negative log likelihood and what the slopes need of it, or inf if `x` is not valid."""
        parts = [term.parts(x) for term in self.terms]
        try:
            scalars = [term.shape.matrices(own) for term, (own, _) in zip(self.terms, parts, strict=True)]
        except InputError:
            return math.inf, []

        def weigh(index: int) -> _Weighed | None:
            group = self.groups[index]
            matrix = _lifted(scalars[0][index], parts[0][1], group)
            for own, (_, root) in zip(scalars[1:], parts[1:], strict=True):
                matrix += _lifted(own[index], root, group)
            noise = x[len(x) - self.noises :][group.output] if self.noises else 0
            matrix[np.diag_indices_from(matrix)] += (
                _LEAST_NOISE * (matrix.diagonal() + 1e-3) + group.errors + noise
            )
            factor, failure = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
            if failure:
                return None
            white = lapack.dtrtrs(factor, np.column_stack([group.trend, group.values]), lower=True)[0]
            trend, triangle = np.linalg.qr(white[:, :-1])
            residuals = white[:, -1] - trend @ (white[:, -1] @ trend)
            logs = np.log(factor.diagonal()).sum() + np.log(np.abs(triangle.diagonal())).sum()
            return _Weighed(logs + residuals @ residuals / 2, factor, trend, residuals)

        weighed = [each for each in spread(weigh, range(len(self.groups))) if each]
        if len(weighed) < len(self.groups):
            return math.inf, []
        surprise = sum(term.shape.surprise(own)[0] for term, (own, _) in zip(self.terms, parts, strict=True))
        return surprise + sum(each.cost for each in weighed), weighed

    def _slopes(self, x: Floats, weighed: list[_Weighed]) -> tuple[Floats, Floats]:
        """Return the gradient and the information."""
        parts = [term.parts(x) for term in self.terms]
        shapes = [
            (t.shape.matrices(own), t.shape.slopes(own))
            for t, (own, _) in zip(self.terms, parts, strict=True)
        ]
        count = len(parts[0][1])

        def of_group(index: int) -> tuple[Floats, Floats, Floats]:
            group, (_, factor, trend, residuals) = self.groups[index], weighed[index]
            back = lapack.dtrtrs(factor, np.column_stack([trend, residuals]), lower=True, trans=1)[0]
            # Twice the cost's slope in each entry of the covariance.
            by_entry = lapack.dpotri(factor, lower=True)[0]
            by_entry = by_entry + np.tril(by_entry, -1).T - back @ back.T
            weights, is_output = np.zeros((len(shapes[0][0][index]), count)), np.eye(count)[group.output]
            weights[group.site, group.output] = back[:, -1]
            gradient, moves, by_matrix = [], [], []
            for term, (_, root), (scalars, slopes) in zip(self.terms, parts, shapes, strict=True):
                changes = term.directions @ root.T
                changes = changes + changes.mT
                by_matrix.append(
                    is_output.T @ (by_entry * _spread(scalars[index], group.site)) @ is_output / 2
                )
                gradient += [np.vdot(by_entry, _lifted(slope, root, group)) / 2 for slope in slopes[index]]
                gradient += list(np.tensordot(changes, by_matrix[-1]))
                moves += [slopes[index] @ (weights @ root @ root.T), scalars[index] @ weights @ changes]
            gradient += list(by_entry.diagonal() @ is_output[:, : self.noises] / 2)
            moved = np.vstack(
                [np.concatenate(moves)[:, group.site, group.output], is_output.T[: self.noises] * back[:, -1]]
            )
            white = lapack.dtrtrs(factor, moved.T, lower=True)[0]
            white -= trend @ (trend.T @ white)
            return np.array(gradient), white.T @ white / 2, np.array(by_matrix)

        gradient, information, by_matrix = map(
            sum, zip(*spread(of_group, range(len(self.groups))), strict=True)
        )
        pulls, curvatures = [], []
        for term, (own, _), slope in zip(self.terms, parts, by_matrix, strict=True):
            # The information in R vanishes where its matrix is singular, and R Rᵀ's own curvature takes over.
            sizes, vectors = np.linalg.eigh(slope)
            bent = (vectors * np.abs(sizes)) @ vectors.T @ term.directions
            pulls += [term.shape.surprise(own)[1], np.zeros(len(bent))]
            curvatures += [
                np.diag(term.shape.firmness),
                2 * np.tensordot(term.directions, bent, ((1, 2), (1, 2))),
            ]
        pulls.append(np.zeros(self.noises))
        return gradient + np.concatenate(pulls), information + block_diag(
            *curvatures, np.zeros((self.noises,) * 2)
        )


def _spread(matrix: Floats, rows: Indices) -> Floats:
    return matrix.take(rows, axis=1).take(rows, axis=0)


def _lifted(scalar: Floats, root: Floats, group: _Group) -> Floats:
    """Return the covariance of the group's values under one term."""
    lifted = _spread(scalar, group.site)
    lifted *= _spread(root @ root.T, group.output)
    return lifted
