"""The lowest eigenvectors of a graph, a mesh or an operator."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains import Discrete
from besov.limits import require_memory
from besov.progress import announce
from besov.recovery.families.base import Family, family_of

# Below this many nodes, or this many per eigenvector, a dense eigensolver is the quicker.
_FEW_NODES, _FEW_PER_VECTOR = 500, 6
# Of a typical eigenvalue: how far below the spectrum the operator is inverted.
_SHIFT = 1e-6


@dataclass(frozen=True, eq=False)
class Eigenvectors(Family):
    """They vanish at nodes that lie outside the geometry."""

    domain: Discrete
    count: int

    @cached_property
    def _attached(self) -> Indices:
        return np.setdiff1d(np.arange(self.domain.node_count), self.domain.loose)

    @cached_property
    def state(self) -> Mapping[str, Floats]:
        eigenvalues, lowest = self._solve()
        # An eigensolver may return either sign.
        lowest *= np.sign(np.random.default_rng(0).random(len(lowest)) @ lowest) * self.domain.volume**0.5
        vectors = np.zeros((self.domain.node_count, len(eigenvalues)))
        vectors[self._attached] = lowest
        is_zero = eigenvalues < 1e-14 * self.domain.pencil.bounds[1]
        return {"eigenvalues": np.where(is_zero, 0, eigenvalues), "vectors": vectors}

    def restored(self, state: Mapping[str, Floats]) -> Self:
        vars(self)["state"] = state
        return self

    def enlarged(self, count: int) -> Self:
        # Where an eigenvalue is repeated, a new solve need not start with the same vectors.
        larger, (eigenvalues, vectors) = replace(self, count=count), self.state.values()
        more_eigenvalues, more = larger.state.values()
        others = np.linalg.svd(vectors.T @ (self.domain.pencil.mass @ more))[2][len(eigenvalues) :]
        added, turn = np.linalg.eigh(others * more_eigenvalues @ others.T)
        eigenvalues, vectors = (
            np.append(eigenvalues, np.abs(added)),
            np.hstack([vectors, more @ (others.T @ turn)]),
        )
        return larger.restored({"eigenvalues": eigenvalues, "vectors": vectors})

    def _solve(self) -> tuple[Floats, Floats]:
        from scipy.linalg import eigh
        from scipy.sparse.linalg import eigsh

        announce("Finding eigenvectors")
        pencil, nodes = self.domain.pencil, self._attached
        stiffness, mass = pencil.stiffness[nodes][:, nodes], pencil.mass[nodes][:, nodes]
        count = min(self.count, len(nodes))
        dense = len(nodes) <= max(_FEW_NODES, _FEW_PER_VECTOR * count)
        numbers = 4 * len(nodes) * (len(nodes) if dense else count)
        require_memory(numbers, f"Finding {count:,} eigenvectors of {self.domain!r}", "Ask for fewer.")
        if dense:
            return eigh(stiffness.toarray(), mass.toarray(), subset_by_index=(0, count - 1))
        start, shift = np.random.default_rng(0).random(len(nodes)), pencil.bounds[0] - _SHIFT * pencil.typical
        eigenvalues, vectors = eigsh(stiffness.tocsc(), count, mass.tocsc(), sigma=shift, v0=start)
        return np.sort(eigenvalues), vectors[:, np.argsort(eigenvalues)]

    def frequencies(self, count: int) -> Floats:
        return np.sqrt(self.state["eigenvalues"][:count])

    def values(self, positions: Floats, count: int) -> Floats:
        return (self.domain.reading(positions) @ self.state["vectors"])[:, :count].T

    @cached_property
    def _points(self) -> Floats:
        """A point at each attached node. Several vertices of a mesh can share one."""
        indices = np.arange(self.domain.size, dtype=float)[:, None]
        return indices[np.unique(self.domain.embed(indices)[:, 0], return_index=True)[1][self._attached]]

    @cached_property
    def _shares(self) -> Floats:
        masses = self.domain.pencil.mass.diagonal()[self._attached]
        return masses / masses.sum()

    def uniform(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self._points, size, p=self._shares)

    @property
    def is_complete(self) -> bool:
        return not len(self.domain.loose)

    def support(self) -> tuple[Floats, Floats]:
        return self._points, self._shares

    @property
    def bound(self) -> float:
        return len(self._attached)

    def proposals(self, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        chosen = rng.integers(len(self._points), size=size)
        return self._points[chosen], self._shares[chosen] * len(self._points)

    def draw(self, degrees: Indices, rng: np.random.Generator) -> Floats:
        points = np.empty((len(degrees), 1))
        for degree, size in zip(*np.unique(degrees, return_counts=True), strict=True):
            chances = self._shares * self.state["vectors"][self._attached, degree] ** 2
            points[degrees == degree] = rng.choice(self._points, size, p=chances / chances.sum())
        return points


family_of.register(Discrete, Eigenvectors)
