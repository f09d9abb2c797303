"""Daily temperatures at weather stations: one fit in space and time against a fit for each day.

    python benchmarks/space_time.py ../shared/data/gsod_daily_temp_july2011.csv.gz

A tenth of the station-days are held out at random. Both fits use the defaults.
"""

import sys
import time

import numpy as np
import pandas as pd

import besov as bv

EARTH = bv.Sphere(radius=6371)


def predict(domain, columns, train, test):
    field = bv.fit(domain, train[columns], train["temp_c"])
    return field, np.column_stack([field.mean(test[columns]), field.std(test[columns], noise=True)])


def day_by_day(train, test):
    predictions = np.empty((len(test), 2))
    for day, measured in train.groupby("day"):
        today = test["day"].to_numpy() == day
        predictions[today] = predict(EARTH, ["lon", "lat"], measured, test[today])[1]
    return predictions


def space_time(train, test):
    field, predictions = predict(bv.Product(EARTH, bv.Euclidean(1)), ["lon", "lat", "day"], train, test)
    print(field.report)
    return predictions


def main(path):
    table = pd.read_csv(path, parse_dates=["date"], low_memory=False).dropna(subset=["lon", "lat", "temp_c"])
    table["day"] = (table["date"] - table["date"].min()).dt.days
    held_out = np.random.default_rng(0).random(len(table)) < 0.1
    train, test = table[~held_out], table[held_out]
    for method in (space_time, day_by_day):
        start = time.perf_counter()
        mean, std = method(train, test).T
        errors = mean - test["temp_c"].to_numpy()
        print(
            f"{method.__name__:<11} RMSE {np.sqrt(np.mean(errors**2)):.3f} °C, "
            f"coverage {np.mean(np.abs(errors) < 1.96 * std):.3f}, {time.perf_counter() - start:.1f} s"
        )


if __name__ == "__main__":
    main(sys.argv[1])
