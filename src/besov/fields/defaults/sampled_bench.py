"""The bench for many sites, on which nothing costs more as they grow but the search for neighbours."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from besov.arrays import Floats, Indices
from besov.covariances import Covariance
from besov.domains.nearest import search_tree
from besov.fields.defaults.bench import HOLE_RATIO, Bench, arrays_of
from besov.fields.likelihood import Likelihood, Sampled
from besov.fields.model import Data
from besov.solvers.local.blocks import Blocks

_LOOKED_AT, _TARGETS = (1000, 8000), (150, 400)
# A target is predicted from rings around its hole, each from a thinner sample of the sites than the last.
_RINGS = (24, 12, 8, 4)
_SEARCHED = HOLE_RATIO + _RINGS[0] + 4


class SampledBench(Bench):
    @cached_property
    def _look(self) -> Blocks:
        blocks = Blocks.of(self.sites.tree, budget=np.clip(len(self.sites) / 3, *_LOOKED_AT))
        # Each sampled site counts once, so that nats are evidence and fine scales do not drown the coarse.
        return replace(blocks, weights=np.ones(len(blocks.weights)))

    def likelihood(self, data: Data) -> Likelihood:
        return Sampled(*arrays_of(data), self._look, self.sites.tree.order)

    def in_sequence(self, data: Data) -> tuple[Likelihood, Indices]:
        blocks, order = self.sites.sample, self.sites.tree.order
        past_neighbors = np.arange(blocks.sites.shape[1]) - blocks.neighbors[:, None]
        members = (past_neighbors >= 0) & (past_neighbors < np.diff(blocks.offsets)[:, None])
        return Sampled(*arrays_of(data), blocks, order), order[blocks.sites[members]]

    def held_out(self, data: Data, covariance: Covariance, noise: float) -> tuple[Floats, Floats] | None:
        held = Sampled(*arrays_of(data), self._around_holes, self.sites.tree.order).innovations(
            covariance, noise
        )
        return held and (held.errors.reshape(len(self.holes), -1), held.stds.reshape(len(self.holes), -1))

    @cached_property
    def _around_holes(self) -> Blocks:
        """For each hole and target, a block whose one member is that target."""
        positions, wraps = self.sites.tree.positions, self.sites.tree.wraps
        count = int(np.clip(len(positions) / 10, *_TARGETS))
        targets = ((np.arange(count) + 0.5) / count * len(positions)).astype(np.int64)
        samples, stride = [], 1
        while stride < len(positions):
            distances, found = search_tree(positions[::stride], wraps).query(positions[targets], _SEARCHED)
            samples.append((distances, found * stride))
            stride *= HOLE_RATIO
        rows = [_rings(targets, samples, np.zeros(count))] + [
            _rings(targets, samples[level:], samples[level][0][:, HOLE_RATIO - 1])
            for level in range(len(self.holes) - 1)
        ]
        sites, neighbors = map(np.concatenate, zip(*rows, strict=True))
        return Blocks(sites.astype(np.int32), neighbors, np.arange(len(sites) + 1), np.ones(len(sites)))


def _rings(
    targets: Indices, samples: list[tuple[Floats, Indices]], radius: Floats
) -> tuple[Indices, Indices]:
    """Return rows that list some sites beyond the radius and then the target, and how many they list."""
    sites, counts = np.tile(targets[:, None], sum(_RINGS) + 1), np.zeros(len(targets), np.int64)
    for size, (distances, found) in zip(_RINGS, samples, strict=False):
        # The margin keeps rounding from deciding between the equal distances of gridded data.
        beyond = (distances > (1 + 1e-6) * radius[:, None]) & np.isfinite(distances)
        ranks = beyond.cumsum(axis=1)
        taken = beyond & (ranks <= size)
        sites[np.nonzero(taken)[0], (counts[:, None] + ranks - 1)[taken]] = found[taken]
        counts += taken.sum(axis=1)
        radius = np.maximum(radius, np.where(taken, distances, 0).max(axis=1))
    return sites, counts
