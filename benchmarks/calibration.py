"""How often the 95% intervals of a default fit hold the truth, when the sites are few."""

import argparse
import warnings

import numpy as np
from sklearn.gaussian_process.kernels import Matern

import besov as bv

KINDS = [(0.5, 0.3, 0.1), (1.5, 0.3, 0.0), (1.5, 0.3, 0.3), (2.5, 0.6, 0.1)]  # ν, length, noise std
DRAWS, TARGETS = 40, 100


def coverages(sites: int, nu: float, length: float, noise: float, rng: np.random.Generator) -> list[float]:
    """Return the coverage of the field, and of new measurements, in one draw."""
    points = rng.random((sites + TARGETS, 2))
    matrix = Matern(length, nu=nu)(points) + 1e-10 * np.eye(len(points))
    truth = np.linalg.cholesky(matrix) @ rng.normal(size=len(points))
    values = truth + noise * rng.normal(size=len(points))
    field, targets = bv.fit(bv.Euclidean(2), points[:sites], values[:sites]), points[sites:]
    return [
        np.mean(np.abs(field.mean(targets) - actual[sites:]) <= 1.96 * field.std(targets, noise=measured))
        for actual, measured in ((truth, False), (values, True))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", type=int, default=[3, 10, 20, 40, 100])
    warnings.simplefilter("ignore", bv.FitWarning)
    print("| Sites | The field | New measurements |\n| --- | --- | --- |")
    for sites in parser.parse_args().sites:
        rng = np.random.default_rng([1, sites])
        shares = np.mean([[coverages(sites, *kind, rng) for _ in range(DRAWS)] for kind in KINDS], axis=1)
        print(
            f"| {sites} |", *(f"{column.min():.2f}–{column.max():.2f} |" for column in shares.T), flush=True
        )


if __name__ == "__main__":
    main()
