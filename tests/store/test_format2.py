"""The stores in tests/data are as the first release of format 2 wrote them. Never write them again.

format2.zarr is complete. The run of format2_killed.zarr was killed with both samples stored, one run of
`gradient` saved as a part, and 4 of the 10 calls of the other in their journal.
"""

import os
import shutil
from pathlib import Path

import pytest
import xarray as xr

import elahpc
from tests.engine.studies import assert_same
from tests.store import format2_studies

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.filterwarnings("ignore:columns with NaN")
def test_it_opens_whole_and_grows_into_what_a_new_run_gives(tmp_path, client, cli):
    store = shutil.copytree(DATA / "format2.zarr", tmp_path / "old.zarr")
    assert "complete" in (status := cli("status", store, "--verify")).stdout and status.returncode == 0
    table = elahpc.table(store)
    assert len(table) == 3 and table["cm_grad.mean_1@cost"].notna().all()
    assert xr.open_zarr(store, group="samples/dim4_n11")["outputs_3"].notnull().sum() == 44 * 3
    more = format2_studies.FINISHED.select(replicates=4)
    assert_same(elahpc.run(more, store, client), elahpc.run(more, tmp_path / "new.zarr", client))


@pytest.mark.filterwarnings("ignore")
def test_a_killed_run_finishes_without_repeating_a_further_call(tmp_path, client, cli):
    store = shutil.copytree(DATA / "format2_killed.zarr", tmp_path / "killed.zarr")
    assert "50% of values computed, unfinished" in cli("status", store).stdout
    client.run(lambda: os.environ.update(WING_CALLS=str(tmp_path / "calls")))
    finished = elahpc.run(format2_studies.KILLED, store, client)
    assert len((tmp_path / "calls").read_text().split()) == 10 - 4
    assert_same(finished, elahpc.run(format2_studies.KILLED, tmp_path / "new.zarr", client))
