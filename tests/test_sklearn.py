"""The regressor keeps scikit-learn's rules, and gives what its Gaussian process does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import besov as bv
from besov.sklearn import FieldRegressor

RNG = np.random.default_rng(0)
X, TARGETS = RNG.uniform(0, 40, (60, 2)), RNG.uniform(0, 40, (7, 2))
Y = np.sin(X[:, 0] / 8) + np.cos(X[:, 1] / 8)
KERNEL = bv.Matern(nu=1.5, length=10, variance=2)


@pytest.mark.filterwarnings("ignore::besov.FitWarning", "ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learn_s_checks():
    # A kernel with little to estimate keeps this quick.
    check_estimator(FieldRegressor(kernel=bv.Matern(nu=1.5, length=3), noise_std=0.1))


@pytest.mark.parametrize("outputs", [(), (2,)])
def test_predictions_are_those_of_scikit_learn_s_gaussian_process(outputs):
    y = np.column_stack([Y, Y**2]) if outputs else Y
    kernel = bv.Coregional(KERNEL, np.eye(2)) if outputs else KERNEL
    ours = FieldRegressor(kernel=kernel, noise_std=0.1, trend=None).fit(X, y)
    peer = GaussianProcessRegressor(2 * kernels.Matern(10), alpha=0.01, optimizer=None).fit(X, y)
    for wanted in ({"return_std": True}, {"return_cov": True}):
        for got, expected in zip(
            ours.predict(TARGETS, **wanted), peer.predict(TARGETS, **wanted), strict=True
        ):
            assert_allclose(got, expected, atol=1e-5, strict=True)
    draws = ours.sample_y(TARGETS, 2000, np.random.RandomState(0))
    assert draws.shape == peer.sample_y(TARGETS, 2000).shape
    assert_allclose(draws.std(axis=-1), peer.predict(TARGETS, return_std=True)[1], rtol=0.1)


@pytest.mark.parametrize("columns", [["lon", "lat", "h"], ["h", "Latitude", "Longitude"], None])
def test_further_columns_are_covariates(columns):
    earth, height = bv.Sphere(radius=57), np.random.default_rng(1).normal(size=60)
    table = np.column_stack([X, height])
    if columns:
        table = pd.DataFrame(table[:, :: 1 if columns[0] == "lon" else -1], columns=columns)
    model = FieldRegressor(earth, kernel=KERNEL, noise_std=0.1).fit(table, Y + height)
    field = bv.fit(earth, X, Y + height, covariates=height, kernel=KERNEL, noise_std=0.1)
    assert_allclose(model.predict(table), field.mean(X, covariates=height))


def test_a_search_finds_the_smooth_kernel():
    choices = [bv.Matern(nu=nu, length=20, variance=1) for nu in (0.3, 4)]
    search = GridSearchCV(FieldRegressor(noise_std=0.01), {"kernel": choices}, cv=3).fit(X, Y)
    assert search.best_estimator_.kernel_.nu == 4
