"""How much longer `besov fit` takes on a small file than importing the libraries that it uses.

    python benchmarks/startup.py [FILE COLUMN]

The default is SIC97 (100 sites). Every run is a new process with an empty Numba cache, as a first run is.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIC97 = Path(__file__).resolve().parents[2] / "shared" / "data" / "sic97_train.csv"
REPEATS = 7
ALLOWED_SECONDS = 1.0

CORE = "numpy, pandas, pyarrow, scipy.linalg, scipy.spatial, scipy.special, typer"
GRID = f"{CORE}, xarray, netCDF4"
PICTURE = f"{GRID}, matplotlib.figure, matplotlib.backends.backend_agg"


def seconds(*arguments: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "NUMBA_CACHE_DIR": folder}
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL
        )
        return time.perf_counter() - start


def main(file: str = str(SIC97), column: str = "rainfall") -> int:
    path = Path(file).resolve()
    if not path.is_file():
        sys.exit(f"{path} is missing. Give a CSV file and the column to fit.")
    fit = ["fit", str(path), "--value", column]
    jobs = {
        "--help": ("typer, typer.rich_utils", ["--help"]),
        "fit --at -o out.csv": (CORE, [*fit, "--at", str(path), "-o", "out.csv"]),
        "fit -o map.nc": (GRID, [*fit, "-o", "map.nc"]),
        "fit -o map.nc --plot": (PICTURE, [*fit, "-o", "map.nc", "--plot", "map.png"]),
    }
    print(f"{'seconds, median of ' + str(REPEATS):<22} {'imports':>8} {'command':>8} {'extra':>8}")
    extras = []
    for name, (libraries, arguments) in jobs.items():
        # The two alternate, so that a change in the machine's load falls on both.
        runs = [
            (seconds("-c", f"import {libraries}"), seconds("-m", "besov", *arguments)) for _ in range(REPEATS)
        ]
        imports, command = map(statistics.median, zip(*runs, strict=True))
        extras.append(command - imports)
        print(f"{name:<22} {imports:8.2f} {command:8.2f} {extras[-1]:8.2f}")
    return int(max(extras) > ALLOWED_SECONDS)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
