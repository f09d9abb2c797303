"""`besov design` writes the library's designs."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import hills

import besov as bv
from besov.cli import run

GIVEN, KERNEL = "--nu 1.5 --length 0.4 --variance 1", bv.Matern(nu=1.5, length=0.4, variance=1)
SITES = np.random.default_rng(0).random((12, 2))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": SITES[:, 0], "y": SITES[:, 1], "rain": hills(SITES)}).to_csv("data.csv", index=False)
    Path("plots.csv").write_text("name,x,y\n007,0.5,0.5\nb,3,3\nc,3,3.01\nd,-2,0\n")


def besov(line):
    assert run(shlex.split(line)) == 0


def test_from_measurements_and_from_a_saved_field(capsys):
    besov(f"fit data.csv --value rain {GIVEN} --noise 0.1 --save rain.besov")
    besov(f"design data.csv --value rain {GIVEN} --noise 0.1 -n 5 -o first.csv")
    besov("design rain.besov --count 5 -o second.csv --plot map.png")
    expected = bv.design.greedy(bv.load("rain.besov"), 5)
    for name in ("first.csv", "second.csv"):
        table = pd.read_csv(name)
        assert list(table) == ["x", "y", "worst_error"]
        assert_allclose(table, np.column_stack([expected.points, expected.errors[1:]]))
    assert f"falls from {expected.errors[0]:.4g} to {expected.errors[-1]:.4g}" in capsys.readouterr().out
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_candidates_keep_their_columns():
    besov(f"design --sites data.csv --candidates plots.csv {GIVEN} -n 4 -o out.csv")
    table = pd.read_csv("out.csv", dtype={"name": str})
    assert list(table) == ["name", "x", "y", "worst_error"]
    assert list(table.name[2:]) == ["007", {"b": "c", "c": "b"}[min(table.name[:2])]]


def test_a_mask_with_a_hole_across_the_date_line():
    rings = [[[170, 0], [190, 0], [190, 20], [170, 20]], [[175, 5], [185, 5], [185, 15], [175, 15]]]
    feature = {"type": "Feature", "geometry": {"type": "MultiPolygon", "coordinates": [rings]}}
    Path("area.json").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    Path("ships.csv").write_text("lon,lat\n-172,10\n180,10\n0,10\n")
    besov("design --domain earth --mask area.json -n 30 -o out.csv")
    offsets = np.abs(pd.read_csv("out.csv")[["lon", "lat"]] - [180, 10]).max(axis=1)
    assert offsets.between(5, 10).all()
    besov("design --candidates ships.csv --mask area.json --length 100 -n 1 -o out.csv")
    assert pd.read_csv("out.csv").lon.item() == -172


def test_sites_without_values_mark_out_the_map():
    Path("alps.csv").write_text("lon,lat\n6,45\n15,48\n9,46\n")
    besov("design --sites alps.csv -n 4 -o out.csv")
    table = pd.read_csv("out.csv")
    assert (table.lon.between(6, 15) & table.lat.between(45, 48)).all()


def test_nodes_of_a_graph_are_named():
    Path("edges.csv").write_text("source,target\na,b\nb,c\nc,d\n")
    Path("used.csv").write_text("node\na\n")
    besov("design --graph edges.csv --sites used.csv --length 2 -n 1 -o out.csv")
    assert pd.read_csv("out.csv").node.item() == "d"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data.csv -n 3 -o out.csv", "add --value"),
        ("data.csv --value rain -n 3", "go nowhere"),
        ("data.csv --value rain -n 3 -o data.csv", "overwrite an input"),
        ("-n 3 -o out.csv", "--domain"),
        ("--domain plane -n 3 -o out.csv", "bounds"),
        ("--domain earth --trend linear -n 3 -o out.csv", "--trend is for fitting"),
        ("--domain earth --mask data.csv -n 3 -o out.csv", "as GeoJSON"),
        ("--candidates plots.csv -n 5 -o out.csv", "only 4 candidates"),
    ],
)
def test_bad_requests_are_refused(capsys, line, message):
    assert run(["design", *shlex.split(line)]) != 0
    assert message in capsys.readouterr().err
    assert not Path("out.csv").exists()
