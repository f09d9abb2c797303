"""A scalar kernel times a matrix, with every output at every site, is a mix of independent scalar fields.

One change of basis makes both the matrix and the noise diagonal. Each direction in which the matrix is not
zero is then a scalar problem with the same kernel and sites, and the others hold only a trend.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.fields.model import Data
from besov.fields.outputs.trend_alone import TrendAlone
from besov.fields.solution import Answer, Quantity, Solution
from besov.solvers.base import Posterior, Problem, State
from besov.solvers.held_out import HeldOut
from besov.solvers.siblings import Siblings

# Of the total variance in a direction.
_NOTHING = 1e-12
_SAME_NOISE = 1e-10


class Decoupling(NamedTuple):
    """values · unmixing has independent columns. Those with `signal` have the scalar kernel as it stands."""

    unmixing: Floats
    signal: NDArray[np.bool_]
    noise: Floats  # the variance in each column, to be multiplied by each site's share
    shares: Floats


def separate_noise(noise: Floats) -> tuple[Floats, Floats] | None:
    """Return (n, q) variances as a share per site times a variance per output, if they are such a product."""
    by_output = noise.mean(axis=0)
    by_site = noise[:, by_output.argmax()] / by_output.max() if by_output.any() else np.ones(len(noise))
    return (by_site, by_output) if np.allclose(np.outer(by_site, by_output), noise, 1e-12, 0) else None


def diagonalise(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """Return T and the diagonals of TᵀAT and TᵀBT, for two semidefinite matrices. The first descends."""
    total = first + second
    stds = np.sqrt(np.where(total.diagonal() > 0, total.diagonal(), 1))
    sizes, directions = np.linalg.eigh(total / np.outer(stds, stds))
    empty = sizes < _NOTHING * len(sizes)
    directions /= stds[:, None]
    white = directions[:, ~empty] / np.sqrt(sizes[~empty])
    white = white @ np.linalg.eigh(white.T @ second @ white)[1]
    shares = [np.einsum("ij,ij->j", white, matrix @ white).clip(0) for matrix in (first, second)]
    first_shares, second_shares = np.pad(shares, ((0, 0), (0, empty.sum())))
    return np.hstack([white, directions[:, empty]]), first_shares, second_shares


def decouple(matrix: Floats, variance: float, shares: Floats, noise: Floats) -> Decoupling:
    """Return the columns for a kernel of about that `variance`, and what `separate_noise` gave."""
    unmixing, signal, noise = diagonalise(variance * matrix, np.diag(noise))
    present = np.arange(len(signal)) < max(int(np.sum(signal >= _NOTHING)), 1)
    factors = np.where(present, variance / np.maximum(signal, 1e-100), 1)
    noise = noise * factors
    # Columns whose noise differs only by rounding can share one factorisation.
    for index in np.flatnonzero(np.isclose(noise[1:], noise[:-1], _SAME_NOISE, 0)):
        noise[index + 1] = noise[index]
    return Decoupling(unmixing * np.sqrt(factors), present, noise, shares)


@dataclass(frozen=True, eq=False)
class Mixture(Answer):
    """outputs = parts · mixing. The parts that have a signal come first."""

    parts: tuple[Answer, ...]
    decoupling: Decoupling

    @classmethod
    def of(
        cls,
        sites: Data,
        values: Floats,
        decoupling: Decoupling,
        covariance: Covariance,
        tolerance: float | None,
        solved: Callable[[list[Problem]], list[Posterior]],
    ) -> Self:
        """Solve each column that has a signal, with all its noise as known errors. The sites are shared."""
        unmixing, signal, noises, shares = decoupling
        columns = [
            replace(
                sites, measurements=replace(sites.measurements, values=own, error_std=np.sqrt(noise * shares))
            )
            for own, noise in zip(unmixing.T @ values.T, noises, strict=True)
        ]
        rank = int(signal.sum())
        problems = [data.posed(covariance, 0.0, tolerance) for data in columns[:rank]]
        trends = [
            TrendAlone.of(data, shares, noise)
            for data, noise in zip(columns[rank:], noises[rank:], strict=True)
        ]
        return cls((*map(Solution, columns, problems, solved(problems)), *trends), decoupling)

    @cached_property
    def mixing(self) -> Floats:
        return np.linalg.inv(self.decoupling.unmixing)

    @property
    def latents(self) -> tuple[Solution, ...]:
        return tuple(latent for part in self.parts for latent in part.latents)

    @property
    def state(self) -> State:
        return self.decoupling._asdict() | {
            f"{index}/{name}": array
            for index, latent in enumerate(self.latents)
            for name, array in latent.state.items()
        }

    def _each(self, quantity: Callable[[Answer], Floats]) -> Floats:
        return np.stack([quantity(part) for part in self.parts], axis=-1)

    def noise_scale(self, x: Floats) -> Floats:
        return np.ones((len(x), len(self.parts)))

    @cached_property
    def _siblings(self) -> Siblings:
        return Siblings([each.problem for each in self.latents], [each.posterior for each in self.latents])

    def _joined(self, latent: Floats, quantity: Callable[[Answer], Floats]) -> Floats:
        """Return what the latent fields gave, followed by what the trends alone give."""
        trends = [quantity(part)[..., None] for part in self.parts[latent.shape[-1] :]]
        return np.concatenate([latent, *trends], axis=-1)

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self.grid_mean([], x, design)

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        baselines = np.column_stack([each.data.baseline for each in self.latents])
        means = self._siblings.means(x, design, lines) + design @ baselines
        return self._joined(means, lambda part: part.mean(x, design)) @ self.mixing

    def variance(self, x: Floats, design: Floats) -> Floats:
        variances = self._siblings.variances(x, design)
        return self._joined(variances, lambda part: part.variance(x, design)) @ self.mixing**2

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        def own(part: Answer | Posterior) -> Floats:
            return part.covariance(x, x_design, y, y_design)

        latent = self._joined(self._siblings.by_noise(own), own)
        blocks = np.einsum("ijk,ka,kb->iajb", latent, self.mixing, self.mixing, optimize=True)
        return blocks.reshape(len(x) * self.mixing.shape[1], -1)

    def variance_of_sums(self, x: Floats, design: Floats, weights: Floats) -> Floats:
        sums = self._siblings.by_noise(lambda posterior: posterior.variance_of_sum(x, design, weights))
        return (
            self._joined(sums[None], lambda part: part.variance_of_sums(x, design, weights))[0]
            @ self.mixing**2
        )

    def held_out(self, folds: Indices) -> HeldOut:
        errors, variances = self._each(lambda part: np.array(part.held_out(folds)))
        return HeldOut((errors @ self.mixing).ravel(), (variances @ self.mixing**2).ravel())

    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        return self._each(lambda part: part.sample_departures(x, design, size, rng)) @ self.mixing

    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        departures = [part.draw_departure(rng) for part in self.parts]
        return lambda x, design: np.column_stack([each(x, design) for each in departures]) @ self.mixing
