"""The eigenfunctions along each direction of a domain. A new domain registers itself with `family_of`."""

# Importing these registers their domains.
from besov.recovery.families import lines, nodes, spheres  # noqa: F401
from besov.recovery.families.base import Family, by_rejection, family_of

__all__ = ["Family", "by_rejection", "family_of"]
