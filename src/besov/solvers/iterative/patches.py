"""Planning the fast product: how to share a kernel between a transform and a sum over near pairs.

A *patch* takes the sites under one node. Its transform carries the low bands of a kernel, and leaves a
short-range kernel. Where sites crowd, that one is handed on to smaller patches with finer transforms.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from besov.arrays import Floats
from besov.covariances.breakup import Split
from besov.covariances.fast import Modes, Transform, local_transform, with_profile
from besov.errors import SolveError
from besov.solvers.local.tree import Tree

# In nanoseconds: per pair of a site and a target within the radius, per target, and per patch.
_PAIR, _TARGET, _PATCH = 2.5, 100.0, 1e6
# A transform may take this long for its modes alone, which also bounds its memory.
_DEAREST_MODES = 2e9
# Modes that cost less than this per site are as good as free, so fewer need not be tried.
_FREE = 10.0
_WAVENUMBER_STEP = 2**0.5
_SMALLEST_PATCH, _DEEPEST = 400, 6


@dataclass(frozen=True, eq=False)
class Patch:
    node: int
    margin: float  # targets farther than this from the node's box feel nothing
    modes: Modes
    split: Split
    children: tuple["Patch", ...]
    cost: float  # of one product, in nanoseconds, children included

    @cached_property
    def spectrum(self) -> Floats:
        return self.modes.spectrum(self.split.near)

    def flattened(self) -> list["Patch"]:
        return [self, *(patch for child in self.children for patch in child.flattened())]


class _Near(NamedTuple):
    cost: float
    handed_on: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Planner:
    tree: Tree
    dimension: int
    clear: float = 0.0  # no target is nearer than this to a site

    def plan(self, transform: Transform, node: int = 0, margin: float = math.inf, depth: int = 0) -> Patch:
        """Return the cheapest patch for a kernel that ends at `margin`."""
        points, best, cost = int(self.tree.size[node]), None, math.inf
        for step in itertools.count():
            wavenumber = transform.least_wavenumber * _WAVENUMBER_STEP**step
            modes = transform.modes(wavenumber)
            far = 2 * modes.cost(points) + _PATCH
            if far >= cost or modes.cost(0) > _DEAREST_MODES:
                break
            if modes.cost(0) < _FREE * points:
                continue
            split = transform.split(wavenumber, transform.error)
            if split.error <= 3 * transform.error and split.radius < margin / 2:
                near = (
                    _Near(0)
                    if split.radius <= self.clear
                    else self._near(transform, node, split.radius, depth)
                )
                if far + near.cost < cost:
                    best, cost = (modes, split, near), far + near.cost
        if best is None:
            raise SolveError('The kernel has detail that no transform can hold. Use solver="neighbors".')
        modes, split, near = best
        children = (self._child(transform, child, split, depth) for child in near.handed_on)
        return Patch(node, margin, modes, split, tuple(child for child in children if child), cost)

    def _child(self, parent: Transform, node: int, split: Split, depth: int) -> Patch | None:
        near = with_profile(parent.covariance.domain, split.near)
        error = min(parent.error * abs(parent.profile.at_zero / near.variance), 1e-3)
        transform = local_transform(
            near, error, self.tree.centre[node], self.tree.half_sides[node], split.radius
        )
        try:
            return self.plan(transform, node, split.radius, depth + 1)
        except SolveError:
            return None

    def _near(self, transform: Transform, root: int, reach: float, depth: int) -> _Near:
        """Return the cheapest way to sum a kernel of this reach over the sites under `root`."""
        size, radius, dimension = self.tree.size, self.tree.radius, self.dimension
        smallest, wraps = max(_SMALLEST_PATCH, size[root] // 512), self.tree.wraps
        phase = -math.log(transform.error)
        per_point, per_mode = self._patch_rates(transform)
        pair = _PAIR * 1.5 * (1 + len(transform.profile.sized)) / 2
        # A patch and its margins must not meet round a torus, nor curl far round a sphere.
        widest = wraps.min() / 2 or transform.covariance.domain.reach / 4

        def visit(node: int, within_reach: float) -> tuple[_Near, float]:
            """Also return the sum over the sites of their density."""
            count, extent = float(size[node]), max(float(radius[node]), 1e-6 * reach)
            within_reach = within_reach or (extent <= reach) * count * min((reach / extent) ** dimension, 3)
            if count <= smallest:
                crowding = count * count / extent**dimension
                pairs = count * within_reach or crowding * reach**dimension
                near = _Near(pair * pairs + _TARGET * count)
            else:
                (left, a), (right, b) = (
                    visit(node + 1, within_reach),
                    visit(node + 2 * int(size[node + 1]), within_reach),
                )
                near, crowding = _Near(left.cost + right.cost, left.handed_on + right.handed_on), a + b
            if depth < _DEEPEST and count >= _SMALLEST_PATCH and extent + reach < widest:
                # Modes grow and pairs shrink as one power of the wavenumber, so at best they cost the same.
                modes = per_mode * ((1.5 * extent + 2 * reach) * phase / math.pi) ** dimension
                cost = _PATCH + (per_point + _TARGET) * count + 2 * math.sqrt(modes * pair * crowding)
                near = min(near, _Near(1.5 * cost + 2**dimension * modes / reach**dimension, (node,)))
            return near, crowding

        return visit(root, 0.0)[0]

    def _patch_rates(self, transform: Transform) -> tuple[float, float]:
        """Return a smaller patch's nanoseconds per site, and per mode along the domain."""
        width = len(self.tree.wraps)
        weights = max(self.tree.positions.shape[1] - width, 1)
        # Across a curved surface a patch needs a layer of modes as thick as its taper.
        layers = 2 * (2 - math.log(transform.error)) if width > self.dimension else 1
        per_point, per_mode = (400.0, 140.0 * layers) if width == 3 else (70.0, 30.0)
        return per_point, per_mode * weights
