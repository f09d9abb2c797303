"""The powered exponential kernel, which is given by distance rather than by its spectrum."""

from dataclasses import dataclass

from besov.covariances import Covariance
from besov.covariances.powered import bind_powered, largest_exponent
from besov.domains import Domain
from besov.errors import InputError
from besov.kernels.base import Elementary, Search


@dataclass(frozen=True, kw_only=True, repr=False)
class PoweredExponential(Elementary):
    """The kernel variance · exp(−½ (r/length)^2α) of the distance r. Its fields have Hölder exponent `alpha`.

    It is positive definite for α ≤ 1 in flat space and for α ≤ ½ on circles and spheres, where r is measured
    along the surface. Anything else is refused.
    """

    alpha: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("alpha")
        if self.alpha is not None and self.alpha > 1:
            raise InputError(
                f"PoweredExponential(alpha={self.alpha:g}) is never positive definite. Use alpha ≤ 1."
            )
        if self.variance == "spectral":
            raise InputError(
                "PoweredExponential is not defined by a spectrum. Give its variance as a number."
            )

    def shape_searches(self, domain: Domain) -> dict[str, Search]:
        return {"alpha": Search(start=0.4, low=0.05, high=largest_exponent(domain))}

    def _bind(self, domain: Domain) -> Covariance:
        assert self.alpha is not None
        assert isinstance(self.variance, float)
        return bind_powered(domain, self.alpha, self.length, self.variance)
