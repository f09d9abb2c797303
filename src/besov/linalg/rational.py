"""Functions on an interval of the positive axis as sums of simple poles.

A matrix function f(A) is then a few shifted solves, and its diagonal a few selected inversions.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from besov.arrays import Floats

Complexes = NDArray[np.complexfloating[Any]]

# The relative error with which one term of a sum is known.
ROUNDING = 1e-15


class Fractions(NamedTuple):
    """The function Re Σ residue/(x − pole). Of a conjugate pair, only the upper pole is listed."""

    poles: Complexes
    residues: Complexes

    def errors(self, x: Floats, values: Floats) -> Floats:
        """Return the distance from `values` at each x, with what cancellation among the terms may add."""
        terms = self.residues / (x[:, None] - self.poles)
        return np.abs(terms.real.sum(axis=1) - values) + ROUNDING * np.abs(terms).sum(axis=1)


def degree(poles: Complexes) -> int:
    return len(poles) + int(np.count_nonzero(poles.imag))


def fit_weights(terms: NDArray[Any], values: Floats, scales: Floats) -> Complexes:
    """Return the w that bring Re(terms · w) closest to `values`, in least squares of error/scale."""
    columns = np.hstack([terms.real, -terms.imag]) / scales[:, None]
    norms = np.linalg.norm(columns, axis=0)
    used = norms > 0
    # The ridge prices cancellation, and keeps the weights a smooth function of the values.
    system = np.vstack([columns[:, used] / norms[used], ROUNDING * np.eye(used.sum())])
    projected, triangle = linalg.qr_multiply(system, np.append(values / scales, np.zeros(used.sum())))
    weights = np.zeros(len(norms))
    weights[used] = linalg.solve_triangular(triangle, projected) / norms[used]
    return weights[: terms.shape[1]] + 1j * weights[terms.shape[1] :]


def ray_of_poles(low: float, high: float, step: float) -> Complexes:
    """Return poles that suit any function with features `step` wide in log x, from `low` to `high`."""
    radii = np.exp(np.arange(math.log(low), math.log(high) + 1 + 2 * step, step))
    return radii * np.exp(1j * min(1.5 * step, 2.0))


def approximate(
    x: Floats, values: Floats, scales: Floats, tolerance: float, most: int, hints: Iterable[Complexes] = ()
) -> Fractions:
    """Return few fractions that are within tolerance · scale of the values, or else the closest found.

    `x` rises. Every other sample is fitted and all are checked. The degree is at most `most`.
    """
    fitted = x[::2], values[::2], scales[::2]
    rays = (ray_of_poles(x[x > 0][0] * 30, x[-1], step) for step in (1.2, 0.9, 0.6))
    best, least = Fractions(np.empty(0, complex), np.empty(0, complex)), math.inf
    for poles in itertools.chain(hints, _adaptive_poles(*fitted, tolerance, most), rays):
        if 0 < degree(poles) <= most:
            fractions = Fractions(poles, fit_weights(1 / (fitted[0][:, None] - poles), *fitted[1:]))
            error = np.max(fractions.errors(x, values) / scales)
            if error < least:
                best, least = fractions, error
            if error <= tolerance:
                break
    return best


def _adaptive_poles(
    x: Floats, values: Floats, scales: Floats, tolerance: float, most: int
) -> Iterator[Complexes]:
    """Yield the poles of ever closer interpolants, by the AAA algorithm with weighted errors."""
    support: list[int] = []
    errors, constant = values / scales * values, -1e9 * x[-1] + 0j
    for _ in range(min(most, len(x) // 3)):
        support.append(int(errors.argmax()))
        rest = np.delete(np.arange(len(x)), support)
        cauchy = 1 / (x[rest, None] - x[support])
        loewner = (values[rest, None] - values[support]) * cauchy / scales[rest, None]
        norms = np.linalg.norm(loewner, axis=0) + 1e-300
        weights = np.linalg.svd(np.linalg.qr(loewner / norms, mode="r"))[2][-1] / norms
        weights /= np.abs(weights).max()
        errors = np.zeros(len(x))
        with np.errstate(divide="ignore", invalid="ignore"):
            interpolant = cauchy @ (weights * values[support]) / (cauchy @ weights)
        errors[rest] = np.nan_to_num(np.abs(interpolant - values[rest]) / scales[rest]) + 1e-300
        if errors.max() < 300 * tolerance or len(support) % 8 == 0 or len(support) == most:
            poles = _zeros(x[support], weights)
            poles = poles[(poles.imag > 0) | ((poles.imag == 0) & ((poles.real < 0) | (poles.real > x[-1])))]
            # A real pole beyond the interval would need an indefinite factorisation.
            poles = np.where((poles.imag == 0) & (poles.real > 0), poles * np.exp(0.1j), poles)
            yield poles
            yield np.append(poles, constant)


def _zeros(support: Floats, weights: Floats) -> Complexes:
    """Return the zeros of Σ weight/(x − support)."""
    arrow = np.diag(np.append(0, support))
    arrow[0, 1:], arrow[1:, 0] = np.sqrt(np.abs(weights)) * np.sign(weights), np.sqrt(np.abs(weights))
    zeros = linalg.eigvals(arrow, np.diag(np.append(0, np.ones(len(support)))))
    return zeros[np.isfinite(zeros)]
