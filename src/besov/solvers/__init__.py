"""Ways to the same posterior, and the choice among them."""

from besov.solvers.base import Posterior, Problem, Sites, Trend
from besov.solvers.choice import check_solver, restore, solve

__all__ = ["Posterior", "Problem", "Sites", "Trend", "check_solver", "restore", "solve"]
