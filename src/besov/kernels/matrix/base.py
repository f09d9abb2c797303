"""What the kernels of several outputs share."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from besov.arrays import Floats
from besov.domains import Domain
from besov.domains.components import Components
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, Survey


@dataclass(frozen=True, repr=False)
class MatrixKernel(Kernel):
    """A kernel whose values are matrices. It binds to a scalar covariance on its `space`."""

    @property
    def is_scalar(self) -> bool:
        return False

    @abstractmethod
    def space(self, domain: Domain) -> Components: ...


@dataclass(frozen=True, repr=False)
class Derived(MatrixKernel):
    """A matrix kernel made from one other `kernel`, whose parameters are its own."""

    kernel: Kernel

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise InputError(
                f"{type(self).__name__} needs a kernel such as besov.Matern(), not {self.kernel!r}."
            )

    @property
    def unknowns(self) -> tuple[str, ...]:
        return self.kernel.unknowns

    @property
    def variance_is_open(self) -> bool:
        return self.kernel.variance_is_open

    @property
    def reads_points(self) -> bool:
        return self.kernel.reads_points

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        return self.kernel.searches(survey, stretch)

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        return replace(self, kernel=self.kernel.filled(values, variance))

    def scaled(self, factor: float) -> Kernel:
        return replace(self, kernel=self.kernel.scaled(factor))

    def coupled(self, estimate: Self, domain: Domain, positions: Floats) -> Self:
        return replace(estimate, kernel=self.kernel.coupled(estimate.kernel, domain, positions))

    def stored(self, domain: Domain) -> Kernel:
        return replace(self, kernel=self.kernel.stored(domain))
