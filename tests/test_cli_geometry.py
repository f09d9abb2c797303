"""The command on meshes, graphs and space-time gives what the library gives."""

import shlex
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from geometries import icosphere
from numpy.testing import assert_allclose

import besov as bv
from besov.cli import run
from besov.io import Notation, read_graph, read_mesh

GIVEN = "--value v --nu 1.5 --length 2 --variance 1 --noise 0.1 -q"
MODEL = {"kernel": bv.Matern(nu=1.5, length=2, variance=1), "noise_std": 0.1}
VERTICES, FACES = icosphere(2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    meshio.write_points_cells("ball.ply", VERTICES, [("triangle", FACES.astype(np.int32))])
    pd.DataFrame({"vertex": range(0, 160, 8), "v": VERTICES[:160:8, 0]}).to_csv("ball.csv", index=False)
    Path("edges.csv").write_text("source,target,weight\nb,a,1\na,c,2\nc,a,1\nc,d,1\n")
    Path("towns.csv").write_text("node,v\na,1\nd,3\nb,0.5\n")
    rng = np.random.default_rng(0)
    x, y, day = np.c_[rng.random((60, 2)), np.arange(60) % 4].T
    dates = [f"2011-07-0{number + 1:.0f}" for number in day]
    values = np.sin(3 * x + day / 3) + y + rng.normal(0, 0.05, 60)
    pd.DataFrame({"x": x, "y": y, "date": dates, "v": values}).to_csv("days.csv", index=False)


def besov(line):
    assert run(shlex.split(line)) == 0


def test_results_per_vertex():
    besov(f"fit ball.csv --mesh ball.ply {GIVEN} -o out.csv --plot out.png --save m.besov")
    field = bv.fit(bv.Mesh(VERTICES, FACES), range(0, 160, 8), VERTICES[:160:8, 0], **MODEL)
    table, vertices = pd.read_csv("out.csv"), np.arange(len(VERTICES))
    assert list(table) == ["vertex", "x", "y", "z", "mean", "std"]
    assert_allclose(table, np.c_[vertices, VERTICES, field.mean(vertices), field.std(vertices)], atol=1e-9)
    for name in ("out.vtu", "out.ply"):
        besov(f"predict m.besov -o {name}")
        assert_allclose(meshio.read(name).point_data["std"], table["std"])
    pd.DataFrame([[0.6, 0.64, 0.48]], columns=list("xyz")).to_csv("at.csv", index=False)
    besov("predict m.besov --at at.csv -o at_out.csv")
    assert_allclose(pd.read_csv("at_out.csv")["mean"], field.mean(field.domain.locate([0.6, 0.64, 0.48])))


def test_obj_with_quads_and_textures_and_one_without_faces():
    points = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0.4 0.5 0\n"
    Path("quad.obj").write_text(f"{points}vt 0 0\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1 4/1/1\n")
    Path("cloud.obj").write_text(points)
    assert read_mesh(Path("quad.obj")).faces.tolist() == [[0, 1, 2], [0, 2, 3]]
    Path("corners.csv").write_text("vertex,v\n0,1\n2,2\n")
    besov(f"fit corners.csv --mesh cloud.obj {GIVEN} -o out.vtu --plot out.png")
    field = bv.fit(bv.PointCloud([[0, 0], [1, 0], [1, 1], [0, 1], [0.4, 0.5]]), [0, 2], [1, 2], **MODEL)
    assert_allclose(meshio.read("out.vtu").point_data["mean"], field.mean(range(5)))


def test_results_per_named_node():
    besov(f"fit towns.csv --graph edges.csv {GIVEN} -o out.csv --plot out.png --save g.besov")
    adjacency = [[0, 1, 0, 0], [1, 0, 3, 0], [0, 3, 0, 1], [0, 0, 1, 0]]
    field, table = bv.fit(bv.Graph(adjacency), [1, 3, 0], [1, 3, 0.5], **MODEL), pd.read_csv("out.csv")
    assert table.node.tolist() == list("bacd")
    assert_allclose(table["mean"], field.mean(range(4)))
    besov("predict g.besov --at towns.csv -o at.nc")
    assert_allclose(xr.load_dataset("at.nc")["std"], field.std([1, 3, 0]))


def test_edges_listed_both_ways_count_once_and_numbers_are_sorted():
    Path("both.csv").write_text("from,to\n10,2\n2,10\n")
    Path("places.csv").write_text("id,x,y\n10,1,0\n7,5,5\n2,0,0\n")
    graph = read_graph(Path("both.csv"), Path("places.csv"), Notation())
    assert graph == bv.Graph(
        [[0, 0, 1], [0, 0, 0], [1, 0, 0]], coordinates=[[0, 0], [5, 5], [1, 0]], names=[2, 7, 10]
    )


def test_dates_are_days():
    besov("fit days.csv --value v --time date --at days.csv -o out.csv --save t.besov")
    table = pd.read_csv("out.csv")
    points = np.c_[table.x, table.y, 15156 + np.arange(60) % 4]
    field = bv.fit(bv.Product(bv.Euclidean(2), bv.Euclidean(1)), points, table.v)
    assert_allclose(table["mean"], field.mean(points), atol=1e-5)
    besov("predict t.besov --grid 0.5 -o all.nc --plot out.png")
    assert xr.load_dataset("all.nc").t.dt.day.values.tolist() == [1, 2, 3, 4]
    besov("predict t.besov --grid 0.5 --when 2011-07-02T12:00 -o noon.csv")
    noon = pd.read_csv("noon.csv")
    assert set(noon.t) == {"2011-07-02T12:00:00"}
    assert_allclose(noon["mean"], field.mean(np.c_[noon.x, noon.y, np.full(9, 15157.5)]), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("node,v\na,1\nz,2\n", "bad.csv --graph edges.csv", "line 3: 'z' is not a node"),
        ("vertex,v\n1,1\n162,2\n", "bad.csv --mesh ball.ply", "line 3"),
        ("x,y,z,v\n1,0,0,1\n1000,0,0,2\n", "bad.csv --mesh ball.ply", "line 3 is far from the mesh"),
        ("a,b\n0,1\n", "towns.csv --graph bad.csv", "source and target"),
        ("source,target,weight\na,b,-1\n", "towns.csv --graph bad.csv", "line 2: '-1' is no weight"),
        ("x,y,d,v\n0,0,01/07/2011,1\n", "bad.csv --time d", "line 2: '01/07/2011' is not a date"),
        ("", "ball.csv --mesh bad.csv", "cannot be read as a mesh"),
        ("", "ball.csv --mesh ball.ply --graph edges.csv", "together"),
        ("", "ball.csv --mesh ball.ply -o ball.ply", "overwrite an input"),
        ("", "ball.csv --mesh ball.ply --grid 1 -o out.nc", "leave out --grid"),
        ("", "days.csv --when 2011-07-01 -o out.nc", "--time"),
        ("", "days.csv --time date --when 3 -o out.nc", "not a date"),
    ],
)
def test_mistakes_get_one_line(text, line, message, capsys):
    Path("bad.csv").write_text(text)
    assert run(shlex.split(f"fit {line} --value v")) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
