"""A cluster file, and the dask-jobqueue cluster that it describes."""

import inspect
import os
import shlex
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import dask
from dask.utils import parse_bytes
from dask_jobqueue import PBSCluster, SLURMCluster
from dask_jobqueue.core import Job, JobQueueCluster
from dask_jobqueue.pbs import pbs_format_bytes_ceil
from distributed import Security

from elahpc.clusters import pbs
from elahpc.clusters.dask_internals import ManyWorkersScheduler
from elahpc.clusters.job_clusters import PbsCluster, SlurmCluster
from elahpc.clusters.job_options import check_protocol, check_text, option_seconds, walltime_seconds
from elahpc.clusters.job_watch import JobWatch
from elahpc.clusters.tls import ClusterSecurity
from elahpc.clusters.workers import DASHBOARD, SCHEDULER_SETTINGS, allow_open_files, quiet_start
from elahpc.errors import InputError, unknown
from elahpc.settings import Settings, Whole, one_of, read_toml, within

_KINDS: dict[str, tuple[Any, Any]] = {
    "slurm": (SlurmCluster, SLURMCluster.job_cls),
    "pbs": (PbsCluster, PBSCluster.job_cls),
}
_FILES_PER_WORKER = 3  # the scheduler's connections to it and to its nanny
_LISTS = ("job_script_prologue", "job_extra_directives", "job_directives_skip", "worker_extra_args")


class _ClusterFile(Settings):
    kind: Annotated[str, one_of("kind", _KINDS)]
    max_jobs: Annotated[Whole, within(1, 100_000)] = 1
    min_jobs: Annotated[Whole, within(0, 100_000)] = 0
    job: dict[str, Any] = {}  # noqa: RUF012


def _parameters(*classes: Any) -> set[str]:
    found = (inspect.signature(cls.__init__).parameters.values() for cls in classes)
    return {p.name for group in found for p in group if p.kind == p.POSITIONAL_OR_KEYWORD} - {"self"}


@dataclass(frozen=True)
class ClusterSettings:
    kind: str
    min_jobs: int
    max_jobs: int
    options: dict[str, Any]
    """For dask-jobqueue: the file's, over its own configuration files, over elahpc's defaults."""
    lifetime: float

    @property
    def most_workers(self) -> int:
        return self.max_jobs * self.options["cores"]

    def check_commands(self) -> None:
        for command in _KINDS[self.kind][0].job_cls.queue.COMMANDS:
            if shutil.which(command) is None:
                raise InputError(
                    f"the command {command} was not found; run on a login node of a {self.kind.upper()} "
                    "cluster, with its module loaded if it has one"
                )

    def sample_job(self) -> Any:
        """A job like those that would be submitted. Making it submits nothing and writes nothing."""
        options = {
            k: v for k, v in self.options.items() if k not in _parameters(JobQueueCluster) - _parameters(Job)
        }
        if options["security"]:
            keys = Path(self.options["shared_temp_directory"])
            files = {"tls_ca_file": "CA", "tls_worker_cert": "CERTIFICATE", "tls_worker_key": "KEY"}
            security = Security(**{key: str(keys / name) for key, name in files.items()})
            options |= {"security": security, "protocol": "tls://"}
        scheme = "tls" if options["security"] else "tcp"
        return _KINDS[self.kind][0].job_cls(f"{scheme}://SCHEDULER:PORT", **options | {"name": "elahpc-N"})


def _complete(file: _ClusterFile) -> ClusterSettings:
    valid = _parameters(JobQueueCluster, Job, _KINDS[file.kind][1]) - {
        "scheduler",
        "job_cls",
        "scheduler_cls",
        "n_workers",
        "loop",
    }
    for key in file.job.keys() - valid:
        raise InputError(f"job: {unknown('dask-jobqueue option', key, sorted(valid))}")
    section = f"jobqueue.{file.job.get('config_name', file.kind)}"

    def given(key: str, default: Any = None) -> Any:
        value = file.job.get(key, dask.config.get(f"{section}.{key.replace('_', '-')}", None))
        return default if value is None else value

    options = file.job | {
        key: given(key) for key in ("cores", "memory", "walltime", "python", "local_directory")
    }
    if not isinstance(options["cores"], int) or options["cores"] < 1 or options["memory"] is None:
        raise InputError(
            'job: needs the cores and the memory of one job, such as cores = 32 and memory = "64GB"'
        )
    for key in _LISTS:
        if not isinstance(given(key, []), (list, tuple)):
            raise InputError(f"job.{key}: needs a list of strings, not {given(key)!r}")
        options[key] = [str(item) for item in given(key, [])]
    if not isinstance(given("scheduler_options", {}), dict):
        raise InputError(f"job.scheduler_options: needs a table, not {given('scheduler_options')!r}")
    logs = os.path.abspath(os.path.expanduser(os.path.expandvars(given("log_directory", "elahpc-logs"))))
    name = dask.config.get(f"{section}.name", "dask-worker")
    options |= {
        "name": file.job.get("name", f"elahpc-{uuid.uuid4().hex[:8]}"),
        "job_name": file.job.get("job_name", "elahpc" if name == "dask-worker" else name),
        "processes": given("processes", options["cores"]),
        "security": file.job.get("security", True) or None,
        "log_directory": logs,
        "shared_temp_directory": given("shared_temp_directory", logs),
        "scheduler_options": {"dashboard_address": DASHBOARD} | given("scheduler_options", {}),
    }
    if not isinstance(options["processes"], int) or not 1 <= options["processes"] <= options["cores"]:
        raise InputError(f"job.processes: needs a whole number from 1 to cores, not {options['processes']!r}")
    check_text(options)
    check_protocol(options)
    chosen = {"host", "interface", "contact_address"} & options["scheduler_options"].keys()
    options["finds_driver"] = not (chosen or given("interface"))
    if file.kind == "pbs":
        # PBS starts a job in the home folder.
        options["job_script_prologue"].insert(0, f"cd {shlex.quote(os.getcwd())}")
        if given("resource_spec") is None and pbs.is_torque():
            memory = pbs_format_bytes_ceil(parse_bytes(options["memory"])).lower()
            options["resource_spec"] = f"nodes=1:ppn={options['cores']},mem={memory}"
    arguments = options["worker_extra_args"]
    if not any("--dashboard-address" in argument for argument in arguments):
        arguments += ["--dashboard-address", "127.0.0.1:0"]
    if (lifetime := option_seconds(arguments, "--lifetime")) is None:
        # Workers retire before the walltime. Dask would count a kill as a failure of their tasks.
        walltime = walltime_seconds(options["walltime"] or "00:30:00", file.kind)
        lifetime = walltime - min(300, walltime / 4)
        arguments += ["--lifetime", f"{lifetime:.0f}s"]
    return ClusterSettings(file.kind, min(file.min_jobs, file.max_jobs), file.max_jobs, options, lifetime)


def read_cluster_file(path: str | os.PathLike[str]) -> ClusterSettings:
    keys = read_toml(Path(path))
    try:
        settings = _complete(_ClusterFile(**keys))
        settings.sample_job()
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: {error}") from None
    return settings


def start_cluster(settings: ClusterSettings) -> JobQueueCluster:
    settings.check_commands()
    allow_open_files(_FILES_PER_WORKER * settings.max_jobs * settings.options["processes"])
    for folder in ("log_directory", "shared_temp_directory"):
        os.makedirs(os.path.expanduser(os.path.expandvars(settings.options[folder])), exist_ok=True)
    try:
        with quiet_start(), dask.config.set(SCHEDULER_SETTINGS):
            security = settings.options["security"] and ClusterSecurity.temporary()
            own = {"security": security, "scheduler_cls": ManyWorkersScheduler}
            started = _KINDS[settings.kind][0](**settings.options | own)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot start the scheduler: {error}") from None
    started.default_max_jobs = settings.max_jobs
    started.watch = JobWatch(started, settings.min_jobs, settings.max_jobs, settings.lifetime)
    started.loop.add_callback(started.watch.keep_watching)
    return started


def cluster(file: str | os.PathLike[str]) -> JobQueueCluster:
    """The SLURM or PBS cluster that a cluster file describes.

    It submits jobs as tasks arrive, up to the file's `max_jobs`, and releases them as work runs out.

    Parameters
    ----------
    file
        A TOML file, as docs/clusters.md describes it.

    Returns
    -------
    SLURMCluster or PBSCluster
        For `distributed.Client`. Close it, or use it in a `with` statement.

    Examples
    --------
    >>> import elahpc
    >>> from distributed import Client
    >>> with elahpc.cluster("slurm.toml") as jobs, Client(jobs) as client:
    ...     client.submit(sum, [1, 2]).result()
    3
    """
    return start_cluster(read_cluster_file(file))
