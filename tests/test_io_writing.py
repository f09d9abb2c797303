"""What is written is read back with other libraries."""

import csv

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import besov as bv
from besov.fields import Labels
from besov.io import Notation, read_targets, write_grid, write_points


def copy_through(tmp_path, rows, name):
    """Write `rows` as a file of targets on the line, and return the path of its output."""
    with (tmp_path / "at.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    targets = read_targets(tmp_path / "at.csv", bv.Euclidean(1), Labels(), Notation())
    write_points(tmp_path / name, targets.table, targets.numbers, {"mean": targets.points[:, 0] / 3})
    return tmp_path / name


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_text_passes_through_unchanged(tmp_path):
    texts = [
        "007",
        "1.50",
        "NA",
        "",
        "Zürich 駅",
        'a "b", c',
        "two\nlines",
        "a;b",
        "-1e-3",
        "+5",
        "-2,5",
        "-",
    ]
    rows = [["note", "x"], *([text, "1.0"] for text in texts)]
    assert [row[:2] for row in read_rows(copy_through(tmp_path, rows, "out.csv"))] == rows


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "-1+2", "\t=1"])
def test_text_does_not_become_a_formula(tmp_path, text):
    rows = read_rows(copy_through(tmp_path, [["x", "=name"], ["-1", text], ["2", "-3"]], "out.csv"))
    assert [row[:2] for row in rows] == [["x", "'=name"], ["-1", f"'{text}"], ["2", "-3"]]


@pytest.mark.parametrize("count", [0, 45_000])
def test_results_keep_every_digit(tmp_path, count):
    rows = read_rows(copy_through(tmp_path, [["x"], *([x] for x in range(count))], "out.csv"))
    assert rows[0] == ["x", "mean"]
    assert [float(row[1]) for row in rows[1:]] == [x / 3 for x in range(count)]


def test_points_as_netcdf_under_any_column_names(tmp_path):
    rows = [["", "x", "id", "mm/day", "row", "id", "(é)"], ["0", "6", "007", "2", "a", "b", "ü"]]
    with xr.open_dataset(copy_through(tmp_path, rows, "out.nc")) as out:
        found = [(column.attrs.get("long_name"), column.item()) for column in out.data_vars.values()]
    assert found == [*zip(rows[0], ["0", 6.0, "007", "2", "a", "b", "ü"], strict=True), (None, 2.0)]


@pytest.mark.parametrize("name", ["grid.csv", "grid.csv.gz", "grid.nc"])
def test_grids(tmp_path, name):
    x, y = np.arange(4) * 0.1, np.array([5.0, 6.0])
    mean = 10 * y[:, None] + np.arange(4)
    grid = xr.Dataset({"mean": (("y", "x"), mean), "std": (("y", "x"), mean / 2)}, {"x": x, "y": y})
    write_grid(tmp_path / name, grid)
    if name.endswith(".nc"):
        xr.testing.assert_identical(xr.load_dataset(tmp_path / name), grid)
    else:
        table = pd.read_csv(tmp_path / name, dtype={"x": str})
        assert list(table) == ["x", "y", "mean", "std"]
        assert list(table["x"]) == ["0", "0.1", "0.2", "0.3"] * 2
        assert_array_equal(table["y"], np.repeat(y, 4))
        assert_array_equal(table[["mean", "std"]], np.outer(mean.ravel(), [1, 0.5]))
    assert [path.name for path in tmp_path.iterdir()] == [name]
