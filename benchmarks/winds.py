"""Winds on the globe: January at 200 hPa from 500 sites, and the cost of many vectors beside many scalars."""

import argparse
from typing import Any

import ducc0
import numpy as np
from harness import (
    BANDWIDTH,
    DATA,
    LENGTH,
    NOISE_STD,
    NU,
    Answer,
    Job,
    forget_tables,
    globe_job,
    run_besov,
    show,
    timed,
)

import besov as bv

EARTH = bv.Sphere(radius=6371)
ANY_FLOW = bv.CurlFree(bv.Matern()) + bv.DivergenceFree(bv.Matern())
# Of the synthetic winds' energy.
DIVERGENT_SHARE = 0.2


def january(seeds: int) -> None:
    """Measure at random nodes of the grid, drawn by area, and score at all the others."""
    import pandas

    table = pandas.read_csv(DATA / "wind_200hpa_monthly.csv.gz").query("month == 1")
    points, winds = table[["lon", "lat"]].to_numpy(float), table[["u", "v"]].to_numpy(float)
    areas = np.cos(np.radians(points[:, 1])).clip(0)
    for seed in range(seeds):
        sites = np.random.default_rng(seed).choice(len(points), 500, replace=False, p=areas / areas.sum())
        targets, truth, weights = (np.delete(array, sites, axis=0) for array in (points, winds, areas))
        seconds, field = timed(lambda: bv.fit(EARTH, points[sites], winds[sites], kernel=ANY_FLOW))  # noqa: B023
        errors = field.mean(targets) - truth
        covered = np.average(np.abs(errors) <= 1.96 * field.std(targets, noise=True), 0, weights).mean()
        apart = np.column_stack([bv.fit(EARTH, points[sites], own[sites]).mean(targets) for own in winds.T])
        ours, theirs = (np.average(np.sum(each**2, 1), 0, weights) ** 0.5 for each in (errors, apart - truth))
        print(
            f"seed {seed}: vector RMSE {ours:.3f} m/s against {theirs:.3f} for u and v apart "
            f"({ours / theirs - 1:+.0%}), coverage {covered:.3f}, {seconds:.1f} s   {field.kernel}",
            flush=True,
        )


def draw_winds(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sum vector harmonics, for components of unit variance and of the Globe job's order of smoothness."""
    eigenvalues = np.arange(BANDWIDTH + 1) * np.arange(1, BANDWIDTH + 2)
    power = eigenvalues * (2 * (NU + 1) / LENGTH**2 + eigenvalues) ** -(NU + 2)
    power *= 8 * np.pi / (power @ (2 * np.arange(BANDWIDTH + 1) + 1))
    order, degree = np.triu_indices(BANDWIDTH + 1)
    real, imaginary = rng.normal(size=(2, 2, len(degree)))
    stds = np.sqrt(np.outer([DIVERGENT_SHARE, 1 - DIVERGENT_SHARE], power[degree]))
    coefficients = stds * np.where(order == 0, real, (real + 1j * imaginary) / np.sqrt(2))
    angles = np.radians(np.column_stack([90 - points[:, 1], points[:, 0] % 360]))
    south, east = ducc0.sht.synthesis_general(
        alm=coefficients, spin=1, lmax=BANDWIDTH, loc=angles, epsilon=1e-7, nthreads=0
    )
    return np.column_stack([east, -south])


def wind_job(scalar: Job) -> Job:
    rng, count = np.random.default_rng(1), len(scalar.sites)
    truth = draw_winds(np.concatenate([scalar.sites, scalar.targets]), rng)
    return scalar._replace(
        values=truth[:count] + NOISE_STD * rng.normal(size=(count, 2)), truth=truth[count:]
    )


def costs(name: str, job: Job, kernel: Any) -> np.ndarray:
    """Return the seconds for mean and std with the parameters estimated, and with them given."""
    few = job._replace(sites=job.sites[:2500], values=job.values[:2500], targets=job.targets[:100])
    run_besov(few, kernel=kernel, solver="iterative")  # so that the loops are compiled
    forget_tables()
    fitting, field = timed(lambda: bv.fit(job.domain, job.sites, job.values, kernel=kernel))
    options = {"kernel": field.kernel, "noise_std": field.noise_std}
    solving, field = timed(lambda: bv.fit(job.domain, job.sites, job.values, **options))
    predicting, answer = timed(
        lambda: Answer(field.mean(job.targets), field.std(job.targets), field.report.solver)
    )
    show(name, fitting + predicting, answer, job.truth)
    print(f"  {solving + predicting:.2f} s given {field.kernel}")
    return np.array([fitting, solving]) + predicting


def many(sites: int) -> None:
    """Estimate, and give the mean and the std at as many targets as there are sites."""
    job = globe_job(sites, sites)
    scalars, vectors = costs("scalars", job, bv.Matern()), costs("vectors", wind_job(job), ANY_FLOW)
    print("Vectors cost {:.1f}× scalars, or {:.1f}× with the parameters given".format(*vectors / scalars))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["january", "many"])
    parser.add_argument("size", nargs="?", type=int, help="the number of layouts (5), or of sites (200,000)")
    given = parser.parse_args()
    if given.job == "january":
        january(given.size or 5)
    else:
        many(given.size or 200_000)


if __name__ == "__main__":
    main()
