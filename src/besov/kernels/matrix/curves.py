"""The kernel of a field whose value at each site is a whole curve."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.matrix.algebra import multiply
from besov.covariances.matrix.coregional import Uniform
from besov.domains import Domain, Euclidean
from besov.domains.components import Components
from besov.domains.outputs import AlikeComponents
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, Survey, require_domain
from besov.kernels.composite import named_under
from besov.kernels.matrix.base import Derived
from besov.kernels.matrix.given import described, read_array
from besov.kernels.survey import measure_spans

_ALONG = "along."


@dataclass(frozen=True, repr=False)
class Curves(Derived):
    """K(x, y) = kernel(x, y) · along(nodes, nodes): a profile or a curve at each site, sampled at `nodes`.

    The nodes are points of the domain `over`, such as depths or hours. Values have a column for each.
    Parameters of both kernels are estimated if `None`; of two open variances, that of `along` is set to 1.
    With quadrature `weights` W, the matrix is W^½ along W^½: the operator on L², for values times W^½.
    """

    along: Kernel
    nodes: Any
    _: KW_ONLY
    over: Domain = field(default=Euclidean(1))
    weights: Any = None

    __repr__ = described

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.along, Kernel) and self.along.is_scalar and self.kernel.is_scalar):
            raise InputError("Curves needs two kernels with one real output, such as besov.Matern().")
        nodes = require_domain(self.over).check(self.nodes, "nodes")
        plain = nodes[:, 0] if nodes.shape[1] == 1 else nodes
        vars(self).update(nodes=read_array(plain, "Curves' nodes", (1, 2), "one or more points"))
        if self.weights is not None:
            wanted = f"{len(nodes)} positive numbers, one per node"
            vars(self).update(weights=read_array(self.weights, "Curves' weights", (1,), wanted, real=True))
            if len(self.weights) != len(nodes) or min(self.weights) <= 0:
                raise InputError(f"Curves' weights must be {wanted}.")

    @property
    def matrix(self) -> Floats:
        """The covariance of a curve's samples, up to the variance of `kernel`."""
        roots = np.sqrt(self.weights or np.ones(len(self.nodes)))
        return roots[:, None] * self.along.on(self.over)(self.nodes) * roots

    @property
    def positions(self) -> Floats:
        return self.over.embed(self.over.check(self.nodes))

    def space(self, domain: Domain) -> Components:
        return AlikeComponents(domain, len(self.nodes))

    def separated(self) -> tuple[Kernel, Floats]:
        return self.kernel, self.matrix

    @property
    def unknowns(self) -> tuple[str, ...]:
        return self.kernel.unknowns + tuple(_ALONG + name for name in self.along.unknowns)

    @property
    def variance_is_open(self) -> bool:
        return self.kernel.variance_is_open or self.along.variance_is_open

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        (spans,) = measure_spans([self.over], [self.positions], len(self.nodes))
        nodes = survey._replace(domain=self.over, sample=self.positions, sites=len(self.nodes), spans=spans)
        along = {_ALONG + name: search for name, search in self.along.searches(nodes, stretch).items()}
        return self.kernel.searches(survey, stretch) | along

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        along = self.along.filled(
            named_under(_ALONG, values), 1.0 if self.kernel.variance_is_open else variance
        )
        return replace(self, kernel=self.kernel.filled(values, variance), along=along)

    def coupled(self, estimate: Self, domain: Domain, positions: Floats) -> Self:
        along = self.along.coupled(estimate.along, self.over, self.positions)
        return replace(super().coupled(estimate, domain, positions), along=along)

    def stored(self, domain: Domain) -> Kernel:
        return replace(self, kernel=self.kernel.stored(domain), along=self.along.stored(self.over))

    def _bind(self, domain: Domain) -> Covariance:
        space = self.space(domain)
        return multiply(space, [self.kernel.on(domain)], Uniform(space, self.matrix))
