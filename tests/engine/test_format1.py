"""tests/data/format1.zarr is a store as the first release wrote it. Never write it anew."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import elahpc
from tests.engine.studies import assert_same

STORE = Path(__file__).parents[1] / "data" / "format1.zarr"


def wing(x):
    if x[0] > 0.95:
        raise ValueError("stalled")
    return np.sin(9 * x[0]) * x[1]


STUDY = elahpc.Study(
    features=["fdc", "cn"],
    dims=2,
    n=10,
    replicates=3,
    problems=[
        {"suite": "bbob", "functions": [5, 8], "instances": [1, 2]},
        {"callable": wing, "name": "wing", "bounds": [[0, 1], [10, 200]]},
    ],
)


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(STORE, tmp_path / "old.zarr")


def test_it_opens_whole(store, cli):
    assert "complete" in cli("status", store).stdout
    assert "ValueError: stalled" in cli("status", store, "--failures").stdout
    assert len(elahpc.table(store)) == 5 * 3
    assert (xr.open_zarr(store, group="reasons")["cn"].sel(function="bbob.f05") == 6).all()
    sample = xr.open_zarr(store, group="samples/dim2_n10").sel(function="bbob.f08", instance=2, draw=0)
    expected = elahpc.compute_features(10 * sample["design"].values - 5, sample["y"].values, "fdc")
    estimate = xr.open_zarr(store, group="estimates")["fdc"].sel(function="bbob.f08", instance=2)
    np.testing.assert_allclose(estimate.squeeze(), expected["fdc"])


@pytest.mark.filterwarnings("ignore:'wing' lost")
def test_it_grows_into_what_a_new_run_gives(store, tmp_path, client):
    more = STUDY.select(replicates=5, features=["fdc", "cn", "r2_l"])
    assert_same(elahpc.run(more, store, client), elahpc.run(more, tmp_path / "new.zarr", client))
