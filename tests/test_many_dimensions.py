"""The solvers for many sites in five dimensions or more, against the dense one."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import rms

import besov as bv
from besov.solvers import pairwise

SPACE, KERNEL = bv.Euclidean(6), bv.Matern(nu=1.5, length=1, variance=1)


def fits(count, noise_std, solver):
    rng = np.random.default_rng(0)
    x = rng.random((count, 6))
    values = np.sin(3 * x[:, 0] * x[:, 1]) + np.abs(x[:, 2] - x[:, 3]) + rng.normal(0, noise_std, count)
    options = {"kernel": KERNEL, "noise_std": noise_std, "trend": "linear"}
    return *(bv.fit(SPACE, x, values, solver=name, **options) for name in (solver, "dense")), rng.random(
        (30, 6)
    )


def test_nearest_neighbours_match_dense():
    field, dense, targets = fits(1200, 0.1, "neighbors")
    assert rms((field.mean(targets) - dense.mean(targets)) / dense.std(targets)) < 0.1
    assert_allclose(field.std(targets), dense.std(targets), rtol=0.05)


@pytest.mark.parametrize("noise_std", [0, 0.1])
def test_iterating_over_all_pairs_matches_dense(noise_std, monkeypatch):
    monkeypatch.setattr(pairwise, "_FEWEST_LANDMARKS", 100)
    field, dense, targets = fits(700, noise_std, "iterative")
    assert field.report.iterations > 2
    assert rms((field.mean(targets) - dense.mean(targets)) / dense.std(targets)) < 0.03
    assert_allclose(field.gradient(targets[:2]).mean, dense.gradient(targets[:2]).mean, atol=0.02)
    assert_array_equal(pickle.loads(pickle.dumps(field)).mean(targets), field.mean(targets))
