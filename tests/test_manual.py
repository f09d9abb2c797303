"""The manual's examples run."""

import re
from pathlib import Path

import numpy as np
import pytest

DOCS = Path(__file__).resolve().parents[1] / "docs"


def run_examples(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL):
        exec(code, names)
    return names


def test_the_guide_recovers_its_field():
    names = run_examples("guide.md")
    assert names["field"].noise_std == pytest.approx(0.5, rel=0.15)
    assert names["europe"]["mean"].sel(lon=10, lat=50) == pytest.approx(15 + 2 * np.sin(10 / 3), abs=0.4)


def test_the_kernels_page_gives_a_covariance():
    assert run_examples("kernels.md")["cov"]([0, 0])[0, 0] == pytest.approx(4)


def test_the_readme_maps_the_magnetic_field(monkeypatch):
    monkeypatch.chdir(DOCS.parent)
    names = run_examples("../README.md")
    # The IGRF's intensity in Paris is about 48,400 nT.
    assert names["field"].mean(names["paris"])[0] == pytest.approx(48_400, rel=0.01)
