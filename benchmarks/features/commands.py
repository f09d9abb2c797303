"""The command line, from the start of its process to its end."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
from startup import CORE, GRID, PICTURE

import besov as bv
from features.cases import Case, Timed, feature, floor
from features.inputs import flat_job, sized

SECTION = "Command line"

# A process's peak memory starts at its parent's, so a small one stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak)
"""
_FROM_ARRAYS = """
import numpy as np, besov as bv
data = np.load("data.npz")
sites, values, targets = data["sites"], data["values"], data["targets"]
"""
_FIT = "field = bv.fit(bv.Euclidean(2), sites, values)\n"
_PREDICT = "np.save('out.npy', [field.mean(targets), field.std(targets)])"


def python(*arguments: str, **environment: str) -> Timed:
    command = [sys.executable, "-c", _WATCHER, *arguments]
    seconds, peak = subprocess.check_output(command, env=os.environ | environment).split()
    return Timed(float(seconds), peak=int(peak))


def besov(line: str):
    return lambda: python("-m", "besov", *line.split())


def importing(libraries: str):
    return floor("Importing its libraries", lambda: python("-c", f"import {libraries}"))


def from_arrays(code: str):
    return floor("The same from arrays", lambda: python("-c", _FROM_ARRAYS + code))


def write_files(sites: int, targets: int, rng: np.random.Generator):
    job = flat_job(sites, targets, rng)
    job = job._replace(sites=job.sites.round(7), values=job.values.round(4), targets=job.targets.round(7))
    pd.DataFrame(job.sites, columns=["x", "y"]).assign(v=job.values).to_csv("data.csv", index=False)
    pd.DataFrame(job.targets, columns=["x", "y"]).to_csv("at.csv", index=False)
    np.savez("data.npz", sites=job.sites, values=job.values, targets=job.targets)
    return job


@feature("`besov --help`", small=None)
def usage(_, rng):
    return Case("", besov("--help"), importing("typer, typer.rich_utils"))


@feature("`besov fit --at`", small=100, large=1_000_000)
def fit(sites, rng):
    job = write_files(sites, max(sites // 10, 100), rng)
    rival = importing(CORE) if sites <= 100 else from_arrays(_FIT + _PREDICT)
    return Case(sized(job), besov("fit data.csv --value v --at at.csv -o out.csv"), rival)


@feature("`besov fit -o map.nc --plot`", small=100, large=100_000)
def fit_and_map(sites, rng):
    write_files(sites, 1, rng)
    rival = importing(PICTURE) if sites <= 100 else from_arrays(_FIT + "field.grid()")
    return Case(f"{sites:,}", besov("fit data.csv --value v -o map.nc --plot map.png"), rival)


@feature("`besov predict`", small=100, large=100_000)
def predict(sites, rng):
    job = write_files(sites, sites, rng)
    bv.fit(job.domain, job.sites, job.values).save("model.besov")
    rival = importing(CORE) if sites <= 100 else from_arrays("field = bv.load('model.besov')\n" + _PREDICT)
    return Case(sized(job), besov("predict model.besov --at at.csv -o out.csv"), rival)


@feature("`besov validate`", small=100, large=100_000)
def validate(sites, rng):
    write_files(sites, 1, rng)
    rival = importing(CORE) if sites <= 100 else from_arrays(_FIT + "field.validate()")
    return Case(f"{sites:,}", besov("validate data.csv --value v -o out.csv"), rival)


@feature("`besov design`", small=(100, 10), large=(20_000, 100))
def design(size, rng):
    job, count = write_files(size[0], 1, rng), size[1]
    bv.fit(job.domain, job.sites, job.values).save("model.besov")
    rival = (
        importing(CORE)
        if size[0] <= 100
        else from_arrays(f"bv.design.greedy(bv.load('model.besov'), {count})")
    )
    return Case(f"{size[0]:,} + {count}", besov(f"design model.besov --count {count} -o out.csv"), rival)


@feature("`besov fit`, Parquet to GeoTIFF", small=100, large=100_000)
def formats(sites, rng):
    write_files(sites, 1, rng)
    pd.read_csv("data.csv").to_parquet("data.parquet")
    rival = floor("CSV to NetCDF", besov("fit data.csv --value v -o map.nc"))
    return Case(f"{sites:,}", besov("fit data.parquet --value v -o map.tif --crs EPSG:32632"), rival)


@feature("`besov simulate`", small=10, large=0.25)
def simulate(spacing, rng):
    line = f"simulate --domain earth --nu 1.5 --length 1000 --grid {spacing} -o draw.nc"
    return Case(f"{spacing}° grid", besov(line), importing(GRID))


@feature("First run, with nothing compiled", small=100, large=20_000)
def first_run(sites, rng):
    job, line = write_files(sites, sites, rng), "fit data.csv --value v --at at.csv -o out.csv"

    def work():
        with tempfile.TemporaryDirectory() as cache:
            return python("-m", "besov", *line.split(), NUMBA_CACHE_DIR=cache)

    return Case(sized(job), work, floor("A later run", besov(line)))
