"""A default fit, and the mean and the std at new sites, on each kind of domain."""

import sys
from pathlib import Path

import numpy as np
from harness import LENGTH, NU, Answer, lon_lat, normalised, run_besov, unit_vectors
from scipy import sparse
from scipy.sparse.linalg import splu

import besov as bv
from features import peers
from features.cases import Case, Rival, Timed, feature, floor
from features.inputs import GIVEN, KERNEL, SPHERE, fit_case, flat_job, job_at, scored, sized, waves

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from geometries import cotangent_matrices, icosphere, roads

SECTION = "Domains"


def on_domain(
    name: str, domain, scatter, embed, length: float, large: int = 5000, kernel=lambda: None
) -> None:
    """Add a domain whose sites come from `scatter(count, rng)`, and which `embed` puts in flat space."""

    @feature(name, small=300, large=large)
    def case(sites, rng):
        points = scatter(2 * sites, rng)
        job = job_at(domain, points, waves(embed(points), rng, length), sites, rng)
        if sites > peers.MOST_FOR_SKLEARN:
            flat = flat_job(sites, sites, rng, domain.dimension)
            return fit_case(job, peers.plain_fit(flat, "As many sites in flat space"), kernel=kernel())
        embedded = job._replace(domain=None, sites=embed(job.sites), targets=embed(job.targets))
        return fit_case(job, peers.sklearn(embedded, length=length), kernel=kernel())


def uniform(width: int):
    return lambda count, rng: rng.random((count, width))


def directions(count, rng):
    return normalised(rng.normal(size=(count, 4)))


def on_circles(points):
    return np.hstack([np.cos(2 * np.pi * points), np.sin(2 * np.pi * points)]) / (2 * np.pi)


def as_matrices(quaternions):
    return (quaternions[:, :, None] * quaternions[:, None]).reshape(-1, 16)


def through_time(count, rng):
    return np.column_stack([lon_lat(rng.normal(size=(count, 3))), rng.random(count)])


def sphere_and_time(points):
    return np.column_stack([unit_vectors(points[:, :2]), points[:, 2]])


TORUS, SPACE_TIME = bv.Torus((1, 1)), bv.Product(SPHERE, bv.Euclidean(1))
on_domain("`Torus`", TORUS, uniform(2), on_circles, LENGTH)
on_domain(
    "`Torus` with `MixedSobolev`", TORUS, uniform(2), on_circles, LENGTH, kernel=lambda: bv.MixedSobolev()
)
on_domain("`Box`", bv.Box([(0, 1), (0, 1)]), uniform(2), np.asarray, LENGTH)
on_domain(
    "`Jacobi`", bv.Jacobi(0, 0), lambda count, rng: rng.uniform(-1, 1, (count, 1)), np.asarray, LENGTH, 3000
)
on_domain("`Hypersphere`", bv.Hypersphere(3), directions, np.asarray, 1)
on_domain("`Rotations`", bv.Rotations(), directions, as_matrices, 1)
on_domain("Sphere × time", SPACE_TIME, through_time, sphere_and_time, 1)
on_domain(
    "Sphere × time, `Separable`", SPACE_TIME, through_time, sphere_and_time, 1, 3000,
    lambda: bv.Separable(bv.Matern(), bv.Matern()),
)  # fmt: skip


def on_nodes(build, places, stiffness, rng, length: float, rival=None, **options) -> Case:
    """Return the case of a tenth of the nodes observed. Building the domain is timed too."""
    order = rng.permutation(len(places))
    job = job_at(None, order, waves(places, rng, length)[order], len(places) // 10, rng)
    shifted = sparse.csc_array(stiffness + sparse.eye_array(len(places)))
    rival = rival(job) if rival else floor("SciPy's `splu` of the Laplacian", lambda: splu(shifted))
    return Case(
        sized(job), lambda: run_besov(job._replace(domain=build()), **options), rival, scored(job.truth)
    )


@feature("`Graph`", small=1000, large=50_000)
def graph(nodes, rng):
    adjacency, places = roads(nodes, rng)
    return on_nodes(lambda: bv.Graph(adjacency), places, sparse.csgraph.laplacian(adjacency), rng, LENGTH)


@feature("`Mesh`", small=3, large=5)
def mesh(level, rng):
    vertices, faces = icosphere(level)
    return on_nodes(
        lambda: bv.Mesh(vertices, faces), vertices, cotangent_matrices(vertices, faces)[0], rng, 0.5
    )


@feature("`Mesh`, parameters given", small=3, large=4)
def mesh_given(level, rng):
    vertices, faces = icosphere(level)

    def rival(job):
        def work():
            from mesh import run_peer

            seconds, answer = run_peer(vertices, faces, job.sites, job.values)
            return Timed(seconds, Answer(answer.mean[job.targets], answer.std[job.targets]))

        return Rival("GeometricKernels", work)

    stiffness = cotangent_matrices(vertices, faces)[0]
    return on_nodes(lambda: bv.Mesh(vertices, faces), vertices, stiffness, rng, LENGTH, rival, **GIVEN)


@feature("`PointCloud`", small=3, large=4)
def cloud(level, rng):
    vertices, faces = icosphere(level)
    return on_nodes(
        lambda: bv.PointCloud(vertices), vertices, cotangent_matrices(vertices, faces)[0], rng, 0.5
    )


@feature("`Operator`", small=3, large=4)
def operator(level, rng):
    vertices, faces = icosphere(level)
    stiffness, mass = cotangent_matrices(vertices, faces)
    return on_nodes(lambda: bv.Operator(stiffness, mass, dimension=2), vertices, stiffness, rng, 0.5)


@feature("Covariance matrix on the sphere", small=200, large=1000)
def matrix(count, rng):
    vectors = normalised(rng.normal(size=(count, 3)))

    def peer():
        from geometric_kernels.kernels import MaternGeometricKernel
        from geometric_kernels.spaces import Hypersphere

        parameters = {"nu": np.array([NU]), "lengthscale": np.array([LENGTH])}
        return MaternGeometricKernel(Hypersphere(2)).K(parameters, vectors, vectors)

    return Case(f"{count:,}²", lambda: KERNEL.on(SPHERE)(lon_lat(vectors)), Rival("GeometricKernels", peer))
