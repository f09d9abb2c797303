"""Default fits to random problems: domain, smoothness, noise, clustering, and from 20 to 20,000 sites.

Prints how often the 95% intervals hold the field and new measurements; with --plain, also for `Matern()`.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from harness import lon_lat, normalised

import besov as bv
from besov.fields.scores import STDS_OF_95, gaussian_crps

TARGETS = 300
DOMAINS = {
    "line": bv.Euclidean(1),
    "plane": bv.Euclidean(2),
    "space": bv.Euclidean(3),
    "sphere": bv.Sphere(radius=0.4),
    "torus": bv.Torus((1.0, 1.0)),
    "box": bv.Box([(0, 1), (0, 1)]),
}


def scatter(name: str, count: int, clustered: int, rng: np.random.Generator) -> np.ndarray:
    """Return uniform points, but for the first `clustered`, which lie in ten clusters of different widths."""
    on_sphere = name == "sphere"
    points = (
        normalised(rng.normal(size=(count, 3))) if on_sphere else rng.random((count, DOMAINS[name].dimension))
    )
    cluster = rng.integers(10, size=clustered)
    widths = np.geomspace(0.01, 0.1, 10)[cluster, None] * (2.5 if on_sphere else 1)
    points[:clustered] = points[cluster] + widths * rng.normal(size=(clustered, points.shape[1]))
    return lon_lat(points) if on_sphere else points % 1


def score(number: int, seed: int, most_sites: int, models: dict[str, bv.Matern | None]) -> list[dict]:
    rng = np.random.default_rng([seed, number])
    name, sites = rng.choice(list(DOMAINS)), round(20 * (most_sites / 20) ** rng.random())
    kernel = bv.Matern(nu=0.4 * 8 ** rng.random(), length=0.08 * 6 ** rng.random(), variance=1)
    noise = rng.choice([0, 0.03, 0.1, 0.3, 0.6])
    points = scatter(name, sites + TARGETS, round(rng.choice([0, 0.8]) * sites), rng)
    truth = bv.prior(DOMAINS[name], kernel).sample(points, rng=rng)[0]
    values, targets, rows = truth + noise * rng.normal(size=len(points)), points[sites:], []
    for model, start in models.items():
        began = time.process_time()
        field = bv.fit(DOMAINS[name], points[:sites], values[:sites], kernel=start)
        seconds = time.process_time() - began
        mean, std = field.mean(targets), field.std(targets)
        std_obs = field.measurement_std(std, targets=targets)
        rows.append(
            {
                "model": model,
                "domain": name,
                "sites": sites,
                "nu": kernel.nu,
                "noise": noise,
                "finite": np.isfinite([mean, std, std_obs]).all(),
                "field": np.mean(np.abs(mean - truth[sites:]) <= STDS_OF_95 * std),
                "measurements": np.mean(np.abs(mean - values[sites:]) <= STDS_OF_95 * std_obs),
                "crps": gaussian_crps(mean - values[sites:], std_obs).mean(),
                "enriched": not isinstance(field.kernel, bv.Matern) or np.ndim(field.kernel.length) > 0,
                "seconds": seconds,
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="?", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most-sites", type=int, default=20_000)
    parser.add_argument("--plain", action="store_true", help="also fit Matern(), and compare")
    parser.add_argument("--csv", help="write a row for each fit to this file")
    options = parser.parse_args()
    warnings.simplefilter("ignore", bv.FitWarning)
    models = ({"plain": bv.Matern()} if options.plain else {}) | {"default": None}
    scored = (score(number, options.seed, options.most_sites, models) for number in range(options.problems))
    table = pd.DataFrame(row for rows in scored for row in rows)
    if options.csv:
        table.to_csv(options.csv, index=False)
    shares = ["field", "measurements", "enriched", "finite"]
    sizes = pd.cut(table.sites, [0, 40, 100, 1000, np.inf])
    for groups in (["model", sizes], ["model", "domain"], "model"):
        print(table.groupby(groups, observed=True)[shares].mean().round(3), end="\n\n")
    if options.plain:
        plain, default = (
            table[table.model == model][["crps", "seconds"]].reset_index(drop=True) for model in models
        )
        print("default / plain", (default / plain).describe(percentiles=[0.5, 0.95]).round(3), sep="\n")


if __name__ == "__main__":
    main()
