import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from besov.threads import thread_count

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """Starting workers does not pay for single files."""
    cores = yield
    whole_suite = any(Path(argument).is_dir() for argument in config.args)
    return cores if whole_suite and cores > 1 else 0


def pytest_xdist_setupnodes():
    """Give each worker one thread. Besov's own threads follow those of BLAS."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


def pytest_collection_finish():
    """Keep the garbage collector from going through all the libraries again and again as Numba compiles."""
    gc.freeze()


@pytest.fixture
def two_threads(monkeypatch):
    """Work on two threads, whatever the environment says."""
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    thread_count()  # loads every BLAS, so that the limit reaches them all
    with threadpool_limits(2, "blas"):
        if thread_count() < 2:
            pytest.skip("there is only one core")
        yield


@pytest.fixture(scope="session")
def shared_data():
    """Return a function from a file's name to its path, which skips the test if the file is absent."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is not in ../shared/data; its licence keeps it out of the repository")
        return DATA / name

    return find


@pytest.fixture(params=["dense", "neighbors", "iterative"])
def solver(request):
    """Each solver that works on the sphere and in flat space."""
    return request.param
