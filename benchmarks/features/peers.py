"""Other libraries at besov's jobs. Each is told the smoothness ν, which besov estimates."""

from typing import Any

import numpy as np
from harness import LENGTH, NOISE_STD, NU, Answer, Job, run_besov, run_gpboost, timed

from features.cases import Rival, Timed, floor

MOST_FOR_SKLEARN = 2000


def regressor(job: Job, estimate: bool, length: Any = LENGTH, nu: float = NU) -> Any:
    """Return scikit-learn's Gaussian process, fitted from one start at the true length."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel

    if estimate:
        kernel = 1.0 * Matern(length, (1e-5, 1e8), nu=nu) + WhiteKernel(0.01)
        model = GaussianProcessRegressor(kernel, normalize_y=True)
    else:
        model = GaussianProcessRegressor(Matern(length, nu=nu), alpha=NOISE_STD**2, optimizer=None)
    return model.fit(job.cartesian(job.sites), job.values)


def sklearn(job: Job, estimate: bool = True, noise: bool = False, **kernel: Any) -> Rival:
    def work() -> Answer:
        model = regressor(job, estimate, **kernel)
        mean, std = model.predict(job.cartesian(job.targets), return_std=True)
        if estimate and not noise:
            std = np.sqrt(np.maximum(std**2 - model.kernel_.k2.noise_level * job.values.var(axis=0), 1e-12))
        return Answer(mean, std)

    return Rival("scikit-learn", work)


def gpboost(
    job: Job, nu: float = NU, neighbors: int = 20, linear: bool = False, noise: bool = False
) -> Rival:
    return Rival(
        "GPBoost", lambda: run_gpboost(job, nu=nu, neighbors=(neighbors, 60), linear=linear, noise=noise)
    )


def best_estimator(job: Job, length: float = LENGTH) -> Rival:
    return sklearn(job, length=length) if len(job.sites) <= MOST_FOR_SKLEARN else gpboost(job)


def scipy_rbf(job: Job, most: int = 10_000, **settings: Any) -> Rival:
    """Return SciPy's local interpolator, which gives only the mean, timed on the first `most` targets."""

    def work() -> Timed:
        from million import run_scipy

        seconds, answer = run_scipy(job, min(most, len(job.targets)), settings)
        return Timed(seconds, answer, is_scaled=most < len(job.targets))

    return Rival("SciPy RBF, mean only", work)


def gstools_field(layout: str, targets: np.ndarray, size: int = 1, most: int = 50_000) -> Rival:
    def work() -> Timed:
        import gstools
        from draws import for_peer, peer_model

        setup, generator = timed(lambda: gstools.SRF(peer_model(layout, NU), seed=0))
        each = timed(lambda: generator(for_peer(layout, targets[:most])))[0] * max(len(targets) / most, 1)
        return Timed(setup + size * each, is_scaled=size > 1 or most < len(targets))

    return Rival("GSTools", work)


def plain_fit(job: Job, name: str, **options: Any) -> Rival:
    return floor(name, lambda: run_besov(job, **options))
