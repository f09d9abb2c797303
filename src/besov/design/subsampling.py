"""From M log M sites down to a multiple of M, by the lower barrier of Batson, Spielman and Srivastava."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from besov.arguments import as_count, frozen
from besov.arrays import Floats, Indices
from besov.domains import Domain
from besov.domains.region import as_returned
from besov.errors import InputError, SolveError
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.progress import announce
from besov.recovery.projection import Projection
from besov.recovery.sites import WeightedSites, read_design
from besov.threads import serial_blas

_MOST_WORK = 2e12  # in steps × functions³
_WORK_PER_STEP = 2**24  # in candidates × functions²


def subsample(
    domain: Domain,
    points: ArrayLike,
    count: int | None = None,
    *,
    size: int | None = None,
    degree: int | None = None,
    kernel: Kernel | None = None,
    weights: ArrayLike | None = None,
) -> WeightedSites:
    """Return at most `count` of the sites, with new weights under which `least_squares` stays stable.

    For every f in the span of the M functions, the new Σ w f(x)² is at least (1 − √(M/count))² of the old.
    A site that is chosen several times comes once, with the sum of its weights.

    Args:
        domain: Any bounded domain.
        points: The result of `christoffel`, which brings its functions and weights, or any candidates.
        count: More than M. By default 2M.
        size, degree, kernel, weights: As in `least_squares`.
    """
    basis, weights = read_design(domain, points, weights, size, degree, kernel)
    points, functions = domain.check(points), len(basis)
    count = 2 * functions if count is None else as_count(count, "count", functions + 1)
    if count * functions**3 > _MOST_WORK:
        raise InputError(
            f"Choosing {count:,} sites for {functions:,} functions takes too long: sites × functions³ may be "
            f"at most {_MOST_WORK:.0e}. Use fewer functions, or all the sites."
        )
    require_memory(3 * len(points) * functions, f"Choosing among {len(points):,} sites", "Offer fewer.")
    projection = Projection(basis, domain.embed(points), weights)
    with serial_blas():
        times = _choose(np.sqrt(weights[:, None]) * projection.reduced(projection.positions), count)
    chosen = np.flatnonzero(times)
    new_weights = (weights * times)[chosen] * len(points) / count
    return WeightedSites(basis, frozen(as_returned(domain, points[chosen])), frozen(new_weights))


def _choose(rows: Floats, count: int) -> Indices:
    """Return how often each row v is taken. Given Σ v vᵀ = I, (n/count) Σ_taken v vᵀ ⪰ (1 − ε)² I."""
    candidates, size = rows.shape
    epsilon = math.sqrt(size / count)
    weight, shifted = candidates / (1 - epsilon), size / epsilon * np.eye(size)  # A − l·I
    potential, times = epsilon, np.zeros(candidates, np.int64)  # tr (A − l·I)⁻¹
    # Any row that scores 1/weight keeps the potential down, so a large job looks at one batch at a time.
    stride = -(-candidates // max(_WORK_PER_STEP // size**2, size))
    for step in range(count):
        announce("Subsampling", step / count)
        shifted[np.diag_indices(size)] -= 1
        inverse = _inverse(shifted)
        rise = inverse.trace() - potential
        for offset in range(step, step + stride):
            batch = rows[offset % stride :: stride]
            images = batch @ inverse
            squares, forms = np.einsum("ij,ij->i", images, images), np.einsum("ij,ij->i", images, batch)
            best = int(np.argmax(squares / rise - forms))
            if weight * (squares[best] / rise - forms[best]) >= 1 - 1e-9:
                break
        else:
            raise SolveError("No site keeps the lower frame bound. Offer sites that are spread more evenly.")
        times[offset % stride + stride * best] += 1
        shifted += weight * np.outer(batch[best], batch[best])
        potential = inverse.trace() - squares[best] / (1 / weight + forms[best])
    return times


def _inverse(matrix: Floats) -> Floats:
    upper = lapack.dpotri(lapack.dpotrf(matrix)[0], overwrite_c=True)[0]
    return upper + np.triu(upper, 1).T
