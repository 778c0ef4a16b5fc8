"""SLURM's commands. A job's id is its number, or `number;cluster` if it went to a cluster by name."""

import os
import re
from collections import defaultdict
from collections.abc import Collection

from elahpc.clusters.queues import GONE, Obstacle, Queued, call, insist

COMMANDS: tuple[str, ...] = ("sbatch", "scancel", "squeue")

_LIMITS = "its walltime, cores or memory are outside the queue's limits"
OBSTACLES: tuple[Obstacle, ...] = (
    Obstacle(
        r"Partition(TimeLimit|Config|M..Nodes)|Max\w*Per(Job|Node|Limit)|QOSMin",
        5,
        "can never start",
        _LIMITS,
    ),
    Obstacle(r"(Account|QOS)NotAllowed", 5, "can never start", "the account may not use this queue or QOS"),
    Obstacle(r"DependencyNeverSatisfied", 5, "can never start", "it depends on a job that has failed"),
    # These two also appear while nodes are down.
    Obstacle(r"PartitionNodeLimit|BadConstraints", 180, "can never start", "no node has what it asks for"),
    # SLURM 23.11 without accounting shows this for sound jobs, until its backfill starts them.
    Obstacle(r"Invalid(Account|QOS)", 180, "can never start", "check its account and QOS"),
    Obstacle(r"(?i)held|JobHold", 40, "is held", "`scontrol show job` may say why"),
)

_SUBMITTED = re.compile(r"Submitted batch job (\d+)(?: on cluster (\S+))?")
_PARSABLE = re.compile(r"^(\d+)(?:;(\S+))?\s*$", re.MULTILINE)
_WAITING = re.compile(r"PENDING|CONFIGURING|REQUEUE\w*|\w+_HOLD|SPECIAL_EXIT|SUSPENDED|STOPPED")
_ENDED = re.compile(
    r"BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT"
)
_LINE = re.compile(r"^\s*(\d+)\|([^|]*)\|([^|]*)\|([^|\n]*)\|?(.*)$", re.MULTILINE)


def job_id(output: str) -> str | None:
    found = _SUBMITTED.findall(output) or _PARSABLE.findall(output)
    return ";".join(filter(None, found[-1])) if found else None


def _by_cluster(ids: Collection[str]) -> dict[str, list[str]]:
    numbers = defaultdict(list)
    for number, _, cluster in (one.partition(";") for one in ids):
        numbers[cluster].append(number)
    return numbers


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


async def jobs(ids: Collection[str]) -> dict[str, Queued]:
    """All of the user's jobs, in hidden partitions too. Asking by user costs the scheduler least."""
    found: dict[str, Queued] = {}
    for cluster, numbers in (_by_cluster(ids) or {"": []}).items():
        options = ("--all", "-h", "-t", "all", "-u", str(os.getuid()), "-o", "%A|%T|%r|%j|%o")
        if (answer := await call("squeue", *_on(cluster), *options)).status == 0:
            listed = dict.fromkeys(numbers, GONE)
            for number, state, reason, name, script in _LINE.findall(answer.out):
                phase = "waiting" if _WAITING.match(state) else "ended" if _ENDED.match(state) else "running"
                listed[number] = Queued(name, phase, reason if phase == "waiting" else state, script)
            found |= {f"{number};{cluster}".rstrip(";"): job for number, job in listed.items()}
    return found


async def cancel(ids: Collection[str]) -> None:
    for cluster, numbers in _by_cluster(ids).items():
        await insist("scancel", *_on(cluster), *numbers)
