"""Kernels of dominating mixed smoothness."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from besov.covariances import Covariance, bind
from besov.covariances.combined import tensor_product
from besov.covariances.product import lengths_by_direction
from besov.domains import Domain
from besov.domains.directions import directions
from besov.errors import InputError
from besov.kernels.base import Elementary, Search
from besov.kernels.matern import SMOOTHNESS
from besov.spectra import SobolevSpectrum

_POWERS = {"usual": 2, "#": 1}


@dataclass(frozen=True, kw_only=True, repr=False)
class MixedSobolev(Elementary):
    """The product over the axes of kernels with spectrum (1 + (length·u)²)^−s.

    With `norm="#"` each is (1 + length·u)^−2s. The field has `s` derivatives along every axis at once, so
    the number of sites that it needs grows only slowly with the dimension.
    """

    s: float | None = None
    norm: Literal["usual", "#"] = "usual"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("s")
        if self.norm not in tuple(_POWERS):
            raise InputError(f'MixedSobolev has no norm {self.norm!r}. Use "usual" or "#".')
        if np.ndim(np.array(self.length, dtype=object)) == 2:
            raise InputError("MixedSobolev works along the axes, so its length is a number or one per axis.")

    @property
    def power(self) -> int:
        """The p of the spectrum (1 + u^p)^(−2s/p) along each axis."""
        return _POWERS[self.norm]

    def shape_searches(self, domain: Domain) -> dict[str, Search]:
        return {"s": SMOOTHNESS._replace(origin=_least_order(domain))}

    def _bind(self, domain: Domain) -> Covariance:
        assert self.s is not None
        if self.s <= (least := _least_order(domain)):
            raise InputError(
                f"MixedSobolev(s={self.s:g}) has infinite variance on {domain!r}. Use s above {least:g}."
            )
        spectrum, parts = SobolevSpectrum(self.s, self.power), directions(domain)
        lengths = lengths_by_direction(domain, self.length).tolist()
        others = "spectral" if self.variance == "spectral" else 1.0
        variances: list[Any] = [self.variance, *[others] * (len(parts) - 1)]
        if len(parts) == 1:
            return bind(domain, spectrum, lengths[0], variances[0])
        own = [
            bind(part.domain, spectrum, *rest) for part, *rest in zip(parts, lengths, variances, strict=True)
        ]
        return tensor_product(domain, parts, own)


def _least_order(domain: Domain) -> float:
    return max(part.domain.dimension / 2 + part.domain.least_smoothness for part in directions(domain))
