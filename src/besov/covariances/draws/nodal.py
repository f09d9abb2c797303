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

# The relative error in the root of the spectrum that is aimed at, and the most that is accepted.
_ACCURACY, _WORST = 1e-5, 2e-3
_HIGHEST_DEGREE = 60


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
        if not pencil.is_lumped:
            return lambda white: vectors @ (roots * white)
        masses = np.sqrt(pencil.mass.diagonal())
        return lambda white: vectors @ (roots * ((masses * white) @ vectors))
    if not pencil.is_lumped:
        return None
    roots = np.sqrt(multiplier(multiplier.samples))
    scales = roots + 1e-2 * multiplier.likely_mean() ** 0.5 + 1e-300
    fractions = rational.approximate(multiplier.samples, roots, scales, _ACCURACY, _HIGHEST_DEGREE, iter(()))
    if np.max(fractions.errors(multiplier.samples, roots) / scales) > _WORST:
        return None
    root, masses = RationalFilter(pencil, fractions).factorised(), np.sqrt(pencil.mass.diagonal())
    everywhere = sparse.eye_array(len(pencil), format="csr")
    return lambda white: root.product(everywhere, sparse.csr_array((masses * white)[None]))[:, 0]
