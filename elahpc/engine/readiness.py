"""Whether a client's workers can do a run: that some exist, pass their checks and have enough memory."""

import math
import time
from collections.abc import Callable

from distributed import Client
from distributed.comm import get_address_host

from elahpc.clusters.job_watch import JobWatch
from elahpc.engine.worker_checks import check_workers
from elahpc.errors import InputError, RunError
from elahpc.store.folder import Store
from elahpc.user_code import describe


class Readiness:
    def __init__(self, client: Client, store: Store, say: Callable[[str], None]) -> None:
        self.watch: JobWatch | None = getattr(client.cluster, "watch", None)
        self._client, self._store, self._say = client, store, say
        self._checked_hosts: set[str] = set()
        self._last_note = ""

    @property
    def most_workers(self) -> int:
        return self.watch.most_workers if self.watch else max(1, sum(self._client.nthreads().values()))

    @property
    def longest_block(self) -> float:
        """In seconds: far below the life of a job's workers."""
        return self.watch.lifetime / 8 if self.watch else math.inf

    def require(self, task: str, memory: float, tasks_at_start: int) -> None:
        """Wait for a first worker, and refuse the run unless it passes its checks and can hold the task."""
        if self.watch:
            _check_memory(task, memory, self.watch.worker_memory)
            self.watch.expected_tasks = tasks_at_start
        if not self.look():
            probe = self._client.submit(int, pure=False)  # a cluster that adapts starts workers only for work
            while not self.look():
                time.sleep(0.25)
            probe.release()
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        _check_memory(task, memory, max((w["memory_limit"] or math.inf for w in workers), default=math.inf))

    def look(self) -> int:
        """Check the workers of new hosts, and say why there are none. Returns the number of threads."""
        if self.watch and self.watch.failure:
            raise RunError(self.watch.failure)
        try:
            threads = self._client.nthreads()
        except Exception as error:
            raise RunError(
                f"lost the connection to the Dask scheduler ({describe(error)}); run again"
            ) from error
        # One worker is checked for each host here. Every task checks its own worker again.
        by_host = {get_address_host(address): address for address in threads}
        if new := [address for host, address in by_host.items() if host not in self._checked_hosts]:
            check_workers(self._client, self._store, new)
            self._checked_hosts.update(by_host)
        note = self.watch.note if self.watch else "" if threads else "waiting for workers to connect"
        if note and note != self._last_note:
            self._say(note)
        self._last_note = note
        return sum(threads.values())


def _check_memory(task: str, memory: float, limit: float) -> None:
    if memory > limit:
        raise InputError(
            f"a block of {task} needs about {memory / 1e9:.2f} GB of memory, and a worker has "
            f"{limit / 1e9:.2f} GB; give each worker more memory, or use fewer workers on each node"
        )
