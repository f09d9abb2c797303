"""`network`: interpolation on spheres by a smooth kernel at evenly spread centres, after Lin, Zeng and Xu."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count, evaluated, frozen
from besov.arrays import Floats, as_number
from besov.domains import Domain, Hypersphere, Sphere
from besov.domains.spread import quasi_uniform
from besov.errors import InputError, SolveError
from besov.fields.repeats import find_repeats
from besov.kernels import Kernel, Matern, MixedSobolev
from besov.kernels.base import require_domain
from besov.kernels.required import require_scalar
from besov.progress import announce
from besov.recovery.field import Model, Recovered, read_samples
from besov.recovery.interpolation import Interpolation
from besov.recovery.posterior import LinearPosterior
from besov.solvers import Problem

MOST_SITES, MOST_CENTRES = 3000, 10_000
_GROWTH, _QUICK_CENTRES = 1.5, 1500
# So many of the tightest clusters of sites, each of this size, stand for them all.
_CLUSTERS, _CLUSTER_SIZE = 24, 12
# Of the values' spread, and of their magnitude.
_LARGEST_MISFIT, _ROUNDING = 1e-6, 1e-12
_REMEDY = "Thin the sites where they are closest, or use besov.fit, whose kernels sit at the sites."


def network(
    domain: Domain,
    points: ArrayLike,
    values: ArrayLike,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    length: float | None = None,
    centres: int | ArrayLike | None = None,
    gamma: float = 2.0,
    products: Callable[[Floats], ArrayLike] | None = None,
    trend: str | None = "auto",
    kernel: Kernel | None = None,
) -> "Network":
    """Return Σ c_j φ(ξ_j · x) through exact values, with the least norm under a rougher kernel ψ.

    φ and ψ have the spectra (1 + length²λ)^−alpha and (1 + length²λ)^−beta. The centres ξ are quasi-uniform.

    Args:
        domain: A `Sphere` or a `Hypersphere`, of dimension d.
        points, values: As in `fit`.
        alpha, beta: With alpha > beta > d/2. By default beta is d/2 + 1, and alpha is beta + 1.
        length: The radius by default.
        centres: A number of them, or the points. By default they grow from twice the sites until γ ≤ `gamma`.
        gamma: The most by which the network may be worse than the best on its centres, in ψ's norm.
        products: If the function f itself is known: takes centres, and gives ⟨f, φ(ξ · )⟩_ψ for each. The
            network is then the interpolant nearest to f.
        trend: `"constant"` adds a constant that the norm does not count, and `None` does not. `"auto"` adds
            one unless there are `products`.
        kernel: The model of the field, for the error bars only. `Matern()` by default, whose parameters are
            estimated when first needed.

    Raises:
        InputError: The input cannot be used as given, has over 3,000 sites, or needs over 10,000 centres.
        SolveError: The equations could not be solved accurately enough.
    """
    if not isinstance(require_domain(domain), Sphere | Hypersphere):
        raise InputError(f"A network needs a Sphere or a Hypersphere, not {domain!r}. Use besov.fit there.")
    beta = domain.dimension / 2 + 1 if beta is None else as_number(beta, "beta", above=domain.dimension / 2)
    alpha = beta + 1 if alpha is None else as_number(alpha, "alpha, which must exceed beta,", above=beta)
    length = domain.reach / math.pi if length is None else as_number(length, "length")
    gamma, kernel = as_number(gamma, "gamma", above=1), Matern() if kernel is None else require_scalar(kernel)
    if trend not in (None, "auto", "constant") or (trend == "constant" and products is not None):
        raise InputError(
            f'A network takes trend="auto", None or, without products, "constant"; not {trend!r}.'
        )

    measurements, model, labels = read_samples(domain, points, values, None, kernel, 0.0)
    repeats = find_repeats(domain, measurements, domain.embed(measurements.points))
    model, measurements = replace(model, merged=measurements.rows[repeats]), measurements.where(~repeats)
    if len(measurements) > MOST_SITES:
        raise InputError(f"A network has at most {MOST_SITES:,} sites, not {len(measurements):,}. {_REMEDY}")
    positions, adds_constant = domain.embed(measurements.points), bool(trend) and products is None
    first = _read_centres(domain, 2 * len(positions) if centres is None else centres)
    method = Interpolation(domain, positions, first, alpha, beta, length, adds_constant)
    if centres is None:
        method = _grown(method, gamma)
    if math.isinf(method.gamma):
        raise InputError(
            f"No network on these {len(method.centres):,} centres takes all values at the {len(positions):,} "
            "sites. Give more centres, or leave them out."
        )
    coefficients = _interpolate(method, measurements.values, products)
    return Network(measurements, method, coefficients, replace(model, from_values=products is None), labels)


def _read_centres(domain: Domain, centres: Any) -> Floats:
    count = len(domain.check(centres, "centres")) if np.ndim(centres) else as_count(centres, "centres", 1)
    if not 0 < count <= MOST_CENTRES:
        raise InputError(f"A network has from 1 to {MOST_CENTRES:,} centres, not {count:,}.")
    return domain.check(centres, "centres").copy() if np.ndim(centres) else quasi_uniform(domain, count)


def _grown(method: Interpolation, gamma: float) -> Interpolation:
    """Add centres until γ is small enough. Before that takes long, make sure that it can succeed."""
    is_hopeful = cache(partial(_is_hopeful, replace(method), gamma))
    while (count := len(method.centres)) < _QUICK_CENTRES or is_hopeful():
        announce(f"Trying {count:,} centres")
        if method.gamma <= gamma:
            return method
        if count == MOST_CENTRES:
            break
        more = min(math.ceil(_GROWTH * count), MOST_CENTRES)
        method = replace(method, centres=quasi_uniform(method.domain, more))
    raise InputError(
        f"Some sites are so close that γ ≤ {gamma:g} needs more than the limit of {MOST_CENTRES:,} centres, "
        f"which are spread over the whole sphere. Raise gamma or beta. {_REMEDY}"
    )


def _is_hopeful(method: Interpolation, gamma: float) -> bool:
    """Try an easier problem: only the most crowded sites, and harmonics, which do a little better."""
    from scipy.spatial import KDTree

    sites = method.positions
    distances, nearest = KDTree(sites).query(sites, k=range(1, min(_CLUSTER_SIZE, len(sites)) + 1))
    tightest = np.argsort(distances[:, :4].sum(axis=1), kind="stable")[:_CLUSTERS]
    crowded = np.isin(np.arange(len(sites)), nearest[tightest])
    return method.among(crowded).gamma_of_harmonics(MOST_CENTRES) <= gamma


def _interpolate(
    method: Interpolation, values: Floats, products: Callable[[Floats], ArrayLike] | None
) -> Floats:
    def misfit(coefficients: Floats) -> Floats:
        return values[:, None] - method.evaluate(coefficients, method.positions)

    if products is None:
        coefficients = method.solve(values[:, None])
    else:
        best = method.best(evaluated(products, method.centres, "products"))
        coefficients = best + method.solve(misfit(best))
    if np.abs(misfit(coefficients)).max() > _LARGEST_MISFIT * values.std() + _ROUNDING * np.abs(values).max():
        raise SolveError(
            f"The network misses the values by more than rounding. Lower alpha and beta. {_REMEDY}"
        )
    return coefficients


class Network(Recovered[Interpolation]):
    """The result of `network`."""

    @property
    def centres(self) -> Floats:
        return frozen(self._method.centres)

    @property
    def weights(self) -> Floats:
        """The c_j. They can be large and of both signs, so `mean` does not simply add up their terms."""
        return self._coefficients[-len(self.centres) :, 0]

    @property
    def gamma(self) -> float:
        """‖f − s‖ ≤ γ · dist(f, networks on these centres) with `products`, and ‖s‖ ≤ γ‖f‖ without."""
        return self._model.summary["gamma"]

    @property
    def smooth(self) -> Kernel:
        """φ, under the sphere's measure scaled to 1."""
        return MixedSobolev(s=self._method.alpha, length=self._method.length, variance="spectral")

    @property
    def rough(self) -> Kernel:
        """ψ, under the sphere's measure scaled to 1."""
        return MixedSobolev(s=self._method.beta, length=self._method.length, variance="spectral")

    def cardinal_weights(self, targets: ArrayLike) -> Floats:
        if not self._model.from_values:
            raise InputError(
                "This network depends on more than its values, so it has no cardinal weights. Under the "
                "rough kernel, the worst-case error with trend=None and no products bounds its own."
            )
        return super().cardinal_weights(targets)

    @property
    def _reproduces_constants(self) -> bool:
        return self._method.adds_constant

    def _posterior(self, problem: Problem) -> LinearPosterior:
        return LinearPosterior(problem, self._method, self._coefficients, problem.covariance)

    def _recipe(self) -> dict[str, Any]:
        return {
            name: getattr(self._method, name)
            for name in ("centres", "alpha", "beta", "length", "adds_constant")
        }

    @classmethod
    def _method_from(cls, model: Model, positions: Floats, recipe: Mapping[str, Any]) -> Interpolation:
        return Interpolation(model.domain, positions, **recipe)
