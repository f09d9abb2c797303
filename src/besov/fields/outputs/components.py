"""Any kernel with several outputs makes one scalar problem, with a row for each measured component."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.domains import Domain
from besov.domains.components import Components
from besov.errors import InputError
from besov.fields.measurements import Measurements, Noise
from besov.fields.model import Data
from besov.fields.trends import TrendBasis
from besov.solvers import Sites

_LEAST_NOVELTY = 1e-9


@dataclass(frozen=True, eq=False)
class ComponentBasis(TrendBasis):
    """The trend of each output. `centre` belongs to the linear terms and the covariates of a place."""

    domain: Components

    @classmethod
    def over(
        cls, domain: Domain, trend: str | None, positions: Floats, covariates: Floats, names: tuple[str, ...]
    ) -> Self:
        assert isinstance(domain, Components)
        kind = domain.usual_trend if isinstance(trend, str) and trend == "auto" else trend
        shared = TrendBasis.over(domain.base, kind, domain.split(positions)[0], covariates, names)
        basis = cls(domain, kind, shared.centre[bool(kind) :], np.empty((0, 0)))
        terms = basis._terms(positions, covariates)
        triangle = np.zeros((terms.shape[1],) * 2)
        triangle[: len(terms)] = np.linalg.qr(terms, mode="r") / np.sqrt(len(terms))
        if np.any(np.abs(triangle.diagonal()) <= _LEAST_NOVELTY * np.linalg.norm(triangle, axis=0)):
            raise InputError(
                "One of the outputs is measured at too few sites to fit its trend and covariates. "
                "Leave that output out, or use a simpler trend."
            )
        return replace(basis, transform=np.linalg.inv(triangle))

    def design(self, positions: Floats, covariates: Floats) -> Floats:
        return self._terms(positions, covariates) @ self.transform

    def _terms(self, positions: Floats, covariates: Floats) -> Floats:
        space = self.domain
        linear = space.base.linear_terms(space.split(positions)[0]).values() if self.kind == "linear" else ()
        centred = np.column_stack([*linear, covariates]) - self.centre
        trend = [space.trend_terms(self.kind, positions, centred[:, : len(linear)])] if self.kind else []
        return np.hstack([*trend, space.for_each_weight(positions, centred[:, len(linear) :])])


@dataclass(frozen=True, eq=False)
class ComponentData(Data):
    """Each row is divided by its output's scale, weights and all, so that no output drowns another."""

    output: Indices
    scales: Floats

    @classmethod
    def lift(
        cls,
        space: Components,
        measurements: Measurements,
        scales: Floats,
        trend: str | ComponentBasis | None,
        names: tuple[str, ...] = (),
    ) -> Self:
        """Return the measured components, each point's in turn. `trend` may be a basis that was stored."""
        observed = measurements.observed
        site, output = np.nonzero(observed)
        positions = space.embed(measurements.points)[observed.ravel()]
        positions[:, -space.width :] /= scales[output, None]
        values, errors = (
            array.reshape(observed.shape)[observed] / scales[output]
            for array in (measurements.values, measurements.error_std)
        )
        rows = Measurements(
            measurements.points[site], values, errors, measurements.covariates[site], measurements.rows[site]
        )
        if not isinstance(trend, ComponentBasis):
            trend = ComponentBasis.over(space, trend, positions, rows.covariates, names)
        return cls(space.base, rows, Sites(space, positions), trend, output, scales)

    def where(self, kept: NDArray[np.bool_]) -> Data:
        return replace(super().where(kept), output=self.output[kept])  # type: ignore[call-arg]

    @property
    def state(self) -> dict[str, Floats]:
        return {"scales": self.scales}

    @property
    def units(self) -> Floats:
        return self.scales[self.output]

    @property
    def spread(self) -> float:
        """That of the output which varies least, so that a tolerance holds for each."""
        values = self.measurements.values
        spreads = [float(values[self.output == index].std()) for index in np.unique(self.output)]
        return min(filter(None, spreads), default=super().spread)

    def noise_variances(self, noise_std: Noise) -> Floats:
        return super().noise_variances((noise_std / self.scales)[self.output])


def balancing_scales(space: Components, variances: Floats) -> Floats:
    """Return scales that bring outputs of these variances near the first. Powers of two cost no precision."""
    if space.shares_noise or not variances[0]:
        return np.ones(space.outputs)
    ratios = np.where(variances > 0, variances / variances[0], 1)
    return np.exp2(np.round(np.log2(ratios) / 2))
