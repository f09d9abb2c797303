"""The Matérn kernel."""

from dataclasses import dataclass

from besov.domains import Domain
from besov.kernels.base import Search, SpectralKernel
from besov.spectra import MaternSpectrum, Spectrum

# Real fields are rarely outside this range, and beyond it the data can hardly tell the difference.
SMOOTHNESS = Search(start=1.0, low=0.1, high=8.0)


@dataclass(frozen=True, kw_only=True, repr=False)
class Matern(SpectralKernel):
    """The kernel with spectrum (2ν/length² + λ)^−(ν + d/2). In flat space it equals scikit-learn's.

    `nu` is the smoothness: 0.5 is the exponential kernel and `inf` the heat (Gaussian) kernel.
    `length` is in the domain's unit: a number, one per axis or factor, or a matrix. `variance` is K(x, x).
    Those left as `None` are estimated by `fit`.
    """

    nu: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("nu", infinite=True)

    def spectrum(self, dimension: int) -> Spectrum:
        assert self.nu is not None
        return MaternSpectrum(self.nu, dimension)

    def shape_searches(self, domain: Domain) -> dict[str, Search]:
        return {"nu": SMOOTHNESS._replace(origin=domain.least_smoothness)}
