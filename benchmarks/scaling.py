"""Time and peak memory as the sites grow: estimation, and mean and std at as many targets as sites."""

import argparse
import pickle
import resource
import sys
import tempfile
from pathlib import Path

from harness import LAYOUTS, globe_job, in_new_process, run_besov, timed_warm


def prepare(path: Path, sites: int, layout: str) -> None:
    with path.open("wb") as file:
        pickle.dump(globe_job(sites, sites, layout), file)


def measure(path: Path) -> tuple[float, float, str]:
    """Return the seconds, the process's peak memory in GiB, and the scores."""
    with path.open("rb") as file:
        job = pickle.load(file)
    seconds, answer = timed_warm(lambda: run_besov(job))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 2**30, f"{answer.scores(job.truth)}   {answer.model}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", type=int, default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--layout", choices=LAYOUTS, default="sphere")
    arguments = parser.parse_args()
    print(f"{'sites':>11} {'seconds':>9} {'growth':>7} {'peak GiB':>9}")
    previous = None
    for sites in arguments.sites:
        with tempfile.TemporaryDirectory() as folder:
            # Drawing the truth takes memory too, so it gets a process of its own.
            in_new_process(prepare, Path(folder, "job"), sites, arguments.layout)
            seconds, peak, scores = in_new_process(measure, Path(folder, "job"))
        growth = f"{seconds / previous:.1f}×" if previous else ""
        print(f"{sites:11,} {seconds:9.2f} {growth:>7} {peak:9.2f}   {scores}", flush=True)
        previous = seconds


if __name__ == "__main__":
    main()
