"""What is known of a kernel's input maps."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from besov.analysis.universal.facts import is_compact, pieces, size_of
from besov.analysis.universal.verdicts import Verdict, no, unknown, yes
from besov.domains import Box, Discrete, Domain, Euclidean, Torus
from besov.domains.charts import all_tuples
from besov.kernels.matrix.input_maps import InputMap
from besov.kernels.matrix.mapped import Mapped

_MOST_LISTED = 10**7
_INJECTIVE = yes("No two outputs or points read the same place.")
_NOT_INJECTIVE = no("Two outputs or points read the same place.")


class Nature(NamedTuple):
    """Of the map (i, x) ↦ Ψᵢ(x)."""

    injective: Verdict
    continuous: Verdict
    proper: Verdict


def nature_of(kernel: Mapped, domain: Domain) -> Nature:
    """Return what can be worked out of the maps, and else what the user has stated."""
    maps = kernel.maps(domain)
    is_affine = maps[0].function is None and isinstance(domain, Euclidean | Box | Torus)
    is_restriction = maps[0].is_inclusion and maps[0].shift is None
    if size_of(domain) <= _MOST_LISTED:
        injective: bool | None = _listed(maps, domain)
    else:
        injective = True if is_restriction else _affine(maps, domain) if is_affine else None
    if injective is None:
        injective = False if "not injective" in kernel.assume else "injective" in kernel.assume or None
    plain = is_affine or is_restriction

    def verdict(fact: str, holds: bool | None) -> Verdict:
        if holds or fact in kernel.assume:
            return yes(f"The map is {fact}.")
        return unknown(f'The map is not known to be {fact}. If it is, state assume="{fact}".')

    return Nature(
        {True: _INJECTIVE, False: _NOT_INJECTIVE, None: verdict("injective", None)}[injective],
        verdict("continuous", plain or size_of(domain) < math.inf),
        verdict("proper", is_compact(domain) or (plain and injective)),
    )


def _listed(maps: list[InputMap], domain: Domain) -> bool:
    """Return whether the maps are injective, by trying every point of a finite domain."""
    counts = [
        count for one in pieces(domain) for count in ([one.size] if isinstance(one, Discrete) else one.wraps)
    ]
    positions = np.unique(domain.embed(all_tuples([np.arange(float(count)) for count in counts])), axis=0)
    images = np.vstack([one(positions) for one in maps])
    return len(np.unique(images + 0.0, axis=0)) == len(images)


def _affine(maps: list[InputMap], domain: Domain) -> bool | None:
    """Return whether maps A x + shift are injective, if that can be told."""
    target, dimension = maps[0].target, domain.dimension
    if maps[0].is_inclusion and target == domain:
        # Each shift already reaches every place.
        return len(maps) == 1
    if not isinstance(target, Euclidean):
        return None
    matrices = [np.eye(dimension) if one.matrix is None else one.matrix for one in maps]
    shifts = [np.zeros(target.dimension) if one.shift is None else one.shift for one in maps]
    if any(np.linalg.matrix_rank(matrix) < dimension for matrix in matrices):
        return False
    for (first, here), (second, there) in combinations(zip(matrices, shifts, strict=True), 2):
        if _images_meet(np.hstack([first, -second]), there - here, domain):
            return False
    return True


def _images_meet(matrix: np.ndarray, offset: np.ndarray, domain: Domain) -> bool:
    """Return whether matrix · (x, y) = offset for two points x and y of the domain."""
    from scipy.optimize import linprog

    size = np.abs(offset).max() or 1.0
    bounds = np.array(domain.bounds * 2) / size if isinstance(domain, Box) else (None, None)
    return bool(linprog(np.zeros(matrix.shape[1]), A_eq=matrix, b_eq=offset / size, bounds=bounds).success)
