"""Sums and products of covariances, of which some have several outputs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from scipy.linalg import block_diag

from besov.covariances.base import Covariance
from besov.covariances.combined import combine
from besov.covariances.compiled import Compiled
from besov.covariances.matrix.coregional import Added, CompiledAdded, CompiledModulated, Modulated, Uniform
from besov.covariances.warped import Warped
from besov.domains.components import Components


def add(domain: Components, terms: Sequence[Covariance]) -> Covariance:
    terms = [one for term in terms for one in (term.terms if isinstance(term, Added) else [term])]
    if len(terms) == 1:
        return terms[0]
    for leading in terms:
        if isinstance(leading, Warped) and _is_invertible(leading):
            # Solvers choose neighbours by plain distance, so they get the view of the first anisotropic term.
            assert isinstance(leading.inner.domain, Components)
            inner = replace(domain, base=leading.inner.domain.base)
            return Warped(domain, leading.matrix, _added(inner, [_within(leading, term) for term in terms]))
    return _added(domain, terms)


def multiply(domain: Components, scalars: Sequence[Covariance], matrix: Covariance) -> Covariance:
    """Return the product of some scalar covariances and one with several outputs."""
    scalar = reduce(partial(combine, multiply=True), scalars)
    if isinstance(scalar, Warped) and isinstance(matrix, Uniform):
        inner = replace(domain, base=scalar.inner.domain)
        product = multiply(inner, [scalar.inner], replace(matrix, domain=inner))
        return Warped(domain, block_diag(scalar.matrix, np.eye(domain.width)), product)
    return (CompiledModulated if _compile([scalar, matrix]) else Modulated)(domain, scalar, matrix)


def _added(domain: Components, terms: Sequence[Covariance]) -> Covariance:
    return (CompiledAdded if _compile(terms) else Added)(domain, tuple(terms))


def _compile(parts: Sequence[Covariance]) -> bool:
    return all(isinstance(part.inner if isinstance(part, Warped) else part, Compiled) for part in parts)


def _is_invertible(warped: Warped) -> bool:
    """Whether the warp leads to the same kind of space, and loses nothing on the way."""
    rows, columns = warped.matrix.shape
    return (
        type(warped.inner.domain) is type(warped.domain)
        and rows == columns
        and bool(np.linalg.det(warped.matrix))
    )


def _within(leading: Warped, term: Covariance) -> Covariance:
    """Return a term as a covariance of the positions that the leading one has warped."""
    if isinstance(term, Warped) and np.array_equal(term.matrix, leading.matrix):
        return term.inner
    return Warped.of(term, leading.inner.domain, np.linalg.inv(leading.matrix))
