"""The posterior on a graph, a mesh or an operator, by sparse factorisations."""

from besov.solvers.sparse.posterior import SparsePosterior, solve_cheapest

__all__ = ["SparsePosterior", "solve_cheapest"]
