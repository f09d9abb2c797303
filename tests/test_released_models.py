"""Model files of every released format keep opening. The files in models/<version> are never rewritten."""

from pathlib import Path

import numpy as np
import pytest

import besov as bv
from besov.archive import VERSION

MODELS = sorted((Path(__file__).parent / "models").glob("*/*.besov"))


def test_the_current_format_has_files():
    assert {int(path.parent.name) for path in MODELS} == set(range(1, VERSION + 1))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_predicts_as_a_dense_fit_of_its_contents(path):
    field = bv.load(path)
    assert path.stem.startswith(field.report.solver)
    options = {"kernel": field.kernel, "noise_std": field.noise_std, "trend": field.report.trend}
    dense = bv.fit(field.domain, field.points, field.values, solver="dense", **options)
    targets = field.points[::7]
    std = dense.std(targets)
    assert np.sqrt(np.mean(((field.mean(targets) - dense.mean(targets)) / std) ** 2)) < 0.1
    np.testing.assert_allclose(field.std(targets), std, rtol=0.05)
