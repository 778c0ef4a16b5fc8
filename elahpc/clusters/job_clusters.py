"""dask-jobqueue's clusters, with their number of jobs left to a `JobWatch`."""

from typing import Any

from dask_jobqueue import PBSCluster, SLURMCluster
from distributed.utils import format_dashboard_link

from elahpc.clusters.dask_internals import NoResubmission, template_job
from elahpc.clusters.job_script import PbsJob, SlurmJob
from elahpc.clusters.job_watch import JobWatch


class _Watched(NoResubmission):
    """A mixin for dask-jobqueue's cluster classes. `scale` and `adapt` set the limits of its watch."""

    watch: JobWatch
    scheduler: Any
    default_max_jobs: int

    @property
    def dashboard_link(self) -> str:
        """Dask's own link names the scheduler's host, where a dashboard on loopback does not listen."""
        server = self.scheduler.http_server
        if server.address.startswith("127."):
            return format_dashboard_link(server.address, server.port)
        return super().dashboard_link  # type: ignore[misc]

    def scale(self, n: int | None = None, jobs: int = 0) -> Any:
        """Hold exactly this many workers or jobs, replacing those that end, until `adapt` is called."""
        jobs = jobs if n is None else -(-n // template_job(self).worker_processes)
        self.watch.min_jobs, self.watch.max_jobs = jobs, jobs
        return None if jobs else super().scale(0)  # type: ignore[misc]

    def adapt(self, minimum_jobs: int = 0, maximum_jobs: int | None = None) -> None:
        """Follow the work, within these numbers of jobs; at most the file's `max_jobs` by default."""
        self.watch.min_jobs, self.watch.max_jobs = minimum_jobs, maximum_jobs or self.default_max_jobs


class SlurmCluster(_Watched, SLURMCluster):  # type: ignore[misc]
    job_cls: Any = SlurmJob


class PbsCluster(_Watched, PBSCluster):  # type: ignore[misc]
    job_cls: Any = PbsJob
