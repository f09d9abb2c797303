"""Tiles and lazy grids give what one process does. Here Dask runs without a cluster."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import besov as bv
from besov import distributed
from besov.distributed.tiling import Tiling, as_places

PLANE = bv.Euclidean(2)
KERNEL = bv.Matern(nu=1.5, length=0.2, variance=1)
MODEL = {"kernel": KERNEL, "noise_std": 0.1}


@pytest.fixture(autouse=True, scope="module")
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def measured(domain, points, kernel=KERNEL, noise=0.1):
    values = bv.prior(domain, kernel).sample(points, rng=1)[0] + 1000
    return pd.DataFrame(points, columns=domain.axes).assign(v=np.random.default_rng(2).normal(values, noise))


def tiled(domain, table, tile_sites=200, **options):
    parts = dd.from_pandas(table, npartitions=3)
    return distributed.fit(domain, parts, "v", tile_sites=tile_sites, sample_sites=150, **options)


def assert_agree(field, exact, targets):
    std = exact.std(targets)
    assert np.abs((field.mean(targets) - exact.mean(targets)) / std).max() < 0.1
    assert_allclose(field.std(targets), std, rtol=0.02)


@pytest.fixture(scope="module")
def table():
    points = np.random.default_rng(0).uniform(0, 1, (900, 2))
    return measured(PLANE, points[np.linalg.norm(points - 0.5, axis=1) > 0.2])


@pytest.fixture(scope="module")
def field(table):
    return tiled(PLANE, table, **MODEL)


@pytest.fixture(scope="module")
def exact(table):
    return bv.fit(PLANE, table, "v", **MODEL)


def test_tiles_agree_with_one_fit_in_a_gap_and_beyond_the_sites(field, exact):
    assert_agree(field, exact, np.random.default_rng(3).uniform(-0.2, 1.2, (500, 2)))
    assert (field.tiles, field.report.sites) == (4, exact.report.sites)
    assert max(len(tile.rows) for tile in dask.compute(*field.mosaic.for_mean)) < exact.report.sites
    assert_array_equal(np.concatenate(field.grid_lines(0.001)), np.concatenate(exact.grid_lines(0.001)))


@pytest.mark.parametrize(
    ("domain", "high", "length", "options"),
    [
        (bv.Sphere(), (360, 85), 0.5, {"trend": "linear"}),
        (bv.Torus((1, 2)), (1, 2), 0.3, {"noise_std": 0}),
        (bv.Euclidean(1), (1,), 0.05, {"error_std": 0.3}),
        (bv.Product(PLANE, bv.Euclidean(1)), (1, 1, 1000), (0.5, 2000), {}),
    ],
)
def test_tiles_agree_on_other_domains(domain, high, length, options):
    points, targets = np.random.default_rng(0).uniform(0, high, (2, 500, len(high)))
    options = {"kernel": bv.Matern(nu=1, length=length, variance=1), "noise_std": 0.1} | options
    table = measured(domain, points, options["kernel"], options["noise_std"])
    field, exact = tiled(domain, table, **options), bv.fit(domain, table, "v", **options)
    assert_agree(field, exact, targets)
    grid = distributed.grid(field, np.divide(high, 4), chunks=3)
    assert_allclose(grid["mean"].values.ravel(), field.mean(grid), rtol=1e-12)


def test_there_is_no_step_where_tiles_meet(field, exact):
    angles = np.linspace(0, 2 * np.pi, 6000)
    line = 0.5 + 0.3 * np.column_stack([np.cos(angles), np.sin(angles)])
    assert len(list(field.mosaic.tiling.shares(line))) == field.tiles
    for quantity in ("mean", "std"):
        errors = getattr(field, quantity)(line) - getattr(exact, quantity)(line)
        assert np.abs(np.diff(errors)).max() < 0.1 * np.abs(errors).max()


def test_weights_add_up_and_are_continuous_round_a_circle_with_repeated_sites():
    wraps = np.ones(1)
    tiling = Tiling.of(as_places(np.repeat(np.arange(8) / 8, 30)[:, None], wraps), 20)
    weights = np.zeros((len(tiling), 2000))
    for tile, rows, own in tiling.shares(as_places(np.arange(2000)[:, None] / 2000, wraps)):
        weights[tile, rows] = own
    assert len(tiling) > 4
    assert_allclose(weights.sum(axis=0), 1)
    assert np.abs(weights - np.roll(weights, 1, axis=1)).max() < 0.05


def test_a_covariate_has_one_coefficient_even_if_its_effect_varies(table, tmp_path):
    table = table.assign(h=np.random.default_rng(4).normal(size=len(table)))
    table["v"] += table.h * (1 + 0.1 * table.x)
    field, exact = (
        tiled(PLANE, table, covariates=["h"], **MODEL),
        bv.fit(PLANE, table, "v", covariates="h", **MODEL),
    )
    effects = field.mean(table.assign(h=1)) - field.mean(table.assign(h=0))
    assert np.ptp(effects) < 1e-9
    assert_allclose(
        effects[0], (exact.mean(table.assign(h=1)) - exact.mean(table.assign(h=0)))[0], atol=0.004
    )
    field.save(tmp_path / "field")
    for copy in (distributed.load(tmp_path / "field"), pickle.loads(pickle.dumps(field))):
        assert repr(copy.report) == repr(field.report)
        assert_array_equal(copy.mean(table), field.mean(table))
        assert_allclose(copy.std(table, noise=True), field.std(table, noise=True), rtol=1e-12)


def test_rows_are_named_by_their_place_in_the_whole_table(table):
    table = pd.concat([table, table[:1]], ignore_index=True)
    table.loc[[5, 700], "v"] = np.nan, -9999
    with pytest.raises(bv.InputError, match="-9999, which looks like a fill"):
        tiled(PLANE, table, **MODEL)
    with pytest.warns(bv.FitWarning, match="Left out 2 rows"):
        report = tiled(PLANE, table, kernel=KERNEL, noise_std=0, missing=[-9999]).report
    assert (report.dropped.tolist(), report.merged.tolist()) == ([5, 700], [len(table) - 1])
    table.loc[600, "x"] = np.inf
    with pytest.raises(bv.InputError, match="row 600"):
        tiled(PLANE, table, **MODEL)


def test_what_tiles_cannot_do_is_refused(field, table, tmp_path):
    for call in (
        field.validate,
        field.average,
        lambda: field.covariance([0, 0]),
        lambda: field.gradient([0, 0]),
    ):
        with pytest.raises(bv.InputError, match="A field in tiles"):
            call()
    with pytest.raises(bv.InputError, match="no column 'rain'"):
        distributed.fit(PLANE, dd.from_pandas(table), "rain")
    with pytest.raises(bv.InputError, match="Raise tile_sites"):
        tiled(PLANE, table, tile_sites=100)
    with pytest.raises(bv.InputError, match="needs a new folder"):
        field.save(tmp_path)
    with pytest.raises(bv.InputError, match="larger chunks"):
        distributed.grid(field, 1e-4, chunks=10)


def test_a_lazy_grid_is_the_grid(table, exact):
    pair = bv.Coregional(KERNEL, [[1, 0.5], [0.5, 2]])
    for field in (exact, bv.fit(PLANE, table[:50].eval("w = v * x"), ["v", "w"], kernel=pair, noise_std=0.1)):
        lazy = distributed.grid(field, (0.1, 0.2), chunks={"x": 4, "y": 5})
        assert lazy["std"].chunks[-2:] == ((5, 1), (4, 4, 3))
        xr.testing.assert_allclose(lazy.compute(), field.grid((0.1, 0.2)))


def test_a_lazy_grid_may_be_larger_than_memory(exact):
    grid = distributed.grid(exact, 2e-5, bounds=[(0, 1), (0, 1)], chunks=5000)
    assert grid["mean"].nbytes > 16 * 2**30
    assert_allclose(grid["mean"][-1, -1].values, exact.mean(grid.isel(x=[-1], y=[-1])))


@pytest.mark.parametrize("kind", ["field", "exact"])
def test_a_realisation_is_the_same_whatever_the_chunks(kind, request):
    field = request.getfixturevalue(kind)
    whole, cut = (
        distributed.ensemble(field, size, 0.25, rng=7, chunks=side) for size, side in ((2, -1), (1, {"x": 3}))
    )
    whole = whole["sample"].compute()
    assert whole.dims == ("realization", "y", "x")
    assert_allclose(cut["sample"][0], whole[0], rtol=1e-10)
    assert np.all(whole[0] != whole[1])


def test_tiles_share_a_draw_and_it_has_the_spread_of_the_std(field):
    targets = np.random.default_rng(5).uniform(0, 1, (3000, 2))
    departures = field.draw(0)(targets) - field.mean(targets)
    assert np.std(departures / field.std(targets)) == pytest.approx(1, abs=0.15)
    (_, first, _), (_, second, _) = sorted(field.mosaic.tiling.shares(targets))[:2]
    shared = targets[np.intersect1d(first, second)]
    x, design = field.mosaic.place(shared, np.empty((len(shared), 0)))
    one, other = (tile.departure(x, design, 0) for tile in dask.compute(*field.mosaic.for_std[:2]))
    # Draws that shared nothing would differ by √2.
    assert np.sqrt(np.mean(((one - other) / field.std(shared)) ** 2)) < 0.1


def test_error_bars_follow_the_roughness_beyond_the_sample(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 1, 3000)})
    is_loud = np.sin(8 * np.pi * table.x) > 0
    table["v"] = rng.normal(np.sin(9 * table.x), np.where(is_loud, 0.2, 0.02))
    parts = dd.from_pandas(table, npartitions=2)
    field = distributed.fit(bv.Euclidean(1), parts, "v", tile_sites=1000, sample_sites=800)
    middles = (np.arange(8) + 0.5) / 8
    stds = field.std(middles, noise=True)
    assert_allclose(stds[::2], 0.2, rtol=0.3)
    assert stds[1::2].max() < 0.05
    field.save(tmp_path / "field")
    assert_allclose(distributed.load(tmp_path / "field").std(middles, noise=True), stds)
