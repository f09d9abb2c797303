"""Estimation, mean and std on the globe, beside GPBoost."""

import argparse

from harness import NU, compare, globe_job, run_besov, run_gpboost, show, timed, timed_warm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="?", type=int, default=100_000)
    sites = parser.parse_args().sites
    job = globe_job(sites, sites // 5)
    print(f"{sites:,} sites to {len(job.targets):,} targets. GPBoost is told ν; besov estimates it.")

    ours = timed_warm(lambda: run_besov(job))
    show("besov", *ours, job.truth)
    theirs = timed(lambda: run_gpboost(job, nu=NU, neighbors=(20, 60), linear=False, noise=False))
    show("GPBoost", *theirs, job.truth)
    compare("besov", ours, theirs, job.truth)


if __name__ == "__main__":
    main()
