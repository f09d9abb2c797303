"""Mean and std at all 10,242 vertices of a sphere mesh from 1,000 of them, beside GeometricKernels.

Every time includes building the Laplacian. `--no-peer` leaves out the peer, which takes a minute.
"""

import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import robust_laplacian
from harness import (
    LENGTH,
    NOISE_STD,
    NU,
    Answer,
    compare,
    draw_on_sphere,
    lon_lat,
    show,
    spectrum,
    timed,
    timed_warm,
)
from scipy import linalg, sparse

import besov as bv

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from geometries import icosphere

SITES, DEGREE = 1000, 150


def dense_posterior(to_sites, diagonal, sites, values):
    factor = linalg.cholesky(to_sites[sites] + NOISE_STD**2 * np.eye(len(sites)), lower=True)
    white = linalg.solve_triangular(factor, np.column_stack([values, to_sites.T]), lower=True)
    return Answer(white[:, 0] @ white[:, 1:], np.sqrt(diagonal - np.sum(white[:, 1:] ** 2, axis=0)))


def exact_mean(vertices, faces, sites, values):
    """Build the kernel's columns by a Chebyshev series in the Laplacian, which shares no code with besov."""
    stiffness, mass = robust_laplacian.mesh_laplacian(vertices, faces)
    masses = mass.diagonal()
    highest = np.max(2 * stiffness.diagonal() / masses)
    series = np.polynomial.Chebyshev.interpolate(spectrum, DEGREE, [0, highest]).coef
    step = sparse.csr_array(
        sparse.diags_array(4 / (highest * masses)) @ stiffness - 2 * sparse.eye_array(len(masses))
    )
    before = sparse.diags_array(1 / masses, format="csc")[:, sites].toarray()
    term = step @ before / 2
    columns = series[0] * before
    for coefficient in series[1:]:
        columns += coefficient * term
        before, term = term, step @ term - before
    columns /= np.average(columns[sites].diagonal(), weights=masses[sites])
    return Answer(columns @ np.linalg.solve(columns[sites] + NOISE_STD**2 * np.eye(len(sites)), values))


def run_peer(vertices, faces, sites, values):
    from geometric_kernels.kernels import MaternGeometricKernel
    from geometric_kernels.spaces import Mesh

    def work():
        kernel, everywhere = MaternGeometricKernel(Mesh(vertices, faces)), np.arange(len(vertices))[:, None]
        parameters = {"nu": np.array([NU]), "lengthscale": np.array([LENGTH])}
        to_sites = kernel.K(parameters, everywhere, sites[:, None])
        answer = dense_posterior(to_sites, kernel.K_diag(parameters, everywhere), sites, values)
        return answer._replace(model=version("geometric_kernels"))

    return timed(work)


def main() -> None:
    rng, (vertices, faces) = np.random.default_rng(0), icosphere(5)
    truth, everywhere = draw_on_sphere(lon_lat(vertices), rng), np.arange(len(vertices))
    sites = rng.permutation(everywhere)[:SITES]
    values = truth[sites] + NOISE_STD * rng.normal(size=SITES)

    def run_besov(**options):
        field = bv.fit(bv.Mesh(vertices, faces), sites, values, **options)
        return Answer(field.mean(everywhere), field.std(everywhere), repr(field.kernel))

    given = {"kernel": bv.Matern(nu=NU, length=LENGTH, variance=1), "noise_std": NOISE_STD}
    runs = {"besov, given": timed_warm(lambda: run_besov(**given)), "besov, estimated": timed(run_besov)}
    for name, run in runs.items():
        show(name, *run, truth)
    if "--no-peer" not in sys.argv:
        show("dense answer", *timed(lambda: exact_mean(vertices, faces, sites, values)), truth)
        peer = run_peer(vertices, faces, sites, values)
        show("GeometricKernels", *peer, truth)
        for name, run in runs.items():
            compare(name, run, peer, truth)


if __name__ == "__main__":
    main()
