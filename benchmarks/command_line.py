"""How much longer `besov fit` takes on a million rows of CSV than the same job does from arrays.

Every run is a new process, so both pay for their imports. The job from arrays loads and saves NumPy files.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import globe_job

ALLOWED_RATIO = 1.3
FIT = "import numpy as np, besov as bv; data = np.load('in.npy'); "
FIT += "field = bv.fit(bv.Sphere(radius=6371), data[:, :2], data[:, 2]); "
# The options of the command, and the same in Python.
JOBS = {
    "targets": (
        "--at at.csv -o out.csv",
        "at = np.load('at.npy'); np.save('out.npy', [field.mean(at), field.std(at)])",
    ),
    "grid": ("--grid 0.25 -o out.nc", "field.grid(0.25).to_netcdf('out.nc')"),
}


def seconds(folder: Path, *arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True)
    return time.perf_counter() - start


def write_inputs(folder: Path, rows: int) -> None:
    """Write the same numbers as arrays and as text, with all their digits."""
    job = globe_job(rows, rows)
    for name, numbers in {"in": np.column_stack([job.sites, job.values]), "at": job.targets}.items():
        np.save(folder / f"{name}.npy", numbers)
        columns = dict(zip(("lon", "lat", "value"), numbers.T, strict=False))
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{name}.csv")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts; the first may compile")
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, arguments.rows)
        for job in arguments.jobs:
            options, code = JOBS[job]
            command = f"-m besov fit in.csv --value value --quiet {options}".split()
            runs = [
                (seconds(folder, "-c", FIT + code), seconds(folder, *command))
                for _ in range(arguments.repeats)
            ]
            arrays, files = map(min, zip(*runs, strict=True))
            ratios.append(files / arrays)
            print(f"{job:<8} from arrays {arrays:5.1f} s, the command {files:5.1f} s: {ratios[-1]:.2f}×")
    return int(max(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
