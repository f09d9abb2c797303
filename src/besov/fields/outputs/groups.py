"""Small groups of sites at several scales, whose likelihoods, multiplied, stand for that of all the sites."""

import math

import numpy as np

from besov.arrays import Floats, Indices
from besov.domains import Discrete, Domain
from besov.fields.folds import layout

# How many groups of neighbours: among all the sites, and among a thinner sample of them.
_FINE_GROUPS, _MIDDLE_GROUPS = 40, 8


def choose_groups(
    domain: Domain, positions: Floats, most_exact: int, size: int, share: float = 1
) -> list[Indices]:
    """Return the rows of each group: all of them, or a thin sample and neighbourhoods of that size.

    `share` cuts down the number of neighbourhoods.
    """
    count = len(positions)
    if count <= most_exact:
        return [np.arange(count)]
    from scipy.spatial import KDTree

    places, order = layout(domain, positions), np.random.default_rng(0).permutation(count)
    # On a mesh or a graph each site of a group costs a sparse solve.
    share /= 5 if isinstance(domain, Discrete) else 1
    groups = [order[: most_exact // 2]]
    for pool, most in ((math.isqrt(len(groups[0]) * count), _MIDDLE_GROUPS), (count, _FINE_GROUPS)):
        among = order[:pool] if pool < count else np.arange(count)
        seeds = places[order[-math.ceil(min(share * most, 1.5 * pool / size)) :]]
        tree = KDTree(places[among], leafsize=64, balanced_tree=False, compact_nodes=False)
        groups.extend(among[tree.query(seeds, min(size, pool))[1]])
    return groups
