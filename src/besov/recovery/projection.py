"""Weighted least squares in a basis: by QR, or by conjugate gradients where a transform is quicker."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, lapack, solve_triangular

from besov.arrays import Floats, slices
from besov.errors import InputError, SolveError
from besov.limits import require_memory
from besov.linalg.cg import Operator, conjugate_gradients
from besov.progress import announce
from besov.recovery.basis import Basis
from besov.recovery.method import Method
from besov.threads import serial_blas, spread

# In sites × functions²: what QR does in a moment, and the most that it is given.
_QUICK_WORK, _MOST_WORK = 2e9, 5e12
_WORST_CONDITION = 1e7
_MOST_STEPS, _MOST_CORRECTIONS = 1000, 4
# Relative to the right side: the residual of one solve, and the one that corrections aim at.
_ONE_SOLVE, _CORRECTED = 1e-7, 1e-13
# Of a random right side with entries near 1, and so well below its part along any one direction.
_TRIAL_RESIDUAL = 1e-3
_ROWS_AT_ONCE, _REFLECTORS_AT_ONCE = 1024, 32
_REMEDY = "Lower size or degree, add sites in the gaps, or use besov.fit, which bridges gaps."


def synthesise(basis: Basis, coefficients: Floats, x: Floats) -> Floats:
    """Return Φ · coefficients, for columns of them."""
    if not len(x):
        return np.empty((0, coefficients.shape[1]))
    if series := basis.series:
        return np.column_stack(spread(lambda column: series.synthesise(column, x), list(coefficients.T)))
    return np.concatenate(spread(lambda rows: basis.values(x[rows]) @ coefficients, basis.pieces(len(x))))


def analyse(basis: Basis, columns: Floats, x: Floats) -> Floats:
    """Return Φᵀ · columns."""
    if series := basis.series:
        return np.column_stack(spread(lambda column: series.analyse(column, x), list(columns.T)))
    return np.sum(spread(lambda rows: basis.values(x[rows]).T @ columns[rows], basis.pieces(len(x))), axis=0)


@dataclass(frozen=True, eq=False)
class Projection(Method):
    """Minimises Σ w_i |f(x_i) − Σ c_k η_k(x_i)|²."""

    name = "least squares"
    basis: Basis
    positions: Floats
    weights: Floats

    def __post_init__(self) -> None:
        if (sites := np.count_nonzero(self.counted)) < len(self.basis):
            raise InputError(f"{sites:,} sites cannot determine {len(self.basis):,} functions. {_REMEDY}")

    @property
    def counted(self) -> NDArray[np.bool_]:
        return self.weights > 0

    @property
    def _work(self) -> float:
        return len(self.positions) * len(self.basis) ** 2

    @cached_property
    def factor(self) -> Floats:
        """The R of the QR factorisation of the weighted design, gathered from blocks of its rows."""
        size, sites = len(self.basis), len(self.positions)
        if self._work > _MOST_WORK:
            raise InputError(
                f"This needs a factorisation for {size:,} functions at {sites:,} sites, and sites × "
                f"functions² may be at most {_MOST_WORK:.0e}. Use fewer of either."
            )
        factor = np.zeros((size, size), order="F")
        with serial_blas():
            for rows in slices(sites, max(self.basis.pieces(sites)[0].stop, _ROWS_AT_ONCE)):
                announce("Factorising", rows.start / sites)
                block = self.basis.values(self.positions[rows]) * np.sqrt(self.weights[rows, None])
                factor = lapack.dtpqrt(0, min(size, _REFLECTORS_AT_ONCE), factor, block, True, True)[0]
            # The 1-norm can overstate the condition as many times as there are functions.
            suspect = lapack.dtrcon(factor)[0] * _WORST_CONDITION < 1
            if suspect and not (spectrum := np.linalg.svdvals(factor))[0] < _WORST_CONDITION * spectrum[-1]:
                raise InputError(
                    f"The sites do not determine all {size:,} functions: some combination of them all but "
                    f"vanishes at every site. {_REMEDY}"
                )
        return factor

    @cached_property
    def _iteration(self) -> "_Iteration | None":
        series = self.basis.series
        if series is None or self._work <= _QUICK_WORK:
            return None
        if iteration := _Iteration(*series.gram(self.weights, self.positions)).tried(len(self.basis)):
            return iteration
        if self._work > _MOST_WORK:
            raise SolveError(
                f"The sites are too uneven to determine {len(self.basis):,} functions. {_REMEDY}"
            )
        return None

    @property
    def iterates(self) -> bool:
        return self._iteration is not None

    def _inverse(self, columns: Floats, goals: Floats) -> Floats:
        """Return (ΦᵀWΦ)⁻¹ · columns, with residuals no larger than `goals`."""
        if iteration := self._iteration:
            return np.column_stack(
                spread(lambda job: iteration.solve(*job)[0], list(zip(columns.T, goals, strict=True)))
            )
        return cho_solve((self.factor, False), columns, check_finite=False)

    def _normal(self, columns: Floats) -> Floats:
        return analyse(self.basis, self.weights[:, None] * columns, self.positions)

    def solve(self, columns: Floats) -> Floats:
        """Solve the normal equations, and correct from the true residuals, which restores QR's accuracy."""
        with serial_blas():
            right = self._normal(columns)
            sizes = np.linalg.norm(right, axis=0)
            coefficients = self._inverse(right, _ONE_SOLVE * sizes)
            for _ in range(_MOST_CORRECTIONS):
                right = self._normal(columns - self.evaluate(coefficients, self.positions))
                step = self._inverse(right, _CORRECTED * sizes)
                coefficients += step
                if self.iterates or np.abs(step).max() <= _ONE_SOLVE * np.abs(coefficients).max():
                    break
        return coefficients

    def solve_roughly(self, columns: Floats) -> Floats:
        """Return what `solve` does, to fewer digits."""
        with serial_blas():
            right = self._normal(columns)
            return self._inverse(right, _ONE_SOLVE * np.linalg.norm(right, axis=0))

    def evaluate(self, coefficients: Floats, x: Floats) -> Floats:
        return synthesise(self.basis, coefficients, x)

    def pieces(self, count: int) -> list[slice]:
        return self.basis.pieces(count)

    def reduced(self, x: Floats) -> Floats:
        """Return the functions that are orthonormal over the weighted sites."""
        return solve_triangular(self.factor, self.basis.values(x).T, trans="T", check_finite=False).T

    @cached_property
    def lift(self) -> Floats:
        sites, size = len(self.positions), len(self.basis)
        require_memory(3 * sites * size, f"The weights of {sites:,} sites", "Use fewer sites or functions.")
        return self.weights[:, None] * self.reduced(self.positions)

    def weights_of_sum(self, x: Floats, weights: Floats) -> Floats:
        with serial_blas():
            sums = analyse(self.basis, weights[:, None], x)
            dual = self._inverse(sums, _CORRECTED * np.linalg.norm(sums, axis=0))
        return self.weights * self.evaluate(dual, self.positions)[:, 0]

    def contrasts(self) -> Floats:
        return np.eye(len(self.positions)) - self.reduced(self.positions) @ self.lift.T

    def among(self, kept: NDArray[np.bool_]) -> Self:
        return replace(self, positions=self.positions[kept], weights=self.weights[kept])

    @property
    def summary(self) -> dict[str, Any]:
        steps = self._iteration and self._iteration.steps
        return {"functions": len(self.basis), "iterations": steps}


class _Iteration(NamedTuple):
    gram: Operator
    precondition: Operator
    steps: int = 0
    """Those that a random right side took."""

    def tried(self, size: int) -> Self | None:
        """Solve for a random right side. Data would converge even if a function were left undetermined."""
        probe = np.random.default_rng(0).standard_normal(size)
        try:
            with serial_blas():
                solution, steps = self.solve(probe, _TRIAL_RESIDUAL, _MOST_STEPS)
                condition = np.linalg.norm(solution) * np.linalg.norm(self.gram(probe)) / size
        except SolveError:
            return None
        return self._replace(steps=steps) if condition < _WORST_CONDITION else None

    def solve(self, right: Floats, goal: float, most: int = 10 * _MOST_STEPS) -> tuple[Floats, int]:
        iterates = conjugate_gradients(self.gram, self.precondition, np.ascontiguousarray(right))
        for steps, (solution, residual, _) in enumerate(islice(iterates, most)):
            if math.sqrt(residual @ residual) <= goal:
                return solution, steps
        raise SolveError(f"Least squares did not converge, because the sites are too uneven. {_REMEDY}")
