"""The worst error that a linear method can make on a function of known norm."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from besov.analysis.methods import LinearMethod, Weights, has_weights, require_few, rule_of
from besov.arrays import Floats, as_number, slices
from besov.domains.region import FEWEST_PROBES, Listed, Mask, as_returned, read_region
from besov.errors import InputError
from besov.fields import Field
from besov.fields.measurements import read_covariates
from besov.fields.tables import unpack_targets
from besov.kernels import Kernel
from besov.kernels.besov import untruncated

_ENTRIES_PER_PIECE, _PROBES_PER_SITE = 2**21, 8
RESOLUTION = 1e-6
"""Of the field's prior std: worst errors below this are rounding."""


class Supremum(float):
    """The largest worst-case error in a region, which is attained at `point`.

    It is `exact` on a graph or a mesh. On a continuum it comes from a search, and can only be too small.
    """

    point: Floats
    exact: bool

    def __new__(cls, value: float, point: Any = None, exact: bool = False) -> Self:
        supremum = super().__new__(cls, value)
        supremum.point, supremum.exact = point, exact
        return supremum

    def __repr__(self) -> str:
        return f"{self:.6g} ({'exact' if self.exact else 'estimated from below'}, at {self.point})"


@overload
def worst_case_error(field: Field | LinearMethod, targets: None = None, **options: Any) -> Supremum: ...
@overload
def worst_case_error(field: Field | LinearMethod, targets: ArrayLike, **options: Any) -> Floats: ...
def worst_case_error(  # type: ignore[misc]
    field: Field | LinearMethod,
    targets: ArrayLike | None = None,
    *,
    kernel: Kernel | None = None,
    norm: float = 1.0,
    data_error: float = 0.0,
    covariates: ArrayLike | None = None,
    bounds: ArrayLike | None = None,
    mask: Mask = None,
) -> Floats | Supremum:
    """Return the most that the field's mean can be wrong at each target, or without targets anywhere.

    With the weights aᵢ(x) that the mean gives to the values, this is norm · P(x) + data_error · Σ|aᵢ(x)|,
    where P(x)² = K(x, x) − 2 Re Σ aᵢ K(xᵢ, x) + Σ aᵢ āⱼ K(xᵢ, xⱼ). The bound is proved, and some function
    attains it. It costs O(n²) for each target.

    Args:
        field: From `fit`, `least_squares` or `network`.
        targets: Where to bound the error. By default the result is the supremum over the domain.
        kernel: The K whose norm is meant; by default the field's own. All its bands are always kept.
        norm: A bound on the norm of the true function, less any trend. Data can only bound it from below.
        data_error: A bound on the error of each measurement.
        covariates: Those of the targets, if the field has any.
        bounds: Narrows the supremum to a (low, high) per coordinate. Euclidean space ends with the sites.
        mask: Narrows it to where a function of points is true, or to the nodes marked true.
    """
    certificate = _Certificate(field, kernel)
    norm, data_error = (
        as_number(norm, "norm", or_equal=True),
        as_number(data_error, "data_error", or_equal=True),
    )
    if targets is not None:
        if bounds is not None or mask is not None:
            raise InputError("Give either targets, or a region by its bounds and mask.")
        if isinstance(field, Field):
            targets, covariates = unpack_targets(field.domain, field.labels, targets, covariates)
        return certificate.errors(field.domain.check(targets, "targets"), covariates, norm, data_error)
    region = read_region(field.domain, field.points, bounds, mask)
    point, value = region.maximum(
        lambda points: certificate.errors(points, covariates, norm, data_error),
        max(_PROBES_PER_SITE * len(field.points), FEWEST_PROBES),
    )
    return Supremum(value, as_returned(field.domain, point[None])[0], isinstance(region, Listed))


def worst_function(
    field: Field | LinearMethod,
    target: ArrayLike,
    *,
    kernel: Kernel | None = None,
    covariates: ArrayLike | None = None,
) -> Callable[[ArrayLike], Weights]:
    """Return the function of norm 1 on which the field's method errs most at one target.

    It is (K(·, x) − Σ āᵢ(x) K(·, xᵢ)) / P(x), and takes an array of points.
    """
    certificate, point = _Certificate(field, kernel), field.domain.check(target, "target")
    if len(point) != 1:
        raise InputError(f"target holds {len(point):,} points. Give one: each has its own worst function.")
    covariance, position = certificate.covariance, certificate.covariance.domain.embed(point)
    weights = certificate.rule.weights(point, certificate.read(covariates, 1))
    (power,) = certificate.power(position, weights)
    if power <= RESOLUTION * np.sqrt(covariance.diagonal(position)[0]):
        raise InputError("The method makes no error at this target. Choose one away from the sites.")
    centres, shares = np.vstack([position, certificate.sites]), np.append(1, -weights.conj()) / power

    def function(points: ArrayLike) -> Weights:
        positions = covariance.domain.embed(field.domain.check(points))
        parts = [
            covariance.between(positions[rows], centres) @ shares for rows in certificate.pieces(positions)
        ]
        return np.concatenate([np.empty(0), *parts])

    return function


class _Certificate:
    def __init__(self, field: Field | LinearMethod, kernel: Kernel | None) -> None:
        if not (isinstance(field, Field) or has_weights(field)):
            raise InputError(
                f"field must come from fit, least_squares or network, not be a {type(field).__name__}."
            )
        kernel = field.kernel if kernel is None else kernel
        if not isinstance(kernel, Kernel) or not kernel.is_scalar:
            raise InputError(
                f"The worst error needs the kernel of one output whose norm is meant, not {kernel!r}. "
                'Pass one such as kernel=besov.Besov(sigma=2, length=1, variance="spectral").'
            )
        require_few(
            len(field.points),
            "The worst error",
            "For a field from fit, std is about an upper bound on it at any size.",
        )
        self.rule, self.covariance = rule_of(field), untruncated(kernel).on(field.domain)
        self.sites = self.covariance.domain.embed(field.domain.check(field.points))
        self._covariates = field.measurements.covariates.shape[1] if isinstance(field, Field) else 0

    @cached_property
    def _among_sites(self) -> Floats:
        return self.covariance.between(self.sites, self.sites)

    def pieces(self, points: Floats) -> list[slice]:
        return slices(len(points), max(_ENTRIES_PER_PIECE // max(len(self.sites), 1), 256))

    def read(self, covariates: ArrayLike | None, count: int) -> Floats:
        columns = read_covariates(covariates, count)
        if columns.shape[1] != self._covariates:
            raise InputError(
                f"The field has {self._covariates} covariates, and {columns.shape[1]} were given. "
                "Pass targets, with the same columns as `covariates`."
            )
        return columns

    def power(self, positions: Floats, weights: Weights) -> Floats:
        squares = self.covariance.diagonal(positions)
        if len(self.sites):
            excess = weights @ self._among_sites - 2 * self.covariance.between(positions, self.sites)
            squares = squares + np.einsum("ij,ij->i", excess, weights.conj()).real
        return np.sqrt(np.maximum(squares, 0))

    def errors(self, points: Floats, covariates: ArrayLike | None, norm: float, data_error: float) -> Floats:
        columns, errors = self.read(covariates, len(points)), np.empty(len(points))
        for rows in self.pieces(points):
            targets = points[rows], columns[rows]
            weights = self.rule.weights(*targets)
            errors[rows] = (
                norm * self.power(self.covariance.domain.embed(points[rows]), weights)
                + data_error * np.abs(weights).sum(axis=1)
                + self.rule.slack(*targets)
            )
        return errors
