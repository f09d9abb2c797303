"""Kernels from a spectrum that the user writes."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from besov.arrays import Floats, as_number
from besov.covariances import Covariance
from besov.domains import Discrete, Domain, Sphere
from besov.errors import InputError
from besov.kernels import lengths
from besov.kernels.base import Elementary, Kernel, bind_spectrum, shown
from besov.kernels.survey import Search, Survey
from besov.spectra import SampledSpectrum
from besov.spectra.sampled import OCTAVE_EDGES, chebyshev_pieces, decays_enough, natural_unit

# The sphere sums its low degrees one by one, so below this one a spectrum may jump.
_EXACT_DEGREES = 50
# Past this frequency, NaN is taken for an overflow times an underflow.
OVERFLOWING = 1e8
_USUAL_START, _STARTS, _SEARCHED_RATIO = 2.0, 2.0 ** np.arange(-41, 42, 2), 1e8


@dataclass(frozen=True, kw_only=True, repr=False)
class SampledSpectral(Elementary):
    """A `Spectral` kernel whose function has been replaced by a table, as it is in a model file."""

    formula: str
    parameters: Mapping[str, float] = field(hash=False)
    edges: Floats = field(compare=False)
    coefficients: Floats = field(compare=False)
    applies_length: bool  # or else the function has done so

    def __repr__(self) -> str:
        return _described(self.formula, self)

    def shape_searches(self, domain: Domain) -> dict[str, Search]:
        return {}

    def spectrum_and_length(self, dimension: int) -> tuple[SampledSpectrum, Any]:
        """Return the table, which has a unit of frequency of its own, and the length to bind it at."""
        spectrum = SampledSpectrum.of(self.edges, self.coefficients, dimension)
        return spectrum, (np.array(self.length if self.applies_length else 1.0) / spectrum.unit).tolist()

    def _bind(self, domain: Domain) -> Covariance:
        spectrum, length = self.spectrum_and_length(domain.dimension)
        if not isinstance(domain, Discrete):
            if not spectrum.has_finite_variance:
                raise InputError(
                    f"{self!r} has infinite variance on {domain!r}. "
                    f"The function must fall faster than u^−{domain.dimension}."
                )
            exact = _EXACT_DEGREES * np.min(length) / domain.radius if isinstance(domain, Sphere) else 0
            if spectrum.needed_detail is None and not 0 < spectrum.highest_break <= exact:
                raise InputError(
                    f"{self!r} has a jump, a kink or a very thin peak, so it cannot be computed accurately "
                    f"on {domain!r}. Round it off."
                )
        return bind_spectrum(domain, spectrum, length, self.variance)


@dataclass(frozen=True, init=False, repr=False)
class Spectral(Elementary):
    """The kernel with spectrum `function(u, **parameters)`, where u = √λ is an array of frequencies.

    The function must be finite and never negative; the kernel is then positive definite on every domain.
    Parameters that are `None` are estimated, as positive numbers. As for any kernel, `length` multiplies u
    (unless the function asks for it by name), and `variance` is the mean of K(x, x).
    """

    function: Callable[..., Any]
    parameters: Mapping[str, float | None] = field(hash=False)

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        length: lengths.OpenLength = 1.0,
        variance: float | Literal["spectral"] | None = None,
        **parameters: Any,
    ) -> None:
        if not callable(function):
            raise InputError(
                f"Spectral needs a function, such as lambda u: (1 + u**2)**-2, not {function!r}."
            )
        # `dataclasses.replace` hands back the earlier ones under the name of their field.
        parameters = {**parameters.pop("parameters", {}), **parameters}
        for name, value in parameters.items():
            if value is not None:
                parameters[name] = as_number(value, f"Spectral's {name}", above=-math.inf)
        vars(self).update(function=function, parameters=parameters, length=length, variance=variance)
        self.__post_init__()

    def __repr__(self) -> str:
        return _described(self._formula, self)

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("parameters", ()):
            raise AttributeError(f"Spectral has no parameter {name!r}")
        return self.parameters[name]

    @property
    def _formula(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @cached_property
    def _takes_length(self) -> bool:
        try:
            return "length" in inspect.signature(self.function).parameters
        except ValueError:
            return False

    def _values(self, u: Floats) -> Floats:
        """Return the function at these frequencies, having checked that it is a spectrum."""
        if self._takes_length and isinstance(self.length, tuple):
            raise InputError(
                "For several lengths, leave `length` out of the function: Spectral applies them to u."
            )
        arguments = {**self.parameters, **({"length": self.length} if self._takes_length else {})}
        try:
            with np.errstate(all="ignore"):
                values = np.broadcast_to(self.function(u.copy(), **arguments), u.shape).astype(
                    float, casting="same_kind"
                )
        except (TypeError, ValueError, ArithmeticError) as error:
            raise InputError(
                f"The function of {self!r} must take an array of frequencies and its parameters by name, and "
                f"return a real number for each frequency ({error})."
            ) from error
        values[np.isnan(values) & (u > OVERFLOWING)] = 0
        for index in np.flatnonzero(~(np.isfinite(values) & (values >= 0)))[:1]:
            raise InputError(
                f"The function of {self!r} is {values[index]:g} at u = {u[index]:.3g}, so the kernel is not "
                "positive definite with a finite variance. It must be finite and never negative."
            )
        return values

    @property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(name for name, value in self.parameters.items() if value is None) + super().unknowns

    def shape_searches(self, domain: Domain) -> dict[str, Search]:
        return {}

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        searches = super().searches(survey, stretch)
        starts = {name: search.start for name, search in searches.items()}
        own = [name for name, value in self.parameters.items() if value is None]
        starts |= dict.fromkeys(own, _USUAL_START)
        wanted = None if searches else survey.spans.lengths(stretch).start
        # Nothing says what a parameter means, so each in turn moves to where the kernel suits the sites.
        for name in own:
            misfits = [
                self.filled(starts | {name: start})._misfit(survey.domain, wanted) for start in _STARTS
            ]
            starts[name] = float(_STARTS[np.argmin(misfits + 0.6 * np.abs(np.log(_STARTS / _USUAL_START)))])
        return searches | {
            name: Search(starts[name], starts[name] / _SEARCHED_RATIO, starts[name] * _SEARCHED_RATIO)
            for name in own
        }

    def _misfit(self, domain: Domain, wanted: float | None) -> float:
        """Return how far the kernel's own scale is from the wanted length, or inf if it is not valid."""
        try:
            values = self._values(OCTAVE_EDGES)
        except InputError:
            return math.inf
        if not values.any() or not decays_enough(values[-101], values[-91], domain.dimension):
            return math.inf
        if wanted is None or not isinstance(self.length, float):
            return 0.0
        return abs(
            math.log(natural_unit(OCTAVE_EDGES, values) * wanted / (1 if self._takes_length else self.length))
        )

    def filled(self, values: Mapping[str, float], variance: float = 1.0) -> Self:
        known = {**values, "length": lengths.filled(self.length, values), "variance": variance}
        return replace(self, **{name: known[name] for name in self.unknowns})

    @cached_property
    def _sampled(self) -> SampledSpectral:
        # The covariance is always made from the table, so a saved field predicts the same to the last bit.
        edges, coefficients = chebyshev_pieces(self._values)
        if not coefficients.any():
            raise InputError(f"The function of {self!r} is zero everywhere. It must be positive somewhere.")
        return SampledSpectral(
            formula=self._formula,
            parameters=self.parameters,  # type: ignore[arg-type]
            edges=edges,
            coefficients=coefficients,
            applies_length=not self._takes_length,
            length=self.length,
            variance=self.variance,
        )

    def stored(self, domain: Domain) -> Kernel:
        return self._sampled

    def _bind(self, domain: Domain) -> Covariance:
        return self._sampled.on(domain)


def _described(formula: str, kernel: Spectral | SampledSpectral) -> str:
    values = {**kernel.parameters, "length": kernel.length, "variance": kernel.variance}
    return f"Spectral({', '.join([formula, *(f'{name}={shown(value)}' for name, value in values.items())])})"
