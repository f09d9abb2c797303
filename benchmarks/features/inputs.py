"""Random jobs on any domain, drawn without besov."""

from collections.abc import Callable
from typing import Any

import numpy as np
from harness import LENGTH, NOISE_STD, NU, Answer, Job, lon_lat, normalised, run_besov, unit_vectors
from scipy.special import gammaincinv

import besov as bv
from besov.fields.scores import gaussian_crps
from features.cases import Case, Rival

PLANE, SPHERE = bv.Euclidean(2), bv.Sphere()
KERNEL = bv.Matern(nu=NU, length=LENGTH, variance=1)
GIVEN = {"kernel": KERNEL, "noise_std": NOISE_STD}
_WAVES = 1000


def waves(
    places: np.ndarray, rng: np.random.Generator, length: float = LENGTH, outputs: int = 0
) -> np.ndarray:
    """Return a field of Cartesian coordinates with the Matérn covariance, as a sum of plane waves."""
    # Evenly spread scales and equal amplitudes keep one short wave from deciding the scores.
    scales = length * np.sqrt(gammaincinv(NU, (np.arange(_WAVES) + 0.5) / _WAVES) / NU)
    frequencies, phases = (
        rng.normal(size=(places.shape[1], _WAVES)) / scales,
        rng.uniform(0, 2 * np.pi, _WAVES),
    )
    weights = rng.choice([-1, 1], (_WAVES, outputs) if outputs else _WAVES) * np.sqrt(2 / _WAVES)
    frequencies, phases, weights = (array.astype(np.float32) for array in (frequencies, phases, weights))
    parts = np.array_split(places.astype(np.float32), len(places) // 500 + 1)
    return np.concatenate([np.cos(part @ frequencies + phases) @ weights for part in parts]).astype(float)


def job_at(domain: Any, points: np.ndarray, truth: np.ndarray, sites: int, rng: np.random.Generator) -> Job:
    """Return noisy measurements at the first `sites` points. The others are the targets."""
    values = truth[:sites] + NOISE_STD * rng.normal(size=truth[:sites].shape)
    return Job(domain, points[:sites], values, points[sites:], truth[sites:])


def flat_job(
    sites: int,
    targets: int,
    rng: np.random.Generator,
    dimension: int = 2,
    length: float = LENGTH,
    outputs: int = 0,
) -> Job:
    points = rng.random((sites + targets, dimension))
    return job_at(bv.Euclidean(dimension), points, waves(points, rng, length, outputs), sites, rng)


def sphere_job(sites: int, targets: int, rng: np.random.Generator) -> Job:
    points = lon_lat(normalised(rng.normal(size=(sites + targets, 3))))
    return job_at(SPHERE, points, waves(unit_vectors(points), rng), sites, rng)


def fitted(job: Job, **options: Any) -> Any:
    return bv.fit(job.domain, job.sites, job.values, **GIVEN | options)


def scored(truth: np.ndarray) -> Callable[[Answer], str]:
    """Return the scores of an answer, which may cover only the first targets."""

    def score(answer: Answer) -> str:
        errors = truth[: len(answer.mean)] - answer.mean
        text = f"RMSE {np.sqrt(np.mean(errors**2)):.3g}"
        if answer.std is None:
            return text
        covered = np.mean(np.abs(errors) <= 1.96 * answer.std)
        return f"{text}, CRPS {gaussian_crps(errors, answer.std).mean():.3g}, covers {covered:.2f}"

    return score


def sized(job: Job) -> str:
    return f"{len(job.sites):,} → {len(job.targets):,}"


def fit_case(job: Job, rival: Rival, **options: Any) -> Case:
    """Return the case of a fit, with the mean and the std at the targets."""
    return Case(sized(job), lambda: run_besov(job, **options), rival, scored(job.truth))
