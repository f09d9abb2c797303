"""The user's own discretised operator."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from besov.arrays import as_floats, require
from besov.domains.discrete.base import Discrete
from besov.domains.discrete.matrices import read_symmetric
from besov.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from besov.linalg.pencil import Pencil

_SYMMETRIC = "The operator must be self-adjoint, so make the matrix symmetric."
_MOST_DENSE_CHECKS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Operator(Discrete):
    """The operator with eigenpairs stiffness · e = λ · mass · e. Points are (n,) indices of its unknowns.

    `stiffness` is symmetric with no negative eigenvalue. `mass` is a positive definite matrix, its diagonal
    alone, or None for the identity. `dimension` is the d of a kernel's formula: that of the region which a
    second-order operator was discretised on.
    """

    stiffness: Any
    mass: Any = None
    dimension: int = 0

    def __post_init__(self) -> None:
        from besov.linalg.pencil import ROUNDING

        if not isinstance(self.dimension, Integral) or self.dimension < 0:
            raise InputError(f"dimension must be a whole number, 0 or more, not {self.dimension!r}.")
        self._keep(stiffness=read_symmetric(self.stiffness, "stiffness", _SYMMETRIC))
        self._keep(mass=_read_mass(self.mass, self.size), dimension=int(self.dimension))
        slack = 10 * ROUNDING * self.pencil.bounds[1]
        if not _is_definite(self.stiffness + slack * self.mass):
            raise InputError(
                "stiffness has a negative eigenvalue. Change its sign if it stands for Δ and not −Δ, "
                "or add a multiple of the mass to lift the potential."
            )

    def __repr__(self) -> str:
        return f"Operator({self.size:,} nodes, dimension={self.dimension})"

    @property
    def size(self) -> int:
        return self.stiffness.shape[0]

    @cached_property
    def pencil(self) -> "Pencil":
        from besov.linalg.pencil import Pencil

        return Pencil(self.stiffness, self.mass, np.ones(self.size))


def _read_mass(data: Any, size: int) -> "csr_array":
    from scipy import sparse

    if not sparse.issparse(data):
        data = np.ones(size) if data is None else as_floats(data, "mass")
        data = sparse.diags_array(data) if data.ndim == 1 and data.size else data
    mass = read_symmetric(data, "mass", _SYMMETRIC)
    if mass.shape[0] != size:
        raise InputError(
            f"mass has {mass.shape[0]:,} rows and stiffness {size:,}. Give them the same unknowns."
        )
    require(mass.diagonal() > 0, "The diagonal of mass is not positive in {rows}. Leave those unknowns out.")
    if not _is_definite(mass):
        raise InputError("mass is not positive definite. Check its assembly, or give its diagonal alone.")
    return mass


def _is_definite(matrix: "csr_array") -> bool:
    from scipy.linalg import lapack

    from besov.linalg.pencil import entries_on, pattern_of

    if np.all(2 * matrix.diagonal() > abs(matrix).sum(axis=1)):
        return True
    if matrix.diagonal().min() <= 0:
        return False
    if matrix.shape[0] <= _MOST_DENSE_CHECKS:
        return not lapack.dpotrf(matrix.toarray())[1]
    from besov.linalg.factors import Factoriser

    pattern = pattern_of(matrix)
    return Factoriser(pattern).factor(entries_on(pattern, matrix)).exists
