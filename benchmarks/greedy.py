"""Greedy designs on the sphere: their cost beside the plain algorithm, their error beside random sites."""

import argparse

import numpy as np
from harness import lon_lat, normalised, timed

import besov as bv

SPHERE, KERNEL = bv.Sphere(), bv.Besov(sigma=2, length=1, variance="spectral")


def random_points(count: int, rng: np.random.Generator) -> np.ndarray:
    return lon_lat(normalised(rng.normal(size=(count, 3))))


def plain_greedy(candidates: np.ndarray, count: int) -> tuple[float, float, float]:
    """Return the seconds spent on kernel columns and on rank-one updates, and the worst error left."""
    covariance, x = KERNEL.on(SPHERE), SPHERE.embed(candidates)
    variances, factor, rows = covariance.diagonal(x), np.empty((count, len(x))), []

    def update(column: np.ndarray) -> None:
        done, row = len(rows) - 1, rows[-1]
        factor[done] = (column - factor[:done, row] @ factor[:done]) / np.sqrt(variances[row])
        variances[:] -= factor[done] ** 2

    evaluating = updating = 0.0
    for _ in range(count):
        rows.append(int(variances.argmax()))
        seconds, column = timed(lambda: covariance.between(x[rows[-1:]], x)[0])
        evaluating, updating = evaluating + seconds, updating + timed(lambda: update(column))[0]  # noqa: B023
    return evaluating, updating, variances.max() ** 0.5


def worst_error(points: np.ndarray) -> float:
    field = bv.fit(SPHERE, points, np.zeros(len(points)), kernel=KERNEL, noise_std=0, trend=None)
    return bv.analysis.worst_case_error(field)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="?", type=int, default=1000)
    parser.add_argument("candidates", nargs="?", type=int, default=100_000)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    candidates = random_points(arguments.candidates, rng)

    ours = worst_error(bv.design.greedy(SPHERE, 200, kernel=KERNEL).points)
    median = np.median([worst_error(random_points(200, rng)) for _ in range(21)])
    print(
        f"200 sites: worst error {ours:.4f}, {1 - ours / median:.0%} below random sites' median {median:.4f}"
    )

    seconds, design = timed(
        lambda: bv.design.greedy(SPHERE, arguments.sites, kernel=KERNEL, candidates=candidates)
    )
    print(
        f"besov: {seconds:.1f} s, worst error {design.errors[-1]:.4f}",
        flush=True,
    )
    evaluating, updating, error = plain_greedy(candidates, arguments.sites)
    print(f"plain: {evaluating:.1f} s of columns and {updating:.1f} s of updates, worst error {error:.4f}")
    print(f"{seconds / (evaluating + updating):.2f}× its time")


if __name__ == "__main__":
    main()
