"""Translation-invariant kernels, from a spectral density whose values are matrices."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import as_count
from besov.arrays import Floats, as_number
from besov.covariances.matrix.base import MatrixCovariance
from besov.covariances.matrix.quadrature import Density
from besov.covariances.matrix.waves import Circulant, Superposed, Waves, outer_stds, require_density
from besov.domains import Domain, Euclidean, Torus
from besov.domains.charts import all_tuples
from besov.domains.components import Components
from besov.domains.cyclic import Cyclic
from besov.domains.outputs import Numbers, on_space
from besov.errors import InputError
from besov.kernels.base import Search, Survey
from besov.kernels.matrix.explicit import Explicit
from besov.kernels.matrix.given import called, read_array, read_facts, require_finite
from besov.kernels.matrix.isotropic import Isotropic
from besov.kernels.spectral import OVERFLOWING


@dataclass(frozen=True, repr=False)
class Bochner(Explicit):
    """K(x, y) = scale · ∫ exp(2πi p·(y − x)/length) B(p) dp, on `Euclidean`, `Torus` or `Cyclic`.

    On a torus or a cyclic group the integral is the sum over its frequencies, divided by its volume.

    Args:
        density: B, from (k, d) frequencies in cycles per unit to (k,), or to (k, outputs, outputs) Hermitian
            matrices with no negative eigenvalue. On `Cyclic` it may be an array, in the order of `numpy.fft`.
        outputs: Their number, or None for a scalar field.
        is_complex: Whether the field is. For a real one, B(−p) must be the conjugate of B(p).
        band: The density counts only where every |pᵢ| is at most this: a number, or one per axis.
        length, scale: They are estimated if `None`.
        assume: "definite" lets `universality` take it that B(p) is nonsingular throughout the band, but for
            a null set on ℝᵈ. "singular" states that it is singular everywhere.
    """

    density: Any
    _: KW_ONLY
    outputs: int | None = None
    is_complex: bool = False
    band: Any = None
    length: float | None = 1.0
    assume: Any = ()
    # What is known of the density in each dimension. Estimation hands it from one trial to the next.
    _studied: dict[int, Density] = field(default_factory=dict, init=False, compare=False)
    _isotropic: dict[int, Isotropic | None] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        read: dict[str, Any] = {"assume": read_facts(self.assume, "Bochner", ("definite", "singular"))}
        if not callable(self.density):
            wanted = "a function of frequencies, or on Cyclic an array"
            read["density"] = read_array(self.density, "Bochner's density", tuple(range(1, 32)), wanted)
            if self.length != 1 or self.band is not None:
                raise InputError("A density that is an array has no length or band. Give it as a function.")
        if self.outputs is not None:
            read["outputs"] = as_count(self.outputs, "Bochner's outputs", 1)
        if self.band is not None:
            read["band"] = tuple(as_number(limit, "Bochner's band") for limit in np.ravel(self.band))
        if self.length is not None:
            read["length"] = as_number(self.length, "Bochner's length")
        vars(self).update(read)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_studied": {}, "_isotropic": {}}

    @property
    def layout(self) -> tuple[int | None, bool]:
        return self.outputs, bool(self.is_complex)

    @property
    def reads_points(self) -> bool:
        return self.band is not None or callable(self.density)

    @property
    def unknowns(self) -> tuple[str, ...]:
        return ("length",) * (self.length is None) + super().unknowns

    def _shape_searches(self, survey: Survey, stretch: float) -> dict[str, Search]:
        if self.length is not None:
            return {}
        unit = 2 * math.pi * self._study(survey.domain).typical
        return {"length": Search(*(unit * value for value in survey.spans.lengths(stretch)[:3]))}  # type: ignore[arg-type]

    def _shape(self, values: Mapping[str, float]) -> dict[str, Any]:
        return {"length": self.length or values["length"]}

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        filled = super().filled(values, variance)
        vars(filled).update(_studied=self._studied, _isotropic=self._isotropic)
        return filled

    def at(self, frequencies: Floats) -> Numbers:
        """Return B at unit length, as (k, q, q)."""
        with np.errstate(all="ignore"):
            values = self._as_matrices(called(self.density, frequencies, "Bochner's density"))
        outside = np.any(np.abs(frequencies) > np.multiply(self.band or math.inf, 1 + 1e-12), axis=1)
        overflowed = np.isnan(values) & (np.abs(frequencies).max(axis=1) > OVERFLOWING)[:, None, None]
        values = np.where(outside[:, None, None] | overflowed, 0, values)
        require_finite(values, frequencies, "Bochner's density")
        return values

    def _as_matrices(self, values: Numbers) -> Numbers:
        count = self.outputs or 1
        if values.shape[1:] != (count, count) and (count > 1 or values.size != len(values)):
            raise InputError(
                f"Bochner's density has shape {values.shape[1:]} at each p, with outputs={self.outputs}. "
                "Give one number, or a square matrix and the number of outputs."
            )
        return values.reshape(-1, count, count)

    def require(self, domain: Domain) -> None:
        if not isinstance(domain, Euclidean | Torus):
            raise InputError(
                f"Bochner lives on Euclidean, Torus or Cyclic, not on {domain!r}. Restrict it with Mapped."
            )
        if not (callable(self.density) or isinstance(domain, Cyclic)):
            raise InputError(f"On {domain!r}, Bochner's density must be a function. An array suits Cyclic.")
        if self.band is not None and len(self.band) not in (1, domain.dimension):
            raise InputError(f"Bochner's band has {len(self.band)} entries. Give one, or one per axis.")

    def _study(self, domain: Domain) -> Density:
        self.require(domain)
        band = None if self.band is None else np.broadcast_to(self.band, domain.dimension)
        new = Density(self.at, domain.dimension, not self.is_complex, band)
        return self._studied.setdefault(domain.dimension, new)

    def _scalar_kernels(self, density: Density) -> Isotropic | None:
        if density.dimension not in self._isotropic:
            self._isotropic[density.dimension] = Isotropic.of(density)
        return self._isotropic[density.dimension]

    def masses(self, domain: Cyclic) -> tuple[Floats, Numbers]:
        """Return the group's frequencies in the order of `numpy.fft`, and the term of the sum at each."""
        assert self.length is not None
        frequencies = all_tuples([np.fft.fftfreq(order) for order in domain.orders])
        if callable(self.density):
            masses, mirrored = (self.at(sign * self.length * frequencies) for sign in (1, -1))
        else:
            table, axes = np.array(self.density), tuple(range(domain.dimension))
            if table.shape[: domain.dimension] != domain.orders:
                raise InputError(
                    f"Bochner's density has shape {table.shape}. Give an entry per frequency of {domain!r}."
                )
            masses, mirrored = (
                self._as_matrices(one.reshape(len(frequencies), *table.shape[domain.dimension :]))
                for one in (table, np.roll(np.flip(table, axes), 1, axes))
            )
        units = outer_stds(masses)
        require_density(frequencies, masses / units, None if self.is_complex else mirrored / units)
        if not self.is_complex:
            # The frequencies ½ and −½ are one and the same, so the term there is the mean of the two.
            opposite = np.rint(-frequencies * domain.orders).astype(int)
            masses = (
                masses + masses[np.ravel_multi_index(tuple(opposite.T), domain.orders, "wrap")].conj()
            ) / 2
        return frequencies, masses * self.length**domain.dimension / len(frequencies)

    def _rule(self, domain: Domain, scale: float) -> tuple[Callable[[Floats], Waves], Floats]:
        """Return the waves for points up to some offsets apart, and the offsets beyond which K is zero."""
        density, length, endless = self._study(domain), self.length, np.full(domain.dimension, math.inf)
        assert length is not None
        if isinstance(domain, Cyclic):
            waves, reach = Waves.of(*self.masses(domain), is_real=False).stretched(1, scale), endless
        elif isinstance(domain, Torus):
            waves, reach = density.on_lattice(domain.wraps / length).stretched(length, scale), endless
        elif density.fading is not None:
            waves, reach = density.fading[0].stretched(length, scale), density.fading[1] * length
        else:
            density.lasting(np.zeros(domain.dimension))
            return lambda offsets: density.lasting(offsets / length).stretched(length, scale), endless
        return lambda offsets: waves, reach

    def _covariance(self, space: Components, scale: float) -> MatrixCovariance:
        domain, density = space.base, self._study(space.base)
        assert self.length is not None
        if isinstance(domain, Cyclic):
            masses = self.masses(domain)[1]
            shaped = masses.reshape(*domain.orders, *masses.shape[1:])
            table = np.fft.ifftn(shaped, axes=range(domain.dimension), norm="forward")
            return Circulant(space, on_space(space, scale * table))
        if isinstance(domain, Euclidean) and (isotropic := self._scalar_kernels(density)):
            return isotropic.on(space, self.length, scale)
        try:
            return Superposed(space, *self._rule(domain, scale))
        except InputError:
            # The sum over a torus's repeats would miss a value of its own at p = 0.
            at_zero, nearby = self.at(np.outer([0, 1e-30], np.ones(domain.dimension)))
            if isinstance(domain, Euclidean) or not np.allclose(at_zero, nearby, 1e-9, 1e-20):
                raise
            if not (isotropic := self._scalar_kernels(density)):
                raise
            return isotropic.on(space, self.length, scale)

    def feature_map(self, domain: Domain, extent: float | None = None) -> Callable[[ArrayLike], Numbers]:
        """Return the function Φ of points with K(x, y) = Φ(x) Φ(y)*: the waves exp(−2πi p·x) B(p)^½.

        It gives (n, rank) or (n, outputs, rank), as `Features` takes it, and is real for a real kernel.
        In Euclidean space it holds for points that differ by at most `extent` along each axis.
        """
        self.on(domain)
        assert self.length is not None
        assert self.scale is not None
        rule, reach = self._rule(domain, self.scale)
        offsets = np.zeros(domain.dimension)
        if isinstance(domain, Euclidean):
            offsets += as_number(extent, "In Euclidean space, the feature map's extent")
        if np.any(offsets > reach):
            waves = self._study(domain).lasting(offsets / self.length).stretched(self.length, self.scale)
        else:
            waves = rule(offsets)

        def features(points: ArrayLike) -> Numbers:
            values = waves.features(domain.check(points))
            values = values if self.is_complex else values.view(float)
            return values if self.outputs else values[:, 0]

        return features
