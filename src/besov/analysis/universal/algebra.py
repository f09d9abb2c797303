"""How the verdicts pass through sums, products and maps."""

import math
from dataclasses import replace

import numpy as np

from besov.analysis.universal.facts import Facts, every, facts_of, is_injective, rule, settled
from besov.analysis.universal.maps import nature_of
from besov.analysis.universal.verdicts import NAMES, Universality, Verdict, no, unknown, yes
from besov.domains import Domain, Torus
from besov.domains.outputs import Numbers
from besov.kernels import Coregional, Independent, Separable, Sum, Times
from besov.kernels.adapted import Adapted
from besov.kernels.matrix.curves import Curves
from besov.kernels.matrix.mapped import Mapped

_ROUNDING = 1e-15
_NEEDED = ("injective", "injective and continuous", "injective, continuous and proper")


def _inherited(holds: list[bool], because: str, otherwise: str) -> Universality:
    """Return "yes" for each property that holds. In the reasons, {} stands for its name."""
    pairs = zip(holds, NAMES, strict=True)
    return Universality(*(yes(because.format(n)) if ok else unknown(otherwise.format(n)) for ok, n in pairs))


def _jointly(parts: list[Facts], flag: str) -> bool | None:
    return all(getattr(part, flag) for part in parts) or None


@rule.register
def _(kernel: Adapted, domain: Domain) -> Facts:
    return facts_of(kernel.kernel, domain)


@rule.register
def _(kernel: Coregional, domain: Domain) -> Facts:
    scalar = facts_of(kernel.kernel, domain)
    if kernel.matrix is None:
        return _times_operator(scalar, unknown("Its matrix is still to be estimated, and may be singular."))
    return _times_matrix(scalar, np.array(kernel.matrix))


@rule.register
def _(kernel: Curves, domain: Domain) -> Facts:
    if len(np.unique(kernel.positions, axis=0)) < len(kernel.nodes):
        injective = no("Two of its nodes are the same.")
    elif facts_of(kernel.along, kernel.over).verdicts.strictly_positive_definite:
        injective = yes("The kernel along the curves is strictly positive definite.")
    else:
        injective = unknown("The kernel along the curves is not known to be strictly positive definite.")
    return _times_operator(facts_of(kernel.kernel, domain), injective)


def _times_matrix(scalar: Facts, matrix: Numbers) -> Facts:
    injective = yes("Its matrix is nonsingular.") if is_injective(matrix) else no("Its matrix is singular.")
    return replace(_times_operator(scalar, injective), separated=(scalar, matrix))


def _times_operator(scalar: Facts, injective: Verdict) -> Facts:
    """κ · B has a property exactly if κ has it and B is injective."""

    def both(own: Verdict) -> Verdict:
        if own and injective:
            return yes(f"{own.reason} {injective.reason}")
        return injective if injective == "no" or own else own

    return replace(scalar, verdicts=Universality(*map(both, scalar.verdicts)))


@rule.register
def _(kernel: Sum, domain: Domain) -> Facts:
    terms = [facts_of(part, domain) for part in kernel.parts]
    continuous, vanishes = _jointly(terms, "continuous"), every([term.vanishes for term in terms])
    allowed = (vanishes, continuous, True)
    inherited = [bool(allowed[level]) and any(term.verdicts[level] for term in terms) for level in range(3)]
    verdicts = _inherited(
        inherited, "One of its terms is {}.", "No term is known to be {} with the others regular enough."
    )
    for joint in (_matrices_added(terms), _helmholtz(terms, domain)):
        usable = [one if ok or not one else unknown("") for one, ok in zip(joint, allowed, strict=True)]
        verdicts = verdicts.otherwise(Universality(*usable))
    return Facts(
        verdicts,
        continuous,
        _jointly(terms, "bounded"),
        vanishes,
        nowhere_zero=any(term.nowhere_zero for term in terms) or None,
        rank=sum(term.rank for term in terms),
        band_limited=all(term.band_limited for term in terms),
    )


def _span_outputs(matrices: list[Numbers]) -> bool:
    # Each at unit size, so that a large term cannot hide a small one in its rounding.
    return bool(matrices) and is_injective(np.sum([one / np.trace(one) for one in matrices], axis=0))


def _matrices_added(terms: list[Facts]) -> Universality:
    """Σ κᵢ Bᵢ has a property if the Bᵢ of the κᵢ that have it add up to a nonsingular matrix."""
    layers = [term.separated for term in terms if term.separated]
    if len(layers) == len(terms) and not _span_outputs([matrix for _, matrix in layers]):
        return Universality.all(no("The matrices of its terms add up to a singular one."))
    holds = [_span_outputs([matrix for own, matrix in layers if own.verdicts[level]]) for level in range(3)]
    verdicts = _inherited(holds, "The matrices of its {} scalar kernels add up to a nonsingular one.", "")
    if len(layers) == len(terms) and not _span_outputs([one for own, one in layers if not own.band_limited]):
        return verdicts._replace(universal=no("Some mix of its outputs has no high frequencies."))
    return verdicts


def _helmholtz(terms: list[Facts], domain: Domain) -> Universality:
    """Curl-free and divergence-free densities add up to a nonsingular one, except at p = 0."""
    potentials = [term.potential for term in terms if term.potential]
    kinds, alone = {kind for _, kind in potentials}, len(potentials) == len(terms)
    if alone and len(kinds) == 1:
        missed = no(f"Its fields are all {kinds.pop()}, and so are their limits.")
        return Universality(missed, missed, unknown(""))
    if alone and isinstance(domain, Torus):
        missed = no("On a torus both densities are zero at p = 0, so it misses the uniform flows.")
        return Universality(missed, missed, unknown(""))
    constants = [term.separated[1] for term in terms if term.separated and term.is_constant]
    complete = not isinstance(domain, Torus) or _span_outputs(constants)
    holds = [complete and len({kind for own, kind in potentials if own.verdicts[i]}) == 2 for i in (0, 1)]
    return _inherited([*holds, False], "It has a curl-free and a divergence-free term, of {} potentials.", "")


@rule.register
def _(kernel: Times, domain: Domain) -> Facts:
    parts = sorted(kernel.parts, key=lambda part: not part.is_scalar)
    *scalars, last = (facts_of(part, domain) for part in parts)
    if parts[-1].is_scalar:
        return _product([*scalars, last], donors=range(len(parts)))
    if last.separated:
        scalar = _product([*scalars, last.separated[0]], donors=range(len(parts)))
        return _times_matrix(settled(scalar, domain), last.separated[1])
    return _product([*scalars, last], donors=range(len(scalars), len(parts)))


def _product(parts: list[Facts], donors: range) -> Facts:
    """κ · K inherits from K, one of the `donors`, if κ(x, x) is never zero and κ is regular enough."""
    holds = [False] * 3
    for index in donors:
        others = parts[:index] + parts[index + 1 :]
        needs = [_jointly(others, flag) for flag in ("bounded", "continuous", "nowhere_zero")]
        holds = [holds[i] or (bool(parts[index].verdicts[i]) and all(needs[i:])) for i in range(3)]
    continuous, bounded = _jointly(parts, "continuous"), _jointly(parts, "bounded")
    return Facts(
        _inherited(
            holds,
            "One factor is {}, and the others are never zero.",
            "No factor is known to be {} with the others regular and never zero.",
        ),
        continuous,
        bounded,
        vanishes=(continuous and bounded and any(part.vanishes for part in parts)) or None,
        nowhere_zero=every([part.nowhere_zero for part in parts]),
        rank=math.prod(part.rank for part in parts),
        band_limited=all(part.band_limited or part.is_constant for part in parts)
        and any(part.band_limited for part in parts),
        is_constant=all(part.is_constant for part in parts),
    )


@rule.register
def _(kernel: Separable, domain: Domain) -> Facts:
    first, second = kernel.places(domain)
    parts = [facts_of(kernel.first, first.domain), facts_of(kernel.second, second.domain)]
    vanishes = every([part.vanishes for part in parts])
    return replace(_product(parts, donors=range(0)), verdicts=_of_each(parts, "factor"), vanishes=vanishes)


@rule.register
def _(kernel: Independent, domain: Domain) -> Facts:
    parts = [facts_of(part, domain) for part in kernel.parts]
    return replace(facts_of(kernel.as_sum(), domain), verdicts=_of_each(parts, "output"))


def _of_each(parts: list[Facts], noun: str) -> Universality:
    """Return the verdicts on a kernel that has a property exactly if each of its parts has."""

    def worst(name: str, *own: Verdict) -> Verdict:
        for answer in ("no", "unknown"):
            if answer in own:
                return Verdict(answer, f"Of {noun} {own.index(answer)}: {own[own.index(answer)].reason}")
        return yes(f"The kernel of each {noun} is {name}.")

    return Universality(*map(worst, NAMES, *(part.verdicts for part in parts)))


@rule.register
def _(kernel: Mapped, domain: Domain) -> Facts:
    facts = facts_of(kernel.kernel, kernel.target(domain))
    if kernel.moves_points and facts.separated:
        facts = _times_matrix(_composed(facts.separated[0], kernel, domain), facts.separated[1])
    elif kernel.moves_points:
        facts = _composed(facts, kernel, domain)
    if kernel.matrix is None:
        return facts
    matrix = np.array(kernel.matrix)
    if kernel.kernel.is_scalar and not kernel.is_stacked:
        return _times_matrix(facts, matrix @ matrix.conj().T)
    if facts.separated:
        scalar, inner = facts.separated
        mixed, uncancelled = (
            matrix @ inner @ matrix.conj().T,
            np.abs(matrix) @ np.abs(inner) @ np.abs(matrix).T,
        )
        return _times_matrix(scalar, np.where(np.abs(mixed) > _ROUNDING * uncancelled, mixed, 0))
    if is_injective(matrix @ matrix.conj().T):
        verdicts = _inherited(
            list(map(bool, facts.verdicts)),
            "It mixes the outputs of a {} kernel by independent rows.",
            "The kernel whose outputs it mixes is not known to be {}.",
        )
    else:
        verdicts = Universality.all(no("The rows of its matrix are dependent."))
    vanishes = facts.vanishes or None
    return replace(facts, verdicts=verdicts, vanishes=vanishes, nowhere_zero=None, potential=None)


def _composed(inner: Facts, kernel: Mapped, domain: Domain) -> Facts:
    injective, continuous, proper = nature_of(kernel, domain)
    needs = [proper, continuous, injective]
    if injective == "no":
        verdicts = Universality.all(injective)
    else:
        verdicts = Universality(*(_through(inner.verdicts[i], NAMES[i], needs[i:]) for i in range(3)))
    facts = Facts(
        verdicts,
        continuous=(bool(continuous) and inner.continuous) or None,
        bounded=inner.bounded,
        vanishes=(bool(continuous and proper) and inner.vanishes) or None,
        nowhere_zero=inner.nowhere_zero or None,
        rank=inner.rank,
    )
    return settled(facts, domain)


def _through(own: Verdict, name: str, needs: list[Verdict]) -> Verdict:
    if not own:
        return unknown(f"The kernel that it maps into is not known to be {name}, but a part of it may be.")
    for need in reversed(needs):
        if not need:
            return unknown(need.reason)
    return yes(f"The kernel that it maps into is {name}, and the map is {_NEEDED[len(needs) - 1]}.")
