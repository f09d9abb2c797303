"""The distribution of back-transformed values, against adaptive quadrature of the definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import ndtr

from besov.fields.box_cox import BoxCox

CASES = [(0, 1, 0.8), (0, -3, 2), (0.05, 2, 1.5), (0.3, 0.5, 1), (0.3, -3, 1), (0.5, -3, 0.5), (1, -0.8, 0.7)]


def value(z, power):
    return 2 * (np.maximum(1 + power * z, 0) ** (1 / power) if power else np.exp(z))


def expectation(function, breaks=()):
    weighted = lambda x: function(x) * np.exp(-x * x / 2) / np.sqrt(2 * np.pi)  # noqa: E731
    return quad(weighted, -12, 16, points=[0, *np.clip(breaks, -11, 11)], epsabs=0, limit=200)[0]


@pytest.mark.parametrize(("power", "mean", "std"), CASES)
def test_moments_and_crps(power, mean, std):
    transform, law = BoxCox(power, 2.0), (np.array([mean], float), np.array([std], float))
    zero = [(-1 / power - mean) / std] if power else []
    expected = expectation(lambda x: value(mean + std * x, power), zero)
    variance = expectation(lambda x: (value(mean + std * x, power) - expected) ** 2, zero)
    assert_allclose([*transform.mean(*law), *transform.std(*law)], [expected, variance**0.5], rtol=1e-6)

    for observed in [0.5, 7.0] + [0.0] * bool(power):

        def below(level):
            return ndtr((transform(np.array(level)) - mean) / std)

        crps = quad(lambda t: below(t) ** 2, 0, observed)[0] if observed else 0
        crps += quad(lambda t: (1 - below(t)) ** 2, observed, np.inf, epsabs=0)[0]
        assert_allclose(transform.crps(*law, np.array([observed])), crps, rtol=1e-5)


@pytest.mark.parametrize("power", [0, 0.4, 1])
def test_covariance(power):
    means, stds, correlation = np.array([0.3, -0.6]), np.array([0.9, 0.6]), 0.8
    x, y = np.meshgrid(*[np.linspace(-8, 8, 600)] * 2)
    weights = np.exp(-(x**2 + y**2) / 2).ravel()
    normals = np.array([x.ravel(), (correlation * x + np.sqrt(1 - correlation**2) * y).ravel()])
    expected = np.cov(value(means[:, None] + stds[:, None] * normals, power), aweights=weights, bias=True)
    transformed = np.outer(stds, stds) * [[1, correlation], [correlation, 1]]
    assert_allclose(BoxCox(power, 2.0).covariance((means, stds), (means, stds), transformed), expected, 2e-4)


@pytest.mark.parametrize("power", [0, 0.5])
def test_a_tiny_std_keeps_its_digits(power):
    transform, z, stds = BoxCox(power, 2.0), np.array([1.0, 1.0]), np.array([1e-9, 0.0])
    slope = value(1.0, power) / (1 + power)
    assert_allclose(transform.std(z, stds), slope * stds, rtol=1e-5, atol=1e-14)
    assert_allclose(transform.slope(z, stds)[0], slope, rtol=1e-5)


def test_known_errors_follow_the_slope_and_stay_finite_at_zero():
    values, errors = np.array([4.0, 0.0, 4.0]), np.array([1e-3, 0.5, 0.0])
    assert_allclose(BoxCox(0.5, 1.0).error_at(values, errors), [5e-4, 1, 0], rtol=1e-6)
    assert_allclose(BoxCox(1.0, 2.0).error_at(values, errors), errors / 2)
