"""What the covariances of several outputs share."""

from abc import abstractmethod

import numpy as np

from besov.arrays import Floats, Indices, slices
from besov.covariances.base import Covariance
from besov.domains.components import Components

_PAIRS_AT_ONCE = 2**18


class MatrixCovariance(Covariance):
    """aᵀ K(x, y) b, for positions on `Components`. Calling it on points gives the blocks K(x, y)."""

    domain: Components

    def __repr__(self) -> str:
        return f"<covariance of {self.domain.outputs} outputs on {self.domain!r}>"


class BlockCovariance(MatrixCovariance):
    """One that is easiest to give as whole blocks."""

    @abstractmethod
    def blocks(self, x: Floats, y: Floats) -> Floats:
        """Return K between positions on the base domain, as (len(x), width, len(y), width)."""

    def between(self, x: Floats, y: Floats, upper: bool = False) -> Floats:
        (here, a), (there, b) = self.domain.split(x), self.domain.split(y)
        here, rows = distinct_runs(here)
        there, columns = distinct_runs(there)
        matrix = np.empty((len(x), len(y)))
        for piece in slices(len(x), _PAIRS_AT_ONCE // max(len(y), 1)):
            own = rows[piece]
            blocks = self.blocks(here[own[0] : own[-1] + 1], there)
            weighted = np.einsum("ik,ikjl->ijl", a[piece], blocks[own - own[0]])
            matrix[piece] = np.einsum("ijl,jl->ij", weighted[:, columns], b)
        return matrix

    def diagonal(self, x: Floats) -> Floats:
        pieces = [self.between(x[rows], x[rows]).diagonal() for rows in slices(len(x), 32)]
        return np.concatenate([np.empty(0), *pieces])


def distinct_runs(places: Floats) -> tuple[Floats, Indices]:
    """Return the places without their immediate repeats, and where each went. A point's outputs share one."""
    new = np.ones(len(places), bool)
    new[1:] = (places[1:] != places[:-1]).any(axis=1)
    return places[new], np.cumsum(new) - 1
