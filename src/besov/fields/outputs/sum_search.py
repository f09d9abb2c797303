"""REML for a sum of `Coregional` kernels, with any gaps and known errors.

The cost of a step hardly grows with the number of parameters. Outputs are in units of their spread.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from besov.arrays import Floats, Indices
from besov.errors import InputError, SolveError
from besov.fields.measurements import Noise
from besov.fields.model import Data
from besov.fields.outputs.gapped_group import GappedGroup, Product, Slopes, Weighed
from besov.fields.outputs.groups import choose_groups
from besov.fields.outputs.shapes import Shape, survey_places
from besov.fields.outputs.variance_components import root_of
from besov.fields.scoring import bounded_step
from besov.kernels import Coregional, Kernel, Sum
from besov.threads import serial_blas, spread

_MOST_EXACT_VALUES, _GROUP_VALUES, _FEWEST_SITES = 1200, 200, 20
# An output that is measured at a smaller share of the sites has further groups of its own.
_RARE = 0.3
_MOST_STEPS, _BACKTRACKING = 60, (1.0, 0.4, 0.1, 0.02)
# The longest step in the logarithm of a shape's parameter, and the range of one in a noise, as its multiple.
_LONGEST_STEP, _NOISE_STEPS = 1.0, (-0.95, 30.0)
# The stretch of the lengths, and the shares of the variance in the amplitude and in the noise.
_STARTS = ((0.3, 0.2, 0.1), (0.7, 0.02, 0.003), (0.7, 0.05, 0.4))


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
    units, members = np.outer(stds, stds), _members(data, ~np.isnan(residuals))
    known = (errors**2 + (0 if noise_std is None else noise_std**2)) / stds**2
    groups = [GappedGroup.of(residuals[rows] / stds, known[rows], data.design[rows]) for rows in members]
    survey, places = survey_places(data, np.ones(1)), [data.sites.positions[rows] for rows in members]
    model = _Model([_Term.of(Shape(kernel, survey, places), units) for kernel in kernels], groups)
    with serial_blas():
        x = model.descend(model.starts(seen / units, noise_std is None), 2e-3 if len(groups) == 1 else 0.05)
    found = [term.shape.filled(logs, root @ root.T * units) for term, logs, root in model.parts(x)]
    noise = stds * np.sqrt(model.noise(x)) if noise_std is None else noise_std
    return Sum(tuple(found)) if len(found) > 1 else found[0], noise


def _members(data: Data, observed: NDArray[np.bool_]) -> list[Indices]:
    """Return the sites of each group."""
    pools, members = [np.arange(len(observed))], []
    if observed.sum() > _MOST_EXACT_VALUES:
        pools += [np.flatnonzero(own) for own in observed.T if own.mean() < _RARE]
    for pool in pools:
        per_site = observed[pool].sum() / len(pool)
        exact, size = (
            max(round(count / per_site), _FEWEST_SITES) for count in (_MOST_EXACT_VALUES, _GROUP_VALUES)
        )
        groups = choose_groups(data.domain, data.sites.positions[pool], exact, size, 1 / len(pools))
        members += [pool[rows] for rows in groups]
    return members


class _Term(NamedTuple):
    """Its matrix is R Rᵀ, with R = fixed + parameters · directions. The shape's parameters come first."""

    shape: Shape
    fixed: Floats
    directions: Floats

    @classmethod
    def of(cls, shape: Shape, units: Floats) -> Self:
        """An open matrix has a triangle of directions. One that is given has its scale, or nothing."""
        count = len(units)
        if shape.term.matrix is None:
            triangle = np.eye(count**2)[np.tri(count, dtype=bool).ravel()]
            return cls(shape, 0 * units, triangle.reshape(-1, count, count))
        root = root_of(np.array(shape.term.matrix) / units)
        if shape.term.variance_is_open:
            return cls(shape, 0 * units, root[None] / np.linalg.norm(root))
        return cls(shape, root, np.empty((0, count, count)))

    def start(self, stretch: float, root: Floats) -> Floats:
        is_open = self.shape.term.matrix is None
        own = (
            np.tensordot(self.directions, root)
            if is_open
            else np.full(len(self.directions), np.linalg.norm(root))
        )
        return np.r_[self.shape.start(stretch), own]

    def limits(self, logs: Floats, root: Floats) -> Floats:
        """Return the least and the most that one step may add. A row of R moves by at most its length."""
        in_shape = (np.array([self.shape.low, self.shape.high]) - logs).clip(-_LONGEST_STEP, _LONGEST_STEP)
        lengths = self.directions.any(axis=2) @ np.linalg.norm(root, axis=1)
        return np.hstack([in_shape, np.outer([-1, 1], lengths)])

    def curvature(self, by_matrix: Floats) -> Floats:
        """Return what the information lacks: where R is singular it vanishes, and R Rᵀ's bend takes over."""
        sizes, vectors = np.linalg.eigh(by_matrix)
        bent = (vectors * np.abs(sizes)) @ vectors.T @ self.directions
        return block_diag(
            np.diag(self.shape.firmness), 2 * np.tensordot(self.directions, bent, ((1, 2), (1, 2)))
        )


@dataclass(frozen=True, eq=False)
class _Model:
    """The vector holds each term's parameters, and then the noise variances. A noise of zero stays so."""

    terms: list[_Term]
    groups: list[GappedGroup]

    def parts(self, x: Floats) -> list[tuple[_Term, Floats, Floats]]:
        """Return each term with the vector of its shape and its R."""
        parts = []
        for term in self.terms:
            logs, own, x = np.split(x, np.cumsum([len(term.shape.low), len(term.directions)]))
            parts.append((term, logs, term.fixed + np.tensordot(own, term.directions, 1)))
        return parts

    def noise(self, x: Floats) -> Floats:
        return x[-len(self.terms[0].fixed) :]

    def starts(self, correlation: Floats, noisy: bool) -> list[Floats]:
        # Terms that started alike would stay alike.
        offsets = np.linspace(0.3, -0.3, len(self.terms)) * (len(self.terms) > 1)
        root = np.linalg.cholesky((0.9 * correlation + 0.1 * np.eye(len(correlation))) / len(self.terms))
        starts = []
        for stretch, amplitude, noise in _STARTS:
            pairs = zip(self.terms, stretch + offsets, strict=True)
            parts = [term.start(own, math.sqrt(amplitude) * root) for term, own in pairs]
            starts.append(np.concatenate([*parts, np.full(len(root), noise * noisy)]))
        return starts

    def descend(self, starts: list[Floats], negligible: float) -> Floats:
        cost, x, weighed = min(map(self._weigh, starts), key=lambda trial: trial[0])
        if not weighed:
            raise SolveError(
                "The covariance of the sites is not positive definite. Set noise_std above zero."
            )
        for _ in range(_MOST_STEPS):
            gradient, information = self._slopes(x, weighed)
            limits = [term.limits(logs, root) for term, logs, root in self.parts(x)]
            step = bounded_step(
                gradient, information, *np.hstack([*limits, np.outer(_NOISE_STEPS, self.noise(x))])
            )
            for share in _BACKTRACKING:
                if -(slope := share * gradient @ step) / 2 < negligible:
                    return x
                if (trial := self._weigh(x + share * step))[0] < cost + 0.1 * slope:
                    cost, x, weighed = trial
                    break
            else:
                break
        return x

    def _products(self, x: Floats) -> list[tuple[Product, ...]]:
        """Return the terms on each group."""
        by_term = [
            [Product(scalar, root @ root.T) for scalar in term.shape.matrices(logs)]
            for term, logs, root in self.parts(x)
        ]
        return list(zip(*by_term, strict=True))

    def _weigh(self, x: Floats) -> tuple[float, Floats, list[Weighed]]:
        """Return the cost, `x` and what the slopes need. The cost is inf if `x` is not valid."""
        try:
            work = list(zip(self.groups, self._products(x), strict=True))
        except InputError:
            return math.inf, x, []
        weighed = list(filter(None, spread(lambda own: own[0].weigh(own[1], self.noise(x)), work)))
        if len(weighed) < len(self.groups):
            return math.inf, x, []
        surprise = sum(term.shape.surprise(logs)[0] for term, logs, _ in self.parts(x))
        return surprise + sum(each.cost for each in weighed), x, weighed

    def _slopes(self, x: Floats, weighed: list[Weighed]) -> tuple[Floats, Floats]:
        """Return the gradient and the information."""
        products, changes, pulls = self._products(x), [], []
        for term, logs, root in self.parts(x):
            halves = term.directions @ root.T
            changes.append([Product(slopes, halves + halves.mT) for slopes in term.shape.slopes(logs)])
            pulls += [term.shape.surprise(logs)[1], np.zeros(len(halves))]
        work = list(zip(self.groups, weighed, products, zip(*changes, strict=True), strict=True))
        each = spread(lambda own: GappedGroup.slopes(*own), work)
        total = Slopes(*(np.sum(arrays, axis=0) for arrays in zip(*each, strict=True)))
        curvature = block_diag(*map(_Term.curvature, self.terms, total.by_matrix), np.diag(0 * self.noise(x)))
        return total.gradient + np.concatenate([*pulls, 0 * self.noise(x)]), total.information + curvature
