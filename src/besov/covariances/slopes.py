"""The variance of a derivative of any random field, as the limit of those of ever shorter differences.

Rounding stops the steps from shrinking at about 1e-5 lengths, where a barely differentiable field is still
far from the limit. But the error falls as a power of the step, so the limit can be extrapolated.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from besov.arrays import Floats

# The variance of the longest and of the shortest difference that is used, as shares of the field's.
_LONGEST, _SHORTEST = 1e-2, 1e-9
_ROUNDING = 3e-13
_FEWEST_STEPS, _MOST_STEPS = 7, 40
# Halving the step must shrink the error to this. It does for a Matérn kernel from ν = 1.015 on.
_SLOWEST_FALL = 0.98
_WIDEST_OCTAVE = 100


def choose_steps(share: Callable[[float], float], least: float, most: float) -> Floats | None:
    """Return powers of two that fall by halves, or None if the field has no derivative.

    `share` gives the variance of a difference over a step, as a share of the field's.
    """
    lowest = math.ceil(math.log2(max(least, 2.0**-_WIDEST_OCTAVE)))
    octave, highest = lowest, math.floor(math.log2(min(most, 2.0**_WIDEST_OCTAVE)))
    for stride in (8, 1):
        while octave + stride <= highest and share(2.0 ** (octave + stride)) <= _LONGEST:
            octave += stride
    if octave < lowest + _FEWEST_STEPS:
        return None
    shares = [share(2.0 ** (octave - halvings)) for halvings in range(_FEWEST_STEPS)]
    while shares[-1] > _SHORTEST and len(shares) < min(_MOST_STEPS, octave - lowest):
        shares.append(share(2.0 ** (octave - len(shares))))
    # Nothing real falls this fast: it is the end of a table, which only the roughest kernels have not left.
    if any(longer > max(8 * shorter, 100 * _SHORTEST) for longer, shorter in pairwise(shares)):
        return None
    growth = np.diff(np.array(shares[-3:]) * [1 / 16, 1 / 4, 1])
    if growth[1] > max(_ROUNDING, _SLOWEST_FALL * growth[0] - _ROUNDING / 10):
        return None
    return 2.0 ** (octave - np.arange(len(shares)))


def extrapolate(sequences: Floats) -> Floats:
    """Return the limit of each column: of the terms of Aitken's process and its repeats, the steadiest."""
    candidates, doubts = [], []
    while len(sequences) >= 3:
        before, after = (changes := np.diff(sequences, axis=0))[:-1], changes[1:]
        candidates.append(sequences[1:-1])
        doubts.append(np.abs(before) + np.abs(after))
        converging = np.abs(after) < _SLOWEST_FALL * np.abs(before)
        sequences = sequences[2:] + np.divide(after**2, before - after, where=converging, out=0 * after)
    return np.take_along_axis(np.vstack(candidates), np.vstack(doubts).argmin(axis=0)[None], axis=0)[0]
