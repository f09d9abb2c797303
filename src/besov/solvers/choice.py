"""Which solver to use. The large ones are imported on demand, because they bring the compiler."""

from importlib import import_module

from besov.covariances.compiled import Compiled
from besov.covariances.warped import Viewed
from besov.domains import Discrete
from besov.domains.components import Components
from besov.errors import InputError
from besov.limits import require_memory
from besov.solvers.base import Posterior, Problem, State
from besov.solvers.dense import DensePosterior, require_room
from besov.solvers.warped import WarpedPosterior, unwarped

_POSTERIORS = {
    "dense": ("dense", "DensePosterior"),
    "neighbors": ("neighbors", "NeighborsPosterior"),
    "iterative": ("iterative.posterior", "IterativePosterior"),
    "sparse": ("sparse", "SparsePosterior"),
}
SOLVERS = ("auto", *_POSTERIORS)
_ALWAYS_DENSE = 2000


def check_solver(solver: str, sites: int) -> None:
    """Refuse a solver that does not exist or cannot hold this many sites, before any work is done."""
    if solver not in SOLVERS:
        raise InputError(f"There is no solver {solver!r}. Use one of {', '.join(map(repr, SOLVERS))}.")
    if solver == "dense":
        require_room(sites)


def solve(problem: Problem, solver: str) -> Posterior:
    if isinstance(covariance := problem.covariance, Viewed):
        return WarpedPosterior(solve(unwarped(problem, covariance), solver), covariance)
    compiled = isinstance(problem.covariance, Compiled)
    if solver in ("neighbors", "iterative") and not compiled:
        raise InputError(
            f'solver="{solver}" cannot work with this kernel on {problem.sites.domain!r}. Use solver="auto".'
        )
    if solver == "sparse" and isinstance(problem.sites.domain, Components):
        raise InputError(
            'solver="sparse" takes several outputs only on a graph or a mesh, with an Independent kernel or '
            'with one Coregional term and no gaps. Use solver="auto".'
        )
    if solver != "auto":
        return _posterior_class(solver, problem).solve(problem)
    if isinstance(problem.sites.domain, Discrete):
        return import_module("besov.solvers.sparse").solve_cheapest(problem)
    if (count := len(problem.sites)) <= _ALWAYS_DENSE or not compiled:
        remedy = "Use fewer, or another kernel. Known functions can be given as covariates."
        require_memory(count**2, f"This kernel has only the dense solver, which on {count:,} values", remedy)
        return DensePosterior.solve(problem)
    return import_module("besov.solvers.cheapest").solve_cheapest(problem)


def restore(problem: Problem, solver: str, state: State) -> Posterior:
    if isinstance(covariance := problem.covariance, Viewed):
        return WarpedPosterior(restore(unwarped(problem, covariance), solver, state), covariance)
    check_solver(solver, len(problem.sites))
    return _posterior_class(solver, problem).restore(problem, state)


def _posterior_class(solver: str, problem: Problem) -> type[Posterior]:
    if solver == "iterative" and problem.sites.has_many_dimensions:
        return import_module("besov.solvers.pairwise").PairwisePosterior
    module, name = _POSTERIORS[solver]
    return getattr(import_module(f"besov.solvers.{module}"), name)
