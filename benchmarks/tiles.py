"""A fit in tiles on a cluster of local processes, one of which is stopped midway, against one process.

python benchmarks/tiles.py [SITES] [TILE_SITES] [LAYOUT]
"""

import os
import resource
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from harness import Answer, Job, globe_job, run_besov, timed

import besov as bv
from besov import distributed

PARTS, TARGETS = 20, 20_000


def stop_a_worker_once_it_holds_a_tile(client: Client) -> None:
    processes = client.run(os.getpid)
    while True:
        for key, holders in client.who_has().items():
            if str(key).startswith("solved") and holders:
                os.kill(processes[holders[0]], 9)
                return print("Stopped a worker.")
        time.sleep(0.1)


def run_tiles(job: Job, path: Path, tile_sites: int) -> tuple[Answer, bv.Field]:
    field = distributed.fit(job.domain, path, "value", tile_sites=tile_sites)
    return Answer(field.mean(job.targets), field.std(job.targets), field.report.solver), field


def compare(name: str, tiled: Answer, single: Answer) -> None:
    errors, ratios = (tiled.mean - single.mean) / single.std, np.abs(tiled.std / single.std - 1)
    print(
        f"Against one process with {name}: the mean is off by {np.sqrt(np.mean(errors**2)):.3f} stds "
        f"(at most {np.abs(errors).max():.3f}), and the std by at most {ratios.max():.1%}"
    )


def main(sites: int = 400_000, tile_sites: int = 100_000, layout: str = "sphere") -> None:
    job = globe_job(sites, TARGETS, layout)
    table = pd.DataFrame(job.sites, columns=job.domain.axes).assign(value=job.values)
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        table.assign(part=np.arange(sites) % PARTS).to_parquet(folder, partition_cols="part")
        threading.Thread(target=stop_a_worker_once_it_holds_a_tile, args=(client,), daemon=True).start()
        seconds, (tiled, field) = timed(lambda: run_tiles(job, Path(folder), tile_sites))
        peak = max(client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values())
    print(f"{tiled.model}: {seconds:.0f} s, {peak / 2**20:.2f} GiB a worker, {tiled.scores(job.truth)}")
    compare("the same parameters", tiled, run_besov(job, kernel=field.kernel, noise_std=field.noise_std))
    compare("its own estimates", tiled, run_besov(job))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
