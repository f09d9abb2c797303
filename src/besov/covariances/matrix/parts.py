"""Picking the curl-free or the divergence-free terms out of a sum."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from besov.covariances.base import Covariance
from besov.covariances.matrix.coregional import Added
from besov.covariances.matrix.helmholtz import Helmholtz
from besov.covariances.warped import Warped

Keep = Callable[[Covariance], bool]


def is_curl_free(term: Covariance) -> bool:
    return isinstance(term, Helmholtz) and term.domain.diverges


def is_divergence_free(term: Covariance) -> bool:
    return isinstance(term, Helmholtz) and term.domain.swirls


def terms_of(covariance: Covariance) -> Iterator[Covariance]:
    """Yield the terms, without their warps."""
    if isinstance(covariance, Warped):
        yield from terms_of(covariance.inner)
    elif isinstance(covariance, Added):
        for term in covariance.terms:
            yield from terms_of(term)
    else:
        yield covariance


def select(keep: Keep, covariance: Covariance) -> Covariance:
    """Return the sum of the terms to keep, of which there must be one."""
    if all(map(keep, terms_of(covariance))):
        return covariance
    if isinstance(covariance, Warped):
        return replace(covariance, inner=select(keep, covariance.inner))
    assert isinstance(covariance, Added)
    kept = [select(keep, term) for term in covariance.terms if any(map(keep, terms_of(term)))]
    return kept[0] if len(kept) == 1 else replace(covariance, terms=tuple(kept))
