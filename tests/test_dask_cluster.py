"""On a real cluster of processes, on loopback."""

import os

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import LocalCluster
from distributed.diagnostics.plugin import SchedulerPlugin
from numpy.testing import assert_allclose

import besov as bv
from besov import distributed

EARTH = bv.Sphere(radius=6371)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # By default the survivor knocks at a stopped worker's door for half a minute.
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
    ):
        yield cluster


class StopsAWorker(SchedulerPlugin):
    """Ends the process of the first worker to solve a tile, which then holds that tile and other rows."""

    name, stopped = "stops-a-worker", None

    def __init__(self, processes):
        self.processes = processes

    def transition(self, key, start, finish, *_, worker=None, **__):
        if finish == "memory" and str(key).startswith("solved") and self.stopped is None:
            self.stopped = worker
            os.kill(self.processes[worker], 9)


def test_a_fit_from_parquet_to_zarr_survives_the_loss_of_a_worker(cluster, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"lat": rng.uniform(-20, 20, 1600), "lon": rng.uniform(160, 200, 1600)})
    table["temp"] = rng.normal(np.sin(table.lon / 4) * np.cos(table.lat / 5), 0.1)
    table.assign(part=np.arange(1600) % 5).to_parquet(tmp_path / "rows", partition_cols="part")
    with distributed.connect(cluster.scheduler_address) as client:
        client.register_plugin(StopsAWorker(client.run(os.getpid)))
        field = distributed.fit(
            EARTH, tmp_path / "rows", "temp", kernel=bv.Matern(nu=1.5), tile_sites=400, sample_sites=400
        )
        distributed.to_zarr(distributed.grid(field, 2, chunks=12), tmp_path / "map.zarr")
        stopped = cluster.scheduler.plugins[StopsAWorker.name].stopped
        assert stopped is not None
        assert stopped not in cluster.scheduler.workers

        exact = bv.fit(EARTH, table, "temp", kernel=field.kernel, noise_std=field.noise_std)
        draws = distributed.ensemble(exact, 2, 10, rng=0, chunks=3)
        distributed.to_zarr(draws, tmp_path / "draws.zarr")
    written, expected = xr.open_zarr(tmp_path / "map.zarr").compute(scheduler="synchronous"), exact.grid(2)
    assert field.noise_std == pytest.approx(0.1, rel=0.15)
    assert written.sizes == expected.sizes
    assert (abs(written["mean"] - expected["mean"]) < 0.1 * expected["std"]).all()
    assert_allclose(written["std"], expected["std"], rtol=0.02)
    assert_allclose(xr.open_zarr(tmp_path / "draws.zarr")["sample"], draws["sample"], atol=1e-8)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["draws.zarr", "map.zarr", "rows"]


def test_an_address_that_is_none_is_refused():
    with pytest.raises(bv.InputError, match="No Dask scheduler"), distributed.connect("nonsense://"):
        pass
