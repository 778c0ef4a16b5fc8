"""The commands of PBS Pro, OpenPBS and Torque. A job's id keeps its server, which may not be the default."""

import re
import subprocess
from collections.abc import Collection
from contextlib import suppress

from elahpc.clusters.queues import GONE, Obstacle, Queued, call, insist

COMMANDS: tuple[str, ...] = ("qsub", "qdel", "qstat")

OBSTACLES: tuple[Obstacle, ...] = (
    Obstacle("Can Never Run", 40, "can never start", "its cores or memory are over what the queue has"),
    Obstacle("^held", 40, "is held", "`qstat -f` may say why"),
)

_ID = re.compile(r"^(\d+(?:\[\])?(?:[.@][\w.:@-]+)?)\s*$", re.MULTILINE)
_RECORD = re.compile(r"^Job Id:\s*(\d+)(.*?)(?=^Job Id:|\Z)", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r"^\s+(\w+) = (.*)$", re.MULTILINE)
_WRAP = re.compile(r"\n\t(?!\w+(?:\.\w+)? = )")  # SLURM's wrapper indents whole fields with a tab
_UNKNOWN = re.compile(r"^.*(?:unknown job|has finished).*$", re.IGNORECASE | re.MULTILINE)
_GONE_STATUS = (0, 153, 35)  # of qstat: all is well, a job is unknown, a job has finished
_PHASES = dict.fromkeys("QHWTSU", "waiting") | dict.fromkeys("CEFX", "ended")


def job_id(output: str) -> str | None:
    return found[-1] if (found := _ID.findall(output)) else None


def _queued(fields: dict[str, str]) -> Queued:
    state, comment = fields["job_state"].strip(), fields.get("comment", "")
    reason = f"held: {comment}".rstrip(": ") if state == "H" else comment or f"state {state}"
    return Queued(fields.get("Job_Name", ""), _PHASES.get(state, "running"), reason)


async def jobs(ids: Collection[str]) -> dict[str, Queued]:
    """qstat may fail halfway, so a job that it leaves out is gone only if it says so."""
    if not ids:
        return {}
    answer = await call("qstat", "-f", *ids)
    records = {
        number: dict(_FIELD.findall(_WRAP.sub("", text))) for number, text in _RECORD.findall(answer.out)
    }
    unknown = set(re.findall(r"(?<!\S)\d+", "\n".join(_UNKNOWN.findall(answer.error))))
    is_whole, found = answer.status in _GONE_STATUS and not answer.error.strip(), {}
    for one in ids:
        if "job_state" in records.get(number := re.split(r"\D", one)[0], ()):
            found[one] = _queued(records[number])
        elif number in unknown or (is_whole and number not in records):
            found[one] = GONE
    return found


async def cancel(ids: Collection[str]) -> None:
    await insist("qdel", *ids)


def is_torque() -> bool:
    """It prints `Version: 6.1.2`, where PBS Pro and OpenPBS print `pbs_version = 22.05`."""
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(["qstat", "--version"], capture_output=True, timeout=10)
        return bool(re.search(rb"(?im)^\s*version: *\d", answer.stdout + answer.stderr))
    return False
