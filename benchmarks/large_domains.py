"""Time and memory for mean and std at every node of a 655,362-vertex mesh or a million-node road network."""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
from harness import LENGTH, NOISE_STD, SIDE, Answer, draw_on_plane, draw_on_sphere, lon_lat, show, timed

import besov as bv

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from geometries import icosphere, roads

ROAD_NODES, ROAD_LENGTH = 1_000_000, 100.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domain", choices=["mesh", "graph"])
    parser.add_argument("--sites", type=int, default=50_000)
    parser.add_argument(
        "--nu", type=float, help="give the parameters, with this smoothness; else estimate them"
    )
    options, rng = parser.parse_args(), np.random.default_rng(0)
    if options.domain == "mesh":
        vertices, faces = icosphere(8)
        domain, truth, length = bv.Mesh(vertices, faces), draw_on_sphere(lon_lat(vertices), rng), LENGTH
    else:
        adjacency, places = roads(ROAD_NODES, rng)
        domain, truth, length = bv.Graph(adjacency), draw_on_plane(SIDE * places, rng), ROAD_LENGTH
    everywhere = np.arange(domain.size)
    sites = rng.permutation(everywhere)[: options.sites]
    values = truth[sites] + NOISE_STD * rng.normal(size=len(sites))
    given = (
        {"kernel": bv.Matern(nu=options.nu, length=length, variance=1), "noise_std": NOISE_STD}
        if options.nu
        else {}
    )
    seconds, field = timed(lambda: bv.fit(domain, sites, values, **given))
    print(field.report, f"\nfit {seconds:.0f} s", flush=True)
    show("mean and std", *timed(lambda: Answer(field.mean(everywhere), field.std(everywhere))), truth)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"peak memory {peak:.1f} GiB, processor time {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
