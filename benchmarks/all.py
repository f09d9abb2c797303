"""Time every public feature at a small and a large size, and print the table of docs/benchmarks.md.

python benchmarks/all.py                 every row, in under a quarter of an hour on two cores
python benchmarks/all.py draws besov     the rows whose name or section has one of these words
python benchmarks/all.py --list
"""

import argparse
import multiprocessing
import secrets
import sys
import time

from features import FEATURES
from features.measuring import Row, measure
from harness import in_new_process

HEADER = (
    "Job",
    "Size",
    "besov",
    "Peak GiB",
    "Peer or floor",
    "Its time",
    "Ratio",
    "besov's result",
    "Its result",
)
WANTED_SPEEDUP = 2


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def seconds(value: float) -> str:
    return f"{rounded(value)} s" if value >= 1 else f"{rounded(1000 * value)} ms"


def times(ratio: float) -> str:
    return f"{rounded(ratio)}×"


def cells(name: str, row: Row) -> list[str]:
    if row.problem:
        return [name, row.size, row.problem, *[""] * 6]
    rival, ratio = "", ""
    if row.rival_seconds:
        rival, speedup = "≈ " * row.is_scaled + seconds(row.rival_seconds), row.rival_seconds / row.seconds
        ratio = f"{times(speedup)} as fast" if speedup >= 1 else f"{times(1 / speedup)} as slow"
        if row.is_floor:
            ratio = f"{times(1 / speedup)} the floor"
        elif speedup < WANTED_SPEEDUP:
            ratio = f"**{ratio}**"
    return [
        name,
        row.size,
        seconds(row.seconds),
        f"{row.peak / 2**30:.2f}",
        row.rival,
        rival,
        ratio,
        *row.scores,
    ]


def show(line: tuple[str, ...] | list[str]) -> None:
    print(f"| {' | '.join(line)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only the rows that have one of these")
    parser.add_argument("--size", choices=["small", "large"], help="run only this size")
    parser.add_argument("--no-peers", action="store_true", help="time besov alone")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default a new one")
    parser.add_argument("--limit", type=int, default=150, help="give up on a row after this many seconds")
    parser.add_argument("--list", action="store_true", help="name the rows, and run none")
    options = parser.parse_args()
    chosen = [
        feature
        for feature in FEATURES.values()
        if any(word.lower() in f"{feature.section}: {feature.name}".lower() for word in options.words or [""])
        and options.size in (None, *feature.sizes)
    ]
    if not chosen:
        parser.error("No row has any of these words. See --list.")
    if options.list:
        print("\n".join(f"{feature.section}: {feature.name}" for feature in chosen))
        return 0

    multiprocessing.set_forkserver_preload(["__main__", "features.measuring"])
    start, section, failures = time.perf_counter(), None, 0
    for feature in chosen:
        if feature.section != section:
            section = feature.section
            print(f"\n### {section}\n")
            show(HEADER)
            show(["---"] * len(HEADER))
        for row in in_new_process(measure, feature.name, options):
            show(cells(feature.name, row))
            failures += row.problem.startswith(("failed", "over"))
    print(f"\nSeed {options.seed}. The run took {(time.perf_counter() - start) / 60:.1f} minutes.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
