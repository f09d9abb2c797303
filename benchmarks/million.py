"""A million sites to a million targets, beside SciPy's RBFInterpolator, which gives only the mean."""

import argparse
from itertools import product

import numpy as np
from harness import (
    LAYOUTS,
    LENGTH,
    NOISE_STD,
    NU,
    Answer,
    Job,
    compare,
    globe_job,
    run_besov,
    show,
    timed,
    timed_warm,
)
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

import besov as bv

NEIGHBORS = 50
KERNELS, SMOOTHINGS = ("linear", "thin_plate_spline", "cubic"), np.geomspace(1e-7, 10, 17)
TUNING_TARGETS = 1000


def tune(job: Job) -> dict:
    """Return the peer's settings that come closest to the truth at the last targets."""
    sites, targets = job.cartesian(job.sites), job.cartesian(job.targets[-TUNING_TARGETS:])
    used = np.unique(KDTree(sites).query(targets, NEIGHBORS)[1])

    def rmse(settings: dict) -> float:
        peer = RBFInterpolator(sites[used], job.values[used], neighbors=NEIGHBORS, **settings)
        return Answer(peer(targets)).rmse(job.truth[-TUNING_TARGETS:])

    return min(({"kernel": k, "smoothing": s} for k, s in product(KERNELS, SMOOTHINGS)), key=rmse)


def run_scipy(job: Job, count: int, settings: dict | None = None) -> tuple[float, Answer]:
    """Return the time for all targets, scaled from the first `count`, and the mean at those."""
    settings = settings or tune(job)
    sites, targets = job.cartesian(job.sites), job.cartesian(job.targets[:count])
    building, peer = timed(lambda: RBFInterpolator(sites, job.values, neighbors=NEIGHBORS, **settings))
    evaluating, mean = timed(lambda: peer(targets))
    model = "{kernel}, smoothing {smoothing:.1e}".format(**settings)
    return building + evaluating * len(job.targets) / count, Answer(mean, model=model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--peer-targets", type=int, default=50_000, help="how many the peer is timed on")
    arguments = parser.parse_args()
    sites, count = arguments.sites, min(arguments.peer_targets, arguments.sites)
    if count < sites:
        print(f"SciPy's evaluation is timed on {count:,} targets and scaled. RMSEs are compared on those.")

    kernel = bv.Matern(nu=NU, length=LENGTH, variance=1)
    jobs = {"mean, given": {"kernel": kernel, "noise_std": NOISE_STD, "std": False}, "all, estimated": {}}
    for layout in arguments.layouts:
        print(f"\n{layout}: {sites:,} sites to {sites:,} targets")
        job = globe_job(sites, sites, layout)
        theirs = run_scipy(job, count)
        show("SciPy", *theirs, job.truth[:count])
        for name, options in jobs.items():
            ours = timed_warm(lambda job=job, options=options: run_besov(job, **options))
            show(name, *ours, job.truth)
            compare(name, ours, theirs, job.truth[:count])


if __name__ == "__main__":
    main()
