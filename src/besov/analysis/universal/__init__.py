"""Whether a kernel can approximate every field, decided from how it was built."""

from besov.analysis.universal import algebra, invariant, scalar  # noqa: F401 (they register their rules)
from besov.analysis.universal.facts import facts_of
from besov.analysis.universal.verdicts import Universality, Verdict
from besov.domains import Domain
from besov.errors import InputError
from besov.kernels import Kernel
from besov.kernels.base import require_domain

__all__ = ["Universality", "Verdict", "universality"]


def universality(kernel: Kernel, domain: Domain) -> Universality:
    """Return whether the kernel is universal, compact-universal and strictly positive definite on the domain.

    Each answer is "yes", "no" or "unknown", and has a `reason`. They follow from theorems about the kernel's
    parts, never from a covariance matrix. Where a parameter is `None`, they hold for all its values.
    """
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"universality takes a kernel such as besov.Matern() and then a domain, not {kernel!r}."
        )
    domain = require_domain(domain)
    if not kernel.unknowns:
        kernel.on(domain)  # for what it refuses
    return facts_of(kernel, domain).verdicts
