"""Realisations on a graph or a mesh: white noise through the square root of the filter."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.covariances.discrete.filters import EigenFilter, RationalFilter
from besov.covariances.discrete.nodal import Nodal
from besov.covariances.draws.base import Realisation, Synthesis
from besov.linalg import rational
from besov.linalg.pencil import Pencil

# The relative error in the root of the spectrum that is aimed at, and the most that is accepted.
_ACCURACY, _WORST = 1e-5, 2e-3
_HIGHEST_DEGREE = 60
_SQUARE_ROOT = np.polynomial.Chebyshev.interpolate(np.sqrt, 200, [0, 1]).coef


def on_nodes(covariance: Covariance) -> Synthesis | None:
    if not isinstance(covariance, Nodal) or (colour := _root(covariance)) is None:
        return None
    domain = covariance.domain

    def synthesis(rng: np.random.Generator) -> Realisation:
        nodes = covariance.scales * colour(rng.standard_normal(domain.node_count))
        return lambda positions: domain.reading(positions) @ nodes

    return synthesis


def _root(covariance: Nodal) -> Callable[[Floats], Floats] | None:
    """Return a linear map R with R Rᵀ the filter."""
    pencil, multiplier = covariance.domain.pencil, covariance.multiplier
    if isinstance(covariance.filter, EigenFilter):
        # The symmetric root does not depend on which eigenvectors stand for a repeated eigenvalue.
        vectors, roots = pencil.eigenpairs[1], np.sqrt(covariance.filter.values)
        return lambda white: vectors @ (roots * (_loads(pencil, white) @ vectors))
    roots = np.sqrt(multiplier(multiplier.samples))
    scales = roots + 1e-2 * multiplier.likely_mean() ** 0.5 + 1e-300
    fractions = rational.approximate(multiplier.samples, roots, scales, _ACCURACY, _HIGHEST_DEGREE, iter(()))
    if np.max(fractions.errors(multiplier.samples, roots) / scales) > _WORST:
        return None
    root = RationalFilter(pencil, fractions).factorised()
    everywhere = sparse.eye_array(len(pencil), format="csr")
    return lambda white: root.product(everywhere, sparse.csr_array(_loads(pencil, white)[None]))[:, 0]


def _loads(pencil: Pencil, white: Floats) -> Floats:
    """Return noise whose covariance is the mass matrix: white noise, tested against each node's function."""
    roots = np.sqrt(pencil.mass.diagonal())
    if pencil.is_lumped:
        return roots * white
    # Clenshaw's recurrence for the root of the mass, scaled to have its eigenvalues within 0 to 1.
    top = float(np.max(abs(pencil.mass) @ (1 / roots) / roots))
    current = before = np.zeros_like(white)
    for degree in reversed(range(len(_SQUARE_ROOT))):
        image = 2 * (pencil.mass @ (current / roots)) / (top * roots) - current
        current, before = _SQUARE_ROOT[degree] * white + (2 if degree else 1) * image - before, current
    return top**0.5 * roots * current
