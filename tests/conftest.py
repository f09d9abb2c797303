from pathlib import Path

import pytest
from hypothesis import settings

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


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
