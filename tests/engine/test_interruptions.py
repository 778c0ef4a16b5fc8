import os
import resource
import signal
from contextlib import suppress

import psutil
import pytest
import xarray as xr

import elahpc
from elahpc.store.completion import ledger
from elahpc.store.reading import open_store
from tests.engine.studies import assert_same, calls, has_saved_a_block, paced_study, small, wait_until

RUN = ("run", "study.toml", "--out", "out.zarr", "--workers", "1")


def saved_calls(folder):
    stored = open_store(folder / "out.zarr")
    blocks = {*ledger.all_parts(stored.store, pytest.fail).values(), *stored.packed}
    return len({(problem, number) for b in blocks for problem in b.problems for number in b.replicates})


@pytest.mark.slow
def test_killed_workers_and_drivers_and_ctrl_c_cost_only_the_blocks_under_way(start, tmp_path, cli):
    expected, log = paced_study(tmp_path, count=300), tmp_path / "log"

    def after_more_calls(number):
        goal = len(calls(tmp_path)) + number
        return wait_until(lambda: calls(tmp_path)[goal:])[-1]

    driver = start(tmp_path, *RUN)
    os.kill(first := after_more_calls(70), signal.SIGKILL)
    wait_until(lambda: calls(tmp_path)[-1] != first)
    worker = psutil.Process(after_more_calls(70))
    assert "a run is under way" in cli("status", tmp_path / "out.zarr").stdout
    driver.kill()
    driver.wait()
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: worker.status() == psutil.STATUS_ZOMBIE, 30)
    assert "unfinished" in cli("status", tmp_path / "out.zarr").stdout

    driver = start(tmp_path, *RUN)
    after_more_calls(70)
    wait_until(lambda: has_saved_a_block(tmp_path / "out.zarr"))
    os.killpg(driver.pid, signal.SIGINT)
    assert driver.wait() == 130
    assert "the same command resumes" in log.read_text() and "Traceback" not in log.read_text()

    saved, made = saved_calls(tmp_path), len(calls(tmp_path))
    assert 0 < saved < 602 and made - saved <= 3 * 152  # a block has up to a quarter of the calls
    assert start(tmp_path, *RUN).wait() == 0
    assert len(calls(tmp_path)) - made == 602 - saved
    assert_same(xr.open_zarr(tmp_path / "out.zarr"), expected)
    assert not [*(tmp_path / "out.zarr").rglob("*.partial"), *(tmp_path / "out.zarr").rglob("*.npz")]


@pytest.mark.parametrize(
    "file_bytes", [3_000, 60_000], ids=["as the store is made", "as results are written"]
)
def test_a_full_disk_gets_a_message_and_the_next_run_finishes(start, tmp_path, client, file_bytes):
    (tmp_path / "study.toml").write_text(
        "features = ['r2_l', 'skewness']\ndims = 2\nn = 30\nreplicates = 400\n[[problems]]\nsuite = 'bbob'\n"
        "instances = [1, 2]"
    )
    driver = start(
        tmp_path, *RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes,) * 2)
    )
    assert driver.wait() == 1
    log = (tmp_path / "log").read_text()
    assert "File too large" in log and "again resumes" in log and "Traceback" not in log
    study = elahpc.Study.load(tmp_path / "study.toml")
    assert_same(elahpc.run(study, tmp_path / "out.zarr", client), elahpc.dataset(study))


def test_a_kill_between_the_features_of_a_chunk_leaves_it_unfinished(tmp_path, client, cli):
    """The second feature's chunk cannot be written, which stops the pack just where a kill could."""
    study, out = small(features=["fdc", "r2_l"], dims=2), tmp_path / "out.zarr"
    elahpc.run(study, out, client)
    (blocker := out / "r2_l" / "c.0.0.0.0.1").mkdir()
    (blocker / "file").touch()
    with pytest.raises(elahpc.RunError, match="cannot use the store"):
        elahpc.run(study.select(replicates=70), out, client)
    assert "unfinished" in cli("status", out).stdout
    (blocker / "file").unlink()
    blocker.rmdir()
    assert_same(
        elahpc.run(study.select(replicates=70), out, client), elahpc.dataset(study.select(replicates=70))
    )
