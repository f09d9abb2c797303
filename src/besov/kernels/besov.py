"""The multiscale kernel that gives the library its name."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from besov.arrays import Floats, as_number
from besov.domains import Discrete, Domain
from besov.domains.directions import factors
from besov.domains.nearest import search_tree
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, SpectralKernel
from besov.kernels.lengths import in_lengths
from besov.kernels.matern import SMOOTHNESS
from besov.spectra import BesovSpectrum, Spectrum

# Narrower bands ring over distances that no table of reasonable size resolves.
_SMALLEST_RATIO = 1.1


@dataclass(frozen=True, kw_only=True, repr=False)
class Besov(SpectralKernel):
    """The reproducing kernel of the Besov space of order `sigma`, a sum of frequency bands in ratio `b`.

    Its spectrum is flat up to 1/length and falls as u^−2σ beyond b/length, so it is as rough as a Matérn
    kernel with ν = σ − d/2. `variance` is K(x, x) with all bands kept. `levels=L` keeps bands 0…L, and
    `"auto"` has `fit` keep as many as the closest two sites can tell apart.
    """

    sigma: float | None = None
    b: float = 2.0
    levels: float | Literal["auto"] = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sigma")
        object.__setattr__(self, "b", as_number(self.b, "Besov's b", above=_SMALLEST_RATIO, or_equal=True))
        if isinstance(self.levels, str) and self.levels == "auto":
            return
        levels = as_number(self.levels, "Besov's levels", or_equal=True, infinite=True)
        if math.isfinite(levels) and not levels.is_integer():
            raise InputError(f"Besov's levels must be a whole number, inf or 'auto', not {self.levels!r}.")
        object.__setattr__(self, "levels", int(levels) if math.isfinite(levels) else levels)

    @property
    def unknowns(self) -> tuple[str, ...]:
        return super().unknowns + ("levels",) * (self.levels == "auto")

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        return super().filled({**values, "levels": math.inf}, variance)

    def coupled(self, estimate: Self, domain: Domain, positions: Floats) -> Self:
        if self.levels != "auto" or any(isinstance(part.domain, Discrete) for part in factors(domain)):
            return estimate
        # In the unit of the length the separation q needs ⌈log_b(4/q)⌉ levels.
        separation = _separation(*in_lengths(domain, estimate.length, positions))
        return replace(estimate, levels=math.ceil(math.log(max(4 / separation, 1)) / math.log(self.b) - 1e-9))

    def spectrum(self, dimension: int) -> Spectrum:
        assert self.sigma is not None
        assert self.levels != "auto"
        if self.sigma <= dimension / 2:
            raise InputError(
                f"Besov(sigma={self.sigma:g}) has infinite variance in {dimension} dimensions. "
                f"Use sigma above {dimension / 2:g}."
            )
        return BesovSpectrum(self.sigma, self.b, self.levels)

    def shape_searches(self, domain: Domain) -> dict[str, Search]:
        return {"sigma": SMOOTHNESS._replace(origin=domain.dimension / 2 + domain.least_smoothness)}


def untruncated(kernel: Kernel) -> Kernel:
    """Return the kernel with all the bands of every `Besov` in it: the very same one if none are left out."""
    if isinstance(kernel, Besov):
        return kernel if kernel.levels == math.inf else replace(kernel, levels=math.inf)
    changes = {}
    for field in fields(kernel):
        value = getattr(kernel, field.name)
        parts: Any = value if isinstance(value, tuple) else (value,)
        whole = tuple(untruncated(part) if isinstance(part, Kernel) else part for part in parts)
        if any(map(operator.is_not, whole, parts)):
            changes[field.name] = whole if isinstance(value, tuple) else whole[0]
    return replace(kernel, **changes) if changes else kernel


def _separation(positions: Floats, wraps: Floats) -> float:
    """Return the least distance between two distinct positions, or inf if there is only one."""
    distinct = np.unique(search_tree(positions, wraps).data, axis=0)
    return float(search_tree(distinct, wraps).query(distinct, k=2)[0][:, 1].min())
