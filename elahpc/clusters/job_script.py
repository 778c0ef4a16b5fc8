"""dask-jobqueue's jobs, with quoted paths, one thread for each worker, and a log in a known place."""

import asyncio
import copy
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, ClassVar

from dask_jobqueue.pbs import PBSJob
from dask_jobqueue.slurm import SLURMJob
from distributed.core import Status

from elahpc.clusters import pbs, slurm
from elahpc.clusters.queues import Answer, Queue, call
from elahpc.clusters.reachable import own_addresses
from elahpc.clusters.workers import ENVIRONMENT, WORKER_SETTINGS

_VARIABLE = re.compile(r"(\$\w+|\$\{\w+\})")
_KEY_FILES = ("tls_ca_file", "tls_worker_cert", "tls_worker_key")


def _quoted_but_for_variables(path: str) -> str:
    """Variables stay unquoted: a node's scratch folder is known only by a name such as $TMPDIR."""
    pieces = _VARIABLE.split(os.path.expanduser(path))
    return "".join(f'"{piece}"' if k % 2 else shlex.quote(piece) for k, piece in enumerate(pieces) if piece)


def _prologue(log: Path) -> list[str]:
    settings = {
        f"DASK_{key.upper().replace('.', '__').replace('-', '_')}": v for key, v in WORKER_SETTINGS.items()
    }
    exports = (f"export {name}={shlex.quote(str(value))}" for name, value in (ENVIRONMENT | settings).items())
    return [f"exec >>{shlex.quote(str(log))} 2>&1", 'ulimit -S -n "$(ulimit -H -n)"', *exports]


def _found_by_the_job(scheduler: str, python: str) -> tuple[str, list[str]]:
    """The scheduler's address with its host as a variable, and the line of the script that sets that."""
    scheme, _, location = scheduler.partition("://")
    host, _, port = location.rpartition(":")
    if not (candidates := own_addresses(host)):
        return scheduler, []
    search = f"{python} -m elahpc.clusters.reachable {shlex.join([port, *candidates])}"
    return f'"{scheme}://$driver:{port}"', [f"driver=$({search}) || exit"]


class _Job:
    """A mixin for dask-jobqueue's job classes, which put their arguments into a command unquoted."""

    queue: Queue
    own_output: tuple[str, ...]
    """Directives for the scheduler's own output files, which the log replaces."""
    closing: ClassVar[list[str]]
    refusal: Answer | None = None
    script = ""
    job_id: str | None
    job_file: Any
    submit_command: Any

    def __init__(
        self,
        scheduler: str,
        name: str,
        *,
        log_directory: str,
        security: Any = None,
        finds_driver: bool,
        **options: Any,
    ):
        self.log = Path(log_directory) / f"{name}.log"
        if security is not None:
            security = copy.copy(security)
            for key in _KEY_FILES:
                setattr(security, key, getattr(security, key) and shlex.quote(getattr(security, key)))
        for key in ("local_directory", "interface"):
            options[key] = options.get(key) and _quoted_but_for_variables(options[key])
        python = options.get("python") or sys.executable
        options["python"] = shlex.quote(python) if os.path.exists(python) else python  # else it is a command
        scheduler, search = (
            _found_by_the_job(scheduler, options["python"]) if finds_driver else (scheduler, [])
        )
        options["job_script_prologue"] = [*_prologue(self.log), *options["job_script_prologue"], *search]
        options["job_extra_directives"] = [*self.own_output, *options["job_extra_directives"]]
        options["job_directives_skip"] = [*options["job_directives_skip"], " -e ", " -o "]
        super().__init__(scheduler, shlex.quote(name), security=security, **options)  # type: ignore[call-arg]

    async def start(self) -> None:
        """Keep a refusal for the `JobWatch` to report. If it were raised, Dask would only log it."""
        try:
            with self.job_file() as self.script:
                answer = await call(*shlex.split(self.submit_command), self.script)
        except OSError as error:
            answer = Answer(None, "", str(error))
        self.job_id = self.queue.job_id(answer.out) if answer.status == 0 else None
        self.refusal, self.status = None if self.job_id else answer, Status.running

    async def close(self) -> None:
        """Dask closes many jobs at once. The first to go on cancels them all, in one call."""
        self.closing.extend(filter(None, [self.job_id]))
        await asyncio.sleep(0)
        ids, self.closing[:] = list(self.closing), []
        if ids:
            await self.queue.cancel(ids)
        self.status = Status.closed


class SlurmJob(_Job, SLURMJob):
    queue, closing = slurm, list[str]()
    own_output = ("-o /dev/null",)


class PbsJob(_Job, PBSJob):
    queue, closing = pbs, list[str]()
    own_output = ("-o /dev/null", "-e /dev/null")
