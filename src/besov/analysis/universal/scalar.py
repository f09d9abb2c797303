"""The rules for scalar kernels of the spectrum or of distance."""

import math
from dataclasses import replace

import numpy as np

from besov.analysis.universal.facts import FINITE, Facts, is_compact, is_known, opaque, pieces, rule, size_of
from besov.analysis.universal.verdicts import Universality, Verdict, no, unknown, yes
from besov.covariances.powered import largest_exponent
from besov.covariances.product import lengths_by_direction
from besov.domains import Box, Discrete, Domain, Euclidean, Jacobi
from besov.domains.cyclic import Cyclic
from besov.kernels import Besov, Constant, Matern, MixedSobolev, PoweredExponential, SampledSpectral, Spectral
from besov.kernels.lengths import is_open
from besov.kernels.multiscale import Multiscale

OPEN_SUPPORT = yes("Its spectrum is positive on a set of frequencies with positive volume.")


def _spectral(domain: Domain, facts: Facts) -> Facts:
    """Return the facts of a function of the spectrum, unless the domain's eigenfunctions overrule them."""
    if not is_known(domain):
        return opaque(f"Nothing is known of the eigenfunctions of {domain!r}.")
    if any(isinstance(piece, Box) and piece.boundary == "dirichlet" for piece in pieces(domain)):
        walls = no("Every field is zero on the walls of a Dirichlet box.")
        return replace(facts, verdicts=Universality.all(walls), nowhere_zero=False)
    if any(isinstance(piece, Discrete) for piece in pieces(domain)):
        return replace(facts, nowhere_zero=None)
    return facts


def _positive_spectrum(domain: Domain) -> Facts:
    what = "eigenvalue" if is_compact(domain) else "frequency"
    return _spectral(domain, Facts(Universality.all(yes(f"Its spectrum is positive at every {what}."))))


@rule.register
def _(kernel: Matern | MixedSobolev | Multiscale, domain: Domain) -> Facts:
    return _positive_spectrum(domain)


@rule.register
def _(kernel: Besov, domain: Domain) -> Facts:
    if kernel.levels == math.inf:
        return _positive_spectrum(domain)
    undecided = unknown("Its last band may or may not reach the highest eigenvalue.")
    facts = Facts(Universality.all(undecided), band_limited=not is_compact(domain))
    if all(isinstance(piece, Euclidean) for piece in pieces(domain)):
        facts = replace(facts, verdicts=Universality(undecided, OPEN_SUPPORT, OPEN_SUPPORT))
    elif any(is_compact(piece) and size_of(piece) == math.inf for piece in pieces(domain)):
        few = no("It keeps finitely many eigenfunctions of a compact space, which has infinitely many.")
        facts = replace(
            facts, verdicts=Universality.all(few), rank=FINITE if is_compact(domain) else math.inf
        )
    elif kernel.levels != "auto" and not is_open(kernel.length):
        facts = replace(facts, verdicts=Universality.all(_covers(kernel, domain)))
    return _spectral(domain, facts)


def _covers(kernel: Besov, domain: Domain) -> Verdict:
    """Return whether the bands that are kept hold every eigenvalue of a finite domain."""
    lengths, least, most = lengths_by_direction(domain, kernel.length), 0.0, math.inf
    if isinstance(domain, Cyclic):
        least = most = 2 * math.pi * float(np.linalg.norm(lengths * (domain.wraps // 2) / domain.wraps))
    elif isinstance(domain, Discrete):
        pencil = domain.pencil
        squares = np.max(pencil.stiffness.diagonal() / pencil.mass.diagonal()), pencil.bounds[1]
        least, most = lengths[0] * np.sqrt(squares)
    edge = kernel.b ** min(float(kernel.levels) + 1, 700 / math.log(kernel.b))
    if most < edge:
        return yes("Its bands reach past the highest eigenvalue.")
    if least >= edge:
        return no("Its last band ends below the highest eigenvalue.")
    return unknown("Its last band ends between the known bounds on the highest eigenvalue.")


@rule.register
def _(kernel: PoweredExponential, domain: Domain) -> Facts:
    if largest_exponent(domain) == 1:
        reason = "Its spectrum is a stable density, which is positive at every frequency."
    else:
        reason = "It is a series in the cosine of the distance with every coefficient positive."
    return Facts(Universality.all(yes(reason)))


@rule.register
def _(kernel: Spectral | SampledSpectral, domain: Domain) -> Facts:
    verdicts = Universality.all(unknown("Its function is opaque: samples cannot show that it is never zero."))
    if all(isinstance(piece, Euclidean) for piece in pieces(domain)):
        return Facts(Universality(verdicts.universal, OPEN_SUPPORT, OPEN_SUPPORT))
    has_ends = any(isinstance(piece, Box | Jacobi) for piece in pieces(domain))
    return _spectral(domain, Facts(verdicts, nowhere_zero=not has_ends or None))


@rule.register
def _(kernel: Constant, domain: Domain) -> Facts:
    verdict = yes("The domain is one point.") if size_of(domain) == 1 else no("Its fields are constants.")
    return Facts(Universality.all(verdict), vanishes=False, rank=1, is_constant=True)
