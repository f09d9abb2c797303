"""REML for a `Coregional` kernel whose outputs share their sites, at a cost that hardly grows with them.

In the eigenvectors of the scalar kernel's matrix the rows of the values are independent. So one
eigendecomposition per shape serves the whole search for the matrix and the noise (`best_split`).
Many sites are stood for by small groups at several scales, each with a trend of its own.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.domains import Discrete
from besov.errors import InputError
from besov.fields.estimation import estimate
from besov.fields.folds import layout
from besov.fields.measurements import Noise
from besov.fields.model import Data
from besov.fields.outputs.variance_components import Split, best_split
from besov.fields.survey import take_survey
from besov.kernels import Coregional, Kernel
from besov.threads import serial_blas, spread

_MOST_EXACT_SITES, _THIN_SITES, _GROUP_SITES = 500, 250, 80
# How many groups of neighbours: among all the sites, and among a thinner sample of them.
_FINE_GROUPS, _MIDDLE_GROUPS = 40, 8
# Of the kernel's variance. Below this, rounding decides an eigenvalue.
_LEAST_SIZE = 1e-11
_NUDGE, _MOST_STEPS = 1e-3, 40


class _Group(NamedTuple):
    positions: Floats
    contrasts: Floats  # orthonormal columns that no trend has a part in
    values: Floats


def maximise(
    shared: Data, rows: NDArray[np.bool_], residuals: Floats, kernel: Coregional, noise_std: Noise | None
) -> tuple[Kernel, Noise]:
    """Return the most likely kernel and noise, given the `residuals` of every output in these rows."""
    data = shared if rows.all() else shared.where(rows)
    stds = np.sqrt(np.mean(residuals**2, axis=0))
    if isinstance(data.domain, Discrete) and kernel.kernel.unknowns:
        kernel = _with_leading_shape(data, residuals / np.where(stds > 0, stds, 1), kernel, noise_std)
    groups = [_group(data, residuals, members) for members in _members(data)]
    profile = _Profile(
        data, groups, kernel, None if noise_std is None else np.broadcast_to(noise_std, len(stds)) ** 2
    )
    with serial_blas():
        scalar, split = profile.maximise()
    noise = np.sqrt(split.noise) if noise_std is None else noise_std
    if kernel.matrix is None:
        return Coregional(scalar, split.matrix), noise
    factor = float(np.trace(split.matrix) / np.trace(kernel.matrix))
    return replace(kernel, kernel=scalar.scaled(factor) if kernel.variance_is_open else scalar), noise


@dataclass(eq=False)
class _Profile:
    """The likelihood of the scalar kernel's shape, with the matrix and the noise at their best."""

    data: Data
    groups: list[_Group]
    kernel: Coregional
    noise: Floats | None
    best: tuple[Kernel, Split] | None = None

    def __post_init__(self) -> None:
        self._survey = take_survey(self.data.sites, np.ones(1))
        self._searches = self.kernel.kernel.searches(self._survey)

    def maximise(self) -> tuple[Kernel, Split]:
        from scipy.optimize import minimize

        searches = [self.kernel.kernel.searches(self._survey, stretch) for stretch in (0.15, 0.5, 0.85)]
        starts = np.unique(np.log([[search.start for search in each.values()] for each in searches]), axis=0)
        # The search steps round parameters that are refused, but the user must see a refusal of the first.
        self._shape(starts[0]).on(self.data.domain)
        costs = [self._cost(start, slopes=False)[0] for start in starts]
        if self._searches:
            bounds = np.log([(search.low, search.high) for search in self._searches.values()])
            negligible = 1e-4 if len(self.groups) == 1 else 0.05
            # The offset makes the optimiser's relative tolerance one in nats.
            offset = 1e6 - min(costs)

            def objective(x: Floats) -> tuple[float, Floats]:
                cost, gradient = self._cost(x)
                return min(cost + offset, 2e6), gradient

            options = {"ftol": negligible / 1e6, "gtol": negligible, "maxfun": _MOST_STEPS}
            minimize(
                objective,
                starts[np.argmin(costs)],
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                options=options,
            )
        assert self.best
        return self.best

    def _shape(self, x: Floats) -> Kernel:
        logs = zip(self._searches.items(), x, strict=True)
        return self.kernel.kernel.filled(
            {name: search.origin + min(math.exp(log), search.high) for (name, search), log in logs}
        )

    def _matrices(self, x: Floats) -> list[Floats]:
        covariance: Covariance = self._shape(x).on(self.data.domain)
        return [covariance.between(group.positions, group.positions) for group in self.groups]

    def _cost(self, x: Floats, slopes: bool = True) -> tuple[float, Floats]:
        try:
            matrices = self._matrices(x)
            nudges = np.diag(
                [
                    -_NUDGE if log > math.log(search.high) - _NUDGE else _NUDGE
                    for search, log in zip(self._searches.values(), x, strict=True)
                ]
            )
            nudged = [self._matrices(x + nudge) for nudge in nudges] if slopes else []
        except InputError:
            return math.inf, np.zeros(len(x))
        spectra = spread(lambda pair: _spectrum(*pair), list(zip(self.groups, matrices, strict=True)))
        split = best_split(
            np.concatenate([sizes for sizes, _ in spectra]),
            np.vstack(
                [vectors.T @ group.values for group, (_, vectors) in zip(self.groups, spectra, strict=True)]
            ),
            None if self.kernel.matrix is None else np.array(self.kernel.matrix),
            self.kernel.variance_is_open,
            self.noise,
            self.best and self.best[1],
        )
        if self.best is None or split.cost < self.best[1].cost:
            self.best = self._shape(x), split
        if not slopes:
            return split.cost, np.zeros(len(x))
        # The cost's slope in each matrix is half of (expected − seen), and nil in the matrix and the noise.
        expected, seen, first = np.zeros(1 + len(x)), np.zeros(1 + len(x)), 0
        for index, (sizes, vectors) in enumerate(spectra):
            own, first = slice(first, first + len(sizes)), first + len(sizes)
            versions = np.array([each[index].ravel() for each in (matrices, *nudged)])
            pulls = vectors @ split.pulls[own]
            expected += versions @ ((vectors * split.precisions[own]) @ vectors.T).ravel()
            seen += versions @ (pulls @ pulls.T).ravel()
        if self.kernel.variance_is_open and expected[0] > 0:
            # An open scale follows the shape, so what is left of its own slope must not leak in.
            expected, seen = np.zeros_like(expected), seen * expected[0] / expected
        halves = (expected - seen) / 2
        return split.cost, (halves[1:] - halves[0]) / nudges.diagonal()


def _spectrum(group: _Group, matrix: Floats) -> tuple[Floats, Floats]:
    sizes, vectors = np.linalg.eigh(group.contrasts.T @ matrix @ group.contrasts)
    return sizes.clip(0) + _LEAST_SIZE * matrix.diagonal().max(), group.contrasts @ vectors


def _group(data: Data, residuals: Floats, members: Indices) -> _Group:
    from scipy.linalg import null_space

    design = data.design[members]
    contrasts = null_space(design.T, 1e-9) if design.size else np.eye(len(members))
    return _Group(data.sites.positions[members], contrasts, residuals[members])


def _members(data: Data) -> list[Indices]:
    """Return the rows of each group: all of them, or a thin sample and neighbourhoods at two densities."""
    count = len(data.sites)
    if count <= _MOST_EXACT_SITES:
        return [np.arange(count)]
    from scipy.spatial import KDTree

    places, order = layout(data.domain, data.sites.positions), np.random.default_rng(0).permutation(count)
    # On a mesh or a graph each site of a group costs a sparse solve.
    fewer = 5 if isinstance(data.domain, Discrete) else 1
    groups = [order[:_THIN_SITES]]
    for size, most in ((math.isqrt(_THIN_SITES * count), _MIDDLE_GROUPS), (count, _FINE_GROUPS)):
        among = order[:size] if size < count else np.arange(count)
        seeds = places[order[-min(most // fewer, 3 * size // (2 * _GROUP_SITES)) :]]
        tree = KDTree(places[among], leafsize=64, balanced_tree=False, compact_nodes=False)
        groups.extend(among[tree.query(seeds, _GROUP_SITES)[1]])
    return groups


def _with_leading_shape(
    data: Data, scaled: Floats, kernel: Coregional, noise_std: Noise | None
) -> Coregional:
    """Take the shape from the outputs' first principal component, for which the scalar search is quick."""
    leading = scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, -1]
    exact = noise_std is not None and not np.any(noise_std)
    column = replace(data, measurements=replace(data.measurements, values=leading))
    (shape, _), _ = estimate(column, kernel.kernel, 0.0 if exact else None)
    if not kernel.kernel.variance_is_open:
        return replace(kernel, kernel=shape)
    variance = float(shape.on(data.domain).diagonal(data.sites.positions[:16]).max())
    return replace(
        kernel,
        kernel=replace(shape, variance=None) if hasattr(shape, "variance") else shape.scaled(1 / variance),
    )
