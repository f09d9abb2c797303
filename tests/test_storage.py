"""Saving, loading and pickling give the same field, and a wrong file gives a clear error."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reference import hills

import besov as bv

RNG = np.random.default_rng(0)
SITES, TARGETS = 60 * RNG.random((70, 2)), 60 * RNG.random((20, 2))
VALUES = hills(SITES / 60) + 0.1 * RNG.normal(size=70)
HEIGHTS = pd.DataFrame({"height": RNG.normal(size=70)})
KINDS = {
    "estimated": (bv.Sphere(6371), {}),
    "heat": (bv.Euclidean(2), {"kernel": bv.Matern(nu=np.inf), "trend": None, "tolerance": 1e-3}),
    "exact": (bv.Euclidean(2), {"kernel": bv.Matern(nu=0.5), "noise_std": 0, "trend": "linear"}),
    "besov": (bv.Sphere(), {"kernel": bv.Besov(sigma=2, length=0.5, variance="spectral", b=3, levels=4)}),
    "columns": (bv.Euclidean(2), {"covariates": HEIGHTS, "error_std": np.linspace(0, 0.2, 70)}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_copies_predict_identically(kind, solver, tmp_path):
    domain, options = KINDS[kind]
    with pytest.warns(bv.FitWarning, match="Left out 1 row"):
        field = bv.fit(domain, SITES, np.r_[np.nan, VALUES[1:]], solver=solver, **options)
    field.save(tmp_path / "field.besov")
    extra = {"covariates": HEIGHTS[:20]} if "covariates" in options else {}
    for copy in (bv.load(tmp_path / "field.besov"), pickle.loads(pickle.dumps(field))):
        assert_array_equal(copy.mean(TARGETS, **extra), field.mean(TARGETS, **extra))
        assert_array_equal(copy.std(TARGETS, noise=True, **extra), field.std(TARGETS, noise=True, **extra))
        assert_array_equal(copy.covariance(TARGETS, **extra), field.covariance(TARGETS, **extra))
        assert_array_equal(copy.report.dropped, [0])
        assert (copy.domain, copy.kernel, copy.labels) == (field.domain, field.kernel, field.labels)
        assert str(copy.report) == str(field.report)


@pytest.fixture
def saved(tmp_path):
    kernel = bv.Matern(nu=1, length=20, variance=1)
    bv.fit(bv.Euclidean(2), SITES, VALUES, kernel=kernel, noise_std=0.1).save(tmp_path / "field.besov")
    return tmp_path / "field.besov"


def test_the_file_is_json_and_plain_arrays(saved):
    with np.load(saved, allow_pickle=False) as members:
        assert json.loads(members["header.json"])["version"] >= 1
        assert all(members[name].dtype.kind in "fiub" for name in members if name != "header.json")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_cut_off_file_is_refused(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(share * len(content))])
    with pytest.raises(bv.InputError, match="cut off"):
        bv.load(saved)


def test_a_changed_value_is_noticed(saved):
    saved.write_bytes(saved.read_bytes().replace(VALUES[3].tobytes(), VALUES[4].tobytes()))
    with pytest.raises(bv.InputError, match="damaged"):
        bv.load(saved)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(b"x,y,value\n1,2,3\n"),
        lambda file: pickle.dump({"kernel": "matern"}, file),
        lambda file: np.savez(file, values=VALUES),
    ],
    ids=["csv", "pickle", "npz"],
)
def test_a_foreign_file_is_refused(write, tmp_path):
    with (tmp_path / "other").open("wb") as file:
        write(file)
    with pytest.raises(bv.InputError, match="not a besov model"):
        bv.load(tmp_path / "other")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer.besov", "w") as file:
        file.writestr("header.json", json.dumps({"format": "besov-field", "version": 99}))
    with pytest.raises(bv.InputError, match=r"version 99.*Upgrade"):
        bv.load(tmp_path / "newer.besov")


def test_errors_keep_their_rows_across_processes():
    with pytest.raises(bv.InputError) as caught:
        bv.fit(bv.Sphere(), [[0, 0], [0, 95]], [1, 2])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.rows) == (str(caught.value), (1,))
