"""`Field.validate` against refitting, and its scores against their definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import draw, hills, rms
from scattered import scatter
from scipy.integrate import quad
from scipy.spatial.distance import cdist, pdist
from scipy.stats import norm

import besov as bv

PLANE, KERNEL = bv.Euclidean(2), bv.Matern(nu=1.5, length=0.3, variance=1)
GIVEN = {"kernel": KERNEL, "noise_std": 0.1}


def measured(count, seed=0):
    x = scatter(PLANE, count, seed=seed)
    return x, hills(x) + np.random.default_rng(seed).normal(0, 0.1, count)


def assert_equals_refitting(check, domain, points, values, covariates=None, **options):
    for fold in np.unique(check.folds)[:6]:
        own = check.folds == fold
        out, kept = check.rows[own], check.rows[~own]
        at, to = ({} if covariates is None else {"covariates": covariates[rows]} for rows in (kept, out))
        field = bv.fit(domain, points[kept], values[kept], **options, **at)
        blank = 0 * values[out]
        assert_allclose(check.mean[own], field.mean(points[out], **to) + blank, rtol=1e-7, atol=1e-9)
        assert_allclose(check.std[own], field.std(points[out], noise=True, **to) + blank, rtol=1e-7)


@pytest.mark.parametrize("scheme", [{}, {"folds": 4}, {"blocks": 6}, {"folds": list("abc") * 10}])
@pytest.mark.parametrize("domain", [PLANE, bv.Sphere(), bv.Torus((1, 1))])
def test_every_scheme_equals_refitting(domain, scheme):
    x, (values, covariates) = scatter(domain, 30), np.random.default_rng(1).normal(size=(2, 30))
    values[3] = np.nan
    with pytest.warns(bv.FitWarning, match="Left out"):
        field = bv.fit(domain, x, values, covariates=covariates, **GIVEN)
    check = field.validate(**scheme)
    assert 3 not in check.rows
    assert_equals_refitting(check, domain, x, values, covariates, **GIVEN)


@pytest.mark.parametrize("gaps", [False, True])
def test_several_outputs_are_held_out_together(gaps):
    x, first = measured(30)
    values = np.column_stack([first, 1000 * (first + x[:, 0])])
    values[::4, 1] += np.nan if gaps else 0
    options = {"kernel": bv.Coregional(KERNEL, [[1, 900], [900, 2e6]]), "noise_std": [0.1, 50]}
    field = bv.fit(PLANE, x, values, **options)
    for check in field.validate(), field.validate(folds=3):
        assert_equals_refitting(check, PLANE, x, values, **options)
        assert_allclose(check.rmse, np.sqrt(np.nanmean((check.mean - values) ** 2, axis=0)))
    assert len(check.plot().axes) == 6
    assert "output 1_z" in check.table()


def test_scores_of_a_test_set():
    field, (x, values) = bv.fit(PLANE, *measured(40), **GIVEN), measured(12, seed=1)
    values[0] += 1
    check = field.validate(x, values, error_std=0.05)
    mean, std = field.mean(x), np.sqrt(field.std(x) ** 2 + 0.1**2 + 0.05**2)
    crps = [
        s * (quad(lambda t: norm.cdf(t) ** 2, -9, z)[0] + quad(lambda t: norm.sf(t) ** 2, z, 12)[0])
        for s, z in zip(std, (values - mean) / std, strict=True)
    ]
    expected = rms(mean - values), np.abs(mean - values).mean(), np.mean(mean - values), np.mean(crps)
    assert_allclose([check.rmse, check.mae, check.bias, check.crps], expected, rtol=1e-6)
    assert check.coverage == np.mean(np.abs(mean - values) < 1.96 * std) < 1


def test_a_wrong_value_is_the_most_suspicious_row():
    x, values = measured(150)
    values[[5, 70]] += np.nan, 1.5
    with pytest.warns(bv.FitWarning):
        check = bv.fit(PLANE, x, values, **GIVEN).validate()
    assert check.suspicious(3)[0] == check.table()["z"].idxmax() == 70
    assert "row 70:" in repr(check)


def test_blocks_keep_replicates_together_and_open_gaps():
    x, values = measured(200)
    x[100:] = x[:100]
    field = bv.fit(PLANE, x, values, **GIVEN)
    blocked, plain = field.validate(folds=5, blocks=10), field.validate(folds=5)
    assert_array_equal(blocked.folds[:100], blocked.folds[100:])
    assert_array_equal(blocked.folds, field.validate(folds=5, blocks=10).folds)

    def gap(folds):
        return np.where(folds[:, None] != folds, cdist(x, x), np.inf).min(axis=1).mean()

    assert gap(blocked.folds) > 3 * gap(plain.folds)


def test_the_variograms_are_those_of_the_data_and_of_the_formula():
    x = scatter(PLANE, 300)
    values = draw(np.random.default_rng(0), x, 0.5, 0.1)
    field = bv.fit(PLANE, x, values, kernel=bv.Matern(nu=0.5, length=0.1, variance=1), noise_std=0.2)
    (variogram,) = field.validate().variograms()
    assert_allclose(variogram.fitted, 0.04 + 1 - np.exp(-variogram.distance / 0.1), rtol=0.01)
    halves = pdist(values[:, None], "sqeuclidean")[np.argsort(pdist(x))] / 2
    by_bin = np.split(halves, np.cumsum(variogram.pairs))[:-1]
    assert_allclose(variogram.empirical, [each.mean() for each in by_bin])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 21}, "cannot fill"),
        ({"folds": 5, "blocks": 3}, "cannot fill"),
        ({"folds": [0, 1]}, "one label per row"),
        ({"folds": [7] * 20}, "one fold"),
        ({"folds": [np.nan] + [0, 1] * 9 + [0]}, "row 0"),
        ({"points": [[0, 0]]}, "both points and values"),
        ({"points": [[0, 0]], "values": [1], "folds": 2}, "either"),
        ({"points": [[0, 0]], "values": [[1, 2]]}, "shape"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(bv.InputError, match=message):
        bv.fit(PLANE, *measured(20), **GIVEN).validate(**arguments)


def test_a_large_solver_holds_out_the_outputs_of_a_row_together():
    x, first = measured(500)
    values = np.column_stack([first, first + x[:, 0]])
    values[::3, 0] = values[1::5, 1] = np.nan
    used = ~np.isnan(values).all(axis=1)
    options = {"kernel": bv.Coregional(KERNEL, [[1, 0.9], [0.9, 2]]), "noise_std": [0.1, 0.05]}
    dense, large = (
        bv.fit(PLANE, x[used], values[used], solver=s, **options).validate() for s in ("dense", "neighbors")
    )
    assert np.nanstd((large.mean - dense.mean) / dense.std) < 0.03
    assert_allclose(large.std, dense.std, rtol=0.03)


def test_a_test_table_supplies_the_fitted_columns_and_swapped_ones_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).random((30, 4)), columns=["x", "y", "a", "b"])
    kernel = bv.Matern(nu=1.5, length=0.3, variance=1)
    field, test = bv.fit(bv.Euclidean(2), table[:20], ["a", "b"], kernel=kernel, noise_std=0.1), table[20:]
    errors = field.mean(test) - test[["a", "b"]].to_numpy()
    np.testing.assert_allclose(field.validate(test).mae, np.abs(errors).mean(axis=0))
    with pytest.raises(bv.InputError, match="another order"):
        field.validate(test, ["b", "a"])
