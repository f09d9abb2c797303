"""What every transform offers."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, reduce
from typing import ClassVar, NamedTuple

from besov.arrays import Floats, slices
from besov.covariances import Covariance
from besov.covariances.breakup import Split, split
from besov.covariances.compiled import Compiled
from besov.covariances.matrix.table import Profile
from besov.covariances.table import Entry
from besov.threads import spread

# The transforms offer no less than this.
FINEST_ERROR = 3e-13
_MOST_PIECES = 4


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
    def spectrum(self, near: Profile) -> Floats:
        """Return the Λ for which Φ Λ Φᵀ is the transform's covariance less `near`."""

    def weigh(self, spectrum: Floats, coefficients: Floats) -> Floats:
        """Return Λ · coefficients."""
        return spectrum * coefficients

    @abstractmethod
    def at(self, positions: Floats) -> Sampler:
        """Return a sampler, for one thread to use at a time."""

    def gram(self, positions: Floats, weights: Floats) -> Callable[[Floats], Floats] | None:
        """Return the product with Φᵀ diag(weights) Φ, if there is a way that beats a sampler's.

        With such a way, it and the samplers may all run on several threads at once.
        """
        return None

    def on_grid(self, coefficients: Floats, lines: list[Floats]) -> Floats | None:
        """Return the synthesis on a grid of points, first coordinate fastest, if there is a direct way."""
        return None


class PlainModes(Modes):
    """Modes that one call of a library evaluates at places."""

    @abstractmethod
    def spectrum(self, near: Profile, entry: Entry = (0, 0)) -> Floats:
        """Return the diagonal of Λ, for one entry of the covariance."""

    def at(self, positions: Floats) -> Sampler:
        places = self._places(positions)
        # A threaded analysis adds in a different order each time. So fixed pieces get a thread each,
        # as many as repay repeating the work on the modes.
        count = min(max(round(self.cost(len(places)) / self.cost(0) / 2), 1), _MOST_PIECES)
        pieces = slices(len(places), -(-len(places) // count))
        synthesiser = cache(lambda: self._synthesiser(places))
        analyser = cache(lambda piece: self._analyser(places[pieces[piece]]))

        def analyse(weights: Floats) -> Floats:
            parts = spread(lambda piece: analyser(piece)(weights[pieces[piece]]), range(len(pieces)))
            return reduce(operator.iadd, parts)

        return Sampler(lambda coefficients: synthesiser()(coefficients), analyse)

    @abstractmethod
    def _places(self, positions: Floats) -> Floats:
        """Return the positions in the transform's own coordinates."""

    @abstractmethod
    def _synthesiser(self, places: Floats) -> Callable[[Floats], Floats]: ...

    @abstractmethod
    def _analyser(self, places: Floats) -> Callable[[Floats], Floats]:
        """Return an analysis that runs on one thread."""


class Transform(ABC):
    """A way to expand one covariance, to within `error`, between sources and targets in some region."""

    covariance: Covariance
    error: float
    is_diagonal: ClassVar[bool] = True  # whether Λ is

    @property
    def profile(self) -> Profile:
        profile = profile_of(self.covariance)
        assert profile is not None
        return profile

    @property
    @abstractmethod
    def least_wavenumber(self) -> float: ...

    @abstractmethod
    def modes(self, wavenumber: float) -> Modes: ...

    def split(self, wavenumber: float, error: float) -> Split:
        """Return the near part that leaves a rest within `error` of what `modes` can hold."""
        return split(self.profile, wavenumber, error)


class PlainTransform(Transform):
    """One whose modes are scalar. For several outputs they serve each entry of the covariance."""

    frame: Floats | None  # its own axes as columns, where they are not those of the positions

    @abstractmethod
    def modes(self, wavenumber: float) -> PlainModes: ...


def profile_of(covariance: Covariance) -> Profile | None:
    return covariance.profile if isinstance(covariance, Compiled) else covariance.radial
