"""Default fits to real data, scored on measurements that were held out. The splits are fixed."""

import numpy as np
import pandas as pd
from harness import DATA, Job

import besov as bv
from features import peers
from features.cases import feature
from features.inputs import PLANE, fit_case, flat_job

SECTION = "Real data"
EARTH, LON_LAT = bv.Sphere(radius=6371), ["lon", "lat"]


def from_tables(domain, train, test, coordinates, value) -> Job:
    columns = (table[names].to_numpy(float) for table in (train, test) for names in (coordinates, value))
    return Job(domain, *columns)


def two_files(domain, pattern: str, coordinates, value) -> Job:
    train, test = (pd.read_csv(DATA / pattern.format(part)) for part in ("train", "test"))
    return from_tables(domain, train, test, coordinates, value)


def every_tenth(domain, table, coordinates, value) -> Job:
    table = table.dropna(subset=np.hstack([coordinates, value]).tolist())
    held_out = np.arange(len(table)) % 10 == 0
    return from_tables(domain, table[~held_out], table[held_out], coordinates, value)


def few_sites(name: str, read) -> None:
    @feature(name, small=None)
    def case(_, rng):
        job = read()
        return fit_case(job, peers.sklearn(job, noise=True, length=np.ptp(job.sites[:, 0]) / 5), noise=True)


few_sites("SIC97 rainfall", lambda: two_files(PLANE, "sic97_{}.csv", ["x", "y"], "rainfall"))
few_sites("Jura cadmium", lambda: two_files(PLANE, "jura_{}.csv", ["x", "y"], "Cd"))
few_sites("Meuse zinc", lambda: every_tenth(PLANE, pd.read_csv(DATA / "meuse.csv"), ["x", "y"], "zinc"))


@feature("Heaton land temperature", large=None)
def heaton(_, rng):
    # Despite their names, the coordinates are projected.
    job = two_files(PLANE, "heaton_satellite_{}.csv.gz", LON_LAT, "value")
    return fit_case(job, peers.gpboost(job, nu=0.5, neighbors=10, linear=True, noise=True), noise=True)


@feature("Argo ocean temperature", large=None)
def argo(_, rng):
    job = every_tenth(EARTH, pd.read_csv(DATA / "argo2016.csv.gz"), LON_LAT, "temp100")
    return fit_case(job, peers.gpboost(job, nu=0.5, linear=True, noise=True), noise=True)


@feature("AIRS CO₂", large=None)
def airs(_, rng):
    job = every_tenth(EARTH, pd.read_csv(DATA / "airs_co2_may2003.csv.gz"), LON_LAT, "co2")
    return fit_case(job, peers.plain_fit(job, "`Matern()`", kernel=bv.Matern()), noise=True)


@feature("GSOD stations through 12 days", large=None)
def stations(_, rng):
    table = pd.read_csv(DATA / "gsod_daily_temp_july2011.csv.gz", parse_dates=["date"], low_memory=False)
    table["day"] = table["date"].dt.day
    job = every_tenth(bv.Product(EARTH, bv.Euclidean(1)), table, [*LON_LAT, "day"], "temp_c")
    in_space = Job(EARTH, job.sites[:, :2], job.values, job.targets[:, :2], job.truth)
    return fit_case(job, peers.plain_fit(in_space, "Without time", kernel=bv.Matern()), noise=True)


@feature("Wind at 200 hPa", large=None)
def wind(_, rng):
    table = pd.read_csv(DATA / "wind_200hpa_monthly.csv.gz").query("month == 1 and abs(lat) < 90")
    job = every_tenth(EARTH, table, LON_LAT, ["u", "v"])
    rival = peers.plain_fit(job._replace(values=job.values[:, 0]), "One output", kernel=bv.Matern())
    return fit_case(job, rival, noise=True, kernel=bv.CurlFree(bv.Matern()) + bv.DivergenceFree(bv.Matern()))


def on_nodes(name: str, key: str) -> None:
    @feature(name, small=None)
    def case(_, rng):
        from surfaces_and_roads import jobs

        (DATA / "pems_edges.csv").stat()
        job = next(job for title, job in jobs() if title == key)
        flat = flat_job(len(job.sites), len(job.targets), rng)
        return fit_case(job, peers.plain_fit(flat, "As many sites in flat space"), noise=True)


on_nodes("PeMS road speeds", "PeMS")
on_nodes("Cortical thickness", "cortex")
