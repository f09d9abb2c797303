"""Designs, recovery, analysis, rough fields and the bridges to other libraries."""

import tempfile
from pathlib import Path

import numpy as np
from harness import NOISE_STD, Answer, lon_lat, timed
from scipy.linalg import cholesky

import besov as bv
from features import peers
from features.cases import Case, Rival, Timed, feature, floor
from features.inputs import GIVEN, KERNEL, PLANE, SPHERE, fitted, flat_job, scored, sized, sphere_job

SECTION = "Tools"
SMOOTH = bv.Besov(sigma=2, length=1, variance="spectral")


@feature("`design.greedy`", small=(20, 1000), large=(500, 50_000))
def greedy(size, rng):
    count, job = size[0], flat_job(200, size[1], rng)
    field = fitted(job)

    def refitting():
        sites, steps = job.sites, min(count, 5)

        def step():
            model = peers.regressor(job._replace(sites=sites, values=np.zeros(len(sites))), estimate=False)
            return job.targets[model.predict(job.targets, return_std=True)[1].argmax()]

        total = 0.0
        for _ in range(steps):
            seconds, site = timed(step)
            sites, total = np.vstack([sites, site]), total + seconds
        return Timed(total * count / steps, is_scaled=True)

    rival = Rival("scikit-learn, fitted again for each", refitting)
    return Case(
        f"{count:,} of {size[1]:,}", lambda: bv.design.greedy(field, count, candidates=job.targets), rival
    )


@feature("`design.quasi_uniform` and `geometry`", small=100, large=5000)
def even_sites(count, rng):
    from scipy.spatial import SphericalVoronoi

    vectors = rng.normal(size=(count, 3))
    rival = floor(
        "A Voronoi diagram", lambda: SphericalVoronoi(vectors / np.linalg.norm(vectors, axis=1)[:, None])
    )
    return Case(
        f"{count:,}", lambda: bv.design.geometry(SPHERE, bv.design.quasi_uniform(SPHERE, count)), rival
    )


@feature("`design.christoffel` and `subsample`", small=30, large=300)
def christoffel(size, rng):
    line, matrix = bv.Jacobi(0, 0), rng.normal(size=(round(4 * size * np.log(size)), size))

    def work():
        return bv.design.subsample(line, bv.design.christoffel(line, size=size, rng=0))

    return Case(f"{size} functions", work, floor("QR of the design matrix", lambda: np.linalg.qr(matrix)))


@feature("`least_squares`", small=(500, 7), large=(200_000, 100))
def least_squares(size, rng):
    (sites, degree), job = size, sphere_job(size[0], 1000, rng)

    def work():
        return Answer(bv.least_squares(SPHERE, job.sites, job.values, degree=degree).mean(job.targets))

    def ducc():
        from ducc0 import sht

        at, to = (np.radians([90 - lat, lon % 360]).T.copy() for lon, lat in (job.sites.T, job.targets.T))
        shared = {"spin": 0, "lmax": degree, "nthreads": 0}
        modes = sht.pseudo_analysis_general(
            map=job.values[None], loc=at, epsilon=1e-6, maxiter=100, **shared
        )[0]
        return Answer(sht.synthesis_general(alm=modes, loc=to, epsilon=1e-7, **shared)[0])

    return Case(
        f"{sites:,}, degree {degree}", work, floor("ducc0's own least squares", ducc), scored(job.truth)
    )


@feature("`network`", small=40, large=500)
def network(sites, rng):
    # The centres are as dense as the closest pair of sites, so these are spread evenly.
    job = sphere_job(sites, 1000, rng)._replace(sites=bv.design.quasi_uniform(SPHERE, sites))
    rival = peers.plain_fit(job, "Kriging, parameters given", std=False, **GIVEN)
    return Case(sized(job), lambda: bv.network(SPHERE, job.sites, job.values).mean(job.targets), rival)


@feature("`analysis.worst_case_error`", small=100, large=2000)
def worst_case(sites, rng):
    job = sphere_job(sites, 5000, rng)
    field = fitted(job, kernel=SMOOTH, noise_std=0)
    rival = floor("The std there", lambda: field.std(job.targets))
    return Case(sized(job), lambda: bv.analysis.worst_case_error(field, job.targets), rival)


@feature("`analysis.norm`", small=5000, large=500_000)
def norm(cells, rng):
    field, targets = fitted(sphere_job(100, 1, rng)), lon_lat(rng.normal(size=(cells, 3)))
    rival = floor("The mean at as many", lambda: field.mean(targets))
    return Case(f"{cells:,} cells", lambda: bv.analysis.norm(field, sigma=1, length=1, cells=cells), rival)


@feature("`analysis.covering_number`", small=2, large=1.5)
def covering(eta, rng):
    job = sphere_job(1000, 1000, rng)
    rival = peers.plain_fit(job, "A fit to 1,000 sites", kernel=SMOOTH, noise_std=0)
    return Case(f"η = {eta}", lambda: bv.analysis.covering_number(SPHERE, SMOOTH, eta, radius=4), rival)


@feature("`analysis.universality`", small=None)
def universality(_, rng):
    winds = bv.CurlFree(KERNEL) + bv.DivergenceFree(KERNEL)
    rival = floor("Binding the kernel", lambda: winds.on(PLANE))
    return Case("A sum of two", lambda: bv.analysis.universality(winds, PLANE), rival)


@feature("`analysis.mercer`", small=200, large=2000)
def mercer(count, rng):
    points = rng.random((count, 2))
    rival = floor("All eigenpairs", lambda: np.linalg.eigh(KERNEL.on(PLANE)(points)))
    return Case(f"20 of {count:,}", lambda: bv.analysis.mercer(KERNEL, PLANE, points, terms=20), rival)


@feature("`sklearn.FieldRegressor`", small=300, large=1500)
def regressor(sites, rng):
    from besov.sklearn import FieldRegressor

    job = flat_job(sites, sites, rng)

    def work():
        model = FieldRegressor(kernel=bv.Matern(nu=KERNEL.nu)).fit(job.sites, job.values)
        return Answer(model.predict(job.targets))

    return Case(sized(job), work, peers.sklearn(job), lambda answer: scored(job.truth)(Answer(answer.mean)))


@feature("`distributed.fit`, four tiles", small=2000, large=50_000)
def tiles(sites, rng):
    import pandas as pd

    from besov import distributed

    job = flat_job(sites, sites // 10, rng)
    pd.DataFrame(job.sites, columns=["x", "y"]).assign(v=job.values).to_parquet("table.parquet")

    def work():
        field = distributed.fit(
            PLANE, "table.parquet", "v", kernel=KERNEL, noise_std=NOISE_STD, tile_sites=sites // 4
        )
        return Answer(field.mean(job.targets), field.std(job.targets))

    return Case(sized(job), work, peers.plain_fit(job, "One fit", **GIVEN), scored(job.truth))


@feature("`distributed.grid` to Zarr", small=(300, 100), large=(20_000, 1000))
def lazy_grid(size, rng):
    from besov import distributed

    field, spacing = fitted(flat_job(size[0], 1, rng)), 1 / size[1]

    def work():
        with tempfile.TemporaryDirectory() as folder:
            distributed.to_zarr(distributed.grid(field, spacing), Path(folder, "map.zarr"))

    return Case(f"{size[0]:,} → {size[1]:,}²", work, floor("`grid`", lambda: field.grid(spacing)))


@feature("`white_noise`", small=6, large=11)
def white_noise(level, rng):
    def work():
        return bv.white_noise(bv.Box([(0, 1), (0, 1)]), rng=0).masses(level)

    return Case(f"{2**level:,}² cells", work, floor("As many normals", lambda: rng.normal(size=4**level)))


@feature("`schauder.decompose` and a draw", small=7, large=11)
def schauder(level, rng):
    kernel, nodes = bv.PoweredExponential(alpha=0.25, length=1, variance=1), np.linspace(0, 1, 2**level + 1)

    def work():
        return bv.schauder.decompose(kernel, bv.schauder.Basis(level=level)).draw(rng=0)

    rival = floor(
        "Cholesky of the matrix", lambda: cholesky(np.exp(-np.sqrt(np.abs(nodes[:, None] - nodes))))
    )
    return Case(f"{len(nodes):,}", work, rival)


@feature("`analysis.holder_exponent`", small=10, large=20)
def holder(level, rng):
    path = rng.normal(size=2**level + 1).cumsum()
    rival = floor("Its FFT", lambda: np.fft.rfft(path[1:]))
    return Case(f"{len(path):,}", lambda: bv.analysis.holder_exponent(path), rival, "{:.2f} for 0.5".format)
