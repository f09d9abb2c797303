"""What every transform offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.breakup import Split, split
from besov.covariances.table import RadialTable

# The transforms offer no less than this.
FINEST_ERROR = 3e-13


class Sampler(NamedTuple):
    """The real matrix Φ of the modes at some positions. Over evenly spread ones, ΦᵀΦ is about their count."""

    synthesise: Callable[[Floats], Floats]  # Φ · coefficients
    analyse: Callable[[Floats], Floats]  # Φᵀ · weights


class Modes(ABC):
    """The modes of a transform up to one wavenumber."""

    @property
    @abstractmethod
    def bandwidth(self) -> int:
        """The highest degree, or the most waves along an axis."""

    @abstractmethod
    def cost(self, points: int) -> float:
        """Return the nanoseconds that one transform takes, roughly."""

    @abstractmethod
    def spectrum(self, near: RadialTable) -> Floats:
        """Return the λ for which Φ diag(λ) Φᵀ is the transform's covariance less `near`."""

    @abstractmethod
    def at(self, positions: Floats) -> Sampler: ...

    def on_grid(self, coefficients: Floats, lines: list[Floats]) -> Floats | None:
        """Return the synthesis on a grid of points, first coordinate fastest, if there is a direct way."""
        return None


class Transform(ABC):
    """A way to expand one covariance, to within `error`, between sources and targets in some region."""

    covariance: Covariance
    error: float
    whole: bool = False
    """Whether the region is the whole domain, so that the modes are the covariance's own."""

    @property
    @abstractmethod
    def least_wavenumber(self) -> float: ...

    @abstractmethod
    def modes(self, wavenumber: float) -> Modes: ...

    def split(self, wavenumber: float, error: float) -> Split:
        """Return the near part that leaves a rest within `error` of what `modes` can hold."""
        assert self.covariance.radial is not None
        return split(self.covariance.radial, wavenumber, error)
