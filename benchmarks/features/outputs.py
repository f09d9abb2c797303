"""Fits to several outputs, with the mean and the std at new sites."""

import numpy as np

import besov as bv
from features import peers
from features.cases import feature
from features.inputs import PLANE, fit_case, flat_job, job_at, waves

SECTION = "Several outputs"


@feature("50 outputs", small=300, large=3000)
def many(sites, rng):
    job = flat_job(sites, sites, rng, outputs=50)
    small = sites <= peers.MOST_FOR_SKLEARN
    return fit_case(
        job, peers.sklearn(job) if small else peers.scipy_rbf(job, kernel="cubic", smoothing=1e-4)
    )


def one_output(job):
    return peers.plain_fit(job._replace(values=job.values[:, 0]), "One output", kernel=bv.Matern())


@feature("`Coregional`, 3 outputs with gaps", small=200, large=5000)
def gaps(sites, rng):
    job, mixing = flat_job(sites, sites, rng, outputs=3), np.triu(np.ones((3, 3)))
    job = job_at(
        PLANE, np.vstack([job.sites, job.targets]), np.vstack([job.values, job.truth]) @ mixing, sites, rng
    )
    job.values[:, 1:][rng.random((sites, 2)) < 0.3] = np.nan
    return fit_case(job, one_output(job), kernel=bv.Coregional(bv.Matern()))


def with_vectors(name: str, turn: np.ndarray) -> None:
    @feature(f"`{name}`", small=200, large=5000)
    def case(sites, rng):
        points, step = rng.random((2 * sites, 2)), 0.03
        stencil = points + step * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[:, None]
        ahead, behind = waves(stencil.reshape(-1, 2), rng, 0.5).reshape(2, 2, -1)
        job = job_at(PLANE, points, (ahead - behind).T @ turn / (8 * step), sites, rng)
        return fit_case(job, one_output(job), kernel=getattr(bv, name)(bv.Matern()))


with_vectors("CurlFree", np.eye(2))
with_vectors("DivergenceFree", np.array([[0, -1], [1, 0]]))


def built_from_parts(name: str, outputs: int, build, large: int = 3000) -> None:
    @feature(f"`{name}`", small=100, large=large)
    def case(sites, rng):
        job = flat_job(sites, sites, rng, length=0.5, outputs=outputs)
        return fit_case(job, one_output(job), kernel=build())


built_from_parts("Independent", 2, lambda: bv.Independent([bv.Matern(), bv.Matern()]))
built_from_parts("Mapped", 2, lambda: bv.Mapped(bv.Coregional(bv.Matern(), np.eye(2)), [[1, 1], [1, -1]]))
built_from_parts("Curves", 5, lambda: bv.Curves(bv.Matern(), bv.Matern(nu=0.5), np.arange(5)))
built_from_parts(
    "Convolved", 2, lambda: bv.Convolved(widths=[None, None], vectors=[[1, 0], [0.6, 0.8]]), 1000
)
