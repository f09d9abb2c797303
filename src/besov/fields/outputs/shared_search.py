"""REML for a `Coregional` kernel whose outputs share their sites, at a cost that hardly grows with them.

In the eigenvectors of the scalar kernel's matrix the rows of the values are independent. So one
eigendecomposition per shape serves the whole search for the matrix and the noise.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats, Indices
from besov.errors import InputError
from besov.fields.measurements import Noise
from besov.fields.model import Data
from besov.fields.outputs.groups import choose_groups
from besov.fields.outputs.shapes import Shape, survey_places
from besov.fields.outputs.variance_components import Split, best_split
from besov.kernels import Coregional, Kernel
from besov.threads import serial_blas, spread

_MOST_EXACT_SITES, _GROUP_SITES = 500, 80
# Of the kernel's variance. Below this, rounding decides an eigenvalue.
_LEAST_SIZE = 1e-11
_LEAST_NOVELTY = 1e-6
_MOST_STEPS, _FEW_OUTPUTS = 40, 10


class _Group(NamedTuple):
    contrasts: Floats  # orthonormal columns that no trend has a part in
    values: Floats


class _Spectrum(NamedTuple):
    sizes: Floats
    vectors: Floats


def maximise(
    data: Data, residuals: Floats, kernel: Coregional, noise_std: Noise | None
) -> tuple[Kernel, Noise]:
    """Return the most likely kernel and noise, given the `residuals` of every output at the data's sites."""
    if kernel.matrix is not None or len(kept := _independent(residuals)) == residuals.shape[1]:
        return _search(data, residuals, kernel, noise_std)
    # An output that follows from others, as shares of a whole do, would seem to rule out any noise.
    stds = residuals[:, kept].std(axis=0)
    mixing = np.linalg.lstsq(residuals[:, kept] / stds, residuals)[0] / stds[:, None]
    given = None if noise_std is None else np.broadcast_to(noise_std, residuals.shape[1])[kept]
    found, noise = _search(data, residuals[:, kept], kernel, given)
    noise = np.sqrt(noise**2 @ mixing**2) if noise_std is None else noise_std
    return replace(found, matrix=mixing.T @ np.array(found.matrix) @ mixing), noise


def _independent(residuals: Floats) -> Indices:
    """Return the outputs that do not follow from earlier ones. Few sites cannot tell."""
    if len(residuals) < 2 * residuals.shape[1]:
        return np.arange(residuals.shape[1])
    novel = np.abs(np.diagonal(np.linalg.qr(residuals, mode="r")))
    return np.flatnonzero(novel > _LEAST_NOVELTY * np.linalg.norm(residuals, axis=0))


def _search(
    data: Data, residuals: Floats, kernel: Coregional, noise_std: Noise | None
) -> tuple[Coregional, Noise]:
    members = choose_groups(data.domain, data.sites.positions, _MOST_EXACT_SITES, _GROUP_SITES)
    shape = Shape(kernel, survey_places(data, np.ones(1)), [data.sites.positions[rows] for rows in members])
    noise = None if noise_std is None else np.broadcast_to(noise_std, residuals.shape[1]) ** 2
    with serial_blas():
        profile = _Profile(shape, [_group(data, residuals, rows) for rows in members], noise)
        for start in np.unique([shape.start(stretch) for stretch in (0.15, 0.5, 0.85)], axis=0):
            profile.cost(start, with_gradient=False)
        if len(shape.low):
            surplus = max(residuals.shape[1] / _FEW_OUTPUTS, 1)  # among more values, a nat says less
            profile.descend((1e-4 if len(members) == 1 else 0.05) * surplus**2)
    _, x, split = profile.best
    assert split
    # The likelihood can lean on the least size in place of a noise that the outputs share.
    hidden = _LEAST_SIZE * shape.matrices(x)[0].max() * split.matrix.diagonal()
    return shape.filled(x, split.matrix), np.sqrt(split.noise + hidden) if noise_std is None else noise_std


@dataclass(eq=False)
class _Profile:
    """The likelihood of the shape, with the matrix and the noise at their best."""

    shape: Shape
    groups: list[_Group]
    noise: Floats | None

    def __post_init__(self) -> None:
        self.best: tuple[float, Floats, Split | None] = math.inf, self.shape.start(0.5), None

    def descend(self, negligible: float) -> None:
        """Improve on the best so far, until a step gains less than that many nats."""
        from scipy.optimize import minimize

        start = self.best[1]
        first = self.cost(start)
        # The optimiser's first step is the gradient itself, and its tolerance is relative to the objective.
        unit, offset = max(2 * float(np.linalg.norm(first[1])), 1.0), 100.0

        def objective(x: Floats) -> tuple[float, Floats]:
            cost, gradient = first if np.array_equal(x, start) else self.cost(x)
            return offset + min((cost - first[0]) / unit, offset), gradient / unit

        options = {"ftol": negligible / unit / offset, "gtol": negligible / unit, "maxfun": _MOST_STEPS}
        bounds = np.column_stack([self.shape.low, self.shape.high])
        minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)

    def cost(self, x: Floats, with_gradient: bool = True) -> tuple[float, Floats]:
        term = self.shape.term
        try:
            matrices = self.shape.matrices(x)
            slopes = self.shape.slopes(x) if with_gradient else []
        except InputError:
            return math.inf, np.zeros(len(x))
        spectra = spread(lambda pair: _spectrum(*pair), list(zip(self.groups, matrices, strict=True)))
        split = best_split(
            np.concatenate([own.sizes for own in spectra]),
            np.vstack(
                [own.vectors.T @ group.values for group, own in zip(self.groups, spectra, strict=True)]
            ),
            None if term.matrix is None else np.array(term.matrix),
            term.variance_is_open,
            self.noise,
            self.best[2],
        )
        surprise, gradient = self.shape.surprise(x)
        if (cost := split.cost + surprise) < self.best[0]:
            self.best = cost, x.copy(), split
        # At their best, the matrix and the noise add nothing to the gradient.
        first = 0
        for (sizes, vectors), own in zip(spectra, slopes, strict=False):
            rows, first = slice(first, first + len(sizes)), first + len(sizes)
            pulls = vectors @ split.pulls[rows]
            gradient += (
                np.tensordot(own, (vectors * split.precisions[rows]) @ vectors.T - pulls @ pulls.T) / 2
            )
        return cost, gradient


def _spectrum(group: _Group, matrix: Floats) -> _Spectrum:
    sizes, vectors = np.linalg.eigh(group.contrasts.T @ matrix @ group.contrasts)
    return _Spectrum(sizes.clip(0) + _LEAST_SIZE * matrix.diagonal().max(), group.contrasts @ vectors)


def _group(data: Data, residuals: Floats, rows: Indices) -> _Group:
    from scipy.linalg import null_space

    design = data.design[rows]
    return _Group(null_space(design.T, 1e-9) if design.size else np.eye(len(rows)), residuals[rows])
