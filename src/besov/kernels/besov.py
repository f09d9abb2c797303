"""The multiscale kernel that gives the library its name."""

import math
from dataclasses import dataclass

from besov.arrays import as_number
from besov.errors import InputError
from besov.kernels.base import Search, SpectralKernel
from besov.kernels.matern import SMOOTHNESS
from besov.spectra import BesovSpectrum, Spectrum

# Narrower bands ring over distances that no table of reasonable size resolves.
_SMALLEST_RATIO = 1.1


@dataclass(frozen=True, kw_only=True, repr=False)
class Besov(SpectralKernel):
    """The reproducing kernel of the Besov space of order `sigma`, a sum of frequency bands in ratio `b`.

    Its spectrum is flat up to 1/length and falls as u^−2σ beyond b/length, so it is as rough as a Matérn
    kernel with ν = σ − d/2. `levels=L` keeps bands 0…L. `variance` is K(x, x) with all bands kept.
    """

    sigma: float | None = None
    b: float = 2.0
    levels: float = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sigma")
        object.__setattr__(self, "b", as_number(self.b, "Besov's b", above=_SMALLEST_RATIO, or_equal=True))
        levels = as_number(self.levels, "Besov's levels", or_equal=True, infinite=True)
        if math.isfinite(levels) and not levels.is_integer():
            raise InputError(f"Besov's levels must be a whole number or inf, not {self.levels!r}.")
        object.__setattr__(self, "levels", int(levels) if math.isfinite(levels) else levels)

    def spectrum(self, dimension: int) -> Spectrum:
        assert self.sigma is not None
        if self.sigma <= dimension / 2:
            raise InputError(
                f"Besov(sigma={self.sigma:g}) has infinite variance in {dimension} dimensions. "
                f"Use sigma above {dimension / 2:g}."
            )
        return BesovSpectrum(self.sigma, self.b, self.levels)

    def shape_searches(self, dimension: int) -> dict[str, Search]:
        return {"sigma": SMOOTHNESS._replace(origin=dimension / 2)}
