"""The stores in tests/data are as the first release wrote them. Never write them again.

format1.zarr is complete. The run of format1_killed.zarr was killed with n = 10 stored, a part of n = 15
saved, and 12 of the 40 calls of n = 20 in the journal.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import elahpc
from elahpc.store.reading import open_store
from elahpc.store.y_chunks import YChunk
from elahpc.study.inputs import Draw
from tests.engine import killed_run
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


@pytest.mark.filterwarnings("ignore:'wing' lost")
@pytest.mark.parametrize("n", [10, 15], ids=["in its cell", "in another cell first"])
def test_it_takes_new_problems(store, tmp_path, client, cli, n):
    more = [{"suite": "bbob", "functions": [2, 5, 8], "instances": "1-5"}, STUDY.problems[1]]
    study = elahpc.Study(**dict(STUDY) | {"problems": more})
    elahpc.run(study.select(n=n), store, client)
    assert cli("status", store, "--verify").returncode == 0
    found = elahpc.run(study, store, client).sel(n=[10])
    assert_same(found, elahpc.run(study, tmp_path / "new.zarr", client))
    assert cli("status", store, "--verify").returncode == 0


def test_an_instance_that_another_function_had_is_not_taken_for_evaluated(store, client):
    """Its marker of y does not say which instances it covers."""
    stored = open_store(store)
    y_chunk = YChunk.of(stored.store, Draw(2, 10, 0), ("bbob.f05", 1))
    assert not y_chunk.lacking([("bbob.f05", 1), ("bbob.f05", 2)])
    y_chunk.name_covered([("bbob.f05", 1)])
    assert y_chunk.lacking([("bbob.f05", 1), ("bbob.f05", 2)]) == [("bbob.f05", 2)]


@pytest.fixture
def killed(tmp_path):
    return shutil.copytree(STORE.with_name("format1_killed.zarr"), tmp_path / "killed.zarr")


@pytest.mark.filterwarnings("ignore")
def test_a_killed_run_opens_with_what_it_had_finished(killed, cli):
    status = cli("status", killed).stdout
    assert "unfinished" in status and "62 of 90 evaluations saved" in status
    assert elahpc.table(killed)["n"].tolist() == [10] * 3 * 4


@pytest.mark.filterwarnings("ignore")
def test_a_killed_run_finishes_without_repeating_a_call(killed, tmp_path, client):
    client.run(lambda: os.environ.update(WING_CALLS=str(tmp_path / "calls")))
    finished = elahpc.run(killed_run.STUDY, killed, client)
    assert len((tmp_path / "calls").read_text().split()) == 40 - 12
    assert_same(finished, elahpc.run(killed_run.STUDY, tmp_path / "new.zarr", client))
