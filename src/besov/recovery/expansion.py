"""`least_squares`: a field as a finite series of eigenfunctions."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri

from besov.arrays import Floats, as_number
from besov.covariances.local_scale import LocalScale
from besov.domains import Discrete, Domain
from besov.domains.directions import factors
from besov.fields.repeats import find_repeats
from besov.kernels import Adapted, Kernel
from besov.recovery.aliasing import posterior_of
from besov.recovery.basis import Basis, families_of
from besov.recovery.complex_field import ComplexField, parts_of
from besov.recovery.field import Model, Recovered, read_samples
from besov.recovery.posterior import LinearPosterior
from besov.recovery.projection import Projection
from besov.recovery.ranking import Ranking
from besov.recovery.sites import read_design
from besov.recovery.tail import Tail, beyond
from besov.solvers import Problem

# Of the values' magnitude: no residual is taken to be smaller, by direct sums and by a transform.
_ROUNDING, _TRANSFORM_ERROR = 1e-15, 1e-13
_CONFIDENCE = (0.025, 0.975)
# A standard normal's size has a mean of 1 once it is raised to this. Small residuals prove little, since the
# fit bends to its sites, so error bars shrink no further.
_LEAST_ROUGHNESS = 0.7
_MOST_ROUGHNESSES = 10_000


def least_squares(
    domain: Domain,
    points: ArrayLike,
    values: ArrayLike,
    *,
    size: int | None = None,
    degree: int | None = None,
    kernel: Kernel | None = None,
    weights: ArrayLike | None = None,
    noise_std: float | None = None,
    error_std: ArrayLike | None = None,
) -> "Expansion | ComplexField":
    """Return the combination of a domain's leading eigenfunctions that fits the values best.

    Args:
        domain: Any bounded domain.
        points: One row per measurement. Sites from `design.christoffel` or `design.subsample` bring their own
            functions and weights.
        values: Real or complex. Rows where they are NaN or masked are left out, with a warning.
        size: The most functions to take. Those of equal degrees stay together, so there may be fewer.
        degree: Instead of `size`, the highest degree: of a harmonic, a polynomial or a wave along an axis.
        kernel: Says which functions lead: a hyperbolic cross for `MixedSobolev`, and else the lowest
            frequencies. It also models what they leave out, for the error bars.
        weights: On each squared residual. Equal by default.
        noise_std, error_std: As in `fit`, but for the error bars only. Whatever is `None` here or in the
            kernel is estimated when they are first needed.

    Raises:
        InputError: The input cannot be used as given, or the sites do not determine the functions.
        SolveError: The sites are too uneven for a basis that is too large to factorise.
    """
    basis, weights = read_design(domain, points, weights, size, degree, kernel)
    noise_std = None if noise_std is None else as_number(noise_std, "noise_std", or_equal=True)
    real, *imaginary = parts_of(values)
    measurements, model, labels = read_samples(domain, points, real, error_std, basis.kernel, noise_std)
    method = Projection(basis, domain.embed(measurements.points), weights[measurements.rows])
    parts = [measurements, *(replace(measurements, values=part[measurements.rows]) for part in imaginary)]
    if noise_std == 0:
        for part in parts:
            find_repeats(domain, part, method.positions)
    fields = [Expansion(part, method, method.solve(part.values[:, None]), model, labels) for part in parts]
    return ComplexField(*fields) if imaginary else fields[0]


class Expansion(Recovered[Projection]):
    """The result of `least_squares`. Its mean is `basis(targets) @ coefficients`."""

    @property
    def basis(self) -> Basis:
        return self._method.basis

    @property
    def coefficients(self) -> Floats:
        """One for each function of the `basis`, whose `degrees` and `orders` say which."""
        return self._coefficients[:, 0]

    @property
    def _reproduces_constants(self) -> bool:
        return not self.basis.frequencies[0].any()

    @cached_property
    def _larger(self) -> Basis:
        return beyond(self.basis)

    def _tail(self, kernel: Kernel) -> Tail:
        return Tail(self.basis, self._larger, kernel)

    def _posterior(self, problem: Problem) -> LinearPosterior:
        return posterior_of(problem, self._method, self._coefficients, self._tail(self._settled.kernel))

    def _calibrated(self, model: Model) -> Model:
        """Rescale what was estimated, as far as the residuals contradict it.

        No kernel of a few parameters knows that a series simply ends, but the residuals do.
        """
        positions, weights = self._method.positions, self._method.weights / self._method.weights.sum()
        sites, noise_std = np.count_nonzero(weights), model.noise_std or 0.0
        if not (spare := sites - len(self.basis)):
            return model
        residuals = self.values - self._method.evaluate(self._coefficients, positions)[:, 0]
        magnitude = float(np.abs(self.values[self._method.counted]).max()) or 1.0
        rounding = magnitude * (_TRANSFORM_ERROR if self.basis.series else _ROUNDING)
        # The fit absorbs its share of whatever is white.
        seen, share = max(weights @ residuals**2, rounding**2), spare / sites
        least, most = seen * spare / chdtri(spare, _CONFIDENCE)
        known = weights @ self._measurements.error_std**2
        if "noise_std" in model.estimated and share * (noise_std**2 + known) > most:
            noise_std = math.sqrt(max(seen / share - known, 0))
        noise, kernel = share * (noise_std**2 + known), model.kernel
        if self._model.kernel.variance_is_open and (
            left_out := weights @ self._tail(kernel).variance(positions)
        ):
            room = (most - min(noise, seen)) / share
            allowed = min(max(least - noise, left_out), room)
            kernel = kernel.scaled(allowed / left_out)
            if allowed > noise:
                kernel = self._with_roughness(kernel, noise_std, residuals / math.sqrt(share))
        return replace(model, kernel=kernel, noise_std=noise_std)

    def _with_roughness(self, kernel: Kernel, noise_std: float, residuals: Floats) -> Kernel:
        """Let the error bars follow the residuals: a series errs most near sharp features."""
        if any(isinstance(part.domain, Discrete) for part in factors(self.domain)):
            return kernel
        rows = np.flatnonzero(self._method.counted)
        rows = rows[:: -(-len(rows) // _MOST_ROUGHNESSES)]
        positions, noise = (
            self._method.positions[rows],
            noise_std**2 + self._measurements.error_std[rows] ** 2,
        )
        stds = np.sqrt(self._tail(kernel).variance(positions) + noise)
        # The field has no variance on the wall of a Dirichlet box, so nothing is learned there.
        sizes = np.divide(
            np.abs(residuals[rows]), stds, out=np.ones(len(rows)), where=stds > 1e-6 * stds.max()
        )
        roughness = np.maximum(sizes, _LEAST_ROUGHNESS)
        scale = LocalScale(kernel.on(self.domain), positions, roughness, 1.0)
        return Adapted(
            kernel, None, self.points[rows], roughness, scale.reaching_half_of_its_neighbors(positions).reach
        )

    def _recipe(self) -> dict[str, Any]:
        basis = self.basis
        states = [family.state for family in basis.families]
        return {
            "weights": self._method.weights,
            "shells": basis.shells,
            "states": states,
            **vars(basis.ranking),
        }

    @classmethod
    def _method_from(cls, model: Model, positions: Floats, recipe: Mapping[str, Any]) -> Projection:
        fresh = families_of(model.domain, int(recipe["shells"].max()) + 1)
        families = [family.restored(state) for family, state in zip(fresh, recipe["states"], strict=True)]
        ranking = Ranking(recipe["lengths"], recipe["power"])
        basis = Basis(model.domain, model.kernel, families, ranking, recipe["shells"])
        return Projection(basis, positions, recipe["weights"])
