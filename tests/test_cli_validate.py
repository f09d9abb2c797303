"""`besov validate` gives the library's result."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from test_validation import GIVEN, PLANE, measured

import besov as bv
from besov.cli import run


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count, seed in ("train", 60, 0), ("test", 15, 1):
        x, values = measured(count, seed)
        values[8] += 2
        pd.DataFrame({"x": x[:, 0], "y": x[:, 1], "h": x[:, 0] ** 2, "v": values + 3}).to_csv(
            f"{name}.csv", index=False
        )
    return pd.read_csv("train.csv"), pd.read_csv("test.csv")


@pytest.mark.parametrize(
    "options", ["--plot out.png", "--folds 3 --blocks 6", "--test test.csv --transform log"]
)
def test_the_command_prints_and_writes_the_library_s_result(options, tables, capsys):
    model = "--nu 1.5 --length 0.3 --variance 1 --noise 0.1 --covariates h"
    assert run(f"validate train.csv --value v {model} -o out.csv {options}".split()) == 0
    train, test = tables
    transform = "log" if "log" in options else None
    field = bv.fit(
        PLANE, train[["x", "y"]], train["v"], covariates=train[["h"]], transform=transform, **GIVEN
    )
    scheme = {"folds": 3, "blocks": 6} if "--folds" in options else {}
    if "--test" in options:
        scheme = {"points": test[["x", "y"]], "values": test["v"], "covariates": test[["h"]]}
    check, written, printed = field.validate(**scheme), pd.read_csv("out.csv"), capsys.readouterr().out
    assert_allclose(written[["line", "mean", "z"]].T, [check.rows + 2, check.mean, check.z], rtol=1e-5)
    assert f"{check.crps:.4g}" in printed
    assert "line 10:" in printed
    assert Path("out.png").exists() == ("--plot" in options)


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    "options", ["--test test.csv --folds 3", "--blocks 1", "--test test.csv -o test.csv"]
)
def test_the_command_refuses(options, capsys):
    assert run(f"validate train.csv --value v {options}".split()) != 0
    assert options.split()[-2] in capsys.readouterr().err
