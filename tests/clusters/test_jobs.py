"""Runs through real queues that end with the values of a local run, whatever happens to them."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import xarray as xr

from tests.clusters.jobs import RUN, assert_no_job_is_left, cluster_file, queued
from tests.engine.studies import assert_same, calls, has_saved_a_block, paced_study, wait_until

pytestmark = pytest.mark.usefixtures("slurm")
DEPLOY = Path(__file__).parents[2] / "deploy"


def assert_finished(driver, folder, expected):
    assert driver.wait() == 0, (folder / "log").read_text()
    assert "Traceback" not in (folder / "log").read_text()
    assert_same(xr.open_zarr(folder / "out.zarr"), expected)
    assert_no_job_is_left()


@pytest.mark.parametrize("kind", ["slurm", pytest.param("pbs", marks=pytest.mark.slow)])
def test_a_job_cancelled_mid_block_is_replaced_in_a_folder_with_an_awkward_name(start, tmp_path, kind):
    (folder := tmp_path / "my study; $(touch ran) 'x'").mkdir()
    expected = paced_study(folder, count=100)
    cluster_file(folder, kind, local_directory=str(folder / "scratch space"))
    driver = start(folder, *RUN)
    wait_until(lambda: len(calls(folder)) > 30 or driver.poll() is not None)
    subprocess.run(["scancel", "--signal=KILL", "--full", *queued()], check=True)
    assert_finished(driver, folder, expected)
    assert len(set(calls(folder))) == 2 and not list(tmp_path.rglob("ran"))
    assert sorted(path.suffix for path in (folder / "elahpc-logs").iterdir()) == [".log"] * 2  # and no key


@pytest.mark.slow
def test_jobs_of_two_workers_reach_their_walltime_again_and_again(start, tmp_path):
    expected = paced_study(tmp_path, count=480)
    cluster_file(tmp_path, cores=2, walltime="00:01:00", job_script_prologue=["export PAUSE=0.2"])
    assert_finished(start(tmp_path, *RUN), tmp_path, expected)
    assert len(list((tmp_path / "elahpc-logs").glob("*.log"))) >= 3 and len(set(calls(tmp_path))) >= 5


@pytest.mark.slow
def test_a_killed_driver_started_anew_cancels_its_old_jobs_and_finishes(start, tmp_path):
    expected = paced_study(tmp_path, count=150)
    # The node has four CPUs, so that one job has to wait.
    cluster_file(tmp_path, max_jobs=2, job_cpu=3, job_script_prologue=["export PAUSE=0.1"])
    driver = start(tmp_path, *RUN)
    wait_until(lambda: "1 waiting in the queue (Resources)" in (tmp_path / "log").read_text())
    wait_until(lambda: has_saved_a_block(tmp_path / "out.zarr"))
    subprocess.run(["scontrol", "hold", *queued("-t", "pending")], check=True)  # it would wait for ever
    driver.kill()
    driver.wait()
    cluster_file(tmp_path)
    assert_finished(start(tmp_path, *RUN), tmp_path, expected)
    assert "is done already" in (tmp_path / "log").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "submit",
    [
        ["sbatch", "driver.sbatch", "study.toml", "--out", "study.zarr", "--cluster", "cluster.toml"],
        ["qsub", "driver.pbs"],
    ],
    ids=["slurm", "pbs"],
)
def test_a_driver_in_a_job_submits_itself_again_until_the_study_is_done(tmp_path, submit):
    """The first job's time is made to run out early, once some blocks are saved."""
    expected = paced_study(tmp_path, count=100)
    script = (DEPLOY / submit[1]).read_text().replace("04:00:00", "00:09:00")  # within the queue's limit
    (tmp_path / submit[1]).write_text(script)
    shutil.copy(cluster_file(tmp_path, "pbs" if submit[0] == "qsub" else "slurm"), tmp_path / "pbs.toml")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(submit, cwd=tmp_path, env=os.environ | {"PATH": path, "PAUSE": "0.04"}, check=True)
    wait_until(lambda: has_saved_a_block(tmp_path / "study.zarr"))
    timer = next(
        process
        for process in psutil.process_iter(["name", "cwd"])
        if process.info == {"name": "timeout", "cwd": str(tmp_path)}
    )
    timer.send_signal(signal.SIGALRM)
    wait_until(lambda: len(set(calls(tmp_path))) == 2 and not queued())
    assert_same(xr.open_zarr(tmp_path / "study.zarr"), expected)
