"""The command gives what the library gives, and fails early in one line."""

import io
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import besov as bv
from besov.cli import run

EARTH = bv.Sphere(radius=6371)
EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "magnetic_field.csv"
FIT = "fit in.csv --value temp"
GIVEN = "--length 900 --variance 2 --noise 0.2"
PARAMETERS = {"length": 900, "variance": 2}


@pytest.fixture(autouse=True)
def stations(tmp_path, monkeypatch):
    """Work in a folder that holds these measurements as in.csv, and the first four as at.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    lon, lat, height, sd = rng.uniform((0, 40, 0, 0.05), (20, 55, 2, 0.3), (40, 4)).round(3).T
    temp = (np.sin(lon / 3) + np.cos(lat / 4) - 0.3 * height + rng.normal(0, sd)).round(3)
    ids = [f"{number:03}" for number in range(40)]
    table = pd.DataFrame({"id": ids, "lon": lon, "lat": lat, "height": height, "sd": sd, "temp": temp})
    table.to_csv("in.csv", index=False)
    table[:4].to_csv("at.csv", index=False)
    return table


@pytest.fixture
def besov(capsys):
    """Run a command line, check its exit status, and return what it printed."""

    def call(line, status=0):
        actual = run(shlex.split(line))
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return call


def sites(table):
    return table[["lon", "lat"]]


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_the_example_job(besov):
    printed = besov(
        f"fit {shlex.quote(str(EXAMPLE))} --value intensity_nt --grid 2 -o field.nc --plot field.png"
    )
    table = pd.read_csv(EXAMPLE)
    field = bv.fit(EARTH, sites(table), table["intensity_nt"])
    grid = xr.load_dataset("field.nc")
    xr.testing.assert_allclose(grid.drop_vars("crs"), field.grid(2))
    assert str(field.report) in printed.out
    assert printed.err == ""
    assert Path("field.png").read_bytes().startswith(b"\x89PNG")
    # The noise that the example's script added, and the South Atlantic Anomaly.
    assert field.noise_std == pytest.approx(150, rel=0.15)
    weakest = grid["mean"][grid["mean"].argmin(...)]
    assert_allclose([weakest["lon"], weakest["lat"]], [-60, -26], atol=6)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("", {}),
        (f"--nu 1.5 {GIVEN}", {"kernel": bv.Matern(nu=1.5, **PARAMETERS), "noise_std": 0.2}),
        (f"--kernel besov --sigma 2 {GIVEN}", {"kernel": bv.Besov(sigma=2, **PARAMETERS), "noise_std": 0.2}),
        (f"--sigma 2 {GIVEN}", {"kernel": bv.Besov(sigma=2, **PARAMETERS), "noise_std": 0.2}),
        ("--nu inf --trend none", {"kernel": bv.Matern(nu=np.inf), "trend": None}),
        (
            "--nu 1 --trend linear --solver dense --tolerance 0.01",
            {"kernel": bv.Matern(nu=1), "trend": "linear"},
        ),
    ],
)
def test_predictions_at_sites_are_the_library_s(besov, stations, options, arguments):
    besov(f"{FIT} --at at.csv -o out.csv {options}")
    field, targets = bv.fit(EARTH, sites(stations), stations["temp"], **arguments), sites(stations[:4])
    expected = [field.mean(targets), field.std(targets), field.std(targets, noise=True)]
    assert_allclose(pd.read_csv("out.csv")[["mean", "std", "std_obs"]].T, expected, rtol=1e-6)
    written = Path("out.csv").read_text().splitlines()
    assert [line.rsplit(",", 3)[0] for line in written] == Path("at.csv").read_text().splitlines()


def test_a_saved_model_finds_its_covariates_and_errors(besov, stations):
    targets = stations[:4].assign(sd=[0.5, 0.0, 1.0, np.nan])
    targets[targets.columns[::-1]].to_csv("at.csv", index=False)
    besov(f"{FIT} --nu 1.5 {GIVEN} --covariates height --error sd --save m.besov --at at.csv -o fit.csv")
    besov("predict m.besov --at at.csv -o predict.csv")
    assert Path("predict.csv").read_bytes() == Path("fit.csv").read_bytes()
    known = {"error_std": stations["sd"], "covariates": stations[["height"]], "noise_std": 0.2}
    field = bv.fit(EARTH, sites(stations), stations["temp"], kernel=bv.Matern(nu=1.5, **PARAMETERS), **known)
    out = pd.read_csv("predict.csv")
    assert_allclose(out["mean"], field.mean(sites(targets), covariates=targets[["height"]]))
    typical = np.mean(stations["sd"] ** 2)
    assert_allclose(out["std_obs"] ** 2, out["std"] ** 2 + 0.2**2 + np.array([0.25, 0, 1, typical]))


def test_a_model_saved_from_python(besov, stations):
    field = bv.fit(EARTH, sites(stations), stations["temp"], kernel=bv.Matern(nu=1.5))
    field.save("m.besov")
    besov("predict m.besov --grid 5 --bounds -10,10,40,50 -o grid.csv.gz")
    out = pd.read_csv("grid.csv.gz")
    assert sorted(map(tuple, sites(out).to_numpy())) == [
        (x, y) for x in range(-10, 11, 5) for y in (40, 45, 50)
    ]
    assert_allclose(out["mean"], field.mean(sites(out)))
    Path("at.csv").write_text("b,a\n45,3\n")
    besov("predict m.besov --at at.csv --coords a,b -o out.nc")
    assert_allclose(xr.load_dataset("out.nc")["mean"], field.mean([[3, 45]]))


def test_missing_values_are_one_plain_warning_even_when_quiet(besov, stations):
    gaps = stations.assign(day=1, temp=[np.nan, -9999, *stations["temp"][2:]])
    pd.concat([gaps, stations.assign(day=2)]).to_csv("in.csv", index=False)
    printed = besov(f"{FIT} --where day=1 --missing -9999 --save m.besov --quiet")
    assert printed.out == ""
    assert printed.err.startswith("warning: Left out 2 rows")
    assert printed.err.count("\n") == 1
    assert_allclose(bv.load("m.besov").values, stations["temp"][2:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o in.csv", "overwrite an input"),
        ("--at at.csv -o ./at.csv", "overwrite an input"),
        ("--save link.csv", "overwrite an input"),
        ("-o a.nc --save a.nc", "both name a.nc"),
        ("-o nowhere/a.nc", "does not exist"),
        ("--save .", "is a folder"),
        ("-o a.xlsx", ".nc, .csv, .csv.gz"),
        ("--plot a.jpg", ".png"),
        ("--grid 1", "Add -o"),
        ("--at at.csv", "Add -o"),
        ("--at at.csv --grid 1 -o a.csv", "not both"),
        ("--at absent.csv -o a.csv", "no such file"),
        ("--at gap.csv -o a.csv", "gap.csv, column 'lat', line 3"),
        ("--at results.csv -o a.csv", "already has a column 'mean'"),
        ("--at gap.csv -o a.csv --covariates height", "gap.csv has no column 'height'"),
        ("--grid 0 -o a.nc", "positive"),
        ("--grid 1e-5 -o a.nc", "cells"),
        ("--bounds 1,2,3 -o a.nc", "--bounds takes"),
        ("--bounds 0,9,0,95 -o a.nc", "--bounds is outside"),
        ("--bounds 170,-170,0,9 -o a.nc", "date line"),
        ("--covariates height -o a.nc", "covariates"),
        ("--covariates temp", "cannot also be"),
        ("--coords lon,lat,height --domain plane --plot a.png", "one or two coordinates"),
        ("--coords lon,lat,height --domain earth", "two coordinates"),
        ("--where day", "COLUMN=VALUE"),
        ("--kernel besov --nu 1", "no --nu"),
        ("--length -1", "length"),
        ("--like at.csv -o a.nc", "--like takes a grid"),
        ("--like at.csv --grid 1 -o a.nc", "together"),
        ("--like at.csv -o at.csv", "overwrite an input"),
        ("--at at.csv -o a.tif", "only a grid"),
        ("--mask -1 -o a.nc", "--mask takes"),
        ("--quantiles 5,95 -o a.nc", "between 0 and 1"),
        ("--crs swiss -o a.tif", "not a coordinate reference system"),
        ("--crs EPSG:2056 -o a.tif", "--domain plane"),
        ("--value temp", "twice"),
        ("--units K,m", "one for each"),
        ("--separator ab", "one character"),
        ("--encoding klingon", "--encoding klingon"),
    ],
)
def test_mistakes_are_found_before_the_fit(besov, monkeypatch, options, cause):
    Path("gap.csv").write_text("lon,lat\n1,2\n3,\n")
    Path("results.csv").write_text("lon,lat,mean\n1,2,3\n")
    Path("link.csv").hardlink_to("in.csv")
    before = files()
    monkeypatch.setattr("besov.fields.fit", raising(AssertionError("the fit began")))
    printed = besov(f"{FIT} {options}", status=1)
    assert printed.err.startswith("error: ")
    assert printed.err.count("\n") == 1
    assert cause in printed.err
    assert files() == before


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("fit in.csv", 2, "--value"),
        (f"{FIT} --gird 1", 2, "--gird"),
        (f"{FIT} --kernel cubic", 2, "cubic"),
        (f"{FIT} --solver magic", 1, "no solver 'magic'"),
        (f"{FIT} --noise -1", 1, "--noise must be"),
        ("predict in.csv -o a.nc", 1, "not a besov model"),
    ],
)
def test_other_failures_are_one_line(besov, line, status, cause):
    (message,) = besov(line, status).err.splitlines()
    assert cause in message


def test_the_library_s_errors_name_lines_and_columns(besov):
    Path("in.csv").write_text("x,y,one,temp\n0,0,1,\n\n1,1,1,2\n2,0,1,3\n1,1,1,4\n")
    message = besov(f"{FIT} --noise 0", status=1).err
    assert "lines 4, 6" in message
    assert "--noise 0" in message
    assert "'one'" in besov(f"{FIT} --covariates one", status=1).err


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (MemoryError(), 1, "Out of memory"),
        (bv.SolveError("No\nluck."), 1, "No luck."),
        (OSError(28, "No space left on device", "a.nc"), 1, "a.nc: No space left"),
    ],
)
def test_the_model_and_old_outputs_survive_a_failed_prediction(besov, monkeypatch, error, status, message):
    Path("a.nc").write_text("old")
    monkeypatch.setattr(bv.Field, "grid", raising(error))
    (line,) = besov(f"{FIT} --nu 1 {GIVEN} --save m.besov -o a.nc", status).err.strip().splitlines()
    assert message in line
    assert bv.load("m.besov").labels.value == "temp"
    assert Path("a.nc").read_text() == "old"


@pytest.mark.parametrize("quiet", ["", "--quiet"])
def test_a_terminal_shows_progress_unless_quiet(besov, monkeypatch, quiet):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setattr(sys, "stderr", terminal)
    besov(f"{FIT} --nu 1 {GIVEN} --grid 5 -o [bold]a.csv {quiet}")
    assert ("Writing [bold]a.csv" in terminal.getvalue()) == (not quiet)


def test_version(besov):
    assert besov("--version").out == f"besov {bv.__version__}\n"


def imported_by(*lines):
    """Return the top-level packages that a new process has loaded after these command lines."""
    code = (
        "import sys; from besov.cli import run; "
        "assert not any(run(line.split()) for line in sys.argv[1:]); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, *lines], capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in done.stdout.splitlines()[-1].split()}


def test_help_loads_no_numerical_library():
    loaded = imported_by("--help", "fit --help", "predict --help", "--version")
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "pandas", "xarray", "matplotlib", "numba"}


def test_a_small_job_needs_no_compiler():
    loaded = imported_by(f"{FIT} --save m.besov -o a.nc --plot a.png")
    assert "matplotlib" in loaded
    assert "numba" not in loaded


def test_swiss_rainfall_beats_the_training_mean(besov, shared_data):
    train, test = (shlex.quote(str(shared_data(f"sic97_{part}.csv"))) for part in ("train", "test"))
    besov(f"fit {train} --value rainfall --coords x,y --at {test} -o out.csv")
    out = pd.read_csv("out.csv")
    errors = out["mean"] - out["rainfall"]
    # The training mean has an RMSE of 111.1.
    assert np.sqrt(np.mean(errors**2)) < 65
    assert 0.88 < np.mean(np.abs(errors) < 1.96 * out["std_obs"]) < 0.99
