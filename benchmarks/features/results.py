"""What a field gives once it is fitted. Unless a row says otherwise the fit is not timed, for either side."""

import pickle

import numpy as np
from draws import DOMAINS, for_peer, peer_model, scatter
from harness import NU, timed
from scipy.interpolate import RBFInterpolator

import besov as bv
from features import peers
from features.cases import Case, Rival, Timed, feature, floor
from features.inputs import KERNEL, PLANE, fitted, flat_job, sized

SECTION = "Results of a field"
CALLS = 200


def mean_and_std(field, targets) -> Rival:
    return floor("Mean and std there", lambda: (field.mean(targets), field.std(targets)))


@feature(f"{CALLS} calls of `mean`, one target each", small=300, large=100_000)
def mean_in_a_loop(sites, rng):
    job = flat_job(sites, CALLS, rng)
    field, targets = fitted(job), job.targets[:, None]
    peer = RBFInterpolator(job.sites, job.values, neighbors=50 if sites > peers.MOST_FOR_SKLEARN else None)
    rival = Rival("SciPy RBF", lambda: list(map(peer, targets)))
    return Case(f"{sites:,}", lambda: list(map(field.mean, targets)), rival)


@feature(f"{CALLS} calls of `std`, one target each", small=300, large=100_000)
def std_in_a_loop(sites, rng):
    job = flat_job(sites, CALLS, rng)
    field, targets = fitted(job), job.targets[:, None]
    rival = floor("All in one call", lambda: field.std(job.targets))
    if sites <= peers.MOST_FOR_SKLEARN:
        peer = peers.regressor(job, estimate=False)
        rival = Rival("scikit-learn", lambda: [peer.predict(target, return_std=True) for target in targets])
    return Case(f"{sites:,}", lambda: list(map(field.std, targets)), rival)


@feature("`grid`", small=(300, 100), large=(100_000, 1000))
def grid(size, rng):
    job = flat_job(size[0], 1, rng)
    field, targets = fitted(job), rng.random((size[1] ** 2, 2))
    rival = mean_and_std(field, targets)._replace(name="As many scattered targets")
    return Case(f"{size[0]:,} → {size[1]:,}²", lambda: field.grid(1 / size[1]), rival)


@feature("`covariance`", small=(300, 1000), large=(100_000, 300))
def covariance(size, rng):
    job = flat_job(*size, rng)
    field = fitted(job)
    rival = mean_and_std(field, job.targets)
    if size[0] <= peers.MOST_FOR_SKLEARN:
        peer = peers.regressor(job, estimate=False)
        rival = Rival("scikit-learn", lambda: peer.predict(job.targets, return_cov=True))
    return Case(sized(job), lambda: field.covariance(job.targets), rival)


def at_targets(name: str, result) -> None:
    @feature(name, small=300, large=100_000)
    def case(sites, rng):
        job = flat_job(sites, sites, rng)
        field = fitted(job)
        return Case(sized(job), lambda: result(field, job.targets), mean_and_std(field, job.targets))


at_targets("`quantile`", lambda field, targets: field.quantile(targets, [0.05, 0.5, 0.95]))
at_targets("`exceedance`", lambda field, targets: field.exceedance(targets, 0))
at_targets("`average`", lambda field, targets: field.average(targets))
at_targets("`gradient`", lambda field, targets: field.gradient(targets))


@feature("`sample`, many draws", small=(300, 1000, 1000), large=(2000, 50_000, 100))
def many_draws(size, rng):
    job, draws = flat_job(*size[:2], rng), size[2]
    field = fitted(job)

    def gstools_draws():
        import gstools

        kriging, some = (
            gstools.krige.Ordinary(peer_model("plane", NU), job.sites.T, job.values),
            job.targets[:1000],
        )
        generator, places = gstools.CondSRF(kriging), for_peer("plane", some)
        # Later draws reuse the first one's kriging.
        first, later = (timed(lambda seed=seed: generator(places, seed=seed))[0] for seed in (0, 1))
        return Timed((first + (draws - 1) * later) * len(job.targets) / len(some), is_scaled=True)

    rival = Rival("GSTools", gstools_draws)
    if len(job.targets) <= peers.MOST_FOR_SKLEARN:
        peer = peers.regressor(job, estimate=False)
        rival = Rival("scikit-learn", lambda: peer.sample_y(job.targets, draws))
    return Case(f"{sized(job)} × {draws:,}", lambda: field.sample(job.targets, draws, rng=0), rival)


@feature("`draw`", small=300, large=100_000)
def draw(sites, rng):
    job = flat_job(sites, sites, rng)
    field = fitted(job)
    rival = peers.gstools_field("plane", job.targets)._replace(name="GSTools, without data")
    return Case(sized(job), lambda: field.draw(0)(job.targets), rival)


def from_the_prior(layout: str) -> None:
    @feature(f"`prior` and `sample`, {layout}", small=1000, large=1_000_000)
    def case(count, rng):
        targets = scatter(layout, count, rng)

        def work():
            return bv.prior(DOMAINS[layout], KERNEL).sample(targets, rng=0)

        return Case(f"{count:,}", work, peers.gstools_field(layout, targets))


from_the_prior("plane")
from_the_prior("sphere")


def validation(name: str, **scheme) -> None:
    @feature(f"`validate`, {name}", small=300, large=100_000)
    def case(sites, rng):
        job = flat_job(sites, 1, rng)
        field = bv.fit(PLANE, job.sites, job.values)

        def work():
            # A copy has not yet made what a field keeps from one call to the next.
            copy = pickle.loads(pickle.dumps(field))
            return Timed(*timed(lambda: copy.validate(**scheme)))

        rival = floor("The fit", lambda: bv.fit(PLANE, job.sites, job.values))
        return Case(f"{sites:,}", work, rival, lambda check: f"covers {check.coverage:.2f}")


validation("leave-one-out")
validation("5 folds of blocks", folds=5, blocks=True)


@feature("`save` and `load`", small=300, large=300_000)
def save_and_load(sites, rng):
    job = flat_job(sites, 1, rng)
    field = fitted(job)

    def work():
        field.save("field.besov")
        return bv.load("field.besov")

    def arrays():
        np.savez("data.npz", job.sites, job.values)
        return dict(np.load("data.npz"))

    return Case(f"{sites:,}", work, floor("NumPy's `savez` and `load` of the data", arrays))


@feature("`plot`", small=300, large=100_000)
def plot(sites, rng):
    field = fitted(flat_job(sites, 1, rng))

    def images():
        from matplotlib.figure import Figure

        figure, maps = Figure((11, 5)), field.grid()
        for panel, name in zip(figure.subplots(1, 2), maps, strict=True):
            figure.colorbar(panel.imshow(maps[name]))
        figure.savefig("images.png")

    return Case(
        f"{sites:,}", lambda: field.plot().savefig("map.png"), floor("`grid` and two `imshow`s", images)
    )
