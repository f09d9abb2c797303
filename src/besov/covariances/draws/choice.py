"""Which covariances can be realised as functions, and how."""

from itertools import product

import numpy as np

from besov.arrays import Floats
from besov.covariances.base import Covariance
from besov.covariances.combined import Combined
from besov.covariances.draws.base import Realisation, Synthesis, mixed
from besov.covariances.lattice import LatticeCovariance
from besov.covariances.matrix.coregional import Added, Modulated, Uniform
from besov.covariances.matrix.helmholtz import Helmholtz
from besov.covariances.matrix.mapped import Pulled
from besov.covariances.warped import Warped
from besov.domains import Box, Discrete, Euclidean, Sphere, Torus

_NO_VARIANCE = 1e-13


def synthesis_of(covariance: Covariance, positions: Floats | None = None) -> Synthesis | None:
    """Return a way to make realisations, if there is one. Given `positions`, they need serve only those."""
    domain, table = covariance.domain, covariance.radial
    if isinstance(covariance, Warped | Pulled):
        return _warped(covariance, positions)
    if isinstance(covariance, Combined):
        return None if covariance.multiply else _summed([covariance.first, covariance.second], positions)
    if isinstance(covariance, Added):
        return _summed(list(covariance.terms), positions)
    if isinstance(covariance, Modulated) and isinstance(covariance.inner, Uniform):
        return _mixed(covariance.scalar, covariance.inner, positions)
    if isinstance(covariance, Helmholtz):
        from besov.covariances.draws.polarised import of_vectors

        return of_vectors(covariance, positions)
    if isinstance(domain, Discrete):
        from besov.covariances.draws.nodal import on_nodes

        return on_nodes(covariance)
    from besov.covariances.draws import spectral

    count = None if positions is None else len(positions)
    if table is not None and isinstance(domain, Euclidean):
        return spectral.in_flat_space(table, domain.dimension, positions)
    if table is not None and isinstance(domain, Sphere | Torus) and domain.dimension <= 3:
        return spectral.on_bounded(covariance, table, count)
    if isinstance(covariance, LatticeCovariance) and isinstance(domain, Box) and domain.dimension <= 3:
        return _folded(covariance, count)
    return None


def _warped(covariance: Warped | Pulled, positions: Floats | None) -> Synthesis | None:
    inner = synthesis_of(covariance.inner, None if positions is None else covariance.warp(positions))
    if inner is None:
        return None

    def synthesis(rng: np.random.Generator) -> Realisation:
        realisation = inner(rng)
        return lambda x: realisation(covariance.warp(x))

    return synthesis


def _summed(terms: list[Covariance], positions: Floats | None) -> Synthesis | None:
    found = [one for term in terms if (one := synthesis_of(term, positions))]

    def synthesis(rng: np.random.Generator) -> Realisation:
        realisations = [one(rng) for one in found]
        return lambda x: np.sum([realisation(x) for realisation in realisations], axis=0)

    return synthesis if len(found) == len(terms) else None


def _mixed(scalar: Covariance, uniform: Uniform, positions: Floats | None) -> Synthesis | None:
    """Mix independent realisations of a scalar field by a square root of the matrix."""
    inner = synthesis_of(scalar, None if positions is None else uniform.domain.split(positions)[0])
    if inner is None:
        return None
    stds = np.sqrt(uniform.matrix.diagonal())
    sizes, directions = np.linalg.eigh(uniform.matrix / np.outer(*[np.where(stds > 0, stds, 1)] * 2))
    root = (stds[:, None] * directions * np.sqrt(np.abs(sizes)))[:, sizes > _NO_VARIANCE]
    return lambda rng: mixed(uniform.domain, [inner(rng) for _ in root.T], root)


def _folded(covariance: LatticeCovariance, count: int | None) -> Synthesis | None:
    """Add up the reflections of a realisation on the torus that is twice the size of a box."""
    from besov.covariances.draws.spectral import on_bounded

    terms, axes = covariance.terms, covariance.domain.dimension
    direct = ~terms.reflected.any(axis=1)
    images = {name: getattr(terms, name)[direct] for name in ("shifts", "reflected", "signs")}
    unfolded = terms._replace(mirror=0, weights=terms.weights / 2**axes, **images)
    torus = LatticeCovariance(Torus(terms.periods), unfolded, covariance.variance)
    beyond_modes = 2 * np.pi * np.linalg.norm(terms.modes / terms.periods, axis=1).max(initial=0)
    inner = on_bounded(torus, terms.near, count and count * 2**axes, 2 * float(beyond_modes))
    if inner is None:
        return None
    flips = np.array(list(product((1.0, -1.0), repeat=axes)))
    signs = np.where(flips < 0, terms.mirror, 1).prod(axis=1) / 2 ** (axes / 2)

    def synthesis(rng: np.random.Generator) -> Realisation:
        realisation = inner(rng)

        def folded(x: Floats) -> Floats:
            mirrored = torus.domain.embed((flips[:, None] * x).reshape(-1, axes))
            return np.einsum("i,ij", signs, realisation(mirrored).reshape(len(flips), -1))

        return folded

    return synthesis
