"""The large solvers against the dense one."""

import pickle
import signal
import threading
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scattered import scatter
from scipy.linalg import cholesky
from threadpoolctl import threadpool_limits

import besov as bv
from besov import progress
from besov.threads import spread, thread_count

SPHERE, PLANE, TORUS = bv.Sphere(), bv.Euclidean(2), bv.Torus([1.0, 1.0])


class Job(NamedTuple):
    arguments: tuple
    options: dict
    targets: np.ndarray
    mean: np.ndarray
    std: np.ndarray

    def fit(self, **options):
        return bv.fit(*self.arguments, **self.options, **options)


@cache
def job(domain, nu, clustered=False, count=2500, noise=0.05, length=0.08, gap=0.15, trend="constant"):
    """Draw a field, measure it outside a gap, and solve densely at targets all over, the gap included."""
    scale = 3.5 if domain == SPHERE else 1
    points, targets = scatter(domain, 2 * count, clustered), scatter(domain, 600, seed=1)
    centre = domain.embed(np.full((1, len(domain.axes)), 0.5))
    points = points[domain.chords(domain.embed(points), centre)[:, 0] >= gap * scale][:count]
    kernel = bv.Matern(nu=nu, length=length * scale, variance=1)
    matrix = kernel.on(domain)(points) + (noise**2 + 1e-12) * np.eye(count)
    values = cholesky(matrix, lower=True) @ np.random.default_rng(2).normal(size=count)
    options = {"kernel": kernel, "noise_std": noise, "trend": trend}
    dense = bv.fit(domain, points, values, solver="dense", **options)
    return Job((domain, points, values), options, targets, dense.mean(targets), dense.std(targets))


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def assert_close_by_default(field, job):
    assert rms((field.mean(job.targets) - job.mean) / job.std) < 0.1
    assert np.quantile(np.abs(field.std(job.targets) / job.std - 1), 0.95) < 0.05


CASES = [
    *((SPHERE, nu, clustered) for nu in (0.3, 1.5, 2.5) for clustered in (False, True)),
    (PLANE, 0.3, True),
    (PLANE, 2.5, False),
    (TORUS, 1.5, False, 2000),
    (bv.Euclidean(1), 1.5, False),
    (bv.Euclidean(3), 1.5, False, 1500),
]


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_iterative_meets_a_tight_tolerance(case):
    problem = job(*case)
    field = problem.fit(solver="iterative", tolerance=1e-7)
    assert rms(field.mean(problem.targets) - problem.mean) < 1e-7 * field.values.std()


@pytest.mark.parametrize("solver", ["iterative", "neighbors"])
@pytest.mark.parametrize("case", CASES, ids=repr)
def test_defaults_are_close_to_dense(case, solver):
    field = job(*case).fit(solver=solver)
    assert field.report.solver == solver
    assert_close_by_default(field, job(*case))


@pytest.mark.parametrize("domain", [SPHERE, TORUS], ids=repr)
def test_dense_noisy_data_go_through_spectral_space(domain):
    problem = job(domain, 2.5, noise=0.5, length=0.2, gap=0, trend="linear" if domain == SPHERE else None)
    field = problem.fit(solver="iterative")
    assert field.report.residual is None
    assert_close_by_default(field, problem)
    grid = field.grid(30 if domain == SPHERE else 0.2)
    first, second = np.meshgrid(*(grid[axis] for axis in domain.axes))
    np.testing.assert_allclose(
        grid["mean"].values.ravel(), field.mean(np.c_[first.flat, second.flat]), atol=1e-5
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(field)).mean([[3, 4]]), field.mean([[3, 4]]))


@pytest.mark.parametrize("solver", ["iterative", "neighbors"])
def test_dense_noisy_data_with_a_gap(solver):
    problem = job(PLANE, 1.5, noise=0.3, length=0.3)
    assert_close_by_default(problem.fit(solver=solver), problem)


def test_trend_covariates_and_known_errors():
    rng = np.random.default_rng(0)
    (_, points, values), options, targets, *_ = job(PLANE, 1.5)
    covariate, at_targets = rng.normal(size=len(points)), rng.normal(size=len(targets))
    options = {
        **options,
        "trend": "linear",
        "covariates": covariate,
        "error_std": rng.uniform(0, 0.3, len(points)),
    }
    values = values + 3 * covariate + 5 * points[:, 0]
    dense = bv.fit(PLANE, points, values, solver="dense", **options)
    iterative = bv.fit(PLANE, points, values, solver="iterative", tolerance=1e-7, **options)
    for quantity, tolerances in (("mean", {"atol": 1e-5}), ("std", {"rtol": 0.1})):
        got, expected = (
            getattr(field, quantity)(targets, covariates=at_targets) for field in (iterative, dense)
        )
        np.testing.assert_allclose(got, expected, **tolerances)


def test_neighbors_meets_a_tolerance_or_says_so():
    problem = job(PLANE, 2.5, False)
    field = problem.fit(solver="neighbors", tolerance=5e-3)
    assert rms(field.mean(problem.targets) - problem.mean) < 5e-3 * field.values.std()
    with pytest.raises(bv.SolveError, match="tolerance"):
        job(PLANE, 2.5, False, 1200).fit(solver="neighbors", tolerance=1e-12)


def test_a_tolerance_below_rounding_is_refused():
    with pytest.raises(bv.SolveError, match="tolerance"):
        job(PLANE, 2.5, False).fit(solver="iterative", tolerance=1e-17)


def test_covariance_at_scale_is_close_to_dense():
    problem = job(SPHERE, 1.5, False)
    targets = np.concatenate([problem.targets[:40], problem.targets[:40] * 0.99])
    field, expected = problem.fit(solver="iterative"), problem.fit(solver="dense").covariance(targets)
    covariance, stds = field.covariance(targets), np.sqrt(expected.diagonal())
    assert np.abs((covariance - expected) / np.outer(stds, stds)).max() < 0.1
    np.testing.assert_allclose(np.sqrt(covariance.diagonal()), field.std(targets), rtol=1e-6)
    assert np.linalg.eigvalsh(covariance).min() > -1e-10


@pytest.mark.parametrize("solver", ["iterative", "neighbors"])
def test_a_prediction_does_not_depend_on_the_other_targets(solver):
    problem = job(PLANE, 0.3, True)
    field, targets = problem.fit(solver=solver), problem.targets
    np.testing.assert_allclose(field.mean(targets[:3]), field.mean(targets)[:3], atol=1e-4)
    np.testing.assert_allclose(field.std(targets[:3]), field.std(targets)[:3], rtol=1e-9)


def test_auto_uses_neighbors_where_there_is_no_transform():
    problem = job(bv.Euclidean(4), 0.5, length=0.05, gap=0)
    with pytest.raises(bv.InputError, match="three dimensions"):
        problem.fit(solver="iterative")
    field = problem.fit()
    assert field.report.solver == "neighbors"
    assert_close_by_default(field, problem)


def test_the_report_names_the_approximations():
    report = job(SPHERE, 1.5, True).fit(solver="iterative").report
    assert 0 < report.error < 0.1
    assert 0 < report.truncation < 1e-4
    assert f"iterations {report.iterations}, bandwidth {report.bandwidth}" in str(report)


@pytest.fixture
def _interruptible():
    """A process that a shell starts in the background ignores interrupts."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("_interruptible", "two_threads")
def test_an_interrupt_stops_a_solve_between_steps():
    steps = []

    def interrupt(step, _):
        steps.append(step)
        if step == "Solving, step 2":
            signal.raise_signal(signal.SIGINT)

    threads = set(threading.enumerate())
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        job(SPHERE, 1.5, True).fit(solver="iterative")
    assert steps[-1] == "Solving, step 2"
    assert set(threading.enumerate()) <= threads


def test_threads_do_not_change_a_field(solver, two_threads):
    def answer():
        field = problem.fit(solver=solver)
        return field.mean(problem.targets), field.std(problem.targets)

    problem = job(SPHERE, 1.5, True, 1200)
    with threadpool_limits(1):
        alone = answer()
    np.testing.assert_allclose(answer(), alone, atol=1e-9)


def test_threads_follow_the_usual_settings(monkeypatch, two_threads):
    with threadpool_limits(1):
        assert thread_count() == 1
    assert spread(lambda _: thread_count(), range(4)) == [1] * 4
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1
