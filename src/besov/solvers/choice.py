"""Which solver to use. The large ones are imported on demand, because they bring the compiler."""

from besov.errors import InputError
from besov.solvers.base import Posterior, Problem, State
from besov.solvers.dense import DensePosterior, require_room

SOLVERS = ("auto", "dense", "neighbors")
_ALWAYS_DENSE = 2000
_LARGEST_DENSE_FALLBACK = 15_000


def check_solver(solver: str, sites: int) -> None:
    """Refuse a solver that does not exist or cannot hold this many sites, before any work is done."""
    if solver not in SOLVERS:
        raise InputError(f"There is no solver {solver!r}. Use one of {', '.join(map(repr, SOLVERS))}.")
    if solver == "dense":
        require_room(sites)


def solve(problem: Problem, solver: str) -> Posterior:
    if solver != "auto":
        return _posterior_class(solver).solve(problem)
    if len(problem.sites) <= _ALWAYS_DENSE:
        return DensePosterior.solve(problem)
    return _posterior_class("neighbors").solve(problem)


def restore(problem: Problem, solver: str, state: State) -> Posterior:
    return _posterior_class(solver).restore(problem, state)


def _posterior_class(solver: str) -> type[Posterior]:
    if solver == "dense":
        return DensePosterior
    from besov.solvers.neighbors import NeighborsPosterior

    return {"neighbors": NeighborsPosterior}[solver]
