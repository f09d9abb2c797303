"""Preconditioned conjugate gradients."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from besov.arrays import Floats

Operator = Callable[[Floats], Floats]


class Iterate(NamedTuple):
    solution: Floats
    residual: Floats
    size: float  # of the residual, in the preconditioner's norm


def conjugate_gradients(apply: Operator, precondition: Operator, right_side: Floats) -> Iterator[Iterate]:
    """Yield each iterate, from zero on.

    Its arrays are updated in place. `precondition` may deflate its argument in place, which
    imposes a constraint. The iterates end at an exact solution, or when `apply` turns out not to be definite.
    """
    solution, residual = np.zeros_like(right_side), right_side.copy()
    direction = precondition(residual)
    energy = float(residual @ direction)
    while True:
        yield Iterate(solution, residual, abs(energy) ** 0.5)
        image = apply(direction)
        curvature = float(direction @ image)
        if not (energy > 0 and curvature > 0):
            return
        solution += energy / curvature * direction
        residual -= energy / curvature * image
        steepest, before = precondition(residual), energy
        energy = float(residual @ steepest)
        direction = steepest + energy / before * direction
