"""The tree of the sites, and what can be done with near neighbours: the ground of both large solvers."""
