"""A field whose mean is a linear method's. The model behind its error bars is estimated on first use."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from besov.arguments import frozen
from besov.arrays import Floats, Indices
from besov.domains import Domain
from besov.errors import FitWarning, InputError
from besov.fields import Field, Report, tables
from besov.fields.defaults.solution import with_local_scale
from besov.fields.estimation import estimate, without_copies
from besov.fields.measurements import Measurements, read_measurements
from besov.fields.model import Data, Labels
from besov.fields.repeats import find_repeats
from besov.fields.solution import Solution
from besov.fields.storage import Arrays, Header
from besov.kernels import Kernel
from besov.limits import require_memory
from besov.recovery.method import Method
from besov.recovery.posterior import LinearPosterior
from besov.solvers import Problem

OwnMethod = TypeVar("OwnMethod", bound=Method)


@dataclass(frozen=True, eq=False)
class Model:
    """What is assumed of the field and the noise, and what else its report needs."""

    domain: Domain
    kernel: Kernel
    noise_std: float | None
    dropped: Indices
    merged: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    from_values: bool = True  # alone, with no other knowledge of the function
    estimated: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    summary: Mapping[str, Any] = field(default_factory=dict)


def read_samples(
    domain: Domain,
    points: ArrayLike,
    values: ArrayLike,
    error_std: ArrayLike | None,
    kernel: Kernel,
    noise_std: float | None,
) -> tuple[Measurements, Model, Labels]:
    points, values, error_std, _, labels = tables.unpack(domain, points, values, error_std, None)
    measurements, dropped = read_measurements(domain, points, values, error_std, None)
    if measurements.values.ndim > 1:
        raise InputError(f"values has shape {np.shape(values)}, but must be (n,). Fit one column at a time.")
    caveats: tuple[str, ...] = ()
    if len(dropped):
        caveats = (f"Left out {len(dropped):,} row{'s' * (len(dropped) > 1)} with a missing value.",)
        warnings.warn(caveats[0], FitWarning, stacklevel=3)
    return measurements, Model(domain, kernel, noise_std, dropped, caveats=caveats), labels


class Recovered(Field, ABC, Generic[OwnMethod]):
    """Its `std` is that of the method's own error, if the truth is a Gaussian field with its `kernel`."""

    def __init__(
        self,
        measurements: Measurements,
        method: OwnMethod,
        coefficients: Floats,
        model: Model,
        labels: Labels,
    ) -> None:
        self._measurements, self._method, self._labels = measurements, method, labels
        self._coefficients = frozen(coefficients)
        self._model = model if model.summary else replace(model, summary=method.summary)

    def __repr__(self) -> str:
        size = f"{self._model.summary['functions']:,} functions from {len(self.values):,} sites"
        return f"<{type(self).__name__} of {size} on {self.domain!r}>"

    @property
    def domain(self) -> Domain:
        return self._model.domain

    def labelled(self, labels: Labels) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _labels=labels)
        return twin

    def mean(self, targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats:
        return self._method.evaluate(self._coefficients, self._positions(targets, covariates))[:, 0]

    def cardinal_weights(self, targets: ArrayLike) -> Floats:
        """Return the (len(targets), n) matrix that turns the `values` into the `mean`."""
        x = self._positions(targets)
        require_memory(2 * len(x) * len(self.values), "These cardinal weights", "Ask for them in blocks.")
        return self._method.reduced(x) @ self._method.lift.T

    def _positions(self, targets: ArrayLike, covariates: ArrayLike | None = None) -> Floats:
        targets, covariates = tables.unpack_targets(self.domain, self._labels, targets, covariates, "targets")
        if covariates is not None and np.size(covariates):
            raise InputError("The field was fitted with no covariates. Leave them out.")
        return self.domain.embed(self.domain.check(targets, "targets"))

    @property
    @abstractmethod
    def _reproduces_constants(self) -> bool: ...

    @abstractmethod
    def _posterior(self, problem: Problem) -> LinearPosterior: ...

    @abstractmethod
    def _recipe(self) -> dict[str, Any]:
        """Return the plain values and arrays that `_method_from` takes."""

    @classmethod
    @abstractmethod
    def _method_from(cls, model: Model, positions: Floats, recipe: Mapping[str, Any]) -> OwnMethod: ...

    def _calibrated(self, model: Model) -> Model:
        """Return a newly estimated model, adjusted to whatever else the fit says."""
        return model

    @cached_property
    def _settled(self) -> Model:
        """The model with all of its parameters."""
        model, counted = self._model, self._method.counted
        estimated = model.kernel.unknowns + ("noise_std",) * (model.noise_std is None)
        if not estimated:
            return model
        measurements, positions = self._measurements.where(counted), self._method.positions[counted]
        if model.noise_std == 0:
            measurements = measurements.where(~find_repeats(self.domain, measurements, positions))
        data = Data.of(self.domain, measurements, "constant" if self._reproduces_constants else None)
        # Random sites on a graph repeat, and then so do their values.
        data, _ = without_copies(data, model.noise_std)
        (kernel, noise_std), found = estimate(data, model.kernel, model.noise_std)
        caveats = tuple(f"Of the kernel behind the error bars: {caveat}" for caveat in found)
        for caveat in caveats:
            warnings.warn(caveat, FitWarning, stacklevel=1)
        kernel = model.kernel.coupled(kernel, self.domain, positions)
        model = replace(model, estimated=estimated, caveats=model.caveats + caveats)
        return self._calibrated(replace(model, kernel=kernel, noise_std=noise_std))

    @cached_property
    def _solution(self) -> Solution:  # type: ignore[override]
        model, data = self._settled, Data.of(self.domain, self._measurements, None)
        problem = data.problem(model.kernel, model.noise_std or 0.0, None)
        return with_local_scale(Solution(data, problem, self._posterior(problem)), model.kernel)

    @cached_property
    def _report(self) -> Report:  # type: ignore[override]
        model = self._settled
        return Report(
            domain=self.domain,
            sites=len(self.values),
            dropped=model.dropped,
            merged=model.merged,
            kernel=model.kernel,
            noise_std=model.noise_std or 0.0,
            estimated=model.estimated,
            correlation_distance=self._solution.prior.correlation_distance(),
            trend=None,
            covariates=0,
            caveats=model.caveats,
            solver=self._method.name,
            **model.summary,
            **self._solution.approximations,
        )

    def _packed(self, pickling: bool = False) -> tuple[Header, Arrays]:
        from besov.recovery.storage import pack

        return pack(self, pickling)
