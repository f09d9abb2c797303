"""GDAL, xarray and pandas find each result where the field has it."""

import io
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.warp
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import besov as bv
from besov.cli import run

GIVEN = "--nu 1.5 --variance 2 --noise 0.2 --save m.besov -q"
GLOBE = f"fit in.csv --value temp --domain earth --length 300 {GIVEN}"
FLAT = f"fit in.csv --value temp --domain plane --length 3e5 {GIVEN}"
UTM = "EPSG:32632"
AT_SITES = "--domain earth --nu 1.5 --save m.besov --at in.csv -o out.csv"


@pytest.fixture(autouse=True)
def stations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lon, lat, height, rain = np.random.default_rng(0).uniform((6, 44, 0, 1), (12, 48, 2, 3), (30, 4)).T
    x, y = rasterio.warp.transform("EPSG:4326", UTM, lon, lat)
    temp = np.sin(lon) + np.cos(lat) - height
    columns = {
        "lon": lon,
        "lat": lat,
        "x": x,
        "y": y,
        "height": height,
        "temp (°C)": temp,
        "rain": np.exp(rain + lon / 3),
    }
    table = pd.DataFrame({"id": [f"{number:03}" for number in range(30)], **columns})
    table.to_csv("in.csv", index=False)
    return table


def besov(line, status=0):
    assert run(shlex.split(line)) == status
    return bv.load("m.besov") if Path("m.besov").exists() else None


def centres(raster):
    """Return the centres of a raster's cells as GDAL places them, row by row."""
    rows, columns = np.indices(raster.shape).reshape(2, -1)
    return np.column_stack(rasterio.transform.xy(raster.transform, rows, columns))


def template(crs=UTM, values=None):
    place = rasterio.Affine(50_000.1, 0, 300_000.7, 0, -40_000, 5_300_000)
    with rasterio.open("like.tif", "w", "GTiff", 7, 5, 1, crs, place, "float32", nodata=-9999) as raster:
        raster.write(np.zeros((5, 7)) if values is None else values, 1)
    return place


@pytest.mark.parametrize(("name", "source"), [("a.tif", "a.tif"), ("a.nc", "netcdf:a.nc:mean")])
@pytest.mark.parametrize(
    ("job", "code"),
    [
        (f"{GLOBE} --grid 0.5", 4326),
        (f"{GLOBE} --grid 5 --bounds 170,200,-10,5", 4326),
        (f"{FLAT} --grid 50000 --crs {UTM}", 32632),
    ],
    ids=["earth", "date line", "plane"],
)
def test_gdal_places_each_cell(job, code, name, source):
    field = besov(f"{job} -o {name}")
    with rasterio.open(source) as raster:
        assert raster.crs.to_epsg() == code
        assert raster.transform.e < 0
        assert raster.units[0] == "degC"
        assert_allclose(raster.read(1).ravel(), field.mean(centres(raster)), atol=1e-9)


def test_a_geotiff_of_the_plane_asks_for_its_system(capsys):
    besov(f"{FLAT} --grid 50000 -o a.tif")
    assert "--crs" in capsys.readouterr().err
    with rasterio.open("a.tif") as raster:
        assert (raster.crs, raster.descriptions) == (None, ("mean", "std"))


@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
def test_xarray_finds_units_and_parameters(name):
    for _ in range(2):
        field = besov(f"{GLOBE} --grid 1 -o {name}")
    grid = xr.load_dataset(name)
    xr.testing.assert_allclose(grid.drop_vars("crs"), field.grid(1))
    assert [grid[each].units for each in ("lon", "lat", "mean", "std")] == [
        "degrees_east",
        "degrees_north",
        "degC",
        "degC",
    ]
    assert grid[grid["mean"].grid_mapping].grid_mapping_name == "latitude_longitude"
    assert [grid.attrs[each] for each in ("kernel_nu", "kernel_length", "noise_std", "sites")] == [
        1.5,
        300,
        0.2,
        30,
    ]
    assert sorted(path.name for path in Path().iterdir()) == [name, "in.csv", "m.besov"]


def test_parquet_of_a_grid_and_of_sites(stations):
    field = besov(f"{GLOBE} --grid 1 -o grid.parquet")
    grid = pd.read_parquet("grid.parquet")
    assert_allclose(grid["std"], field.std(grid[["lon", "lat"]]))
    assert grid.attrs["kernel_length"] == 300
    besov("predict m.besov --at in.csv -o out.parquet")
    out = pd.read_parquet("out.parquet")
    assert out["id"].tolist() == stations["id"].tolist()
    assert_allclose(out["mean"], field.mean(out[["lon", "lat"]]))


def test_a_store_never_replaces_another_folder_or_an_input(capsys):
    Path("notes.zarr").mkdir()
    Path("notes.zarr/mine.txt").write_text("keep")
    besov(f"{GLOBE} -o notes.zarr", 1)
    assert "not a Zarr store" in capsys.readouterr().err
    besov(f"{GLOBE} --grid 2 -o a.zarr")
    Path("in.csv").rename("a.zarr/in.csv")
    for line in ("--at a.zarr/in.csv -o a.zarr", "--like a.zarr -o a.zarr/zarr.csv"):
        besov(f"predict m.besov {line}", 1)
        assert "overwrite an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("a.zarr", "xarray.backends.zarr.ZarrStore.set_variables"),
        ("a.tif", "rasterio.io.DatasetWriter.set_band_unit"),
        ("a.parquet", "besov.io.sheets.announce"),
        ("a.csv", "besov.io.sheets.announce"),
    ],
)
def test_a_write_that_fails_midway_leaves_the_older_file(monkeypatch, name, step):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    besov(f"{GLOBE} --grid 2 -o {name}")
    before = contents()
    monkeypatch.setattr(step, fail)
    besov(f"predict m.besov --grid 1 -o {name}", 1)
    assert contents() == before


@pytest.mark.parametrize("job", [GLOBE, FLAT], ids=["from the earth", "on the plane"])
def test_like_a_projected_raster(job):
    place = template()
    field = besov(f"{job} --like like.tif -o a.tif")
    besov("predict m.besov --like a.tif -o a.nc")
    besov("predict m.besov --like a.nc -o b.tif")
    for source in ("a.tif", "netcdf:a.nc:mean", "b.tif"):
        with rasterio.open(source) as raster:
            assert (raster.shape, raster.crs.to_epsg()) == ((5, 7), 32632)
            assert raster.transform == place or source.startswith("netcdf")
            points = centres(raster)
            if job == GLOBE:
                points = np.transpose(rasterio.warp.transform(UTM, "EPSG:4326", *points.T))
            assert_allclose(raster.read(1).ravel(), field.mean(points), atol=1e-7)


def test_like_a_raster_that_holds_the_covariate():
    heights = np.arange(35.0).reshape(5, 7) / 16
    template(values=np.where(heights == 1, -9999, heights))
    field = besov(f"{FLAT} --covariates height --like like.tif -o a.tif --plot a.png")
    with rasterio.open("a.tif") as raster:
        expected = field.mean(centres(raster), covariates=heights.ravel())
        assert_allclose(raster.read(1).ravel(), np.where(heights.ravel() == 1, np.nan, expected))


def test_like_a_model_s_uneven_or_curved_grid(capsys):
    lat, lon = [47.0, 46.5, 44.0], [366.0, 368.0]
    xr.Dataset(coords={"latitude": lat, "longitude": lon, "time": [1, 2]}).to_netcdf("like.nc")
    field = besov(f"{GLOBE} --like like.nc -o a.nc")
    mean = xr.load_dataset("a.nc")["mean"]
    assert (mean.dims, mean.latitude.values.tolist()) == (("latitude", "longitude"), lat)
    assert_allclose(mean.sel(latitude=46.5, longitude=368), field.mean([8, 46.5]))
    besov("predict m.besov --like like.nc -o a.tif", 1)
    assert "evenly spaced" in capsys.readouterr().err
    curved = np.random.default_rng(0).uniform((6, 44), (12, 48), (3, 4, 2))
    xr.Dataset({"lon": (("j", "i"), curved[..., 0]), "lat": (("j", "i"), curved[..., 1])}).to_netcdf(
        "like.nc"
    )
    besov("predict m.besov --like like.nc -o a.csv")
    out = pd.read_csv("a.csv")
    assert_allclose(
        out[["lon", "lat", "mean"]], np.c_[curved.reshape(-1, 2), field.mean(curved.reshape(-1, 2))]
    )


def test_a_template_past_the_limit_is_refused_from_its_header(capsys):
    place = rasterio.Affine(1, 0, 5, 0, -1, 5)
    rasterio.open("like.tif", "w", "GTiff", 10**5, 10**5, 1, UTM, place, "uint8", sparse_ok=True).close()
    besov(f"{FLAT} --like like.tif -o a.tif", 1)
    assert "10,000,000,000 cells, and the limit is" in capsys.readouterr().err


def test_the_mask_measures_along_the_earth(stations):
    field = besov(f"{GLOBE} --grid 10 --bounds -180,180,-90,90 --mask 5000 -o a.csv")
    out = pd.read_csv("a.csv")
    (lon, lat), (site_lon, site_lat) = (
        np.radians(table[["lon", "lat"]].to_numpy().T) for table in (out, stations)
    )
    cosines = np.outer(np.sin(lat), np.sin(site_lat)) + np.outer(np.cos(lat), np.cos(site_lat)) * np.cos(
        lon[:, None] - site_lon
    )
    near = 6371 * np.arccos(cosines.max(axis=1)) <= 5000
    assert_allclose(out["mean"], np.where(near, field.mean(out[["lon", "lat"]]), np.nan))
    Path("at.csv").write_text("lon,lat\n9,46\n9,0\n")
    besov("predict m.besov --at at.csv --mask auto -o out.csv")
    assert Path("out.csv").read_text().splitlines()[2] == "9,0,,,"
    besov("simulate m.besov --size 2 --grid 10 --bounds -180,180,-90,90 --mask 5000 -o draws.nc")
    assert_array_equal(xr.load_dataset("draws.nc")["sample"].notnull().values.reshape(2, -1), [near, near])


def test_several_values_with_blanks_and_errors(stations):
    stations.assign(rain=stations["rain"].where(stations.index > 4), su=0.1, sv=2.0).to_csv(
        "in.csv", index=False
    )
    field = besov(f"fit in.csv --value temp,rain --error su,sv --units K,mm {AT_SITES}")
    assert np.isnan(field.values).sum(axis=0).tolist() == [0, 5]
    out, sites = pd.read_csv("out.csv"), stations[["lon", "lat"]]
    assert_allclose(out[["temp_mean", "rain_mean"]], field.mean(sites))
    assert_allclose(out[["temp_std_obs", "rain_std_obs"]], field.std(sites, noise=True, error_std=[0.1, 2]))
    besov("predict m.besov --grid 1 -o a.tif")
    with rasterio.open("a.tif") as raster:
        assert raster.descriptions == ("temp_mean", "temp_std", "rain_mean", "rain_std")
        assert raster.units == ("K", "K", "mm", "mm")
        assert_allclose(raster.read(4).ravel(), field.std(centres(raster))[:, 1])
    besov("simulate m.besov --size 2 --seed 3 --at in.csv -o draws.csv")
    assert_allclose(pd.read_csv("draws.csv")["rain_sample_1"], field.sample(sites, 2, rng=3)[1, :, 1])


def test_a_transform_adds_quantiles(stations):
    field = besov(f"fit in.csv --value rain --transform log {AT_SITES}")
    out, sites = pd.read_csv("out.csv"), stations[["lon", "lat"]]
    assert_allclose(out[["q2_5", "q50", "q97_5"]].T, field.quantile(sites, [0.025, 0.5, 0.975]))
    assert_allclose(out["std_obs"], field.std(sites, noise=True))
    besov("predict m.besov --grid 2 --quantiles 0.9 -o a.nc")
    grid = xr.load_dataset("a.nc")
    assert list(grid) == ["mean", "std", "q90"]
    assert_allclose(grid["q90"].sel(lon=8, lat=46), field.quantile([8, 46], 0.9))


def test_the_standard_input(monkeypatch, stations):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("in.csv").read_bytes())))
    assert_allclose(besov(GLOBE.replace("in.csv", "-")).values, stations["temp (°C)"])


def test_dates_in_another_form_become_bands(stations):
    stations.assign(day=["01/07/2011", "02/07/2011"] * 15).to_csv("in.csv", index=False)
    field = besov(
        f"fit in.csv --value temp --domain earth --time day --dates %d/%m/%Y {GIVEN} --grid 2 -o a.tif"
    )
    with rasterio.open("a.tif") as raster:
        assert raster.descriptions[:2] == ("mean_2011-07-01", "mean_2011-07-02")
        points = centres(raster)
        assert_allclose(raster.read(2).ravel(), field.mean(np.c_[points, np.full(len(points), 15157)]))


def test_a_wind(stations):
    stations.assign(u=np.sin(stations["lat"]), v=np.cos(stations["lon"])).to_csv("in.csv", index=False)
    given = "--nu 2.5 --length 2e5 --variance 1e10 --noise 0.1 --save m.besov --grid 1e5"
    field = besov(f"fit in.csv --value u --value v --vector --domain plane {given} -o a.csv")
    potential = bv.Matern(nu=2.5, length=2e5, variance=1e10)
    assert field.kernel == bv.CurlFree(potential) + bv.DivergenceFree(potential)
    out = pd.read_csv("a.csv")
    assert_allclose(out[["u_mean", "v_mean"]], field.mean(out[["x", "y"]]))


def test_a_scheduler_fits_parquet_and_writes_zarr(stations):
    from distributed import LocalCluster

    days = [
        stations.assign(day=pd.Timestamp(f"2011-07-0{day}"), rain=day * stations["rain"]) for day in (1, 2)
    ]
    pd.concat(days).to_parquet("in.parquet")
    job = "fit in.parquet --value rain --where day=2011-07-02 --domain earth "
    job += "--nu 1.5 --length 300 --variance 9e3 --noise 9 --grid 1"
    besov(f"{job} -o alone.nc")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster:
        scheduler = f"--scheduler {cluster.scheduler_address}"
        besov(f"{job} -o tiled.zarr --save tiles.besov {scheduler}")
        besov(f"predict tiles.besov --grid 1 -o again.nc {scheduler}")
        besov(f"simulate tiles.besov --size 2 --grid 2 -o draws.zarr {scheduler}")
    assert Path("tiles.besov").is_dir()
    for name in ("tiled.zarr", "again.nc"):
        xr.testing.assert_allclose(xr.load_dataset(name), xr.load_dataset("alone.nc"), rtol=1e-3)
    assert xr.load_dataset("draws.zarr")["sample"].dims == ("realization", "lat", "lon")
