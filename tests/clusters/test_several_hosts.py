"""A run as people have it: as an ordinary user, from a login host with two networks, on hosts that fail."""

import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
import tomli_w
import xarray as xr

import elahpc
from tests.engine.studies import assert_same, small, wait_until

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "deploy/several-hosts-slurm.sh"

FEATURE = """
import os, socket, time

def paced(x, y):
    if len(x) != 60:  # the trial that `plan` times, which keeps the blocks short
        time.sleep(0.2)
    elif os.path.exists("slow"):
        with open("calls", "a") as calls:
            calls.write(f"{socket.gethostname()} {os.getpid()} {time.time()}\\n")
        time.sleep(0.1)
    return y.mean()
"""
# Numba, NumPy, OpenBLAS and the C library each choose their code by the processor.
OLD_PROCESSOR = """if [ "$(hostname)" = node3 ]; then
    export NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES= NPY_DISABLE_CPU_FEATURES='X86_V3 X86_V4'
    export OPENBLAS_CORETYPE=Nehalem GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-FMA
fi"""


@pytest.fixture
def hosts(require, tmp_path):
    require(shutil.which("slurmctld") and shutil.which("ip") and os.geteuid() == 0, "SLURM, ip and root")

    def command(name, *arguments):
        return subprocess.check_output([SCRIPT, name, tmp_path, *arguments], text=True)

    try:
        command("start", sys.base_prefix, sys.prefix, ROOT)
        yield command
    finally:
        command("stop")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_run_outlives_a_cut_a_crash_and_a_preemption_on_unlike_processors(hosts, tmp_path, client):
    home, problems = tmp_path / "home", {"suite": "bbob", "functions": [1, 7, 16], "instances": [1, 2]}
    keys = {"dims": [2], "n": [30], "replicates": 1000, "problems": [problems]}
    (home / "own.py").write_text(FEATURE)
    (home / "study.toml").write_text(tomli_w.dumps(keys | {"features": ["munoz2021", "own:paced"]}))
    job = {"cores": 1, "memory": "2GB", "walltime": "00:10:00", "job_script_prologue": [OLD_PROCESSOR]}
    (home / "cluster.toml").write_text(tomli_w.dumps({"kind": "slurm", "max_jobs": 3, "job": job}))
    (home / "slow").touch()

    def workers_since(moment):
        lines = (home / "calls").read_text().splitlines() if (home / "calls").exists() else []
        assert driver.poll() is None, (home / "log").read_text()
        return {tuple(line.split()[:2]) for line in lines if float(line.split()[2]) > moment}

    def queue(*options):
        return hosts("user", "squeue", "--all", "-h", "-o", "%A", *options).split()

    run = [
        sys.executable,
        "-m",
        "elahpc",
        "run",
        "study.toml",
        "--out",
        "out.zarr",
        "--cluster",
        "cluster.toml",
    ]
    with (home / "log").open("w") as log:
        driver = subprocess.Popen([SCRIPT, "user", tmp_path, *run], stdout=log, stderr=log)
    wait_until(lambda: len(workers_since(time.time() - 0.5)) == 3, 300)
    first, (preempted,) = workers_since(0), queue("-w", "node3")
    hosts("cut", "node1")
    hosts("crash", "node2")
    cut_at = time.time()
    hosts("user", "sbatch", "-p", "urgent", "-w", "node3", "--wrap", "sleep 2")
    time.sleep(60)
    hosts("mend", "node1")
    assert "node1" in {host for host, _ in workers_since(cut_at + 1) & first}  # its stale worker went on
    wait_until(lambda: {host for host, _ in workers_since(cut_at) - first} == {"node1", "node3"}, 300)
    assert queue("-w", "node3") == [preempted]  # it was requeued, and not replaced
    (home / "slow").unlink()

    assert driver.wait() == 0 and "Traceback" not in (home / "log").read_text(), (home / "log").read_text()
    assert not queue("-t", "pending,running")
    assert "complete" in hosts("user", *run[:3], "status", "out.zarr", "--verify")
    expected = elahpc.run(small(**keys), tmp_path / "local.zarr", client)
    assert_same(xr.open_zarr(home / "out.zarr").drop_vars("paced"), expected)
    kernels = Counter(path.name.partition("-")[0] for path in home.glob(".cache/numba/**/*.nbc"))
    assert max(kernels.values()) >= 2  # once for each kind of processor
