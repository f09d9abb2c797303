"""`besov simulate` writes the library's draws."""

import re
import shlex
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from geometries import icosphere
from numpy.testing import assert_allclose, assert_array_equal

import besov as bv
from besov.cli import run
from besov.plot import draw

GIVEN, KERNEL = "--nu 1.5 --length 2", bv.Matern(nu=1.5, length=2, variance=1)
PLANE = f"{GIVEN} --domain plane --bounds 0,4,0,2 --grid 1"
SITES = np.array([[0.0, 0], [1, 2], [3, 1], [4, 0]])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("at.csv").write_text("sample,x,y,h\n007,0,0,1\nb,1,2,3\nc,3,1,2\nd,4,0,5\n")


def besov(line):
    assert run(shlex.split(line)) == 0


def test_a_kernel_on_a_grid():
    for name in ("out.nc", "out.csv"):
        besov(f"simulate {PLANE} --size 3 --seed 4 -o {name}")
    grid, table = xr.load_dataset("out.nc"), pd.read_csv("out.csv")
    assert dict(grid["sample"].sizes) == {"realization": 3, "y": 3, "x": 5}
    assert list(table) == ["x", "y", "sample_0", "sample_1", "sample_2"]
    expected = bv.prior(bv.Euclidean(2), KERNEL).sample(table[["x", "y"]], size=3, rng=4)
    assert_allclose(table.iloc[:, 2:].T, expected)
    assert_array_equal(grid["sample"].sel(x=table.x.to_xarray(), y=table.y.to_xarray()), expected)


def test_the_reported_seed_repeats_a_run(capsys):
    line = "simulate --domain earth --sigma 2 --length 2000 --grid 30"
    besov(f"{line} -o first.nc")
    seed = re.search(r"--seed (\d+)", capsys.readouterr().out)[1]
    besov(f"{line} --seed {seed} -o again.nc")
    besov(f"{line} -o other.nc")
    first, again, other = (xr.load_dataset(f"{name}.nc") for name in ("first", "again", "other"))
    assert (first["sample"].shape, first.seed) == ((1, 7, 12), int(seed))
    assert first.identical(again)
    assert not first.equals(other)


def test_a_kernel_at_points():
    for name in ("out.nc", "out.csv"):
        besov(f"simulate {GIVEN} --variance 9 --at at.csv --size 2 --seed 0 -o {name}")
    expected = bv.prior(bv.Euclidean(2), 9 * KERNEL).sample(SITES, size=2, rng=0)
    table, dataset = pd.read_csv("out.csv", dtype={"sample": str}), xr.load_dataset("out.nc")
    assert table["sample"][0] == dataset["sample_"][0] == "007"
    assert_allclose(table[["sample_0", "sample_1"]].T, expected)
    assert_array_equal(dataset["sample"].transpose("realization", "row"), expected)


def test_a_model_gives_draws_through_its_exact_data():
    besov(f"fit at.csv --value h {GIVEN} --variance 1 --noise 0 --save m.besov")
    besov("simulate m.besov --grid 1 --size 5 --seed 0 -o out.nc --plot out.png")
    draws, nodes = xr.load_dataset("out.nc")["sample"], [(x, y) for y in range(3) for x in range(5)]
    assert_allclose(draws.sel(x=1, y=2), 3, atol=1e-4)
    assert_array_equal(draws.to_numpy().reshape(5, 15), bv.load("m.besov").sample(nodes, size=5, rng=0))


def test_a_model_with_covariates():
    covariates = pd.DataFrame({"h": [1, 3, 2, 5]})
    field = bv.fit(bv.Euclidean(2), SITES, [1, 2, 0, 4], kernel=KERNEL, noise_std=0.1, covariates=covariates)
    field.save("m.besov")
    besov("simulate m.besov --at at.csv --seed 1 -o out.csv")
    assert_allclose(pd.read_csv("out.csv").sample_0, field.sample(SITES, rng=1, covariates=covariates)[0])


def test_a_model_through_time():
    rows = [f"{x},2011-07-0{day},{np.sin(x / 2 + day / 3)}" for x in range(6) for day in range(1, 5)]
    Path("days.csv").write_text("\n".join(["x,date,v", *rows]))
    besov("fit days.csv --value v --coords x --time date --nu 1.5 --noise 0.01 --save m.besov")
    besov("simulate m.besov --grid 1 --when 2011-07-02,2011-07-03 --size 2 --seed 0 -o out.nc --plot out.png")
    draws = xr.load_dataset("out.nc")["sample"]
    assert_allclose(draws.sel(t="2011-07-03", x=2), [np.sin(2)] * 2, atol=0.04)


def test_a_mesh_and_a_graph():
    vertices, faces = icosphere(1)
    meshio.write_points_cells("ball.ply", vertices, [("triangle", faces.astype(np.int32))])
    besov(f"simulate --mesh ball.ply {GIVEN} --size 2 --seed 0 -o out.vtu --plot out.png")
    expected = bv.prior(bv.Mesh(vertices, faces), KERNEL).sample(range(len(vertices)), size=2, rng=0)
    assert_allclose(meshio.read("out.vtu").point_data["sample_1"], expected[1])
    Path("edges.csv").write_text("source,target\nb,a\na,c\n")
    besov(f"simulate --graph edges.csv {GIVEN} --seed 0 -o out.csv")
    table, path = pd.read_csv("out.csv"), bv.Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    assert table.node.tolist() == list("bac")
    assert_allclose(table.sample_0, bv.prior(path, KERNEL).sample(range(3), rng=0)[0])


def test_the_picture_shows_the_first_draws_on_one_scale():
    besov(f"simulate {PLANE} --size 5 --seed 0 -o out.nc")
    grid = xr.load_dataset("out.nc")
    maps = [axes.collections[0] for axes in draw(bv.prior(bv.Euclidean(2), KERNEL), grid).axes[::2]]
    assert_array_equal([cells.get_array() for cells in maps], grid["sample"][:4])
    assert len({cells.get_clim() for cells in maps}) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (PLANE, "go nowhere"),
        ("--domain earth -o out.nc", "--length and --nu"),
        (f"{GIVEN} -o out.nc", "--domain earth"),
        (f"{GIVEN} --domain plane -o out.nc", "--bounds"),
        ("at.csv --nu 1 -o out.nc", "Leave out --nu"),
        (f"{GIVEN} --at at.csv -o out.csv --plot out.png", "--plot shows a grid"),
        (f"{GIVEN} --at at.csv -o at.csv", "overwrite an input"),
        (f"{GIVEN} --domain earth --grid 0.1 --size 1000 -o out.nc", "wider --grid"),
        (f"{PLANE} --size 0 -o out.nc", "--size"),
        (f"{PLANE} --seed -1 -o out.nc", "--seed"),
    ],
)
def test_mistakes_get_one_line_and_no_file(line, message, capsys):
    assert run(["simulate", *shlex.split(line)]) != 0
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert [path.name for path in Path().iterdir()] == ["at.csv"]
