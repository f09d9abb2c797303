"""Least squares on the Earth's topography, beside pyshtools, and Legendre designs. See docs/benchmarks.md.

Usage: python benchmarks/least_squares.py [large] [peer] [designs]
"""

import sys

import numpy as np
import pandas as pd
from harness import DATA, timed, timed_warm

import besov as bv

EARTH = bv.Sphere(radius=6371)


def topography(degree: int, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the coefficients in SHTOOLS' layout, uniform random sites and the heights there."""
    import ducc0

    table = (
        pd.read_csv(DATA / "earth_topography_sh300.csv.gz").query(f"l <= {degree}").sort_values(["m", "l"])
    )
    truth = np.zeros((2, degree + 1, degree + 1))
    truth[:, table.l, table.m] = table.c, table.s
    rng = np.random.default_rng(0)
    lon, colatitude = rng.uniform(0, 2 * np.pi, count), np.arccos(rng.uniform(-1, 1, count))
    harmonics = (table.c - 1j * table.s) * (-1.0) ** table.m * np.sqrt(np.where(table.m, 2, 4) * np.pi)
    heights = ducc0.sht.synthesis_general(
        alm=harmonics.to_numpy()[None],
        spin=0,
        lmax=degree,
        loc=np.column_stack([colatitude, lon]),
        epsilon=3e-13,
    )
    return truth, np.column_stack([np.degrees(lon), 90 - np.degrees(colatitude)]), heights[0]


def ours(degree: int, truth: np.ndarray, sites: np.ndarray, heights: np.ndarray) -> float:
    seconds, field = timed_warm(lambda: bv.least_squares(EARTH, sites, heights, degree=degree))
    degrees, orders = field.basis.degrees[:, 0], field.basis.orders[:, 0]
    error = np.abs(field.coefficients - truth[(orders < 0).astype(int), degrees, np.abs(orders)]).max()
    print(f"besov      degree {degree}, {len(sites):,} samples: {seconds:.3g} s, largest error {error:.1e} m")
    return seconds


def large() -> None:
    ours(300, *topography(300, 1_000_000))


def peer() -> None:
    from pyshtools.expand import SHExpandLSQ

    truth, sites, heights = topography(60, 20_000)
    own = ours(60, truth, sites, heights)
    seconds, (found, _) = timed(lambda: SHExpandLSQ(heights, sites[:, 1], sites[:, 0], 60))
    error = np.abs(found - truth).max()
    print(f"pyshtools  the same: {seconds:.3g} s, largest error {error:.1e} m, {seconds / own:.0f}× as long")


def designs(trials: int = 31) -> None:
    line, kernel = bv.Jacobi(0, 0), bv.Spectral(lambda u: 1 / (1 + u**4), variance="spectral")
    targets = np.cos(np.linspace(0, np.pi, 385))

    def drawn(density: str, seed: int) -> bv.recovery.WeightedSites:
        return bv.design.christoffel(line, 743, size=48, kernel=kernel, density=density, rng=seed)

    makers = {
        "uniform": lambda seed: np.random.default_rng(seed).uniform(-1, 1, 743),
        "simple": lambda seed: drawn("simple", seed),
        "tail": lambda seed: drawn("tail", seed),
        "subsampled": lambda seed: bv.design.subsample(line, drawn("simple", seed), 96),
    }
    for name, make in makers.items():
        sets = [make(seed) for seed in range(trials)]
        fields = (bv.least_squares(line, sites, np.zeros(len(sites)), size=48) for sites in sets)
        errors = [bv.analysis.worst_case_error(field, targets, kernel=kernel).max() for field in fields]
        print(f"Legendre, M = 48, {name}: median worst error {np.median(errors):.4f}")
    bounds = [sites.frame_bounds[0] for sites in sets]
    print(f"subsampled to 96: lower frame bound {np.median(bounds):.2f}, at least {min(bounds):.2f}")


if __name__ == "__main__":
    for job in sys.argv[1:] or ("large", "peer", "designs"):
        {"large": large, "peer": peer, "designs": designs}[job]()
