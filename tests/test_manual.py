"""The manual's examples run: every Python block, and every `besov` command."""

import re
import shlex
from contextlib import chdir
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from example_files import write_example_files

from besov.cli import run

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["../README.md", "../examples/README.md", *sorted(page.name for page in ROOT.glob("docs/*.md"))]
# These two have their own tests, which run them beside other libraries and with the class that they define.
ELSEWHERE = {"migrating.md", "new-domain.md"}


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in re.split(r"\n| && ", block))
    return [line for line in lines if line.startswith("besov ")]


@cache
def run_examples(page):
    """Run a page's Python in a folder of its own, and return the names that it defined."""
    names = {}
    with TemporaryDirectory() as folder, chdir(folder):
        Path("examples").symlink_to(ROOT / "examples")
        for code in blocks(page, "python"):
            exec(code, names)
    return names


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page not in ELSEWHERE])
def test_the_python_runs(page):
    assert run_examples(page)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_write_their_files(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    write_example_files()
    for command in commands(page):
        # The manual's cluster does not exist. The tests of Dask give this option a real one.
        arguments = shlex.split(re.sub(r"--scheduler \S+", "", command), comments=True)[1:]
        assert run(arguments) == 0, command
        for option, path in pairwise(arguments):
            assert option not in ("-o", "--plot", "--save") or Path(path).exists(), command


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = ROOT / "docs" / page
    prose = re.sub(r"```.*?```|`.*?`", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[2:] if f"(docs/{page})" not in readme] == []


def test_the_tutorial_recovers_its_field():
    names = run_examples("tutorial.md")
    europe = names["europe"]
    errors = europe["mean"] - names["true_temperature"](europe["lon"], europe["lat"])
    assert names["field"].noise_std == pytest.approx(0.5, rel=0.15)
    assert np.sqrt(np.mean(errors**2)) < 0.5 / 2
    assert np.mean(np.abs(errors) < 1.96 * europe["std"]) > 0.9


def test_the_kernels_page_gives_a_covariance():
    assert run_examples("kernels.md")["cov"]([0, 0])[0, 0] == pytest.approx(4)


def test_zinc_fills_in_cadmium():
    names = run_examples("several-outputs.md")
    assert np.abs(names["cadmium"] - names["truth"][:, 0]).mean() < 0.03
    assert names["correlation"] > 0.95


def test_the_readme_maps_the_magnetic_field():
    names = run_examples("../README.md")
    # The IGRF's intensity in Paris is about 48,400 nT.
    assert names["field"].mean(names["paris"])[0] == pytest.approx(48_400, rel=0.01)
