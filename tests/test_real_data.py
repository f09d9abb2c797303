"""Default fits to real measurements, scored on rows that they have not seen."""

import numpy as np
import pandas as pd
from reference import coverage, rms

import besov as bv
from besov.fields.scores import gaussian_crps

EARTH = bv.Sphere(radius=6371)


def held_out(domain, train, test, coordinates, value):
    """Return the RMSE, the coverage of 95% intervals and the CRPS."""
    field = bv.fit(domain, train[coordinates], train[value])
    errors = field.mean(test[coordinates]) - test[value].to_numpy()
    std = field.std(test[coordinates], noise=True)
    return rms(errors), coverage(errors, std), gaussian_crps(errors, std).mean()


def every_tenth(table):
    tenth = np.arange(len(table)) % 10 == 0
    return table[~tenth], table[tenth]


def test_argo_ocean_temperature(shared_data):
    table = pd.read_csv(shared_data("argo2016.csv.gz"))
    rmse, covered, crps = held_out(EARTH, *every_tenth(table), ["lon", "lat"], "temp100")
    assert rmse <= 1.17
    assert crps <= 0.555
    assert 0.93 <= covered <= 0.97


def test_clustered_weather_stations(shared_data):
    table = pd.read_csv(shared_data("gsod_daily_temp_july2011.csv.gz"), dtype={"station": str})
    train, test = every_tenth(table[table.date == "2011-07-05"].dropna(subset="temp_c"))
    rmse, covered, _ = held_out(EARTH, train, test, ["lon", "lat"], "temp_c")
    assert rmse < test.temp_c.std() / 3
    assert 0.93 <= covered <= 0.97


def test_swiss_rainfall_from_a_hundred_gauges(shared_data):
    train, test = (pd.read_csv(shared_data(f"sic97_{part}.csv")) for part in ("train", "test"))
    rmse, covered, _ = held_out(bv.Euclidean(2), train, test, ["x", "y"], "rainfall")
    assert rmse < 0.6 * rms(test.rainfall - train.rainfall.mean())
    assert covered > 0.85
