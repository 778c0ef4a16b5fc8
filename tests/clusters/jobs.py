"""What the tests on SLURM share."""

import subprocess

import tomli_w

from tests.engine.studies import wait_until

RUN = ("run", "study.toml", "--out", "out.zarr", "--cluster", "cluster.toml")


def cluster_file(folder, kind="slurm", max_jobs=1, **job):
    """One small job whose sockets are all on loopback."""
    options = {
        "cores": 1,
        "memory": "2GB",
        "walltime": "00:09:00",
        "scheduler_options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
        "worker_extra_args": ["--host", "127.0.0.1"],
    }
    path = folder / "cluster.toml"
    path.write_text(tomli_w.dumps({"kind": kind, "max_jobs": max_jobs, "job": options | job}))
    return path


def queued(*options):
    return subprocess.check_output(["squeue", "-h", "-o", "%A", *options], text=True).split()


def assert_no_job_is_left():
    assert not queued("-t", "pending,running")
    wait_until(lambda: not queued(), 30)
