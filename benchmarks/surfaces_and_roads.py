"""Default fits on real geometry: road speeds, cortical thickness, and a made-up signal on the bunny."""

import numpy as np
import pandas as pd
from harness import DATA, Job, run_besov, show, timed

import besov as bv
from besov.io import Notation, read_graph, read_mesh


def jobs():
    train, test = (pd.read_csv(DATA / f"pems_{part}.csv").to_numpy().T for part in ("train", "test"))
    yield "PeMS", Job(read_graph(DATA / "pems_edges.csv", None, Notation()), *train, *test)

    rng, cortex = np.random.default_rng(0), read_mesh(DATA / "fsaverage5_left_pial.obj")
    thickness = pd.read_csv(DATA / "fsaverage5_left_signals.csv")["thickness"].to_numpy()
    valid = rng.permutation(np.flatnonzero(thickness > 0))
    train, test = np.split(valid, [len(valid) // 10])
    yield "cortex", Job(cortex, train, thickness[train], test, thickness[test])
    yield (
        "cortex in space",
        Job(bv.Euclidean(3), cortex.xyz[train], thickness[train], cortex.xyz[test], thickness[test]),
    )

    bunny = read_mesh(DATA / "stanford_bunny.obj")
    x, y, z = bunny.xyz.T
    signal = np.sin(60 * x) * np.cos(45 * y) + 10 * z + rng.normal(0, 0.05, bunny.size)
    train, test = np.split(rng.permutation(bunny.size), [bunny.size // 10])
    yield "bunny", Job(bunny, train, signal[train], test, signal[test])


if __name__ == "__main__":
    for name, job in jobs():
        show(name, *timed(lambda job=job: run_besov(job, noise=True)), job.truth)
