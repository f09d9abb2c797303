"""The code on the page about adding a domain, run as written."""

import re
import sys
from itertools import product
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import besov as bv

PAGE = Path(__file__).parents[1] / "docs" / "new-domain.md"


@pytest.fixture(scope="module")
def page():
    module = sys.modules["new_domain_page"] = ModuleType("new_domain_page")
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)), vars(module))
    yield module
    del sys.modules["new_domain_page"]


def test_covariance_is_that_of_the_hypercube_graph(page):
    strings = np.array(list(product((0, 1), repeat=5)))
    adjacency = np.abs(strings[:, None] - strings).sum(axis=2) == 1
    matrix = np.linalg.matrix_power(np.linalg.inv(5 * np.eye(32) - adjacency + 4 / 1.5**2 * np.eye(32)), 2)
    covariance = bv.Matern(nu=2, length=1.5, variance="spectral").on(page.Bits(5))
    assert_allclose(covariance(strings), 32 * matrix, rtol=1e-10)


def test_fit_learns_with_honest_error_bars(page):
    errors = page.mean - page.truth[300:]
    assert np.std(errors) < 0.25 * np.std(page.truth)
    assert np.mean(np.abs(errors) < 1.96 * page.std) >= 0.9


def test_field_pickles_but_is_not_saved(page, tmp_path):
    assert_array_equal(page.again.mean(page.x[300:]), page.mean)
    with pytest.raises(bv.InputError, match="Pickle"):
        page.field.save(tmp_path / "bits.besov")


def test_bad_bit_is_named(page):
    with pytest.raises(bv.InputError, match="row 1 of"):
        page.field.mean([[0] * 12, [2] * 12])
