"""A fit, and the mean and the std at new sites. Parameters are estimated unless the row says otherwise."""

import numpy as np
from harness import LENGTH, NOISE_STD, NU, Answer, globe_job

import besov as bv
from features import peers
from features.cases import Case, Rival, feature
from features.inputs import GIVEN, PLANE, fit_case, flat_job, job_at, scored, sized, sphere_job, waves

SECTION = "Fits"


@feature("Plane", small=300, large=10_000)
def plane(sites, rng):
    job = flat_job(sites, sites, rng)
    return fit_case(job, peers.best_estimator(job))


@feature("Plane, parameters given", small=300, large=4000)
def given(sites, rng):
    job = flat_job(sites, sites, rng)
    return fit_case(job, peers.sklearn(job, estimate=False), **GIVEN)


@feature("Sphere", small=1000, large=1_000_000)
def sphere(sites, rng):
    if sites <= peers.MOST_FOR_SKLEARN:
        job = sphere_job(sites, sites, rng)
        return fit_case(job, peers.sklearn(job))
    job = globe_job(sites, sites, seed=rng.integers(2**32))
    return fit_case(job, peers.scipy_rbf(job))


@feature("Clustered sites, mean only, parameters given", small=5000, large=300_000)
def clustered(sites, rng):
    job = globe_job(sites, sites, "clustered-plane", rng.integers(2**32))
    return fit_case(job, peers.scipy_rbf(job), std=False, **GIVEN)


@feature("Line", small=300, large=300_000)
def line(sites, rng):
    job = flat_job(sites, sites, rng, dimension=1, length=0.02)
    small = sites <= peers.MOST_FOR_SKLEARN
    rival = peers.sklearn(job, length=0.02) if small else peers.scipy_rbf(job, kernel="linear", smoothing=1.0)
    return fit_case(job, rival)


def in_dimensions(dimension: int, large: int) -> None:
    @feature(f"{dimension} dimensions", small=500, large=large)
    def case(sites, rng):
        length = 0.04 * dimension**2
        job = flat_job(sites, 2000 if dimension > 3 else sites, rng, dimension, length)
        if sites <= peers.MOST_FOR_SKLEARN:
            return fit_case(job, peers.sklearn(job, length=length))
        return fit_case(job, peers.gpboost(job) if dimension > 3 else peers.scipy_rbf(job))


in_dimensions(3, large=50_000)
in_dimensions(5, large=5000)
in_dimensions(10, large=20_000)


@feature("A length for each of 6 axes", small=400, large=5000)
def anisotropic(sites, rng):
    points, lengths = rng.random((sites + 1000, 6)), np.geomspace(0.5, 8, 6)
    job = job_at(bv.Euclidean(6), points, waves(points / lengths, rng, 1), sites, rng)
    small = sites <= peers.MOST_FOR_SKLEARN
    rival = (
        peers.sklearn(job, length=lengths)
        if small
        else peers.plain_fit(job, "One length", kernel=bv.Matern())
    )
    return fit_case(job, rival, kernel=bv.Matern(length=(None,) * 6))


@feature("Covariates and known errors", small=300, large=100_000)
def covariates(sites, rng):
    job, columns = flat_job(sites, sites, rng), rng.normal(size=(2, sites, 5))
    values, errors = job.values + columns[0].sum(axis=1), rng.uniform(0, NOISE_STD, sites)

    def work():
        field = bv.fit(PLANE, job.sites, values, covariates=columns[0], error_std=errors)
        return Answer(*(result(job.targets, covariates=columns[1]) for result in (field.mean, field.std)))

    return Case(
        sized(job), work, peers.plain_fit(job, "Without them"), scored(job.truth + columns[1].sum(axis=1))
    )


@feature("Box–Cox transform", small=300, large=100_000)
def transform(sites, rng):
    job = flat_job(sites, sites, rng)
    skewed = job._replace(values=(6 + job.values) ** 3, truth=(6 + job.truth) ** 3)
    return fit_case(skewed, peers.plain_fit(job, "No transform"), transform="boxcox")


@feature("Ordinary kriging on a grid, parameters given", small=100, large=2000)
def grid(sites, rng):
    job, kernel = flat_job(sites, 1, rng), bv.Matern(nu=0.5, length=LENGTH, variance=1)
    line = np.linspace(0, 1, 101)

    def work():
        field = bv.fit(PLANE, job.sites, job.values, kernel=kernel, noise_std=NOISE_STD)
        return field.grid(0.01, bounds=[(0, 1), (0, 1)])

    def pykrige():
        from pykrige import OrdinaryKriging

        variogram = {"psill": 1, "range": 3 * LENGTH, "nugget": NOISE_STD**2}
        return OrdinaryKriging(*job.sites.T, job.values, "exponential", variogram).execute("grid", line, line)

    return Case(f"{sites:,} → 101²", work, Rival("PyKrige", pykrige))


def damped(u, scale, power):
    return (1 + (scale * u) ** 2) ** -power


def with_kernel(name: str, build, large: int = 5000) -> None:
    @feature(f"Kernel: {name}", small=300, large=large)
    def case(sites, rng):
        job = flat_job(sites, sites, rng)
        return fit_case(job, peers.plain_fit(job, "`Matern()`", kernel=bv.Matern()), kernel=build())


with_kernel("`Besov`", lambda: bv.Besov())
with_kernel("`Multiscale`", lambda: bv.Multiscale())
with_kernel("`Spectral`", lambda: bv.Spectral(damped, scale=None, power=None))
with_kernel("`PoweredExponential`", lambda: bv.PoweredExponential())
with_kernel("`Matern` + `Features`", lambda: bv.Matern() + bv.Features(np.cos, scale=None), large=2000)
with_kernel("a sum", lambda: bv.Matern(nu=NU + 1) + bv.Matern(nu=0.5))
with_kernel("a product", lambda: bv.Matern(nu=NU) * bv.Matern(nu=np.inf, length=1, variance=1))
