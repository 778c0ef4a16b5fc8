"""dask-jobqueue's jobs, with quoted paths, one thread for each worker, and a log in a known place."""

import copy
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from dask_jobqueue.pbs import PBSJob
from dask_jobqueue.slurm import SLURMJob
from distributed.core import Status

from elahpc.clusters.workers import ENVIRONMENT, WORKER_SETTINGS

_VARIABLE = re.compile(r"(\$\w+|\$\{\w+\})")
_KEY_FILES = ("tls_ca_file", "tls_worker_cert", "tls_worker_key")


def _quoted_but_for_variables(path: str) -> str:
    """Variables stay unquoted: a node's scratch folder is known only by a name such as $TMPDIR."""
    pieces = _VARIABLE.split(os.path.expanduser(path))
    return "".join(f'"{piece}"' if k % 2 else shlex.quote(piece) for k, piece in enumerate(pieces) if piece)


def _prologue(log: Path, lines: list[str]) -> list[str]:
    settings = {
        f"DASK_{key.upper().replace('.', '__').replace('-', '_')}": v for key, v in WORKER_SETTINGS.items()
    }
    exports = (f"export {name}={shlex.quote(str(value))}" for name, value in (ENVIRONMENT | settings).items())
    return [f"exec >>{shlex.quote(str(log))} 2>&1", *exports, *lines]


class _Job:
    """A mixin for dask-jobqueue's job classes, which put their arguments into a command unquoted."""

    own_output: tuple[str, ...]
    """Directives for the scheduler's own output files, which the log replaces."""
    refusal = ""
    job_id: str | None

    def __init__(
        self, scheduler: str, name: str, *, log_directory: str, security: Any = None, **options: Any
    ):
        self.log = Path(log_directory) / f"{name}.log"
        if security is not None:
            security = copy.copy(security)
            for key in _KEY_FILES:
                setattr(security, key, getattr(security, key) and shlex.quote(getattr(security, key)))
        if options.get("local_directory"):
            options["local_directory"] = _quoted_but_for_variables(options["local_directory"])
        python = options.get("python") or sys.executable
        options["python"] = shlex.quote(python) if os.path.exists(python) else python  # else it is a command
        options["job_script_prologue"] = _prologue(self.log, options["job_script_prologue"])
        options["job_extra_directives"] = [*self.own_output, *options["job_extra_directives"]]
        options["job_directives_skip"] = [*options["job_directives_skip"], " -e ", " -o "]
        super().__init__(scheduler, name, security=security, **options)  # type: ignore[call-arg]

    async def start(self) -> None:
        """Keep a refusal for the `JobWatch` to report. If it were raised, Dask would only log it."""
        try:
            await super().start()  # type: ignore[misc]
        except (RuntimeError, ValueError, OSError) as error:
            self.refusal = str(error).rpartition("stderr:")[2].strip() or str(error)
            self.status = Status.running

    async def close(self) -> None:
        await super().close()  # type: ignore[misc]
        self.status = Status.closed


class SlurmJob(_Job, SLURMJob):
    own_output = ("-o /dev/null",)


class PbsJob(_Job, PBSJob):
    own_output = ("-o /dev/null", "-e /dev/null")
