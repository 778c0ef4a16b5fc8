"""The habits of other people's sites, played by stand-in commands, alone or in front of the real SLURM."""

import asyncio
import os
import shutil
import subprocess
import time
from contextlib import chdir
from itertools import pairwise
from types import SimpleNamespace

import pytest
import xarray as xr
from distributed import Client

import elahpc
from elahpc.clusters import job_reports, pbs, slurm
from elahpc.clusters.job_reports import Pace, Seen, obstacle
from elahpc.clusters.queues import GONE, Queued
from tests.clusters.jobs import RUN, assert_no_job_is_left, cluster_file
from tests.engine.studies import assert_same, paced_study, wait_until

BANNER = "Welcome to Stampede3\n3\n--> Verifying valid submit host (login2)...OK"
TIMED_OUT = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Puts shell scripts first on the PATH. Returns a function that lists the calls of a command."""
    (folder := tmp_path / "bin").mkdir()

    def install(**scripts):
        for name, text in scripts.items():
            real = shutil.which(name, path=os.defpath)
            (folder / name).write_text(f'#!/bin/sh\necho "$@" >>"$0.calls"\nreal={real}\n{text}\n')
            (folder / name).chmod(0o755)
            (folder / f"{name}.calls").write_text("")
        return lambda name: (folder / f"{name}.calls").read_text().splitlines()

    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return install


@pytest.fixture
def hurried(monkeypatch):
    for name in ("_FIRST_PAUSE", "_LONGEST_PAUSE", "_SECONDS_PER_CALL"):
        monkeypatch.setattr(job_reports, name, 0.1)


def jobs_in(folder, kind="slurm", **keys):
    return elahpc.cluster(cluster_file(folder, kind, log_directory=str(folder), **keys))


@pytest.mark.usefixtures("slurm")
def test_a_run_past_a_banner_filters_and_a_submission_that_timed_out_but_arrived(
    site, cli, tmp_path, monkeypatch
):
    """The job that arrived unconfirmed is held, so that it would stay in the queue for ever."""
    calls = site(
        sbatch=f"""echo '{BANNER}'
        [ "$(wc -l <"$0.calls")" -gt 1 ] && exec $real "$@"
        $real --hold "$@" >/dev/null; echo '{TIMED_OUT}' >&2; exit 1""",
        scancel='exec $real "$@"',
    )
    expected = paced_study(tmp_path, count=5)
    cluster_file(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("SQUEUE_PARTITION", "elsewhere")
        patch.setenv("SCANCEL_NAME", "another")
        result = cli(*RUN, cwd=tmp_path)
    assert result.returncode == 0 and "is tried again" in result.stderr, result.stderr
    assert_same(xr.open_zarr(tmp_path / "out.zarr"), expected)
    assert len(calls("sbatch")) == 2 and calls("scancel") == ["1", "2"]
    assert_no_job_is_left()


@pytest.mark.parametrize(
    ("queue", "output", "expected"),
    [
        (slurm, f"{BANNER}\nSubmitted batch job 812\nSee you in 2027\n", "812"),
        (slurm, "Submitted batch job 812 on cluster merlin6\n", "812;merlin6"),
        (slurm, f"{BANNER}\n812;merlin6\n", "812;merlin6"),
        (slurm, "Welcome to Stampede3\n", None),
        (pbs, "Project p12 has 300 hours left\n812.pbs-02.example.org\n", "812.pbs-02.example.org"),
        (pbs, "812\n", "812"),
        (pbs, "300 hours are left\n", None),
    ],
)
def test_the_id_of_a_job_is_read_past_a_banner(queue, output, expected):
    assert queue.job_id(output) == expected


def test_jobs_on_a_named_cluster_are_watched_there_and_cancelled_there_in_one_call(site, tmp_path, hurried):
    calls = site(
        sbatch='echo "Submitted batch job $$ on cluster far"; echo $$ >>"$0.ids"',
        squeue=f"""[ "$1" = --clusters=far ] || exit 0
        echo 'CLUSTER: far'; sed 's/$/|PENDING|Priority|elahpc/' {tmp_path}/bin/sbatch.ids""",
        scancel="",
    )
    with jobs_in(tmp_path) as cluster:
        cluster.scale(jobs=11)
        wait_until(lambda: cluster.watch.note == "jobs: 11 waiting in the queue (Priority)", 20)
    ((option, *cancelled),) = map(str.split, calls("scancel"))
    assert option == "--clusters=far" and len(calls("sbatch")) == 11
    assert sorted(cancelled) == sorted((tmp_path / "bin/sbatch.ids").read_text().split())


@pytest.mark.parametrize(
    "squeue",
    [
        "echo '7|EXPEDITING|None|elahpc'",
        "echo '8|RUNNING|None|other'; exit 1",
        "echo '7|PENDING|InvalidAccount|elahpc'",
    ],
    ids=["unknown state", "fails halfway", "invalid account"],
)
def test_a_job_that_may_be_alive_is_neither_replaced_nor_given_up(site, tmp_path, hurried, squeue):
    calls = site(sbatch="echo Submitted batch job 7", squeue=squeue, scancel="")
    with jobs_in(tmp_path) as cluster:
        cluster.scale(jobs=1)
        wait_until(lambda: len(calls("squeue")) >= 4, 20)
        assert len(calls("sbatch")) == 1 and not calls("scancel") and not cluster.watch.failure
    assert calls("scancel") == ["7"]


def test_a_cancellation_that_timed_out_is_repeated(site):
    calls = site(scancel=f"""[ "$(wc -l <"$0.calls")" -gt 1 ] || {{ echo '{TIMED_OUT}' >&2; exit 1; }}""")
    asyncio.run(slurm.cancel(["7", "8"]))
    assert calls("scancel") == ["7 8", "7 8"]


@pytest.mark.parametrize(
    ("queue", "reason", "least", "most"),
    [
        (slurm, "InvalidAccount", 120, 300),
        (slurm, "MaxMemPerLimit", 1, 10),
        (slurm, "QOSMinCpuNotSatisfied", 1, 10),
        (slurm, "AssocMaxWallDurationPerJobLimit", 1, 10),
        (slurm, "JobHeldAdmin", 30, 60),
        (slurm, "launch failed requeued held", 30, 60),
        (pbs, "held: job held, too many failed attempts to run", 30, 60),
        (pbs, "Can Never Run: Insufficient amount of resource: ncpus", 30, 60),
    ],
)
def test_a_reason_is_final_only_once_it_has_lasted(queue, reason, least, most):
    job, seen, waiting = SimpleNamespace(queue=queue, job_id="7"), Seen(), Queued("", "waiting", reason)
    for moment, queued in ((0, waiting), (900, waiting._replace(reason="Priority")), (1000, waiting)):
        seen.hear(queued, moment)
    seen.hear(waiting, 1000 + least)
    assert not obstacle(job, seen, 1000 + least)
    assert reason in obstacle(job, seen, 1000 + most)


@pytest.mark.parametrize(
    "reason", ["Priority", "QOSMaxCpuPerUserLimit", "AssocGrpCpuLimit", "MaxJobsPerAccount", "PartitionDown"]
)
def test_a_reason_that_time_cures_is_never_final(reason):
    assert not obstacle(SimpleNamespace(queue=slurm), Seen(Queued("", "waiting", reason)), 1e6)


@pytest.mark.parametrize(("changes_every", "in_an_hour"), [(1, 123), (10_000, 64)])
def test_the_queue_is_asked_soon_but_rarely(changes_every, in_an_hour):
    pace, asked = Pace(), []
    for second in range(3600):
        if second % changes_every == 0:
            pace.changed(1000 + second)
        asked += [second] * pace.take_turn(1000 + second)
    assert asked[0] == 3 and len(asked) <= in_an_hour
    assert all(later - earlier >= 60 for earlier, later in zip(asked, asked[5:], strict=False))
    assert max(later - earlier for earlier, later in pairwise(asked)) <= 60


QSTAT = """Job Id: 1.far.example.org
    Job_Name = elahpc
    job_state = Q
    comment = Can Never Run: Insufficient amount of resource: ncpus (R: 512 A: 1
\t28 T: 128)
    Resource_List.ncpus = 512

Job Id: 2.far.example.org
    job_state = Z

Job Id: 3.far.example.org
    Job_Name = elahpc
"""


def test_qstat_that_wraps_fields_and_fails_halfway(site):
    errors = "qstat: Unknown Job Id 4.far\nqstat: 5.far Job has finished, use -x\nqstat: End of File at 6.far"
    calls = site(qstat=f"echo '{QSTAT}'; echo '{errors}' >&2; exit 153")
    found = asyncio.run(pbs.jobs([f"{number}.far" for number in range(1, 7)]))
    assert calls("qstat") == ["-f 1.far 2.far 3.far 4.far 5.far 6.far"]
    assert found.pop("1.far").reason.endswith("ncpus (R: 512 A: 128 T: 128)")
    assert found == {"2.far": Queued("", "running", "state Z"), "4.far": GONE, "5.far": GONE}


def test_a_job_of_another_pbs_server_is_deleted_there(site, tmp_path, hurried):
    calls = site(qsub="echo 1.far", qstat=f"echo '{QSTAT}'", qdel="")
    with jobs_in(tmp_path, "pbs", queue="workq@far") as cluster:
        cluster.scale(jobs=1)
        wait_until(lambda: "Can Never Run" in cluster.watch.note, 20)
    assert calls("qdel") == ["1.far"]


@pytest.mark.parametrize(
    ("version", "resources"),
    [
        ("Version: 6.1.2", "nodes=1:ppn=1,mem=1908mb"),
        ("pbs_version = 22.05.11", "select=1:ncpus=1:mem=1908MB"),
    ],
)
def test_a_pbs_job_asks_in_its_servers_words_and_starts_in_the_drivers_folder(
    site, tmp_path, version, resources
):
    site(qstat=f"echo '{version}' >&2", qsub="", qdel="")
    (folder := tmp_path / "my study").mkdir()
    with chdir(folder), jobs_in(tmp_path, "pbs", python="pwd; true") as cluster:
        script = cluster.job_script()
    assert f"#PBS -l {resources}\n" in script
    subprocess.run(["bash"], input=script, text=True, cwd="/", check=True)
    assert (tmp_path / "dummy-name.log").read_text() == f"{folder}\n"


def test_adapt_takes_numbers_of_workers_as_the_notebook_widget_gives_them(site, tmp_path):
    calls = site(sbatch="echo Submitted batch job $$", squeue="exit 1", scancel="")
    with jobs_in(tmp_path, max_jobs=9, cores=4) as cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=4, maximum=12)
        wait_until(lambda: len(calls("sbatch")) == 1, 20)
        futures = client.map(abs, range(100))
        wait_until(lambda: len(calls("sbatch")) == 3, 20)
        time.sleep(1)
        assert len(calls("sbatch")) == 3 and not futures[0].done()
