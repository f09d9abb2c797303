"""Where to measure next: one site after another, each where the error can be largest."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from besov.analysis.methods import has_weights, require_few, solution_of
from besov.arguments import as_count, frozen
from besov.arrays import Floats, Indices, as_number, slices
from besov.design.pivots import Pivots
from besov.domains import Domain
from besov.domains.region import Listed, Mask, Region, as_returned, mapped_bounds, read_region
from besov.errors import InputError
from besov.fields import Field, fit, prior
from besov.fields.skewed import SkewedField
from besov.fields.solution import Solution
from besov.fields.survey import take_survey
from besov.fields.tables import unpack_targets
from besov.kernels import Kernel, Matern
from besov.kernels.besov import untruncated
from besov.kernels.required import require_scalar
from besov.solvers import Sites, solve
from besov.solvers.dense import whiten

_FEWEST_CANDIDATES, _PER_NEW_SITE, _PER_OLD_SITE, _MOST_FOR_OLD_SITES = 10_000, 50, 10, 200_000
_ENTRIES_PER_PIECE, _MOST_TARGETS_AT_ONCE = 2**22, 2**14


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """New sites, the most useful first. It can stand wherever points do."""

    points: Floats
    errors: Floats
    """The worst error among the candidates: before the first site, and after each."""
    indices: Indices | None
    """The rows of the candidates, or the nodes, that were chosen; None if the candidates were made up."""
    kernel: Kernel
    _field: Field  # before the new sites
    _solution: Solution  # the same, with all the kernel's bands
    _covariates: Floats  # of the new sites
    _factor: Floats

    def std(
        self, targets: ArrayLike, count: int | None = None, *, covariates: ArrayLike | None = None
    ) -> Floats:
        """Return the std that the field will have once the first `count` sites are measured, or all."""
        count = len(self) if count is None else min(as_count(count, "count"), len(self))
        (points, columns), solution = self._field._read(targets, covariates), self._solution
        new = solution.place(self._field.domain.check(self.points[:count]), self._covariates[:count])
        variances = np.empty(len(points))
        for rows in slices(len(points), min(_ENTRIES_PER_PIECE // max(count, 1), _MOST_TARGETS_AT_ONCE)):
            here = solution.place(points[rows], columns[rows])
            variances[rows] = solution.variance(*here)
            if count:
                explained = whiten(self._factor[:count, :count], solution.covariance(*here, *new).T)
                variances[rows] -= np.einsum("ij,ij->j", explained, explained)
        return np.sqrt(np.maximum(variances, 0))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, key: Any) -> Any:
        return self.points[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.points, dtype, copy=copy)

    def __repr__(self) -> str:
        before, after = self.errors[[0, -1]]
        return f"<Design of {len(self):,} sites: the worst error falls from {before:.4g} to {after:.4g}>"


def greedy(
    source: Field | Domain,
    count: int,
    *,
    kernel: Kernel | None = None,
    sites: ArrayLike | None = None,
    noise_std: float | None = None,
    candidates: ArrayLike | None = None,
    covariates: ArrayLike | None = None,
    bounds: ArrayLike | None = None,
    mask: Mask = None,
) -> Design:
    """Return the next `count` sites, each where the field is least certain given all those before it.

    The error that is meant is the posterior std under the untruncated kernel. For exact data that is the
    power function: the worst error on functions of norm 1. It does not depend on what will be measured. The
    cost is O(candidates · count²), and memory O(candidates + count²).

    Args:
        source: A fitted field, whose sites, kernel, noise and trend are used; or a domain. After a
            transform, errors and noise are those of the transformed values.
        count: How many sites to add.
        kernel: With a domain; by default `Matern(nu=1.5)`. With no data to estimate from, an open length is
            half the width of the region, and an open variance is 1.
        sites: With a domain: where there are measurements already.
        noise_std: That of the new measurements, and of `sites`. By default the field's, or else 0.
        candidates: The points to choose from. By default the nodes of a graph or a mesh, and elsewhere many
            evenly spread points: over the map of a field, or over all of a domain.
        covariates: Those of the candidates or nodes, if the field has any.
        bounds: A (low, high) for each coordinate, within which to spread the candidates.
        mask: True where sites may go: a function of points, or one boolean for each candidate or node.
    """
    count = as_count(count, "count", 1)
    require_few(count, "A greedy design", "For more, use quasi_uniform.")
    noise_std = None if noise_std is None else as_number(noise_std, "noise_std", or_equal=True)
    if isinstance(source, Domain):
        domain, known = source, source.check([] if sites is None else sites, "sites")
    elif isinstance(source, Field) and not has_weights(source):
        if kernel is not None or sites is not None:
            raise InputError("A field has its own kernel and sites. Leave them out, or pass field.domain.")
        domain, known = source.domain, source.points
        if candidates is not None:
            candidates, covariates = unpack_targets(
                domain, source.labels, candidates, covariates, "candidates"
            )
        bounds = mapped_bounds(domain, known) if bounds is None and candidates is None else bounds
    else:
        raise InputError(
            "greedy needs a field from fit, or a domain such as besov.Sphere(), "
            f"not {type(source).__name__}. Existing points go in `sites`."
        )
    region = read_region(domain, known, bounds, mask, candidates)
    wanted = _PER_NEW_SITE * count + min(_PER_OLD_SITE * len(known), _MOST_FOR_OLD_SITES)
    pool = region.probes(max(wanted, _FEWEST_CANDIDATES))
    if count > len(pool):
        raise InputError(f"There are only {len(pool):,} candidates for {count:,} sites. Ask for fewer.")

    field = source if isinstance(source, Field) else _blank(domain, known, pool, kernel, noise_std or 0.0)
    field = field.transformed if isinstance(field, SkewedField) else field
    solution = _with_all_bands(field)
    columns = _read_covariates(covariates, field, region, len(pool))
    nothing = np.zeros(len(pool))
    noise = field.measurement_std(nothing, targets=pool) if noise_std is None else nothing + noise_std
    rows, variances, factor = Pivots(solution, *solution.place(pool, columns), noise**2, count).choose()
    return Design(
        frozen(as_returned(domain, pool[rows])),
        frozen(np.sqrt(variances)),
        frozen(region.rows[rows]) if isinstance(region, Listed) else None,
        untruncated(field.kernel),
        field,
        solution,
        columns[rows],
        factor,
    )


def _blank(domain: Domain, sites: Floats, pool: Floats, kernel: Kernel | None, noise_std: float) -> Field:
    """Return a field that is as certain as one measured at the sites would be."""
    kernel = Matern(nu=1.5) if kernel is None else untruncated(require_scalar(kernel))
    if kernel.unknowns:
        survey = take_survey(Sites(domain, domain.embed(pool)), np.ones(len(pool)))
        searches = kernel.searches(survey, stretch=1)
        kernel = kernel.filled({name: search.origin + search.start for name, search in searches.items()})
    if not len(sites):
        return prior(domain, kernel)
    return fit(domain, sites, np.zeros(len(sites)), kernel=kernel, noise_std=noise_std, trend=None)


def _with_all_bands(field: Field) -> Solution:
    # A truncated kernel is sure of detail that it cannot see, and would report errors far too small.
    solution, kernel = solution_of(field), untruncated(field.kernel)
    if kernel is field.kernel:
        return solution
    if not len(field.points):
        return solution_of(prior(field.domain, kernel))
    problem = replace(solution.problem, covariance=kernel.on(field.domain))
    return replace(solution, problem=problem, posterior=solve(problem, "auto"))


def _read_covariates(covariates: ArrayLike | None, field: Field, region: Region, count: int) -> Floats:
    if covariates is None and not field.report.covariates:
        return np.empty((count, 0))
    if covariates is None or not isinstance(region, Listed):
        raise InputError("A field with covariates needs `candidates`, and their `covariates`.")
    return field._read(region.everything, covariates, "candidates")[1][region.rows]
