"""Random fields beside GSTools with its Rust core, and draws of satellite CO₂. See docs/random-fields.md."""

import argparse

import numpy as np
from harness import DATA, LENGTH, NOISE_STD, NU, SIDE, lon_lat, timed, timed_warm

import besov as bv

DOMAINS = {"sphere": bv.Sphere(), "plane": bv.Euclidean(2)}
# The peer's time grows in proportion to the targets, so it gets this share of them.
PEER_SHARE = 0.02


def scatter(layout: str, count: int, rng: np.random.Generator) -> np.ndarray:
    return lon_lat(rng.normal(size=(count, 3))) if layout == "sphere" else SIDE * rng.random((count, 2))


def peer_model(layout: str, nu: float):
    import gstools

    assert gstools.config.USE_GSTOOLS_CORE, "Install gstools_core."
    # GSTools scales distance by √ν where besov has √(2ν).
    return gstools.Matern(dim=2, latlon=layout == "sphere", nu=nu, len_scale=LENGTH / 2**0.5)


def for_peer(layout: str, points: np.ndarray) -> np.ndarray:
    return points.T[::-1] if layout == "sphere" else points.T


def unconditional() -> None:
    import gstools

    for layout, domain in DOMAINS.items():
        targets = scatter(layout, 1_000_000, np.random.default_rng(0))
        generator = gstools.SRF(peer_model(layout, NU), seed=0)
        theirs = timed(lambda: generator(for_peer(layout, targets)))[0]  # noqa: B023
        print(f"{layout}, a million targets: GSTools {theirs:.2f} s with 1,000 modes")
        for nu in (NU, 0.3):
            kernel = bv.Matern(nu=nu, length=LENGTH, variance=1)
            for name, work in {
                "sample": lambda: bv.prior(domain, kernel).sample(targets, rng=0),  # noqa: B023
                "draw": lambda: bv.prior(domain, kernel).draw(0)(targets),  # noqa: B023
            }.items():
                ours, values = timed_warm(work)
                print(
                    f"  ν = {nu}, {name}: {ours:.2f} s, {theirs / ours:.1f}×, std {values.std():.3f}",
                    flush=True,
                )


def conditional() -> None:
    import gstools

    kernel = bv.Matern(nu=NU, length=LENGTH, variance=1)
    for layout, domain in DOMAINS.items():
        rng = np.random.default_rng(0)
        sites, targets = scatter(layout, 2000, rng), scatter(layout, 100_000, rng)
        values = bv.prior(domain, kernel).sample(sites, rng=rng)[0] + NOISE_STD * rng.normal(size=len(sites))
        ours = timed_warm(
            lambda: bv.fit(domain, sites, values, kernel=kernel, noise_std=NOISE_STD).sample(targets, rng=0)  # noqa: B023
        )[0]
        model, some = peer_model(layout, NU), targets[: round(PEER_SHARE * len(targets))]
        setup, kriging = timed(lambda: gstools.krige.Ordinary(model, for_peer(layout, sites), values))  # noqa: B023
        part = timed(lambda: gstools.CondSRF(kriging)(for_peer(layout, some), seed=0))[0]  # noqa: B023
        theirs = setup + part * len(targets) / len(some)
        print(
            f"{layout}, 2,000 data to 100,000 targets: besov {ours:.2f} s; GSTools {setup:.1f} s to set up, "
            f"{part:.1f} s for {len(some):,} targets, so {theirs:.0f} s for all: {theirs / ours:.0f}×",
            flush=True,
        )


def carbon(seed: int) -> None:
    import pandas

    table = pandas.read_csv(DATA / "airs_co2_may2003.csv.gz")
    seconds, field = timed(
        lambda: bv.fit(bv.Sphere(radius=6371), table[["lon", "lat"]], table["co2"], error_std=table["co2_sd"])
    )
    print(f"{field.report}\nfit {seconds:.1f} s", flush=True)
    lon, lat = (line.ravel() for line in np.meshgrid(np.arange(-179.5, 180), np.arange(-89.5, 90)))
    seconds, average = timed(lambda: field.average(spacing=1))
    print(f"average {seconds:.1f} s: {average.mean:.4f} ± {average.std:.5f}", flush=True)
    seconds, draws = timed(lambda: field.sample(np.column_stack([lon, lat]), size=100, rng=seed))
    means = np.average(draws, axis=1, weights=np.cos(np.radians(lat)))
    print(f"100 draws {seconds:.1f} s: {means.mean():.4f} ± {means.std(ddof=1):.5f}, which is itself ± 7%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["unconditional", "conditional", "carbon"])
    parser.add_argument("--seed", type=int, default=0, help="of the draws of CO₂")
    given = parser.parse_args()
    if given.job == "carbon":
        carbon(given.seed)
    else:
        (conditional if given.job == "conditional" else unconditional)()


if __name__ == "__main__":
    main()
