"""Land temperature under clouds (Heaton et al. 2019): besov's defaults, beside GPBoost."""

import argparse
from pathlib import Path

import pandas as pd
from harness import DATA, Job, compare, run_besov, run_gpboost, show, timed, timed_warm

import besov as bv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("share", nargs="?", type=float, default=1.0, help="the share of the rows to use")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of heaton_satellite_*.csv.gz")
    arguments = parser.parse_args()
    columns = []
    for part in ("train", "test"):
        path = arguments.data / f"heaton_satellite_{part}.csv.gz"
        if not path.is_file():
            parser.error(f"{path} is missing. Give its folder with --data.")
        table = pd.read_csv(path).sample(frac=arguments.share, random_state=0).sort_index()
        columns += [table[["lon", "lat"]].to_numpy(), table["value"].to_numpy()]
    # Despite their names, the coordinates are projected.
    job = Job(bv.Euclidean(2), *columns)
    print(f"{len(job.sites):,} sites to {len(job.targets):,} targets")

    ours = timed_warm(lambda: run_besov(job, noise=True))
    show("besov", *ours, job.truth)
    theirs = timed(lambda: run_gpboost(job, nu=0.5, neighbors=(10, 60), linear=True, noise=True))
    show("GPBoost", *theirs, job.truth)
    compare("besov", ours, theirs, job.truth)


if __name__ == "__main__":
    main()
