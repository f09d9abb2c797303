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
from besov.fields.model import Data
from besov.fields.outputs.trend_alone import TrendAlone
from besov.fields.solution import Answer, Quantity, Solution
from besov.solvers.base import State
from besov.solvers.held_out import HeldOut

# Of the total variance in a direction.
_NOTHING = 1e-12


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
    present = signal >= min(_NOTHING, signal[0])
    factors = np.where(present, variance / np.maximum(signal, 1e-100), 1)
    return Decoupling(unmixing * np.sqrt(factors), present, noise * factors, shares)


@dataclass(frozen=True, eq=False)
class Mixture(Answer):
    """outputs = parts · mixing."""

    parts: tuple[Answer, ...]
    decoupling: Decoupling

    @classmethod
    def of(
        cls,
        sites: Data,
        values: Floats,
        decoupling: Decoupling,
        solved: Callable[[Data], Solution],
    ) -> Self:
        """Solve each column that has a signal, with all its noise as known errors. The sites are shared."""
        parts: list[Answer] = []
        unmixing, signal, noises, shares = decoupling
        for weights, has_signal, noise in zip(unmixing.T, signal, noises, strict=True):
            column = replace(sites.measurements, values=values @ weights, error_std=np.sqrt(noise * shares))
            data = replace(sites, measurements=column)
            parts.append(solved(data) if has_signal else TrendAlone.of(data, shares, noise))
        return cls(tuple(parts), decoupling)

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

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self._each(lambda part: part.mean(x, design)) @ self.mixing

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        return self._each(lambda part: part.grid_mean(lines, x, design)) @ self.mixing

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self._each(lambda part: part.variance(x, design)) @ self.mixing**2

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        latent = self._each(lambda part: part.covariance(x, x_design, y, y_design))
        blocks = np.einsum("ijk,ka,kb->iajb", latent, self.mixing, self.mixing, optimize=True)
        return blocks.reshape(len(x) * self.mixing.shape[1], -1)

    def variance_of_sums(self, x: Floats, design: Floats, weights: Floats) -> Floats:
        return self._each(lambda part: part.variance_of_sums(x, design, weights))[0] @ self.mixing**2

    def held_out(self, folds: Indices) -> HeldOut:
        errors, variances = self._each(lambda part: np.array(part.held_out(folds)))
        return HeldOut((errors @ self.mixing).ravel(), (variances @ self.mixing**2).ravel())

    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        return self._each(lambda part: part.sample_departures(x, design, size, rng)) @ self.mixing

    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        departures = [part.draw_departure(rng) for part in self.parts]
        return lambda x, design: np.column_stack([each(x, design) for each in departures]) @ self.mixing
