"""Calls of an expensive function that fail or hang."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import xarray as xr

import elahpc
from elahpc import InputError, Study
from elahpc.engine.evaluation.tally import RunProgress, Tally
from elahpc.store.disk import locked
from tests.engine.studies import assert_same, wait_until

# It hangs without letting go of the interpreter lock, in the manner of compiled code, and has a child.
MODEL = """
import ctypes, os, subprocess

def drag(x):
    folder = os.path.dirname(__file__)
    if x[0] > 0.9 and not os.path.exists(f"{folder}/mended"):
        solver = subprocess.Popen(["sleep", "600"])
        with open(f"{folder}/hung", "a") as file:
            file.write(f"{os.getppid()} {os.getpid()} {solver.pid}\\n")
        ctypes.PyDLL(None).sleep(600)
    return x[0] * x[1]
"""
STUDY = "n = 5\nfeatures = 'r2_l'\n[[problems]]\ncallable = 'hanging:drag'\nbounds = [[0, 1], [0, 1]]\n"
RUN = ("run", "study.toml", "--out", "out.zarr")


@pytest.fixture
def hanging(tmp_path):
    """Writes the study. Gives the worker, the calling process and the solver of the call that hangs."""
    (tmp_path / "hanging.py").write_text(MODEL)
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "hung").touch()
    return lambda: [int(pid) for pid in wait_until((tmp_path / "hung").read_text).split()[:3]]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("scheme", ["bootstrap", pytest.param("independent", marks=pytest.mark.slow)])
def test_retrying_calls_only_the_failed_points_and_equals_an_undisturbed_run(tmp_path, client, cli, scheme):
    (tmp_path / "licensed.py").write_text(
        "import os\n"
        "def drag(x):\n"
        "    print(file=open(__file__ + '.calls', 'a'))\n"
        "    if x[0] > 0.4 and os.path.exists(__file__ + '.down'):\n"
        "        raise ConnectionError('no licence')\n"
        "    return x[0] ** 2 * x[1]\n"
    )
    module = f"licensed_{scheme}"
    source = (tmp_path / "licensed.py").rename(tmp_path / f"{module}.py")
    (tmp_path / "study.toml").write_text(
        f"dims = 2\nn = 15\nreplicates = {{ scheme = '{scheme}', count = 2 }}\n[[problems]]\nsuite = 'bbob'\n"
        f"functions = 8\n[[problems]]\ncallable = '{module}:drag'\nbounds = [0, 1]"
    )
    down, calls, draws = (
        source.with_suffix(".py.down"),
        source.with_suffix(".py.calls"),
        1 + (scheme != "bootstrap"),
    )

    def run(*options):
        calls.write_text("")
        result = cli(*RUN, "--scheduler", client.scheduler.address, *options, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return len(calls.read_text()) / draws, cli(
            "status", tmp_path / "out.zarr", "--failures"
        ).stdout.count("\n") / draws

    down.touch()
    assert [run(), run(), run("--retry-failed")] == [(30, 18), (0, 18), (18, 18)]
    down.unlink()
    assert [run("--retry-failed"), run("--retry-failed")] == [(18, 0), (0, 0)]
    elahpc.run(tmp_path / "study.toml", tmp_path / "calm.zarr", client)
    for group in (None, "estimates", "reasons", "samples/dim2_n15"):
        assert_same(*(xr.open_zarr(tmp_path / name, group=group) for name in ("out.zarr", "calm.zarr")))
    assert cli("status", tmp_path / "out.zarr", "--verify").returncode == 0


@pytest.mark.parametrize("batch", [False, True])
def test_a_call_that_passes_its_timeout_is_ended_with_its_solver_and_recorded(tmp_path, client, cli, batch):
    def drag(x):
        if np.any(x[..., 0] > 0.9):
            (tmp_path / "solver").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
            time.sleep(600)
        return x[..., 0] * x[..., 1]

    problem = {"callable": drag, "bounds": [[0, 1]] * 2, "batch": batch, "timeout": 1}
    with pytest.warns(UserWarning, match="lost 1 of 10 evaluations, such as: timed out after 1 s"):
        elahpc.run(Study(n=5, features="r2_l", problems=problem), tmp_path / "out.zarr", client)
    assert json.loads(cli("status", tmp_path / "out.zarr", "--failures").stdout)["x"][0] > 0.9
    assert is_gone(int((tmp_path / "solver").read_text()))
    again = Study(
        n=5,
        features="r2_l",
        problems=problem | {"callable": lambda x: x[..., 0], "timeout": 9, "name": "drag"},
    )
    elahpc.run(again, tmp_path / "out.zarr", client, retry_failed=True)
    assert not cli("status", tmp_path / "out.zarr", "--failures").stdout


@pytest.mark.parametrize("timeout", [0, -1, "5 s", True, float("nan"), float("inf")])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(InputError, match="timeout: needs a number of seconds"):
        Study(n=5, problems={"callable": sum, "bounds": [[0, 1]], "timeout": timeout})


@pytest.mark.parametrize("end", ["ctrl-c", "kill", "ctrl-c with workers that stay"])
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_hung_call_ends_with_its_run_and_the_next_run_finishes(start, tmp_path, hanging, client, end):
    where = ("--scheduler", client.scheduler.address) if "stay" in end else ("--workers", "1")
    driver = start(tmp_path, *RUN, *where)
    _, caller, solver = hanging()
    os.killpg(driver.pid, signal.SIGKILL if end == "kill" else signal.SIGINT)
    assert driver.wait() == (-9 if end == "kill" else 130)
    wait_until(lambda: is_gone(caller) and is_gone(solver), 30)
    (tmp_path / "mended").touch()
    assert start(tmp_path, *RUN, "--scheduler", client.scheduler.address).wait() == 0
    assert "lost" not in (tmp_path / "log").read_text()


def test_a_run_ends_the_hung_call_of_a_killed_driver_on_its_workers(start, tmp_path, hanging, client):
    driver = start(tmp_path, *RUN, "--scheduler", client.scheduler.address)
    caller = hanging()[1]
    driver.kill()
    driver.wait()
    (tmp_path / "mended").touch()
    assert start(tmp_path, *RUN, "--scheduler", client.scheduler.address).wait() == 0 and is_gone(caller)


def test_a_run_that_waits_for_a_journal_says_so_and_goes_on(tmp_path, client, capsys):
    study = Study(n=5, features="r2_l", problems={"callable": sum, "bounds": [[0, 1]]})
    elahpc.run(study, out := tmp_path / "out.zarr", client)
    with ThreadPoolExecutor() as threads:
        with locked(out / "progress/evaluations/0/dim1_n6_0/0.lock"):
            run = threads.submit(elahpc.run, study.select(n=6), out, client)
            wait_until(lambda: "waiting for a call of 'sum' that an earlier" in capsys.readouterr().err)
        assert run.result()["r2_l"].notnull().any("replicate").all()


def test_the_time_left_comes_from_measured_calls_and_gives_way_to_what_is_waited_for(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    tally = Tally("wing", 100, reused=0, planned=100)
    progress = RunProgress("", 1.0, 0.0, False, [tally])
    assert progress.words() == "0 of 100 calls after 0 s"
    now[0] = 60.0
    tally.count([{"y": 1.0, "seconds": 12.0}] * 10)  # on two workers
    progress.advance()
    assert progress.words() == "10 of 100 calls after 60 s, about 9.0 min left for the calls"
    now[0] = 660.0
    assert progress.words().endswith("waiting for 'wing': no call has returned for 10.0 min")
