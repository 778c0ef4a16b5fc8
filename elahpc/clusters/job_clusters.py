"""dask-jobqueue's clusters, with their number of jobs left to a `JobWatch`."""

import asyncio
import math
from typing import Any

from dask_jobqueue import PBSCluster, SLURMCluster
from distributed.utils import format_dashboard_link

from elahpc.clusters.dask_internals import NoKeysLeft, NoResubmission, template_job
from elahpc.clusters.job_script import PbsJob, SlurmJob
from elahpc.clusters.job_watch import JobWatch


class _Watched(NoKeysLeft, NoResubmission):
    """A mixin for dask-jobqueue's cluster classes. `scale` and `adapt` set the limits of its watch."""

    watch: JobWatch | None = None
    scheduler: Any
    status: Any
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
        if self.watch is None:
            return None
        self.watch.min_jobs = self.watch.max_jobs = jobs if n is None else self._jobs_for(n)
        # Dask closes a cluster by scaling it to nothing, and waits for what this returns.
        return asyncio.ensure_future(self.watch.cancel_all()) if self.status.name == "closing" else None

    def adapt(
        self,
        minimum_jobs: int = 0,
        maximum_jobs: int | None = None,
        *,
        minimum: int = 0,
        maximum: float = math.inf,
    ) -> None:
        """Follow the work, within these numbers of jobs or workers; by default up to `max_jobs`."""
        assert self.watch
        limits = [maximum_jobs, None if maximum == math.inf else self._jobs_for(maximum)]
        self.watch.min_jobs = max(minimum_jobs, self._jobs_for(minimum))
        self.watch.max_jobs = min(filter(None, limits), default=self.default_max_jobs)

    def _jobs_for(self, workers: float) -> int:
        return math.ceil(workers / template_job(self).worker_processes)


class SlurmCluster(_Watched, SLURMCluster):  # type: ignore[misc]
    job_cls: Any = SlurmJob


class PbsCluster(_Watched, PBSCluster):  # type: ignore[misc]
    job_cls: Any = PbsJob
