"""What the rules know of a kernel and of a domain."""

import math
from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np

from besov.analysis.universal.verdicts import Universality, no, unknown
from besov.domains import Box, Discrete, Domain, Euclidean, Hypersphere, Jacobi, Rotations, Sphere, Torus
from besov.domains.cyclic import Cyclic
from besov.domains.directions import factors
from besov.domains.outputs import Numbers
from besov.kernels import Kernel

# Of a matrix with a unit diagonal: a smaller eigenvalue is rounding.
_SINGULAR = 1e-13
FINITE = 1e30
"""A bound on a rank that is finite, but not counted."""


@dataclass(frozen=True)
class Facts:
    """The verdicts on a kernel, and what else those on a kernel made from it depend on. None is unknown."""

    verdicts: Universality
    continuous: bool | None = True
    bounded: bool | None = True
    vanishes: bool | None = True  # at infinity, being continuous
    nowhere_zero: bool | None = True  # of K(x, x)
    rank: float = math.inf  # at most
    band_limited: bool = False
    is_constant: bool = False
    separated: tuple["Facts", Numbers] | None = None  # κ and B, if it is κ · B
    potential: tuple["Facts", str] | None = None  # with "curl-free" or "divergence-free"


def opaque(reason: str) -> Facts:
    return Facts(Universality.all(unknown(reason)), None, None, None, None)


@singledispatch
def rule(kernel: Kernel, domain: Domain) -> Facts:
    """Return what follows from the kernel's own construction."""
    return opaque(f"No rule covers {type(kernel).__name__}, and no covariance matrix could decide it.")


def facts_of(kernel: Kernel, domain: Domain) -> Facts:
    return settled(rule(kernel, domain), domain)


def settled(facts: Facts, domain: Domain) -> Facts:
    """Return the facts with everything that follows from them on the domain."""
    size, (universal, compact, strict) = size_of(domain), facts.verdicts
    if is_compact(domain):
        continuous = size < math.inf or facts.continuous
        facts = replace(facts, continuous=continuous, bounded=continuous or None, vanishes=continuous)
    if universal == "unknown" and facts.vanishes is False:
        universal = no("It does not vanish at infinity, which universality asks of a kernel.")
    if universal == "unknown" and facts.band_limited:
        universal = no("Its spectrum leaves out the high frequencies.")
    if strict == "unknown" and facts.rank < size:
        strict = no("It has finite rank, and the domain has more points than that.")
    if strict == "unknown" and facts.nowhere_zero is False:
        strict = no("Its variance is zero at some points.")
    verdicts = Universality(universal, compact, strict).implied(is_compact(domain), size < math.inf)
    return replace(facts, verdicts=verdicts, nowhere_zero=bool(verdicts[2]) or facts.nowhere_zero)


def pieces(domain: Domain) -> list[Domain]:
    return [part.domain for part in factors(domain)]


def _is_compact_piece(piece: Domain) -> bool:
    return isinstance(piece, Sphere | Hypersphere | Rotations | Torus | Box | Jacobi | Discrete)


def is_compact(domain: Domain) -> bool:
    return all(map(_is_compact_piece, pieces(domain)))


def is_known(domain: Domain) -> bool:
    """Whether the domain is made of the library's own, whose eigenfunctions are known to span everything."""
    return all(_is_compact_piece(piece) or isinstance(piece, Euclidean) for piece in pieces(domain))


def size_of(domain: Domain) -> float:
    """Return the number of points: inf for a continuum, and NaN if it is not known."""
    return math.prod(map(_size_of_piece, pieces(domain)))


def _size_of_piece(piece: Domain) -> float:
    if isinstance(piece, Discrete):
        return piece.node_count
    if isinstance(piece, Cyclic):
        return math.prod(piece.orders)
    return math.inf if is_known(piece) else math.nan


def is_injective(matrices: Numbers) -> bool:
    """Whether all of some positive semidefinite matrices are nonsingular, in any units of the outputs."""
    stds = np.sqrt(np.abs(np.einsum("...ii->...i", matrices)))
    return bool(
        stds.all() and np.linalg.eigvalsh(matrices / stds[..., None] / stds[..., None, :]).min() > _SINGULAR
    )


def every(flags: list[bool | None]) -> bool | None:
    """Return True if all are, False if any is, and else None."""
    return False if False in flags else all(flags) or None
