"""The columns of the trend, made orthonormal over the sites so that units and offsets do not matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from besov.arrays import Floats
from besov.domains import Domain
from besov.errors import InputError

TRENDS = (None, "constant", "linear", "auto")
# A column is redundant if the earlier ones leave less than this share of it, or only its rounding errors.
_LEAST_NOVELTY, _ROUNDING = 1e-9, 1e-14


@dataclass(frozen=True, eq=False)
class TrendBasis:
    """Turns positions and covariates into rows of the design: (terms − centre) · transform."""

    domain: Domain
    kind: str | None
    centre: Floats
    transform: Floats

    @classmethod
    def over(
        cls, domain: Domain, trend: str | None, positions: Floats, covariates: Floats, names: tuple[str, ...]
    ) -> Self:
        """Return the basis for these sites, or name the first column that adds nothing to the others."""
        if not isinstance(trend, str | None) or trend not in TRENDS:
            raise InputError(f"There is no trend {trend!r}. Use one of {', '.join(map(repr, TRENDS))}.")
        kind = domain.usual_trend if trend == "auto" else trend
        terms = _terms(domain, kind, positions, covariates)
        count, width = terms.shape
        centre = np.zeros(width)
        if kind:
            centre[1:] = terms[:, 1:].mean(axis=0)
        triangle = np.zeros((width, width))
        triangle[:count] = np.linalg.qr(terms - centre, mode="r") / np.sqrt(count)
        least = _LEAST_NOVELTY * np.linalg.norm(triangle, axis=0) + _ROUNDING * np.abs(centre)
        for column in np.flatnonzero(np.abs(triangle.diagonal()) <= least):
            covariate = column - (width - covariates.shape[1])
            if covariate >= 0:
                name = repr(names[covariate]) if names else f"column {covariate}"
                raise InputError(
                    f"Covariate {name} is constant at the sites, or follows from the trend and the "
                    "covariates before it. Leave it out."
                )
            raise InputError(
                f"A linear trend cannot be fitted: column {list(domain.linear_terms(positions))[column - 1]} "
                "follows from the others, so the sites are too few or lie on a line or plane. "
                'Use trend="constant".'
            )
        return cls(domain, kind, centre, np.linalg.inv(triangle))

    def design(self, positions: Floats, covariates: Floats) -> Floats:
        return (_terms(self.domain, self.kind, positions, covariates) - self.centre) @ self.transform


def _terms(domain: Domain, kind: str | None, positions: Floats, covariates: Floats) -> Floats:
    constant = [np.ones(len(positions))] if kind else []
    linear = domain.linear_terms(positions).values() if kind == "linear" else ()
    return np.column_stack([*constant, *linear, covariates])
