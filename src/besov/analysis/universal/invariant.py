"""The rules for kernels that a density, a feature map or a potential defines."""

from dataclasses import replace

import numpy as np

from besov.analysis.universal.facts import FINITE, Facts, facts_of, is_injective, opaque, rule
from besov.analysis.universal.scalar import OPEN_SUPPORT
from besov.analysis.universal.verdicts import Universality, no, unknown, yes
from besov.domains import Domain, Euclidean
from besov.domains.cyclic import Cyclic
from besov.kernels.matrix.bochner import Bochner
from besov.kernels.matrix.convolved import Convolved
from besov.kernels.matrix.features import Features
from besov.kernels.matrix.helmholtz import CurlFree, DivergenceFree
from besov.kernels.matrix.representation import Representation

_OPAQUE = unknown('Its density is opaque. If it is never singular, state assume="definite".')
_DEFINITE = yes("Its density is stated to be nonsingular.")


@rule.register
def _(kernel: Bochner, domain: Domain) -> Facts:
    kernel.require(domain)
    if isinstance(domain, Cyclic):
        return _on_cyclic_group(kernel, domain)
    if isinstance(domain, Euclidean):
        return _in_flat_space(kernel)
    if kernel.band is not None:
        return Facts(Universality.all(no("Its band holds finitely many of the frequencies.")), rank=FINITE)
    if "singular" in kernel.assume or not is_injective(kernel.at(np.zeros((1, domain.dimension)))):
        missed = no("Its density is singular at p = 0, so it misses a constant field.")
        return Facts(Universality(missed, missed, unknown("A singular density leaves this open.")))
    return Facts(Universality.all(_DEFINITE if "definite" in kernel.assume else _OPAQUE))


def _in_flat_space(kernel: Bochner) -> Facts:
    verdict = _OPAQUE
    if "definite" in kernel.assume:
        verdict = _DEFINITE
    elif "singular" in kernel.assume:
        verdict = unknown("A singular density on ℝᵈ may or may not suffice.")
    # A density with one output is not zero almost everywhere, or it would have been refused.
    locally = verdict if verdict or (kernel.outputs or 1) > 1 else OPEN_SUPPORT
    universal = verdict if kernel.band is None else no("Its spectrum leaves out what is beyond its band.")
    return Facts(Universality(universal, locally, locally), band_limited=kernel.band is not None)


def _on_cyclic_group(kernel: Bochner, domain: Cyclic) -> Facts:
    if kernel.length is None:
        return Facts(Universality.all(unknown("It depends on the length, which is still to be estimated.")))
    if is_injective(kernel.masses(domain)[1]):
        return Facts(Universality.all(yes("Its density is nonsingular at each of the group's frequencies.")))
    return Facts(Universality.all(no("Its density is singular at one of the group's frequencies.")))


@rule.register
def _(kernel: Convolved, domain: Domain) -> Facts:
    kernel.require(domain)
    if is_injective(kernel.gram):
        return Facts(Universality.all(yes("Its vectors are independent.")))
    # Gaussians of different widths cannot cancel against the transform of anything with bounded support.
    widths = np.array(kernel.widths, dtype=float)
    if not is_injective(kernel.gram * ((widths[:, None] == widths) | np.eye(len(widths), dtype=bool))):
        locally = no("Outputs of the same width have dependent vectors.")
    elif None in kernel.widths:
        locally = unknown("It depends on which widths are equal, and they are still to be estimated.")
    else:
        locally = yes("Outputs of the same width have independent vectors.")
    return Facts(Universality(no("Its vectors are dependent."), locally, locally))


@rule.register
def _(kernel: Representation, domain: Domain) -> Facts:
    kernel.require(domain)
    few = no("A representation of finite dimension gives finitely many functions.")
    return Facts(Universality.all(few), rank=kernel.rank)


@rule.register
def _(kernel: Features, domain: Domain) -> Facts:
    stated = {fact: fact in kernel.assume or None for fact in ("continuous", "bounded", "nonzero")}
    return replace(
        opaque("Its features are opaque, and there may be as many of them as points."),
        continuous=stated["continuous"],
        bounded=stated["bounded"],
        nowhere_zero=stated["nonzero"],
        rank=FINITE,
    )


@rule.register
def _(kernel: CurlFree | DivergenceFree, domain: Domain) -> Facts:
    kernel.space(domain)  # for what it refuses
    potential = facts_of(kernel.kernel, domain)
    kind = "curl-free" if isinstance(kernel, CurlFree) else "divergence-free"
    missed = no(f"Its fields are all {kind}, and so are their limits.")
    if potential.verdicts.compact_universal:
        strict = yes(f"Its potential is compact-universal, and a {kind} field can take any values at sites.")
    else:
        strict = unknown("Its potential is not known to be compact-universal.")
    return Facts(
        Universality(missed, missed, strict),
        rank=potential.rank * domain.dimension,
        band_limited=potential.band_limited,
        potential=(potential, kind),
    )
