"""Every private name of Dask and dask-jobqueue that elahpc uses. Look here first when an upgrade breaks."""

from collections.abc import Callable
from typing import Any

from dask.task_spec import Task
from distributed import Scheduler
from distributed.deploy import Cluster


def root_task(key: str, function: Callable[..., Any], *arguments: Any) -> Task:
    """A task marked as a root task, so that Dask queues it in priority order.

    Dask would otherwise assign all tasks to workers at once.
    """
    return Task(key, function, *arguments, _data_producer=True)


def template_job(cluster: Any) -> Any:
    """A job with the cluster's settings that is never submitted."""
    return cluster._dummy_job


def add_job_spec(cluster: Any) -> None:
    """Plan one more job, under a name that the cluster has never used."""
    cluster._i += 1
    cluster.worker_spec.update(cluster.new_worker_spec())


async def apply_job_specs(cluster: Any) -> None:
    """Submit and cancel jobs until they match `cluster.worker_spec`."""
    await cluster._correct_state()


class ManyWorkersScheduler(Scheduler):
    """Lightens the steps in which Dask goes through all workers, for each worker or task."""

    _last_versions: Any = None

    async def add_worker(self, comm: Any, *, versions: Any, **fields: Any) -> None:  # type: ignore[override]
        """Dask compares the versions of all workers. That is quicker if they share one dict."""
        if versions != self._last_versions:
            self._last_versions = versions
        await super().add_worker(comm, versions=self._last_versions, **fields)

    def decide_worker_rootish_queuing_enabled(self) -> Any:
        """Dask searches for the least busy worker. The first that has nothing to do is as good."""
        idle = (worker for worker in self.idle_task_count if not worker.processing)
        return next(idle, None) or super().decide_worker_rootish_queuing_enabled()

    def worker_send(self, worker: str, msg: dict[str, Any]) -> None:
        """Dask tells all workers of each that leaves, which takes over 4 GB if 2,500 leave together."""
        if msg["op"] != "remove-worker" or self._may_be_fetching(worker):
            super().worker_send(worker, msg)

    def _may_be_fetching(self, worker: str) -> bool:
        return any(task.dependencies for task in self.workers[worker].processing)


class NoResubmission:
    """A mixin that skips dask-jobqueue's handling of lost workers, which would resubmit a cancelled job."""

    def _update_worker_status(self, operation: str, message: Any) -> None:
        Cluster._update_worker_status(self, operation, message)  # type: ignore[arg-type]


class NoKeysLeft:
    """A mixin that deletes the workers' TLS keys on closing. dask-jobqueue waits for garbage collection."""

    async def _close(self) -> None:
        try:
            await super()._close()  # type: ignore[misc]
        finally:
            for key in ("ca_file", "cert", "key"):
                if file := getattr(self, f"_job_{key}", None):
                    file.close()
