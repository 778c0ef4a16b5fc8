"""What goes wrong on clusters ends promptly, with its cause named and no job left."""

import shutil
import subprocess
from pathlib import Path

import dask
import pytest

import elahpc
from elahpc.clusters import slurm
from tests.clusters.jobs import assert_no_job_is_left, cluster_file

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def run(cli, tmp_path):
    def run_tiny(*more, **job):
        tiny = ["--dims", "2", "--n", "20", "--functions", "1", "--features", "r2_l", "--out", "out.zarr"]
        return cli("run", "quick", *tiny, "--cluster", cluster_file(tmp_path, **job), *more, cwd=tmp_path)

    return run_tiny


def assert_refused(result, *causes):
    assert result.returncode in (1, 2)
    assert all(cause in result.stderr for cause in causes), result.stderr
    assert_no_job_is_left()


def test_without_sbatch_nothing_is_made(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run()
    assert result.returncode == 2 and "the command sbatch was not found" in result.stderr
    assert not (tmp_path / "out.zarr").exists()


@pytest.mark.usefixtures("slurm")
@pytest.mark.parametrize(
    ("job", "causes"),
    [
        ({"queue": "nowhere"}, ["sbatch refused the job", "invalid partition"]),
        ({"queue": "nowhere", "kind": "pbs"}, ["qsub refused the job", "invalid partition"]),
        ({"walltime": "02:00:00"}, ["can never start (Partition", "its walltime"]),
        ({"job_extra_directives": ["--hold"]}, ["is held (JobHeldUser)"]),
        ({"python": "/no/python"}, ["before a worker connected", "/no/python: No such file"]),
        ({"memory": "300MB"}, ["a block of feat_d2_n20 needs about", "has 0.30 GB"]),
    ],
    ids=["partition", "queue", "walltime", "held", "python", "memory"],
)
def test_a_job_that_cannot_work(run, job, causes, monkeypatch):
    monkeypatch.setattr(slurm, "OBSTACLES", [obstacle._replace(seconds=0) for obstacle in slurm.OBSTACLES])
    assert_refused(run(**job), *causes)


@pytest.mark.usefixtures("slurm")
def test_a_job_that_dies_on_import(run, tmp_path):
    (tmp_path / "distributed.py").write_text("import no_such_library")
    result = run(job_script_prologue=[f"export PYTHONPATH={tmp_path}"])
    assert_refused(result, "before a worker connected", "No module named 'no_such_library'")


@pytest.mark.usefixtures("slurm")
def test_workers_with_another_version(run, tmp_path):
    other = shutil.copytree(Path(elahpc.__file__).parent, tmp_path / "other" / "elahpc") / "__init__.py"
    other.write_text(other.read_text().replace(elahpc.__version__, "99.0"))
    result = run(job_script_prologue=[f"export PYTHONPATH={tmp_path}/other"])
    assert_refused(result, f"has elahpc version 99.0, and the driver has {elahpc.__version__}")


@pytest.mark.usefixtures("slurm")
def test_workers_that_cannot_see_the_store(run):
    """The store is moved away as the job starts, so that its path leads nowhere, as on another machine."""
    result = run(job_script_prologue=["mv out.zarr/zarr.json elsewhere"])
    assert_refused(result, "cannot see the store")


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"waltime": "1:00:00"}, "did you mean 'walltime'?"),
        ({"walltime": "an hour"}, "walltime: needs the form 'HH:MM:SS'"),
        ({"kind": "lsf"}, "kind"),
        ({"cores": "8"}, "needs the cores and the memory"),
        ({"memory": "plenty"}, "plenty"),
        ({"account": "physics\ntouch ran"}, "job.account: must be one line"),
        ({"job_extra_directives": ["--qos=a\rtouch ran"]}, "job.job_extra_directives: must be one line"),
        ({"queue": "batch --wrap=reboot"}, "job.queue: must be one word"),
        ({"protocol": "tcp://"}, "job.protocol: 'tcp://' is not encrypted"),
        ({"scheduler_options": {"protocol": "tcp"}}, "job.scheduler_options.protocol: 'tcp' is not"),
        ({"protocol": "tls://", "security": False}, "job.protocol: 'tls://' needs keys"),
        ({"security": "yes"}, "job.security: needs true or false"),
        ({"scheduler_options": "eth0"}, "job.scheduler_options: needs a table"),
        ({"job_script_prologue": "module load python"}, "needs a list of strings"),
    ],
)
def test_a_bad_cluster_file_is_explained(run, job, message):
    result = run("--dry-run", **job)
    assert result.returncode == 2 and "cluster.toml" in result.stderr and message in result.stderr


@pytest.mark.parametrize(
    ("kind", "directive"), [("slurm", "#SBATCH --cpus-per-task=16"), ("pbs", "#PBS -l select=1:ncpus=16")]
)
def test_a_dry_run_of_the_sample_files_prints_script_and_plan_and_writes_nothing(
    cli, tmp_path, kind, directive
):
    result = cli("run", "munoz2021", "--cluster", DEPLOY / f"{kind}.toml", "--dry-run", cwd=tmp_path)
    script = result.stdout.partition("\n\n dim")[0]
    assert all(text in script for text in (directive, "--nworkers 16", "--lifetime 3300s", "tls://"))
    assert "export NUMBA_NUM_THREADS=1" in script and "on 320 workers" in result.stdout
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
    assert not list(tmp_path.iterdir())


def test_the_configuration_files_of_dask_jobqueue_apply_below_the_cluster_file(run):

    with dask.config.set({"jobqueue.slurm.account": "physics", "jobqueue.slurm.walltime": "00:05:00"}):
        script = run("--dry-run").stdout
    assert "#SBATCH -A physics" in script and "#SBATCH -t 00:09:00" in script
