"""Fits with a transform, against a plain fit to the transformed values and against their own draws."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import draw, hills
from scattered import scatter
from scipy.stats import lognorm, norm

import besov as bv
from besov.fields import skewed

PLANE, KERNEL = bv.Euclidean(2), bv.Matern(nu=1.5, length=0.3, variance=1)
GIVEN = {"kernel": KERNEL, "noise_std": 0.2}
SITES, TARGETS = scatter(PLANE, 25), scatter(PLANE, 6, seed=1)
VALUES = 50 * np.exp(1.5 * hills(SITES))


def test_a_plain_field_has_normal_quantiles():
    field = bv.fit(PLANE, SITES, VALUES, **GIVEN)
    law = norm(field.mean(TARGETS), field.std(TARGETS, noise=True))
    assert_allclose(field.quantile(TARGETS, [0.1, 0.9], noise=True), law.ppf([[0.1], [0.9]]))
    assert_allclose(field.quantile(TARGETS, 0.5), field.mean(TARGETS))
    with pytest.raises(bv.InputError, match="between 0 and 1"):
        field.quantile(TARGETS, 95)


@pytest.mark.parametrize("noise", [False, True])
def test_the_log_gives_a_lognormal_law(noise):
    field, logs = (
        bv.fit(PLANE, SITES, VALUES, transform="log", **GIVEN),
        bv.fit(PLANE, SITES, np.log(VALUES), **GIVEN),
    )
    law = lognorm(logs.std(TARGETS, noise=noise), scale=np.exp(logs.mean(TARGETS)))
    assert_allclose(field.mean(TARGETS, noise=noise), law.mean())
    assert_allclose(field.std(TARGETS, noise=noise), law.std())
    assert_allclose(field.quantile(TARGETS, 0.9, noise=noise), law.ppf(0.9))
    assert_allclose(field.exceedance(TARGETS, 60, noise=noise), law.sf(60))
    assert_array_equal([field.exceedance(TARGETS, level) for level in (-1, 0)], 1)
    assert_array_equal(field.values, VALUES)


@pytest.mark.parametrize("transform", ["log", 0.4])
def test_moments_are_those_of_the_draws(transform, monkeypatch):
    field = bv.fit(PLANE, SITES, VALUES, transform=transform, **GIVEN)
    draws, std = field.sample(TARGETS, 200_000, rng=0), field.std(TARGETS)
    assert_allclose(field.mean(TARGETS), draws.mean(axis=0), rtol=0.005)
    assert_allclose((field.covariance(TARGETS) - np.cov(draws.T)) / np.outer(std, std), 0, atol=0.04)
    assert_allclose(field.covariance(TARGETS).diagonal(), std**2)
    averages = draws.mean(axis=1)
    assert_allclose(field.average(TARGETS), [averages.mean(), averages.std()], rtol=0.015)
    monkeypatch.setattr(skewed, "_MOST_EXACT", 0)
    assert_allclose(field.average(TARGETS), [averages.mean(), averages.std()], rtol=0.05)
    assert_allclose(field.transform(field.draw(0)(TARGETS)), field.transformed.draw(0)(TARGETS), atol=1e-12)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_the_values_does_not_matter(unit):
    one, other = (
        bv.fit(PLANE, SITES, size * VALUES, error_std=3 * size, transform=0.5, **GIVEN) for size in (1, unit)
    )
    assert_allclose(other.mean(TARGETS), unit * one.mean(TARGETS))
    assert_allclose(
        other.std(TARGETS, noise=True, error_std=unit), unit * one.std(TARGETS, noise=True, error_std=1)
    )


def test_a_power_of_one_changes_nothing_far_from_zero():
    values = 1000 + VALUES
    field = bv.fit(PLANE, SITES, values, error_std=4, transform=1, kernel=KERNEL.scaled(1e-3), noise_std=0)
    plain = bv.fit(
        PLANE, SITES, values, error_std=4, kernel=KERNEL.scaled(1e-3 * field.transform.scale**2), noise_std=0
    )
    assert_allclose(field.mean(TARGETS), plain.mean(TARGETS))
    assert_allclose(field.std(TARGETS, noise=True), plain.std(TARGETS, noise=True), rtol=1e-6)
    assert_allclose(field.validate().scores, plain.validate().scores, rtol=1e-5)
    assert_allclose(
        field.validate(TARGETS, values[:6]).scores, plain.validate(TARGETS, values[:6]).scores, rtol=1e-5
    )


def test_each_output_gets_its_own_power_and_a_trend_is_not_skewness():
    rng, x = np.random.default_rng(0), scatter(PLANE, 400)
    z = draw(rng, x, 1.5, 0.3) + rng.normal(0, 0.2, 400)
    values = np.column_stack([np.exp(z), (5 + z) ** 2, 5 + z + 3 * x[:, 0] ** 6])
    kernel = bv.Coregional(KERNEL, np.eye(3))
    field = bv.fit(PLANE, x, values, transform="boxcox", kernel=kernel, noise_std=0.1)
    assert_allclose(field.transform.power, [0, 0.5, 1], atol=0.25)
    grid = field.grid(0.5, bounds=[(0, 1), (0, 1)])
    assert_allclose(grid["mean"].sel(x=0.5, y=1), field.mean([0.5, 1])[0])
    assert_allclose(grid["std"].sel(x=0.5, y=1), field.std([0.5, 1])[0])
    assert_array_equal(pickle.loads(pickle.dumps(field)).std(TARGETS), field.std(TARGETS))


def test_zeros_need_a_power_and_survive_saving(tmp_path):
    rain = np.maximum(VALUES - 30, 0)
    with pytest.raises(bv.InputError, match="no log") as refusal:
        bv.fit(PLANE, SITES, rain, transform="log")
    assert refusal.value.rows == tuple(np.flatnonzero(rain == 0))
    field = bv.fit(PLANE, SITES, rain, transform="boxcox", **GIVEN)
    assert field.sample(SITES, 50, rng=0).min() == 0
    assert np.isfinite(field.validate().scores).all()
    field.save(tmp_path / "rain.besov")
    loaded = bv.load(tmp_path / "rain.besov")
    assert_array_equal(loaded.quantile(TARGETS, 0.7), field.quantile(TARGETS, 0.7))
    assert_array_equal(loaded.values, rain)
    assert "Box-Cox" in repr(loaded.report)


@pytest.mark.parametrize(
    ("transform", "message"), [("sqrt", "no transform"), (-1, "no transform"), (1, "negative")]
)
def test_refusals(transform, message):
    with pytest.raises(bv.InputError, match=message):
        bv.fit(PLANE, SITES, VALUES - 40, transform=transform)
