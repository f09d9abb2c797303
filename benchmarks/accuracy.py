"""The large solvers against the dense one, at 8,000 sites round a gap."""

import argparse
from itertools import product

import numpy as np
from harness import LAYOUTS, LENGTH, NOISE_STD, globe_job
from scipy.linalg import cholesky

import besov as bv

GAP_RADIUS = 0.5


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="?", type=int, default=8000)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    arguments = parser.parse_args()
    print("Tight: iterative with tolerance=1e-7, RMS error over the values' std. The others have defaults.")
    print("Means: RMS error over the posterior std. Std: relative error at the 95th percentile.")
    print(
        f"{'layout':<17} {'nu':>4} {'tight':>8} {'iterative':>10} {'neighbors':>10} {'std':>6} {'in gap':>7}"
    )
    for layout, nu in product(arguments.layouts, (0.3, 1.5, 2.5)):
        job = globe_job(2 * arguments.sites, 1000, layout)
        centre = np.median(job.targets, axis=0, keepdims=True)
        site_in_gap, in_gap = (
            np.linalg.norm(job.cartesian(points) - job.cartesian(centre), axis=1) < GAP_RADIUS
            for points in (job.sites, job.targets)
        )
        sites, kernel = (
            job.sites[~site_in_gap][: arguments.sites],
            bv.Matern(nu=nu, length=LENGTH, variance=1),
        )
        matrix = kernel.on(job.domain)(sites) + NOISE_STD**2 * np.eye(len(sites))
        values = cholesky(matrix, lower=True, overwrite_a=True) @ np.random.default_rng(0).normal(
            size=len(sites)
        )
        dense, tight, iterative, neighbors = (
            bv.fit(
                job.domain,
                sites,
                values,
                kernel=kernel,
                noise_std=NOISE_STD,
                solver=solver,
                tolerance=tolerance,
            )
            for solver, tolerance in (
                ("dense", None),
                ("iterative", 1e-7),
                ("iterative", None),
                ("neighbors", None),
            )
        )
        mean, std = dense.mean(job.targets), dense.std(job.targets)
        off = np.abs(iterative.std(job.targets) / std - 1)
        print(
            f"{layout:<17} {nu:4} {rms(tight.mean(job.targets) - mean) / values.std():8.0e}",
            *(f"{rms((field.mean(job.targets) - mean) / std):10.3f}" for field in (iterative, neighbors)),
            f"{np.quantile(off, 0.95):6.1%} {np.quantile(off[in_gap], 0.95):7.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
