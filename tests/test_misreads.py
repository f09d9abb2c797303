"""Input that is easy to take for something else."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import besov as bv
from besov import distributed, io
from besov.cli import run
from besov.fields import Labels

ROWS = "101,31,5\n102,33,6\n104,32,7\n"


def read(folder, content, coordinates=(), value="3", **options):
    (folder / "in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    wanted = Labels(value=value, coordinates=coordinates)
    return io.read_measurements(folder / "in.csv", wanted, io.Notation(), **options)


def test_a_table_with_y_before_x_is_not_transposed():
    table = pd.DataFrame({"y": [100, 101, 102], "x": [0, 2, 1], "v": [1, 2, 4]})
    field = bv.fit(bv.Euclidean(2), table, "v", kernel=bv.Matern(nu=1.5, length=2, variance=1), noise_std=0)
    grid = field.grid(1)
    assert_allclose(grid["mean"].sel(x=2, y=101), 2)
    assert_allclose(field.mean(grid), grid["mean"].values.ravel())


def test_coordinates_are_found_in_an_index_and_in_one_row():
    table = pd.DataFrame({"lat": [10, 20], "lon": [50, 70], "v": [1, 2], "a": [3, 5], "b": [8, 7], "id": "s"})
    indexed, kernel = table.set_index(["lat", "lon"]), bv.Matern(nu=1.5, length=1, variance=1)
    field = bv.fit(bv.Sphere(), indexed[["v", "a", "b"]], "v", kernel=kernel, noise_std=0)
    assert field.points.tolist() == [[50, 10], [70, 20]]
    assert_allclose(field.mean(indexed[["a", "b"]]), [1, 2])
    for row in (table.iloc[1], table[["lat", "lon"]].iloc[1]):
        assert_allclose(field.mean(row), [2])


def test_the_values_never_stand_in_for_a_coordinate():
    with pytest.raises(bv.InputError, match="'v' holds the values"):
        bv.fit(bv.Euclidean(2), pd.DataFrame({"x": [0, 1], "v": [1, 2]}), "v")
    with pytest.raises(bv.InputError, match="values names the column 'v'"):
        bv.fit(bv.Euclidean(1), {"x": [0, 1], "v": [1, 2]}, "v")


@pytest.mark.parametrize("names", [("y", "x"), ("northing", "easting"), ("lat", "lon")])
def test_coords_with_y_before_x_are_not_transposed(tmp_path, names):
    data = read(tmp_path, f"{','.join(names)},v\n{ROWS}", names, domain="plane")
    targets = io.read_targets(data.path, data.domain, data.labels, io.Notation(), names)
    assert data.points[0].tolist() == targets.points[0].tolist() == [31, 101]


@pytest.mark.parametrize(
    ("header", "rows", "first"),
    [
        ("Longitude (°W),Latitude (°S),v", ROWS, [-101, -31]),
        ("lon,lat,v\ndegW,degN,m", ROWS, [-101, 31]),
        ("lon (W),lat,v", ROWS.replace("10", "-10"), [-101, 31]),
        ("lon (E/W),lat (N/S),v", ROWS, [101, 31]),
    ],
)
def test_a_header_may_give_the_hemisphere(tmp_path, header, rows, first):
    assert read(tmp_path, f"{header}\n{rows}", ("1", "2"), domain="earth").points[0].tolist() == first


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["n €", "Å"])
def test_a_few_symbols_among_digits_are_decoded(tmp_path, name, encoding):
    content = f"x,y,{name},place\n" + ROWS.replace("\n", f",{name}\n")
    assert read(tmp_path, content.encode(encoding)).labels.value == name


def test_dates_need_no_leading_zeros(tmp_path):
    content = "x,y,v,day\n0,0,1,1970/1/2\n1,0,2,1970-1-3 6:00\n0,1,3,1970-01-03T00:00:00.5\n"
    assert_array_equal(read(tmp_path, content, time="day").points[:, 2], np.array([1, 2.25, 2 + 0.5 / 86400]))


def test_a_fill_among_the_coordinates_of_a_partitioned_table_is_refused():
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(50, 3)), columns=["x", "y", "v"])
    table.loc[7, "y"] = -9999
    with dask.config.set(scheduler="synchronous"), pytest.raises(bv.InputError, match="'y' holds -9999"):
        distributed.fit(bv.Euclidean(2), dd.from_pandas(table, npartitions=2), "v")


def test_the_command_takes_a_noise_for_each_value(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("x,y,a,b\n0,0,1,5\n1,0,2,7\n0,1,4,6\n")
    options = "--value a,b --nu 1.5 --length 1 --variance 1 --noise"
    assert run(f"fit in.csv --save in.besov {options} 0.1,0.2".split()) == 0
    assert_allclose(bv.load("in.besov").noise_std, [0.1, 0.2])
    assert run(f"validate in.besov {options} 0.1".split()) == 1
    assert "is a saved field" in capsys.readouterr().err
