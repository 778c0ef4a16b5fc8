"""Asking SLURM and PBS about jobs."""

import asyncio
import getpass
import re
from collections.abc import Collection
from typing import NamedTuple

from dask.utils import parse_timedelta

from elahpc.errors import InputError

_NEVER_STARTS = re.compile(
    r"Partition(TimeLimit|Config|NodeLimit)|Max\w*Per(Job|Node)|BadConstraints|Invalid(Account|QOS)|"
    r"AccountNotAllowed|QOSNotAllowed|Can Never Run"
)
_PBS_JOB_GONE = (153, 35)  # qstat's exit status for an unknown job, and for a finished one
_SLURM_WAITING = {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD"}
_SLURM_RUNNING = {"RUNNING", "SUSPENDED", "RESIZING", "STOPPED"}


class Queued(NamedTuple):
    name: str
    phase: str
    """waiting, running or ended."""
    reason: str
    """Why it waits, or how it ended."""

    @property
    def never_starts(self) -> bool:
        return self.phase == "waiting" and bool(_NEVER_STARTS.search(self.reason))


async def _output(*command: str) -> tuple[int | None, str]:
    process = await asyncio.create_subprocess_exec(*command, stdout=-1, stderr=-1)
    out, _ = await process.communicate()
    return process.returncode, out.decode(errors="replace")


async def slurm_jobs(ids: Collection[str]) -> dict[str, Queued] | None:
    """By id, those that the scheduler still knows; None if it did not answer."""
    status, out = await _output("squeue", "-h", "-t", "all", "-u", getpass.getuser(), "-o", "%A|%T|%r|%j")
    jobs = {}
    for number, state, reason, name in (
        line.split("|", 3) for line in out.splitlines() if line.count("|") >= 3
    ):
        phase = "waiting" if state in _SLURM_WAITING else "running" if state in _SLURM_RUNNING else "ended"
        jobs[number] = Queued(name, phase, reason if phase == "waiting" else state)
    return None if status else {number: jobs[number] for number in ids if number in jobs}


async def pbs_jobs(ids: Collection[str]) -> dict[str, Queued] | None:
    status, out = await _output("qstat", "-f", *ids)
    if not out and status not in (0, *_PBS_JOB_GONE):
        return None
    jobs = {}
    for number, text in re.findall(r"^Job Id:\s*(\d+)(.*?)(?=^Job Id:|\Z)", out, re.MULTILINE | re.DOTALL):
        fields = dict(re.findall(r"^\s+(\w+) = (.*)$", text, re.MULTILINE))
        state = fields.get("job_state", "Q")
        phase = "waiting" if state in "QHWT" else "ended" if state in "CEFX" else "running"
        jobs[number] = Queued(fields.get("Job_Name", ""), phase, fields.get("comment", f"state {state}"))
    return jobs


def walltime_seconds(walltime: object, kind: str) -> float:
    """SLURM reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S; PBS reads [[H:]M:]S."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", str(walltime))
    if not match:
        raise InputError(f"walltime: needs the form 'HH:MM:SS', not {walltime!r}")
    parts = [int(part) for part in match[2].split(":")]
    if match[1] is not None:
        parts += [0] * (3 - len(parts))
    elif kind == "slurm" and len(parts) == 1:
        parts += [0]
    return 86400 * int(match[1] or 0) + sum(part * 60**power for power, part in enumerate(reversed(parts)))


def option_seconds(arguments: list[str], option: str) -> float | None:
    """The time that a worker's command-line option is given, if it is."""
    match = re.search(rf"{option}[ =]+(\S+)", " ".join(arguments))
    return parse_timedelta(match[1]) if match else None
