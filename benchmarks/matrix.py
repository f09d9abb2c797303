"""A Matérn covariance matrix on the sphere, table included, beside GeometricKernels."""

import argparse
from importlib.metadata import version

import numpy as np
from geometric_kernels.kernels import MaternGeometricKernel
from geometric_kernels.spaces import Hypersphere
from harness import LENGTH, NU, lon_lat, normalised, spectrum, timed, timed_warm
from numpy.polynomial.legendre import legval

import besov as bv

# The series beyond this degree holds about 1e-10 of the variance.
DEGREES = 20_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", nargs="?", type=int, default=2000)
    count = parser.parse_args().points
    vectors = normalised(np.random.default_rng(0).normal(size=(count, 3)))
    points = lon_lat(vectors)
    degree = np.arange(DEGREES)
    terms = (2 * degree + 1) * spectrum(degree * (degree + 1))
    first_row = legval((vectors @ vectors[0]).clip(-1, 1), terms / terms.sum())

    peer = MaternGeometricKernel(Hypersphere(2))
    parameters = {"nu": np.array([NU]), "lengthscale": np.array([LENGTH])}
    peer.K(parameters, vectors[:10], vectors[:10])
    runs = {
        "besov": timed_warm(lambda: bv.Matern(nu=NU, length=LENGTH, variance=1).on(bv.Sphere())(points)),
        f"GeometricKernels {version('geometric_kernels')}": timed(
            lambda: peer.K(parameters, vectors, vectors)
        ),
    }
    print(f"{count:,} × {count:,}. The error is the largest in the first row, against the series.")
    for name, (seconds, matrix) in runs.items():
        print(f"{name:<24} {seconds:8.3f} s   error {np.abs(matrix[0] - first_row).max():.1e}")
    (ours, _), (theirs, _) = runs.values()
    print(f"besov: {theirs / ours:.0f}× the peer's speed")


if __name__ == "__main__":
    main()
