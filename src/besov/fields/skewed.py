"""A field of positive values whose Box–Cox transform is Gaussian."""

import math
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats, slices
from besov.errors import InputError
from besov.fields import storage
from besov.fields.box_cox import BoxCox
from besov.fields.field import Field
from besov.fields.measurements import Measurements, read_errors
from besov.fields.model import Labels
from besov.fields.powers import require_in_range
from besov.fields.randomness import Draw, chance_above, normal_quantiles
from besov.fields.validation import Validation
from besov.seeds import Seed

if TYPE_CHECKING:
    import xarray

# An average is exact up to this many values, if their covariance takes under these nanoseconds.
_MOST_EXACT, _LONGEST_EXACT = 1000, 3e9
_DRAWS, _DRAWN_AT_ONCE = 100, 2**23


def transformed(measurements: Measurements, transform: BoxCox) -> Measurements:
    """Return the measurements on the Gaussian scale."""
    require_in_range(measurements, allows_zero=np.greater(transform.power, 0))
    values, errors = measurements.values, measurements.error_std
    return replace(measurements, values=transform(values), error_std=transform.error_at(values, errors))


class SkewedField(Field):
    """The result of a fit with a `transform`. Its results are in the unit of the values.

    Its kernel, noise and trend are those of `transformed`.
    """

    def __init__(self, gaussian: Field, transform: BoxCox, original: Measurements) -> None:
        kept = np.isin(original.rows, gaussian.measurements.rows)
        super().__init__(original.where(kept), gaussian.solution, gaussian.report, gaussian.labels)
        self._gaussian, self._transform = gaussian, transform

    @property
    def transformed(self) -> Field:
        """The Gaussian field of the transformed values."""
        return self._gaussian

    @property
    def transform(self) -> BoxCox:
        """The function of the values that was fitted, with its `power`, `scale` and `inverse`."""
        return self._transform

    def labelled(self, labels: Labels) -> "SkewedField":
        return SkewedField(self._gaussian.labelled(labels), self._transform, self._measurements)

    def mean(
        self,
        targets: ArrayLike,
        *,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        """Return the expected value of the field, or with `noise` the larger one of a new measurement."""
        return self._transform.mean(*self._law(targets, noise, error_std, covariates))

    def std(
        self,
        targets: ArrayLike,
        *,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        return self._transform.std(*self._law(targets, noise, error_std, covariates))

    def measurement_std(
        self, std: ArrayLike, error_std: ArrayLike | None = None, *, targets: ArrayLike | None = None
    ) -> Floats:
        raise InputError("After a transform the noise grows with the value. Use std(targets, noise=True).")

    def quantile(
        self,
        targets: ArrayLike,
        probability: ArrayLike,
        *,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        law = self._law(targets, noise, error_std, covariates)
        return self._transform.inverse(normal_quantiles(probability, *law))

    def exceedance(
        self,
        targets: ArrayLike,
        threshold: ArrayLike,
        *,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        def on_gaussian_scale(level: Floats) -> Floats:
            return np.where(level < 0, -np.inf, self._transform(np.maximum(level, 0)))

        return chance_above(threshold, *self._law(targets, noise, error_std, covariates), on_gaussian_scale)

    def covariance(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        covariates: ArrayLike | None = None,
        y_covariates: ArrayLike | None = None,
    ) -> Floats:
        matrix = self._gaussian.covariance(x, y, covariates=covariates, y_covariates=y_covariates)
        here = self._law(x, covariates=covariates)
        return self._transform.covariance(
            here, here if y is None else self._law(y, covariates=y_covariates), matrix
        )

    def sample(
        self, targets: ArrayLike, size: int = 1, *, rng: Seed = None, covariates: ArrayLike | None = None
    ) -> Floats:
        draws = self._gaussian.sample(targets, size, rng=rng, covariates=covariates)
        for part in slices(len(draws), _DRAWN_AT_ONCE // max(math.prod(draws.shape[1:]), 1)):
            draws[part] = self._transform.inverse(draws[part])
        return draws

    def draw(self, rng: Seed = None) -> Draw:
        gaussian = self._gaussian.draw(rng)

        def realisation(targets: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats:
            return self._transform.inverse(gaussian(targets, covariates=covariates))

        return realisation

    def grid(self, *arguments: Any, **options: Any) -> "xarray.Dataset":
        grid = self._gaussian.grid(*arguments, **options)
        # The transform wants the outputs last, and a grid has them first.
        law = grid["mean"].to_numpy().T, grid["std"].to_numpy().T
        grid = grid.copy(data={"mean": self._transform.mean(*law).T, "std": self._transform.std(*law).T})
        return grid.assign_attrs(transform=str(self._transform))

    def _average(self, points: Floats, covariates: Floats, shares: Floats) -> tuple[Floats, Floats]:
        law, outputs = self._law(points, covariates=covariates), math.prod(self.shape)
        mean, count = shares @ self._transform.mean(*law), len(points) * outputs
        cost = sum(latent.posterior.covariance_cost(count) for latent in self._solution.latents)
        if count <= _MOST_EXACT and cost <= _LONGEST_EXACT:
            matrix = self._transform.covariance(
                law, law, self._gaussian.covariance(points, covariates=covariates)
            )
            return mean, np.einsum("i,iaja,j->a", shares, matrix.reshape((len(points), outputs) * 2), shares)
        # The part that is linear in the Gaussian field is exact. The rest is uncorrelated with it, and drawn.
        slopes, placed = self._transform.slope(*law), self._solution.place(points, covariates)
        weights = shares * slopes.reshape(len(points), outputs).T
        linear = [self._solution.variance_of_sums(*placed, own)[index] for index, own in enumerate(weights)]
        rng, rests = np.random.default_rng(0), []
        for part in slices(_DRAWS, _DRAWN_AT_ONCE // count):
            draws = self._gaussian.sample(points, part.stop - part.start, rng=rng, covariates=covariates)
            curved = self._transform.inverse(draws) - slopes * (draws - law[0])
            rests.append(np.tensordot(curved, shares, (1, 0)) - mean)
        return mean, linear + np.mean(np.concatenate(rests) ** 2, axis=0)

    def _validate(
        self, test: Measurements | None, folds: ArrayLike | None, blocks: int, rng: Seed
    ) -> Validation:
        if test is None:
            found = self._gaussian._validate(None, folds, blocks, rng)
            return found.back_transformed(self._transform, self._measurements)
        found = self._gaussian._validate(transformed(test, self._transform), folds, blocks, rng)
        return found.back_transformed(self._transform, test)

    def _places(self, targets: ArrayLike) -> NoReturn:
        """Refuse the gradient and all else that is read off it."""
        raise InputError("After a transform derivatives are not Gaussian. Take those of field.transformed.")

    def _law(
        self,
        targets: ArrayLike,
        noise: bool = False,
        error_std: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> tuple[Floats, Floats]:
        """Return the mean and the std on the Gaussian scale."""
        mean = self._gaussian.mean(targets, covariates=covariates)
        if error_std is not None:
            errors = read_errors(error_std, mean.shape)
            error_std = self._transform.error_at(self._transform.inverse(mean), errors)
        return mean, self._gaussian.std(targets, noise=noise, error_std=error_std, covariates=covariates)

    def _packed(self, pickling: bool = False) -> tuple[storage.Header, storage.Arrays]:
        header, arrays = self._gaussian._packed(pickling)
        original = {"original/values": self.values, "original/error_std": self._measurements.error_std}
        return header | {"transform": asdict(self._transform)}, arrays | original

    @classmethod
    def unpacked(cls, gaussian: Field, header: storage.Header, arrays: storage.Arrays) -> Self:
        """Return the field that a model file describes, given the Gaussian field in it."""
        power, scale = (
            np.reshape(np.array(header["transform"][name], float), gaussian.shape).tolist()
            for name in ("power", "scale")
        )
        transform = BoxCox(tuple(power), tuple(scale)) if gaussian.shape else BoxCox(power, scale)
        original = {name: arrays[f"original/{name}"] for name in ("values", "error_std")}
        return cls(gaussian, transform, replace(gaussian.measurements, **original))
