"""What the benchmarks share: the Globe job, timing, and GPBoost as a peer. See docs/benchmarks.md."""

import math
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import ducc0
import numpy as np

import besov as bv
from besov.fields.report import shown_noise

# GeometricKernels still imports this name, which NumPy 2.4 dropped.
vars(np).setdefault("trapz", np.trapezoid)

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
NU, LENGTH, NOISE_STD = 1.5, 0.173, 0.05
LAYOUTS = ("sphere", "plane", "clustered-sphere", "clustered-plane")
# The degree or wavenumber up to which the truth is drawn. About 1e-7 of the variance lies beyond it.
BANDWIDTH = 2048
# The square has the area of the unit sphere, so the sites are equally dense on both.
SIDE = math.sqrt(4 * math.pi)
CLUSTERS, CLUSTERED_SHARE, CLUSTER_WIDTHS = 50, 0.8, (0.01, 0.1)


class Job(NamedTuple):
    domain: Any
    sites: np.ndarray
    values: np.ndarray
    targets: np.ndarray
    truth: np.ndarray

    def cartesian(self, points: np.ndarray) -> np.ndarray:
        """Return coordinates for a peer that knows only flat space."""
        return unit_vectors(points) if isinstance(self.domain, bv.Sphere) else points


def globe_job(sites: int, targets: int, layout: str = "sphere", seed: int = 0) -> Job:
    """Return noisy measurements of a unit-variance Matérn field, and its true values at uniform targets."""
    rng, on_sphere = np.random.default_rng(seed), layout.endswith("sphere")
    field_rng = rng.spawn(1)[0]
    count = sites + targets
    points = normalised(rng.normal(size=(count, 3))) if on_sphere else SIDE * rng.random((count, 2))
    if layout.startswith("clustered"):
        members = rng.permutation(sites)[: round(CLUSTERED_SHARE * sites)]
        cluster = rng.integers(CLUSTERS, size=len(members))
        widths = np.geomspace(*CLUSTER_WIDTHS, CLUSTERS)[cluster, None]
        points[members] = points[cluster] + widths * rng.normal(size=(len(members), points.shape[1]))
    points = lon_lat(points) if on_sphere else points % SIDE
    truth = (draw_on_sphere if on_sphere else draw_on_plane)(points, field_rng)
    values = truth[:sites] + NOISE_STD * rng.normal(size=sites)
    domain = bv.Sphere() if on_sphere else bv.Euclidean(2)
    return Job(domain, points[:sites], values, points[sites:], truth[sites:])


def spectrum(eigenvalues: np.ndarray) -> np.ndarray:
    return (2 * NU / LENGTH**2 + eigenvalues) ** -(NU + 1)


def draw_on_sphere(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sum spherical harmonics with independent Gaussian coefficients."""
    degrees = np.arange(BANDWIDTH + 1)
    power = spectrum(degrees * (degrees + 1))
    power *= 4 * np.pi / (power @ (2 * degrees + 1))
    order, degree = np.triu_indices(BANDWIDTH + 1)
    real, imaginary = rng.normal(size=(2, len(degree)))
    coefficients = np.sqrt(power[degree]) * np.where(order == 0, real, (real + 1j * imaginary) / np.sqrt(2))
    angles = np.radians(np.column_stack([90 - points[:, 1], points[:, 0] % 360]))
    return ducc0.sht.synthesis_general(
        alm=coefficients[None], spin=0, lmax=BANDWIDTH, loc=angles, epsilon=1e-7, nthreads=0
    )[0]


def draw_on_plane(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sum Fourier modes on a square so much larger that its opposite sides are uncorrelated."""
    step = 2 * np.pi / (SIDE + 10 * LENGTH)
    highest = math.ceil(BANDWIDTH / step)
    wavenumbers = step * np.arange(-highest, highest)
    power = spectrum(np.add.outer(wavenumbers**2, wavenumbers**2))
    modes = np.sqrt(power / power.sum()) * rng.normal(size=(*power.shape, 2)).view(complex)[..., 0]
    return ducc0.nufft.u2nu(grid=modes, coord=step * points, forward=False, epsilon=1e-7, nthreads=0).real


def normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def unit_vectors(points: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(points).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def lon_lat(vectors: np.ndarray) -> np.ndarray:
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


class Answer(NamedTuple):
    mean: np.ndarray
    std: np.ndarray | None = None
    model: str = ""

    def rmse(self, truth: np.ndarray) -> float:
        return float(np.sqrt(np.mean((self.mean[: len(truth)] - truth) ** 2)))

    def scores(self, truth: np.ndarray) -> str:
        if self.std is None:
            return f"RMSE {self.rmse(truth):.5g}"
        covered = np.mean(np.abs(self.mean - truth) <= 1.96 * self.std)
        return f"RMSE {self.rmse(truth):.5g}, coverage {covered:.3f}"


def run_besov(job: Job, *, std: bool = True, noise: bool = False, **options: Any) -> Answer:
    field = bv.fit(job.domain, job.sites, job.values, **options)
    model = f"{field.kernel}, noise std {shown_noise(field.noise_std)}, {field.report.solver}"
    return Answer(field.mean(job.targets), field.std(job.targets, noise=noise) if std else None, model)


def run_gpboost(job: Job, *, nu: float, neighbors: tuple[int, int], linear: bool, noise: bool) -> Answer:
    """Fit by Vecchia's approximation, with one number of neighbours to estimate and one to predict."""
    import gpboost

    def design(points: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(points)), *(points.T if linear else ())])

    sites, targets = job.cartesian(job.sites), job.cartesian(job.targets)
    model = gpboost.GPModel(
        gp_coords=sites,
        cov_function="matern",
        cov_fct_shape=nu,
        gp_approx="vecchia",
        num_neighbors=neighbors[0],
    )
    model.fit(y=job.values, X=design(sites))
    model.set_prediction_data(num_neighbors_pred=neighbors[1])
    result = model.predict(
        gp_coords_pred=targets, X_pred=design(targets), predict_var=True, predict_response=noise
    )
    nugget, variance, length = np.ravel(model.get_cov_pars())
    fitted = f"Matern(nu={nu:g}, length={length:g}, variance={variance:g}), noise std {nugget**0.5:.4g}"
    return Answer(result["mu"], np.sqrt(result["var"]), fitted)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Return the seconds and the result. On a busy machine, set BENCHMARK_CLOCK=process_time."""
    clock = getattr(time, os.environ.get("BENCHMARK_CLOCK", "perf_counter"))
    start = clock()
    result = work()
    return clock() - start, result


def timed_warm(work: Callable[[], Any]) -> tuple[float, Any]:
    """Time a second run, which finds its code compiled but must build its tables again."""
    work()
    forget_tables()
    return timed(work)


def forget_tables() -> None:
    for name, module in list(sys.modules.items()):
        for member in vars(module).values() if name.startswith("besov.") else ():
            # Tables are in the bounded caches.
            if hasattr(member, "cache_info") and member.cache_info().maxsize:
                member.cache_clear()


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def show(name: str, seconds: float, answer: Answer, truth: np.ndarray) -> None:
    print(f"{name:<16} {seconds:8.2f} s   {answer.scores(truth)}   {answer.model}", flush=True)


def compare(name: str, ours: tuple[float, Answer], theirs: tuple[float, Answer], truth: np.ndarray) -> None:
    change = ours[1].rmse(truth) / theirs[1].rmse(truth) - 1
    print(f"{name}: {theirs[0] / ours[0]:.1f}× the peer's speed, RMSE {change:+.1%}", flush=True)
