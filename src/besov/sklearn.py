"""A field as a scikit-learn regressor, for pipelines and model selection."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from besov.arrays import Floats
from besov.domains import Domain, Euclidean
from besov.errors import InputError
from besov.fields import fit
from besov.fields.tables import choose_columns
from besov.kernels import Kernel
from besov.kernels.base import require_domain

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    error.add_note('Install it with pip install "besov[sklearn]".')
    raise

__all__ = ["FieldRegressor"]


class FieldRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Gaussian-process regression on any domain. The parameters are those of `besov.fit`.

    The first columns of X are the coordinates, unless a DataFrame names them, and any others are covariates.
    Without a `domain`, all columns are coordinates in flat space.

    Attributes:
        field_: The fitted `Field`.
        kernel_: The kernel, with every parameter filled in.
        noise_std_: The noise common to all measurements.
    """

    def __init__(
        self,
        domain: Domain | None = None,
        *,
        kernel: Kernel | None = None,
        noise_std: ArrayLike | None = None,
        trend: str | None = "auto",
        solver: str = "auto",
        tolerance: float | None = None,
    ) -> None:
        self.domain = domain
        self.kernel = kernel
        self.noise_std = noise_std
        self.trend = trend
        self.solver = solver
        self.tolerance = tolerance

    def fit(self, X: ArrayLike, y: ArrayLike, error_std: ArrayLike | None = None) -> Self:
        """Fit the field. `error_std` holds the known error of each sample, if there is one."""
        samples, values = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        if values.shape[1:] == (1,) and getattr(self.kernel, "is_scalar", True):
            values = values[:, 0]
        domain = Euclidean(self.n_features_in_) if self.domain is None else require_domain(self.domain)
        self._coordinates = self._find_coordinates(domain)
        points, covariates = self._split(samples)
        options = {
            name: getattr(self, name) for name in ("kernel", "noise_std", "trend", "solver", "tolerance")
        }
        self.field_ = fit(domain, points, values, error_std=error_std, covariates=covariates, **options)
        self.kernel_, self.noise_std_ = self.field_.kernel, self.field_.noise_std
        return self

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False, *, noise: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Return the mean, and if asked the std or the covariance, shaped as by `GaussianProcessRegressor`.

        The std is that of the field itself, or with `noise` that of a new measurement.
        """
        if return_std and return_cov:
            raise InputError("Ask for one of return_std and return_cov, not both.")
        if noise and not return_std:
            raise InputError("noise adds to the std, so pass return_std=True with it.")
        points, covariates = self._read(X)
        mean = self.field_.mean(points, covariates=covariates)
        if return_std:
            return mean, self.field_.std(points, noise=noise, covariates=covariates)
        if not return_cov:
            return mean
        covariance = self.field_.covariance(points, covariates=covariates)
        return mean, covariance.reshape(mean.shape * 2).diagonal(0, 1, 3) if mean.ndim > 1 else covariance

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: Any = 0) -> Floats:
        """Return joint draws of the field, with one draw along the last axis for each of `n_samples`."""
        points, covariates = self._read(X)
        rng = random_state.randint(2**31) if isinstance(random_state, np.random.RandomState) else random_state
        return np.moveaxis(self.field_.sample(points, n_samples, rng=rng, covariates=covariates), 0, -1)

    def _find_coordinates(self, domain: Domain) -> list[int]:
        """Return the column of X for each of the domain's axes."""
        width, names = len(domain.axes), list(getattr(self, "feature_names_in_", ()))
        if self.n_features_in_ < width:
            raise InputError(
                f"X has {self.n_features_in_} feature(s), but {domain!r} needs {', '.join(domain.axes)}."
            )
        for offered in (names, names[:width]):
            with suppress(InputError):
                return [names.index(name) for name in choose_columns(domain, offered, "X")]
        return list(range(width))

    def _read(self, X: ArrayLike) -> tuple[Floats, Floats]:
        check_is_fitted(self, "field_")
        return self._split(validate_data(self, X, dtype=np.float64, reset=False))

    def _split(self, samples: Floats) -> tuple[Floats, Floats]:
        return samples[:, self._coordinates], np.delete(samples, self._coordinates, axis=1)
