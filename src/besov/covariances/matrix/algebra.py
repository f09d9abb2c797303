"""Sums and products of covariances, of which some have several outputs."""

from collections.abc import Sequence
from functools import partial, reduce

from besov.covariances.base import Covariance
from besov.covariances.combined import combine
from besov.covariances.matrix.coregional import Added, Modulated
from besov.domains.components import Components


def add(domain: Components, terms: Sequence[Covariance]) -> Covariance:
    return Added(domain, tuple(terms))


def multiply(domain: Components, scalars: Sequence[Covariance], matrix: Covariance) -> Covariance:
    """Return the product of some scalar covariances and one with several outputs."""
    return Modulated(domain, reduce(partial(combine, multiply=True), scalars), matrix)
