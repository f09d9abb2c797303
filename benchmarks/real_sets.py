"""Default fits to the real data sets beside plain `Matern()`, scored on rows that they have not seen.

Where a set has no test split of its own, every tenth row is held out; on Meuse, each tenth in turn.
With --training the test rows stay unseen, and tenths of the training rows are scored instead.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import DATA

import besov as bv
from besov.fields.scores import STDS_OF_95, Scores, gaussian_crps
from besov.io import Notation, read_graph, read_mesh

EARTH, PLANE, LON_LAT = bv.Sphere(radius=6371), bv.Euclidean(2), ["lon", "lat"]
SMALL = 300
COLUMNS = (
    "Set",
    "RMSE",
    "CRPS",
    "Against `Matern()`",
    "Coverage",
    "In quiet, rough thirds (`Matern()`)",
    "Time against `Matern()`",
    "Chosen",
)


class Task(NamedTuple):
    name: str
    domain: Any
    coordinates: list[str] | str
    value: str
    splits: list[tuple[pd.DataFrame, pd.DataFrame]]
    error: str | None = None


def tenths(table: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    digits = np.arange(len(table)) % 10
    return [(table[digits != last], table[digits == last]) for last in range(10 if len(table) < SMALL else 1)]


def tasks(folder: Path) -> Iterator[Task]:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(next(folder.glob(f"{name}.csv*")), low_memory=False)

    def given(name: str) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
        return [(read(f"{name}_train"), read(f"{name}_test"))]

    yield Task("SIC97", PLANE, ["x", "y"], "rainfall", given("sic97"))
    for metal in ("Cd", "Co", "Cr", "Cu", "Ni", "Pb", "Zn"):
        yield Task(f"Jura {metal}", PLANE, ["x", "y"], metal, given("jura"))
    for metal in ("cadmium", "copper", "lead", "zinc"):
        yield Task(f"Meuse {metal}", PLANE, ["x", "y"], metal, tenths(read("meuse")))
    yield Task(
        "PeMS", read_graph(folder / "pems_edges.csv", None, Notation()), "node", "speed_mph", given("pems")
    )
    cortex = read("fsaverage5_left_signals").query("thickness > 0").sample(frac=1, random_state=0)
    mesh = read_mesh(folder / "fsaverage5_left_pial.obj")
    yield Task("Cortex", mesh, "vertex", "thickness", [tenths(cortex)[0][::-1]])
    stations = read("gsod_daily_temp_july2011").dropna(subset=[*LON_LAT, "temp_c"])
    yield Task("GSOD 5 July", EARTH, LON_LAT, "temp_c", tenths(stations.query("date == '2011-07-05'")))
    yield Task(
        "AIRS 1 May", EARTH, LON_LAT, "co2", tenths(read("airs_co2_may2003").query("day == 1")), "co2_sd"
    )
    wind = read("wind_200hpa_monthly").query("month == 1 and abs(lat) < 90").sample(frac=1, random_state=0)
    yield Task("Wind u January", EARTH, LON_LAT, "u", tenths(wind))
    for depth in (100, 150, 200):
        yield Task(f"Argo {depth} m", EARTH, LON_LAT, f"temp{depth}", tenths(read("argo2016")))
    # Despite their names, the coordinates are projected.
    yield Task("Heaton", PLANE, LON_LAT, "value", given("heaton_satellite"))


def score(task: Task, kernel: bv.Matern | None) -> tuple[np.ndarray, np.ndarray, float, bv.Field]:
    """Return the errors, their predicted stds, the seconds of CPU that fitting took, and the last field."""
    errors, stds, seconds = [], [], 0.0
    for train, test in task.splits:
        known, new = (task.error and table[task.error] for table in (train, test))
        began = time.process_time()
        field = bv.fit(
            task.domain, train[task.coordinates], train[task.value], kernel=kernel, error_std=known
        )
        seconds += time.process_time() - began
        errors.append(test[task.value].to_numpy() - field.mean(test[task.coordinates]))
        stds.append(field.std(test[task.coordinates], noise=True, error_std=new))
    return np.concatenate(errors), np.concatenate(stds), seconds, field


def row(task: Task) -> list[str]:
    plain_errors, plain_stds, plain_seconds, _ = score(task, bv.Matern())
    errors, stds, seconds, field = score(task, None)
    own = Scores.of(errors, gaussian_crps(errors, stds), errors / stds)
    chosen = [choice[5:].partition(":")[0] for choice in field.report.choices if choice.startswith("with ")]
    regions = ""
    if (scale := field.kernel.local_scale(task.domain)) and len(task.splits) == 1:
        factors = scale(task.domain.embed(task.splits[0][1][task.coordinates].to_numpy(float)))
        quiet, _, rough = np.array_split(np.argsort(factors), 3)
        covered = np.abs([errors / stds, plain_errors / plain_stds]) <= STDS_OF_95
        regions = "{:.2f}, {:.2f} ({:.2f}, {:.2f})".format(
            *(hits[third].mean() for hits in covered for third in (quiet, rough))
        )
    change = own.crps / gaussian_crps(plain_errors, plain_stds).mean() - 1
    figures = f"{own.rmse:.4g} | {own.crps:.4g} | {change:+.1%} | {own.coverage:.3f}"
    return [task.name, figures, regions, f"{seconds / plain_seconds:.1f}×", ", ".join(chosen)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="how the names of the sets to score begin")
    parser.add_argument("--training", action="store_true")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    warnings.simplefilter("ignore", bv.FitWarning)
    print("|", " | ".join(COLUMNS), "|\n" + "| --- " * len(COLUMNS) + "|")
    for task in tasks(options.data):
        if not task.name.startswith(tuple(options.names)):
            continue
        if options.training:
            task = task._replace(splits=tenths(task.splits[0][0]))
        score(task._replace(splits=task.splits[:1]), None)  # loads whatever the fits import or compile
        print("|", " | ".join(row(task)), "|", flush=True)


if __name__ == "__main__":
    main()
