"""pandas and xarray objects give the field that their numbers would, and summaries suit a notebook."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import besov as bv

EARTH, PLANE = bv.Sphere(radius=57), bv.Euclidean(2)
MODEL = {"kernel": bv.Matern(nu=1.5, length=10, variance=1), "noise_std": 0.1}
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.uniform(1, 40, (30, 6)), columns=["Lat", "Lon", "temp", "sd", "height", "slope"])
TABLE["station"] = "A"
POINTS = TABLE[["Lon", "Lat"]].to_numpy()
RASTER = xr.DataArray(
    RNG.normal(size=(4, 4)), {"latitude": [30, 20, 10, 0], "longitude": [0, 7, 14, 21]}, name="temp"
)
CELLS = np.array([(lon, lat) for lat in RASTER.latitude for lon in RASTER.longitude])


@pytest.mark.parametrize("points", [TABLE, TABLE[["Lat", "Lon"]], TABLE.to_xarray()])
def test_longitude_and_latitude_are_found_by_name(points):
    expected = bv.fit(EARTH, POINTS, TABLE.temp.to_numpy(), **MODEL).mean(POINTS)
    field = bv.fit(EARTH, points, TABLE.temp, **MODEL)
    assert (field.labels.value, field.labels.coordinates) == ("temp", ("Lon", "Lat"))
    for targets in (POINTS, points, TABLE.rename(columns={"Lat": "latitude", "Lon": "lng"})):
        assert_allclose(field.mean(targets), expected)


@pytest.mark.parametrize("table", [TABLE, TABLE.to_xarray()])
def test_names_stand_for_columns(table):
    field = bv.fit(EARTH, table, "temp", error_std="sd", covariates=["height", "slope"], **MODEL)
    values, errors, covariates = TABLE.temp.values, TABLE.sd.values, TABLE[["height", "slope"]].values
    expected = bv.fit(EARTH, POINTS, values, error_std=errors, covariates=covariates, **MODEL)
    assert_allclose(field.mean(table), expected.mean(POINTS, covariates=covariates))
    assert_allclose(field.std(POINTS, covariates=TABLE), expected.std(POINTS, covariates=covariates))


def test_targets_are_matched_to_the_fitted_columns():
    field = bv.fit(PLANE, TABLE[["slope", "height"]], TABLE.temp, **MODEL)
    expected = field.mean(TABLE[["slope", "height"]].to_numpy())
    assert_allclose(field.mean(TABLE[["height", "slope"]]), expected)
    assert_allclose(field.mean(TABLE), expected)
    with pytest.raises(bv.InputError, match="no column 'slope'"):
        field.mean(TABLE[["height", "sd"]])


@pytest.mark.parametrize(
    ("points", "values"),
    [(RASTER, RASTER), (RASTER, RASTER.T), (RASTER.T, RASTER.T.values), (RASTER.to_dataset(), "temp")],
)
def test_a_raster_is_fitted_cell_by_cell(points, values):
    expected = bv.fit(EARTH, CELLS, RASTER.values.ravel(), **MODEL).mean(CELLS)
    field = bv.fit(EARTH, points, values, **MODEL)
    assert_allclose(field.mean(RASTER), expected)
    assert_allclose(field.mean(RASTER.T).reshape(4, 4).T.ravel(), expected)


def test_covariates_on_a_raster_are_spread_over_it():
    dataset = RASTER.to_dataset().assign(sun=np.cos(RASTER.latitude / 9))
    field, sun = bv.fit(EARTH, dataset, "temp", covariates="sun", **MODEL), np.cos(CELLS[:, 1] / 9)
    expected = bv.fit(EARTH, CELLS, RASTER.values.ravel(), covariates=sun, **MODEL)
    assert_allclose(field.mean(dataset), expected.mean(CELLS, covariates=sun))


def test_a_field_s_own_grid_serves_as_targets():
    field = bv.fit(PLANE, POINTS, TABLE.temp, **MODEL)
    grid = field.grid((5, 8))
    assert_allclose(field.mean(grid), grid["mean"].values.ravel())
    assert_allclose(field.mean(xr.DataArray(POINTS)), field.mean(POINTS))


def test_several_outputs_keep_their_names():
    model = MODEL | {"kernel": bv.Coregional(MODEL["kernel"], np.eye(2))}
    field = bv.fit(EARTH, TABLE.to_xarray(), ["height", "slope"], **model)
    assert field.labels.outputs == ("height", "slope")
    assert_allclose(field.mean(POINTS)[:, 1], bv.fit(EARTH, TABLE, "slope", **MODEL).mean(POINTS))


def test_dates_are_days_since_1970():
    dates = pd.date_range("1970-01-02", periods=30, freq="12h")
    field = bv.fit(bv.Euclidean(1), dates, TABLE.temp, **MODEL)
    assert_allclose(field.points[:, 0], 1 + np.arange(30) / 2)
    assert_allclose(field.mean(dates.tz_localize("UTC").tz_convert("Asia/Tokyo")), field.mean(field.points))
    in_time = bv.fit(bv.Product(EARTH, bv.Euclidean(1)), TABLE.assign(Date=dates), "temp", **MODEL)
    assert_allclose(in_time.points, np.column_stack([POINTS, field.points]))


@pytest.mark.parametrize(
    ("domain", "points", "values", "message"),
    [
        (PLANE, TABLE, "temp", "unclear which are the coordinates"),
        (PLANE, TABLE.rename(columns={"Lon": "x", "temp": "y"}), "y", "unclear which are the coordinates"),
        (EARTH, TABLE, "rain", "no column 'rain'"),
        (EARTH, RASTER, RASTER.expand_dims(day=3), "dimension 'day'"),
        (EARTH, RASTER, RASTER.assign_coords(longitude=[1, 2, 3, 4]), "not on the same grid"),
    ],
)
def test_what_is_unclear_is_refused(domain, points, values, message):
    with pytest.raises(bv.InputError, match=message):
        bv.fit(domain, points, values, **MODEL)


def test_a_user_s_names_stay_text_in_a_notebook():
    name = '<b class="x">R&D</b>'
    field = bv.fit(PLANE, POINTS, TABLE.temp.rename(name), covariates=TABLE.sd.rename(name), **MODEL)
    for summary, mentions in ((field, 2), (field.report, 0)):
        parser, tags, texts = HTMLParser(), set(), []
        parser.handle_starttag, parser.handle_data = lambda tag, _, tags=tags: tags.add(tag), texts.append
        parser.feed(summary._repr_html_())
        assert tags <= {"table", "thead", "tbody", "tr", "th", "td"}
        assert "".join(texts).count(name) == mentions
        assert repr(field.kernel) in texts
